"""Feedback-based tree search on microRTS.

In each round, NaiveMCTS plays with the last round's networks against itself, earlier rounds and the
scripts. The policy is then classified from the search's orders, and the value is regressed on the
new policy's own games, which start from moments of the search's.
"""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from playout import runtime
from playout.learning.checkpoints import Checkpoint
from playout.learning.loop import Destination, Progress, Report, RoundResult, train_in_rounds
from playout.learning.run_folder import TRAINING_RUN
from playout.microrts.arena.entrants import enter, name_maps
from playout.microrts.arena.fingerprints import fingerprint, map_fingerprint
from playout.microrts.arena.jobs import Job, run_job
from playout.microrts.arena.limits import Limits
from playout.microrts.arena.results import SETTINGS, SETTINGS_FILE, TOURNAMENT
from playout.microrts.arena.tournament import Tournament, tournament
from playout.microrts.bots.registry import make_bot
from playout.microrts.engine.replay import Replay
from playout.microrts.formats.maps import load_state, load_table
from playout.microrts.formats.models import MODEL, MODEL_SUFFIX, load_model, save_model
from playout.microrts.formats.neural_models import as_model, model_checkpoint
from playout.microrts.formats.replays import decode_replay, load_replay
from playout.microrts.models.dataset import NEURAL, Dataset, DatasetBuilder
from playout.microrts.models.network_fitting import fit_policy, fit_value, new_network
from playout.microrts.models.outcomes import sample_outcomes
from playout.microrts.models.unit_network import NeuralModel, UnitNetwork, value_of
from playout.microrts.search.rollout import DISCOUNT_CYCLES
from playout.microrts.training.self_play_options import SelfPlayOptions
from playout.microrts.training.trained_model import TrainedModel
from playout.runtime.errors import InputError, blame
from playout.runtime.files import PathLike, as_list, as_path, read_json
from playout.runtime.memory import Array
from playout.runtime.options import read_options
from playout.runtime.rng import MAX_SEED
from playout.runtime.settings import check_settings
from playout.runtime.workers import open_pool

YARDSTICK = "informed-mcts"
_TEACHER = "teacher"
_SCRIPTS = ("worker-rush", "light-rush", "heavy-rush", "ranged-rush")
_FIRST_OPPONENTS = (*_SCRIPTS[1:], "random-biased", "policy", "naive-mcts:playouts=50")
_FIRST_GAMES = 4  # for each opponent, map and seat
_GAMES_PER_MOMENT = 2
_STATES_PER_GAME = 8
_VALUE_EPOCHS = 2
_SEARCH_SHARE = 0.7  # of a round's time, for its progress
_FITTED_SHARE = 0.8
_POOL_OPTIONS = ("workers", "scheduler")

_GAMES = "games"
_FIRST_MODELS = f"{'[0-9a-f]' * 32}{MODEL_SUFFIX}"
# Version 0.1 kept the first model among the games of round 1.
_ROUND_GAMES = replace(TOURNAMENT, files={**TOURNAMENT.files, _FIRST_MODELS: MODEL})
SELF_PLAY_RUN = replace(
    TRAINING_RUN,
    files={**TRAINING_RUN.files, f"{_GAMES}/{_FIRST_MODELS}": MODEL},
    runs={f"{_GAMES}/[0-9][0-9][0-9][0-9]{end}": _ROUND_GAMES for end in ("", "-old-[0-9]*")},
)


def train_rts(
    out: PathLike | None,
    initial: Any,
    given: Mapping[str, Any],
    *,
    progress: Progress | None,
    force: bool,
) -> TrainedModel:
    """`given` has the options of `SelfPlayKeywords`."""
    chosen = {name: value for name, value in given.items() if value is not None}
    pool = {name: chosen.pop(name, None) for name in _POOL_OPTIONS}
    options = read_options(SelfPlayOptions, chosen)
    maps = options.maps.split("+") if isinstance(options.maps, str) else options.maps
    maps = maps if isinstance(maps, Mapping) else as_list(maps)
    inputs = [initial, options.table, *(maps.values() if isinstance(maps, Mapping) else maps)]
    destination = Destination(out, force, inputs, SELF_PLAY_RUN)
    destination.check()
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory()) if out is None else out
        run = _SelfPlay(
            msgspec.structs.replace(options, maps=maps),
            initial,
            as_path(folder) / _GAMES,
            pool,
            force,
        )
        kept, metrics = train_in_rounds(run, options.rounds, destination, progress)
    model = as_model(kept)
    return TrainedModel(model.policy, model.value, round=kept.about["round"], metrics=metrics)


