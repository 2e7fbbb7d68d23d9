"""Tuning the champion's plans by self-play.

Each map has a league of lineages, which start from different rushes. A lineage climbs, by an
evolution strategy, against its league's present and past plans. The styles are common to all.
At the end, the plans that together do best on all maps are kept.
"""

import json
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np

from playout.learning.checkpoints import Checkpoint
from playout.learning.loop import Progress, Report, RoundResult, run_rounds
from playout.learning.run_folder import CHECKPOINTS, RunFolder
from playout.microrts.arena.entrants import name_maps
from playout.microrts.arena.fingerprints import map_fingerprint
from playout.microrts.engine.state import State
from playout.microrts.formats.maps import COMPETITION_MAPS, MapLike, TableLike
from playout.microrts.formats.plans import PLANS
from playout.microrts.policies.script.plans import STYLES_START
from playout.microrts.policies.script.portfolio import MAX_PLANS, save_portfolio
from playout.microrts.training.leagues import FOUNDERS, Climber, League, in_numbers, in_spans
from playout.runtime.errors import whole_number
from playout.runtime.files import PathLike, as_list, as_path
from playout.runtime.memory import Array
from playout.runtime.outputs import check_output, open_folder
from playout.runtime.rng import check_seed
from playout.runtime.settings import check_settings
from playout.runtime.workers import Pool, open_pool

MAPS = (*COMPETITION_MAPS, "generated12x12-101", "generated24x24-102")
MAX_GENERATIONS = 10**5
CHECKPOINTS_SUFFIX = ".checkpoints"

_MOST_ROUNDS = 100  # a longer run has several generations in each
_FIRST_RATE = 0.035  # of climbing
_RATE_FALL = 0.7  # the share of that which is lost by the end
_COVER_SHARPNESS = 5.0


def tune(
    out: PathLike,
    maps: MapLike | Iterable[MapLike] | Mapping[str, MapLike] | None = None,
    *,
    generations: int = 100,
    plans: int = 16,
    table: TableLike | None = None,
    seed: int = 0,
    workers: int | None = None,
    progress: Progress | None = None,
    force: bool = False,
) -> dict[str, dict[str, float]]:
    """Tune plans for the champion by self-play, and write them to a file.

    Until it is done, it keeps checkpoints in a folder beside the file, whose name ends in
    ".checkpoints". If it is broken off, the same call goes on from there to the same plans.

    Args:
        out: The file, for `champion:plans=FILE`.
        maps: As for `tournament`; by default the competition's and two generated ones.
        generations: Each has 256 games on each map.
        plans: How many to keep, at most four for each map.
        table: The unit table.
        seed: The same seed gives the same plans, with any number of workers.
        workers: How many maps are played on at once; by default one for each core.
        progress: It is called with the generations done and their total.
        force: Write even over a file that holds something else.

    Returns:
        By plan and map, the mean value from -1 to 1 against that map's league.

    Raises:
        InputError: A map or number is wrong, `out` is another kind of file, or the checkpoints
            beside it were made with other settings.
    """
    generations = whole_number("the number of generations", generations, 1, MAX_GENERATIONS)
    count = whole_number("the number of plans", plans, 1, MAX_PLANS)
    sources = maps if isinstance(maps, Mapping) else as_list(MAPS if maps is None else maps)
    states = name_maps(sources, table, None)
    inputs = [table, *(sources.values() if isinstance(sources, Mapping) else sources)]
    check_output(out, PLANS, inputs=inputs, force=force)
    checkpoints = f"{as_path(out)}{CHECKPOINTS_SUFFIX}"
    with open_pool(workers) as pool:
        run = _Tuning(states, generations, check_seed(seed), pool, progress)
        with open_folder(checkpoints, CHECKPOINTS, force=force) as path:
            folder = RunFolder(path, force)
            for rounds in run_rounds(run, run.round_count, folder, None):
                run.catch_up(rounds)
            found, values = run.judge()
            names = [f"{founder} on {name}" for name in states for founder in FOUNDERS]
            chosen = {names[index]: index for index in _cover(values, count)}
            save_portfolio(out, {name: found[index] for name, index in chosen.items()}, force=force)
    folder.remove()
    return {
        name: dict(zip(states, values[:, index].tolist(), strict=True))
        for name, index in chosen.items()
    }


