"""Feedback-based tree search on microRTS.

In each round, NaiveMCTS plays with the last round's networks against itself, earlier rounds and the
scripts. The policy is then classified from the search's orders, and the value is regressed on the
new policy's own games, which start from moments of the search's.
"""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from playout.arena.entrants import enter, name_maps
from playout.arena.fingerprints import fingerprint, map_fingerprint
from playout.arena.jobs import Job, run_job
from playout.arena.limits import Limits
from playout.arena.tournament import Tournament, tournament
from playout.bots.registry import make_bot
from playout.feedback.loop import Metrics, run_rounds
from playout.feedback.options import SelfPlayOptions
from playout.formats.maps import load_state, load_table
from playout.formats.models import MODEL_SUFFIX, load_model, save_model
from playout.formats.policies import Checkpoint, as_model, load_checkpoint
from playout.formats.replays import decode_replay, load_replay
from playout.models.dataset import NEURAL, Dataset, DatasetBuilder
from playout.models.neural import NeuralModel, UnitNetwork, value_of
from playout.models.neural_fitting import fit_policy, fit_value, new_network
from playout.models.outcomes import sample_outcomes
from playout.rts.replay import Replay
from playout.runtime import VERSION
from playout.runtime.errors import InputError
from playout.runtime.files import PathLike, as_path
from playout.runtime.options import read_options
from playout.runtime.rng import MAX_SEED
from playout.runtime.workers import open_pool
from playout.search.rollout import DISCOUNT_CYCLES

GAME = "rts"
YARDSTICK = "informed-mcts"
_TEACHER = "teacher"
_SCRIPTS = ("worker-rush", "light-rush", "heavy-rush", "ranged-rush")
_FIRST_OPPONENTS = (*_SCRIPTS[1:], "random-biased", "policy", "naive-mcts:playouts=50")
_FIRST_GAMES = 4  # for each opponent, map and seat
_GAMES_PER_MOMENT, _STATES_PER_GAME, _VALUE_EPOCHS = 2, 8, 2


@dataclass(frozen=True, eq=False, kw_only=True)
class TrainedModel(NeuralModel):
    """The networks of `round`, and `metrics` for each round; round 0 is what it started from."""

    round: int
    metrics: Metrics


def train_rts(
    out: PathLike | None,
    initial: Any,
    progress: Callable[[int, int], None] | None,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    **options: Any,
) -> TrainedModel:
    chosen = read_options(SelfPlayOptions, {k: v for k, v in options.items() if v is not None})
    with ExitStack() as stack:
        games = stack.enter_context(tempfile.TemporaryDirectory()) if out is None else out
        pool = {"workers": workers, "scheduler": scheduler}
        run = _SelfPlay(chosen, initial, as_path(games) / "games", pool)
        kept, metrics = run_rounds(run, chosen.rounds, out, GAME, progress)
    return TrainedModel(kept.policy, kept.value, round=kept.about["round"], metrics=metrics)