class _SelfPlay:
    """Its tournaments are kept under `folder`, so a round that is broken off loses few games."""

    game: str | None = "rts"

    def __init__(
        self,
        options: SelfPlayOptions,
        initial: Any,
        folder: Path,
        pool: dict[str, Any],
        force: bool,
    ) -> None:
        self.options = options
        self.folder = folder
        self.pool = pool
        self.force = force
        self.table = load_table(options.table)
        self.maps = name_maps(options.maps, self.table, None)
        for name, state in self.maps.items():
            if not (state.units(0) and state.units(1)):
                raise InputError(f"{name}: self-play needs units of both players")
        self.initial = None if initial is None else load_model(initial)
        if self.initial is not None:
            if not isinstance(self.initial, NeuralModel):
                raise InputError("self-play starts from a neural model; see `learn --features`")
            self.initial.check_fits(self.table)
        self.settings = msgspec.structs.asdict(options) | {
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

    def _record(
        self, number: int, bot: Any, against: Any, games: int, progress: Progress | None = None
    ) -> list[Replay]:
        out = self.folder / f"{number:04}"
        _set_aside_if_old(out)
        self._play(
            bot,
            against,
            games,
            out=out,
            seed=int(self._rng(number).integers(MAX_SEED)),
            replays=True,
            progress=progress,
            force=self.force,
        )
        return self._replays(number)

    def _replays(self, number: int) -> list[Replay]:
        """A run that was broken off before its first checkpoint may have left other maps' too."""
        paths = sorted(self.folder.glob(f"{number:04}/replays/*.replay"))
        games = (load_replay(path, kind=Replay) for path in paths)
        return [game for game in games if game.map in self.maps]

    @cached_property
    def first_model(self) -> NeuralModel:
        """It is kept beside its games, since a GPU would not fit the very same one again."""
        path = self.folder / f"{fingerprint(self.settings)}{MODEL_SUFFIX}"
        if not MODEL.matches(path):
            save_model(self._make_first_model(), path, force=self.force)
        model = load_model(path)
        assert isinstance(model, NeuralModel)
        return model

    def _make_first_model(self) -> NeuralModel:
        """Unless one is given, the first policy imitates WorkerRush."""
        games = self._record(0, _SCRIPTS[0], _FIRST_OPPONENTS, _FIRST_GAMES)
        rng = self._rng(0)
        start = self.initial or NeuralModel(fit_policy(self.blank.policy, _orders(games), rng)[0])
        assert isinstance(start, NeuralModel)
        value = start.value or self._regress(start.policy, value_of(self.blank), games, rng)[0]
        return NeuralModel(start.policy, value)

    def resume(self, last: Checkpoint) -> None:
        differences = {
            "maps": "other maps or another unit table",
            "initial_policy": "another starting policy",
        }
        stored = last.about.get("settings", {})
        check_settings(stored, self.settings, made="trained", differences=differences)

    def first_figures(self) -> dict[str, float]:
        return self._measure(self.first_model)[1]

    def next_round(self, rounds: list[Checkpoint], report: Report) -> RoundResult:
        number = len(rounds) + 1
        options = self.options
        last = as_model(rounds[-1]) if rounds else self.first_model
        rng = self._rng(number)
        opponents = {_TEACHER: self._bot(last), **{name: name for name in _SCRIPTS}}
        if len(rounds) > 1:
            earlier = rounds[rng.integers(len(rounds) - 1)]
            opponents[f"round {earlier.about['round']}"] = self._bot(as_model(earlier))
        games = self._record(
            number,
            opponents[_TEACHER],
            opponents,
            options.games,
            progress=lambda done, total: report(_SEARCH_SHARE * done / total),
        )
        older = range(max(number - options.window + 1, 1), number)
        orders = _orders([*games, *(game for each in older for game in self._replays(each))])
        policy, policy_loss = fit_policy(last.policy, orders, rng, options.learning_rate)
        value, value_loss = self._regress(policy, value_of(last), games, rng)
        report(_FITTED_SHARE)
        model = NeuralModel(policy, value)
        scores, figures = self._measure(model)
        figures |= {"value_loss": value_loss, "policy_loss": policy_loss}
        cycles = sum(game.cycles for game in games)
        return RoundResult(model_checkpoint(model, scores), figures, cycles)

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
        limits = Limits(self.options.max_cycles)
        numbers = np.arange(_GAMES_PER_MOMENT)
        moments = -(-self.options.value_games // _GAMES_PER_MOMENT)
        chosen = [games[each] for each in rng.integers(len(games), size=moments)]
        for index, game in enumerate(chosen):
            (moment,) = game.states([int(rng.integers(game.start.time, game.cycles))])
            start = load_state(moment)
            seeds = rng.integers(MAX_SEED, size=_GAMES_PER_MOMENT)
            yield Job(f"{index:09}", start, (player, player), numbers, seeds, limits, True)

    def _measure(self, model: NeuralModel) -> tuple[Array, dict[str, float]]:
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


def _set_aside_if_old(games: Path) -> None:
    """Another version's games cannot be mixed with new ones, so their round starts again."""
    if SETTINGS_FILE.matches(games / SETTINGS):
        is_old = read_json(games / SETTINGS).get("playout") != runtime.VERSION
    else:
        is_old = any(games.glob(_FIRST_MODELS))
    if is_old:
        places = (games.with_name(f"{games.name}-old-{number}") for number in count(1))
        with blame(games):
            games.rename(next(place for place in places if not place.exists()))


def _orders(games: list[Replay]) -> Dataset:
    """The teacher's orders; and the scripts' to soldiers and factories, which it may never have.

    Playouts need a policy for those too.
    """
    builder = DatasetBuilder(NEURAL)
    is_taught = []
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