class _Tuning:
    """A checkpoint has the leagues as they stand, and its own generations' part of their past."""

    game: str | None = None

    def __init__(
        self,
        states: dict[str, State],
        generations: int,
        seed: int,
        pool: Pool,
        progress: Progress | None,
    ) -> None:
        self._generations = generations
        self._pool = pool
        self._progress = progress
        self._per_round = -(-generations // _MOST_ROUNDS)
        self.round_count = -(-generations // self._per_round)
        self.settings: dict[str, Any] = {
            "generations": generations,
            "seed": seed,
            "maps": [map_fingerprint(state) for state in states.values()],
        }
        founders = in_spans(np.array([*FOUNDERS.values()]))
        rngs = np.random.default_rng(seed).spawn(len(states))
        self._leagues = [
            League(state, rng, founders) for state, rng in zip(states.values(), rngs, strict=True)
        ]
        self._styles = Climber(founders[0, STYLES_START:])

    def resume(self, last: Checkpoint) -> None:
        check_settings(
            last.about.get("settings", {}),
            self.settings,
            made="tuned",
            differences={"maps": "other maps or another unit table"},
            advice="delete it to start again, or write to another file",
        )
        self._styles.restore("styles", last.arrays)
        for index, league in enumerate(self._leagues):
            league.lineages.restore(f"{index}/lineages", last.arrays)
            league.strengths = last.arrays[f"{index}/strengths"].copy()
            league.rng.bit_generator.state = json.loads(last.about["generators"][index])

    def catch_up(self, rounds: list[Checkpoint]) -> None:
        """Give resumed leagues their past."""
        for index, league in enumerate(self._leagues):
            if not league.history:
                league.history = [row for each in rounds for row in each.arrays[f"{index}/history"]]

    def first_figures(self) -> dict[str, float]:
        return {}

    def next_round(self, rounds: list[Checkpoint], report: Report) -> RoundResult:
        first = len(rounds) * self._per_round
        cycles_before = sum(league.cycles for league in self._leagues)
        for generation in range(first, min(first + self._per_round, self._generations)):
            if self._progress:
                self._progress(generation, self._generations)
            self._climb(_FIRST_RATE * (1 - _RATE_FALL * generation / self._generations))
        cycles = sum(league.cycles for league in self._leagues) - cycles_before
        return RoundResult(self._checkpoint(first), {}, cycles)

    def _climb(self, rate: float) -> None:
        slopes = self._in_each(partial(League.slopes, styles=self._styles.place))
        self._styles.climb(slopes[:, :, STYLES_START:].mean((0, 1)), rate)
        for league, slope in zip(self._leagues, slopes, strict=True):
            league.lineages.climb(slope[:, :STYLES_START], rate)

    def _checkpoint(self, first_generation: int) -> Checkpoint:
        arrays = self._styles.save("styles")
        for index, league in enumerate(self._leagues):
            arrays |= league.lineages.save(f"{index}/lineages")
            arrays[f"{index}/strengths"] = league.strengths.copy()
            arrays[f"{index}/history"] = np.array(league.history[first_generation:])
        # As text, since their numbers have 128 bits.
        generators = [json.dumps(league.rng.bit_generator.state) for league in self._leagues]
        return Checkpoint(arrays, {"generators": generators})

    def judge(self) -> tuple[Array, Array]:
        """Every lineage's plan, as [plan, number], and their [map, plan] values."""
        found = np.vstack([league.plans(self._styles.place) for league in self._leagues])
        return in_numbers(found), self._in_each(partial(League.judge, plans=found))

    def _in_each(self, work: Callable[[League], Array]) -> Array:
        futures = [self._pool.submit(work, league) for league in self._leagues]
        return np.array([future.result() for future in futures])


def _cover(values: Array, count: int) -> list[int]:
    """Given [map, plan] values, choose plans one by one so that each map has good ones."""
    merits = np.exp(_COVER_SHARPNESS * values)
    chosen = list[int]()
    for _ in range(min(count, values.shape[1])):
        totals = np.log(merits[:, chosen].sum(1, keepdims=True) + merits).sum(0)
        totals[chosen] = -np.inf
        chosen.append(int(totals.argmax()))
    return chosen
