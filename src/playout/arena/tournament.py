"""Round robins and gauntlets."""

import hashlib
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import combinations, product
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from playout.arena.entrants import Entrant, input_files, name_bots, name_maps
from playout.arena.fingerprints import map_fingerprint
from playout.arena.jobs import Job, hosts, run_job
from playout.arena.limits import HANG_SECONDS, IDLE_CYCLES, MAX_CYCLES, Limits
from playout.arena.match import load_game_loop
from playout.arena.ratings import Rating, rate
from playout.arena.scores import Standings
from playout.arena.sequential import Sprt, Verdict, looks
from playout.arena.store import Store, open_store
from playout.bots.registry import BotLike
from playout.formats.maps import MapLike, TableLike
from playout.formats.schema import table_doc
from playout.rts.state import State
from playout.runtime.errors import InputError, blame, whole_number
from playout.runtime.files import PathLike
from playout.runtime.memory import Array
from playout.runtime.rng import check_seed, fill_seeds
from playout.runtime.workers import Pool, open_pool

type Bots = BotLike | Iterable[BotLike] | Mapping[str, BotLike]
type Maps = MapLike | Iterable[MapLike] | Mapping[str, MapLike]
type Progress = Callable[[int, int], None]  # called with the work done and its total

MAX_GAMES = 10**8  # in all
_MOST_CELLS_PER_JOB = 2**17  # games between compiled bots, times the cells of their map
_MOST_REPLAYS_PER_JOB = 32
_JOBS_PER_WORKER = 8


@dataclass(frozen=True, eq=False)
class Tournament:
    """`games` has a row for each game in the folder, those of earlier runs included."""

    games: pa.Table
    folder: Path | None = None
    verdict: Verdict | None = None

    @cached_property
    def standings(self) -> Standings:
        return Standings(self.games)

    @cached_property
    def ratings(self) -> dict[str, Rating]:
        return rate(self.standings)


def tournament(
    bots: Bots,
    against: Bots | None = None,
    maps: Maps = "paper",
    games: int = 1,
    *,
    out: PathLike | None = None,
    seed: int = 0,
    replays: bool = False,
    sprt: Sprt | None = None,
    table: TableLike | None = None,
    conflicts: int | None = None,
    max_cycles: int = MAX_CYCLES,
    idle_cycles: int = IDLE_CYCLES,
    fog: bool = False,
    time_limit_ms: float | None = None,
    hang_seconds: float = HANG_SECONDS,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
    force: bool = False,
) -> Tournament:
    """Play `games` games for each pairing, map and seat: among `bots`, or each `against` each.

    With `out`, games are saved as they end, and a second call plays only those that are missing.
    `sprt` ends a match of two bots as soon as it has a verdict. A game's seed follows from `seed`,
    its map's and bots' names and its number, so the workers and the other entrants do not matter.
    """
    if replays and out is None:
        raise InputError("replays need a folder to go to")
    if sprt and not isinstance(sprt, Sprt):
        raise InputError(f"sprt takes playout.Sprt(elo0, elo1), not {sprt!r}")
    limits = Limits(max_cycles, idle_cycles, time_limit_ms, hang_seconds, fog)
    games, seed = whole_number("the number of games", games, 1, MAX_GAMES), check_seed(seed)
    bots, against, maps = map(_listed, (bots, against, maps))
    states = name_maps(maps, table, conflicts)
    plan = _Plan(_pairs(bots, against), states, limits, seed, replays)
    whole_number("the number of games in all", plan.size(games), 1, MAX_GAMES)
    if sprt and (len(plan.pairs) != 1 or plan.pairs[0][0] is plan.pairs[0][1]):
        raise InputError("a sequential test needs exactly two different bots")
    inputs = input_files(bots, against, maps, table)
    if scheduler is None:
        load_game_loop()  # here, since Ctrl-C cannot stop another thread's compilation
    try:
        with (
            open_store(out, plan.settings(), inputs, force) as store,
            open_pool(workers, scheduler) as pool,
        ):
            verdict = _run(plan, games, sprt, store, pool, progress)
            return Tournament(store.finish(), store.folder, verdict)
    finally:
        hosts.close()


def _listed(given: Any) -> Any:
    """An iterator can be read only once."""
    return list(given) if isinstance(given, Iterator) else given