class _SelfPlay:
    """Its tournaments are kept under `folder`, so a round that is broken off loses few games."""

    def __init__(
        self, options: SelfPlayOptions, initial: Any, folder: Path, pool: dict[str, Any]
    ) -> None:
        self.options, self.folder, self.pool = options, folder, pool
        self.table, maps = load_table(options.table), options.maps
        self.maps = name_maps(maps.split("+") if isinstance(maps, str) else maps, self.table, None)
        for name, state in self.maps.items():
            if not (state.units(0) and state.units(1)):
                raise InputError(f"{name}: self-play needs units of both players")
        self.initial = None if initial is None else load_model(initial)
        if self.initial is not None:
            if not isinstance(self.initial, NeuralModel):
                raise InputError("self-play starts from a neural model; see `learn --features`")
            self.initial.check_fits(self.table)
        self.settings = msgspec.structs.asdict(options) | {
            "playout": VERSION,
            "maps": {name: map_fingerprint(state) for name, state in self.maps.items()},
            "initial_policy": self.initial and self.initial.digest,
        }
        del self.settings["rounds"], self.settings["table"]  # the maps' fingerprints cover it
        blank = (new_network(self.table, is_value, self._rng(0)) for is_value in (False, True))
        self.blank = NeuralModel(*blank)
        self.discount = self._bot(self.blank).options.discount ** (1 / DISCOUNT_CYCLES)

    def _rng(self, number: int) -> np.random.Generator:
        return np.random.default_rng([self.options.seed, number])

    def _bot(self, model: NeuralModel) -> Any:
        spec = ",".join(filter(None, [f"playouts={self.options.playouts}", self.options.search]))
        return make_bot(f"self-taught:{spec}", model=model)

    def _play(self, bot: Any, against: Any, games: int, **more: Any) -> Tournament:
        more |= {"table": self.table, "max_cycles": self.options.max_cycles, **self.pool}
        return tournament({_TEACHER: bot}, against, self.maps, games, **more)

    def _record(self, number: int, *match: Any, **more: Any) -> list[Replay]:
        seed = int(self._rng(number).integers(MAX_SEED))
        self._play(*match, out=self.folder / f"{number:04}", seed=seed, replays=True, **more)
        return self._replays(number)

    def _replays(self, number: int) -> list[Replay]:
        """A run that was broken off before its first checkpoint may have left other maps' too."""
        games = map(load_replay, sorted(self.folder.glob(f"{number:04}/replays/*.replay")))
        return [game for game in games if game.map in self.maps]

    @cached_property
    def first_model(self) -> NeuralModel:
        """It is kept beside its games, since a GPU would not fit the very same one again."""
        path = self.folder / "0001" / f"{fingerprint(self.settings)}{MODEL_SUFFIX}"
        if not path.exists():
            save_model(self._make_first_model(), path)
        return as_model(load_checkpoint(path))

    def _make_first_model(self) -> NeuralModel:
        """Unless one is given, the first policy imitates WorkerRush."""
        games, rng = self._record(0, _SCRIPTS[0], _FIRST_OPPONENTS, _FIRST_GAMES), self._rng(0)
        start = self.initial or NeuralModel(fit_policy(self.blank.policy, _lessons(games), rng)[0])
        assert isinstance(start, NeuralModel)
        value = start.value or self._regress(start.policy, value_of(self.blank), games, rng)[0]
        return NeuralModel(start.policy, value)

    def first_figures(self) -> dict[str, float]:
        return self._measure(self.first_model)[1]

    def next_round(
        self, rounds: list[Checkpoint], report: Callable[[float], None]
    ) -> tuple[Checkpoint, int]:
        number, options = len(rounds) + 1, self.options
        last, rng = as_model(rounds[-1]) if rounds else self.first_model, self._rng(number)
        opponents = {_TEACHER: self._bot(last), **{name: name for name in _SCRIPTS}}
        if len(rounds) > 1:
            earlier = rounds[rng.integers(len(rounds) - 1)]
            opponents[f"round {earlier.about['round']}"] = self._bot(as_model(earlier))
        games = self._record(
            *(number, opponents[_TEACHER], opponents, options.games),
            progress=lambda done, total: report(0.7 * done / total),
        )
        older = range(max(number - options.window + 1, 1), number)
        lessons = _lessons([*games, *(game for each in older for game in self._replays(each))])
        policy, policy_loss = fit_policy(last.policy, lessons, rng, options.learning_rate)
        value, value_loss = self._regress(policy, value_of(last), games, rng)
        report(0.8)
        scores, figures = self._measure(NeuralModel(policy, value))
        figures |= {"value_loss": value_loss, "policy_loss": policy_loss}
        return Checkpoint(policy, value, scores, figures), sum(game.cycles for game in games)

    def _regress(
        self, policy: UnitNetwork, value: UnitNetwork, games: list[Replay], rng: np.random.Generator
    ) -> tuple[UnitNetwork, float]:
        with open_pool(**self.pool) as pool:
            batches = sorted(
                pool.run(run_job, self._jobs(policy, games, rng)), key=lambda each: each.map
            )
        replays = (decode_replay(each) for batch in batches for each in batch.replays)
        outcomes = sample_outcomes(replays, _STATES_PER_GAME, self.discount, rng)
        return fit_value(value, outcomes, rng, self.options.learning_rate, _VALUE_EPOCHS)

    def _jobs(
        self, policy: UnitNetwork, games: list[Replay], rng: np.random.Generator
    ) -> Iterator[Job]:
        """The policy against itself, from random moments of some games."""
        player = enter(make_bot("policy", model=NeuralModel(policy)), _TEACHER)
        limits, numbers = Limits(self.options.max_cycles), np.arange(_GAMES_PER_MOMENT)
        count = -(-self.options.value_games // _GAMES_PER_MOMENT)
        for index, game in enumerate(games[each] for each in rng.integers(len(games), size=count)):
            (moment,) = game.states([int(rng.integers(game.start.time, game.cycles))])
            start, seeds = load_state(moment), rng.integers(MAX_SEED, size=_GAMES_PER_MOMENT)
            yield Job(f"{index:09}", start, (player, player), numbers, seeds, limits, True)

    def _measure(self, model: NeuralModel) -> tuple[Any, dict[str, float]]:
        """Each game's score against the yardstick, on the same seeds in every round."""
        games = -(-self.options.episodes // (2 * len(self.maps)))
        result = self._play(self._bot(model), YARDSTICK, games)
        scores = [
            0.5 if row["winner"] is None else float(row[f"player{row['winner']}"] == _TEACHER)
            for row in result.games.to_pylist()
        ]
        tally = result.standings.tally(_TEACHER)
        low, high = tally.interval()
        return np.array(scores), {"score": tally.score, "score_low": low, "score_high": high}


def _lessons(games: list[Replay]) -> Dataset:
    """The teacher's orders; and the scripts' to soldiers and factories, which it may never have.

    Playouts need a policy for those too.
    """
    builder, is_taught = DatasetBuilder(NEURAL), []
    for game in games:
        for player, name in enumerate(game.bots or ()):
            if name in (_TEACHER, *_SCRIPTS[1:]):
                builder.add(game, [player])
                is_taught.append(name == _TEACHER)
    data = builder.build()
    is_civil = np.array([each.can_harvest or each.is_stockpile for each in data.table.types])
    return data.subset(
        np.array(is_taught)[data.instances["game"]] | ~is_civil[data.instances["type"]]
    )