def _pairs(bots: Bots, against: Bots | None) -> list[tuple[Entrant, Entrant]]:
    """Each pairing once. A bot meets itself only if it is on both sides, or the only one."""
    if against is None:
        (listed,) = name_bots(bots)  # type: ignore[arg-type]
        different = list(dict.fromkeys(listed))
        pairs = list(combinations(different if len(different) > 1 else listed, 2))
    else:
        pairs = list(product(*name_bots(bots, against)))  # type: ignore[arg-type]
    if not pairs:
        raise InputError("a tournament needs two bots, or one and opponents to play against")
    unique: dict[frozenset[Entrant], tuple[Entrant, Entrant]] = {}
    for pair in pairs:
        unique.setdefault(frozenset(pair), pair)
    return list(unique.values())


@dataclass(frozen=True)
class _Plan:
    pairs: list[tuple[Entrant, Entrant]]
    maps: dict[str, State]
    limits: Limits
    seed: int
    keeps_replays: bool

    def __post_init__(self) -> None:
        if len({state.table for state in self.maps.values()}) > 1:
            raise InputError("the maps have different unit tables; give one as `table`")
        for name, state in self.maps.items():
            with blame(name):
                self.limits.check_fits(state)
        for entrant in self.entrants:
            with blame(entrant.name):
                for program in entrant.programs:
                    program.check_fits(state.table)

    @property
    def entrants(self) -> list[Entrant]:
        return list(dict.fromkeys(entrant for pair in self.pairs for entrant in pair))

    def size(self, games: int) -> int:
        return 2 * games * len(self.pairs) * len(self.maps)

    def settings(self) -> dict[str, object]:
        table = next(iter(self.maps.values())).table
        return {
            "seed": self.seed,
            **asdict(self.limits),
            "table": msgspec.json.decode(msgspec.json.encode(table_doc(table))),
            "bots": {entrant.name: entrant.fingerprint for entrant in self.entrants},
            "maps": {name: map_fingerprint(state) for name, state in self.maps.items()},
        }

    def missing(self, games: int, store: Store) -> list[tuple[str, tuple[Entrant, Entrant], Array]]:
        """The numbers of the games still to play, by map and seating."""
        played, cells = store.played(self.keeps_replays), []
        for (first, second), name in product(self.pairs, self.maps):
            seatings = dict.fromkeys([(first, second), (second, first)])
            for players in seatings:
                wanted = np.arange(2 * games // len(seatings))
                done = played.get((name, players[0].name, players[1].name))
                cells.append(
                    (name, players, wanted if done is None else np.setdiff1d(wanted, done))
                )
        return cells

    def jobs(
        self, name: str, players: tuple[Entrant, Entrant], games: Array, most: int
    ) -> Iterator[Job]:
        """A seating's games, in jobs of about equal size. Slow bots get one game at a time."""
        start = self.maps[name]
        most = min(most, max(_MOST_CELLS_PER_JOB // (start.width * start.height), 1))
        if self.keeps_replays:
            most = min(most, _MOST_REPLAYS_PER_JOB)
        if not all(entrant.is_compiled for entrant in players):
            most = 1
        label = repr((self.seed, name, players[0].name, players[1].name)).encode()
        seeds = np.empty_like(games)
        fill_seeds(int.from_bytes(hashlib.sha256(label).digest()[:8]) >> 1, games, seeds)
        for first in range(0, len(games), most):
            part = slice(first, first + most)
            yield Job(
                name, start, players, games[part], seeds[part], self.limits, self.keeps_replays
            )


def _run(
    plan: _Plan, games: int, sprt: Sprt | None, store: Store, pool: Pool, progress: Progress | None
) -> Verdict | None:
    verdict = None
    for wave in looks(games, len(plan.maps)) if sprt else [games]:
        cells = plan.missing(wave, store)
        left = sum(len(numbers) for _, _, numbers in cells)
        done, most = (
            plan.size(wave) - left,
            math.ceil(max(left, 1) / (pool.size() * _JOBS_PER_WORKER)),
        )
        if progress:
            progress(done, plan.size(games))
        jobs = (job for cell in cells for job in plan.jobs(*cell, most))
        for batch in pool.run(run_job, jobs, store.tick):
            store.add(batch)
            done += len(batch.games)
            if progress:
                progress(done, plan.size(games))
        if sprt:
            so_far = store.table().filter(
                (pc.field("game") < wave) & pc.field("map").isin([*plan.maps])
            )
            verdict = sprt.judge(so_far, *(entrant.name for entrant in plan.pairs[0]))
            if verdict.accepted:
                break
    return verdict
