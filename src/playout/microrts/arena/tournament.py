"""Round robins and gauntlets."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations, product
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from playout.microrts.arena.entrants import Entrant, input_files, name_bots, name_maps, rule_files
from playout.microrts.arena.jobs import hosts, run_job
from playout.microrts.arena.limits import HANG_SECONDS, IDLE_CYCLES, MAX_CYCLES, Limits
from playout.microrts.arena.match import load_game_loop
from playout.microrts.arena.ratings import Rating, rate
from playout.microrts.arena.results import load_results, settings_of
from playout.microrts.arena.resuming import resume
from playout.microrts.arena.schedule import Schedule
from playout.microrts.arena.scores import Standings
from playout.microrts.arena.sequential import Sprt, Trial, Verdict
from playout.microrts.arena.store import Store, open_store
from playout.microrts.bots.registry import BotLike
from playout.microrts.formats.maps import MapLike, TableLike
from playout.runtime.errors import InputError, SetupError, blame, whole_number
from playout.runtime.files import PathLike, as_path, validate
from playout.runtime.rng import check_seed
from playout.runtime.workers import Pool, open_pool

type Bots = BotLike | Iterable[BotLike] | Mapping[str, BotLike]
type Maps = MapLike | Iterable[MapLike] | Mapping[str, MapLike]
type Progress = Callable[[int, int], None]  # called with the work done and its total

MAX_GAMES = 10**8  # in all
_JOBS_PER_WORKER = 8


@dataclass(frozen=True, eq=False)
class Tournament:
    """What `tournament` and `load_tournament` give.

    Attributes:
        games: A row for each game in the folder, those of earlier runs included. See
            `load_results`.
        folder: Where the games are saved, if they are.
        verdict: That of the sequential test, if there was one.
    """

    games: pa.Table
    folder: Path | None = None
    verdict: Verdict | None = None

    @cached_property
    def standings(self) -> Standings:
        """The wins, draws and losses, by bot, opponent and map."""
        return Standings(self.games)

    @cached_property
    def ratings(self) -> dict[str, Rating]:
        """Each bot's Elo rating with its interval, by the bot's name."""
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
    replay_forfeits: bool = False,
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
    """Play a round robin or a gauntlet, on every core.

    Args:
        bots: Specs or bots, or a mapping from names to them. Each plays each other.
        against: With these, each of `bots` plays each of them instead.
        maps: Names, files or states, or a mapping from names to them. "paper" is the paper's eight.
        games: How many for each pairing, map and seat.
        out: A folder in which games are saved as they end. A second call plays only those that are
            missing.
        seed: A game's seed follows from it, its map's and bots' names and its number, so the
            workers and the other entrants do not matter.
        replays: Save each game's replay under `out`.
        replay_forfeits: Count the forfeited games under `out` as missing.
        sprt: A test that ends a match of two bots as soon as it has a verdict.
        table: The unit table. By default it is version 1, or a given state's.
        conflicts: A conflict policy, 1 to 3, in place of the table's.
        max_cycles: A game is drawn at this cycle.
        idle_cycles: A game is drawn so long after the last order other than a wait.
        fog: Whether each bot is shown only what its units see.
        time_limit_ms: A slower decision forfeits its game.
        hang_seconds: A bot in another process that is silent so long forfeits its game.
        workers: How many games are played at once. By default there is one for each core.
        scheduler: The address of a Dask scheduler, whose workers then play the games.
        progress: Called with the games done and their total.
        force: Use `out` even if it is neither empty nor a tournament.

    Returns:
        The games, with their standings and ratings.

    Raises:
        SetupError: A bot could not be started or reached. The finished games stay in `out`.
        InputError: An argument is wrong; the games in `out` were played with other rules, maps or
            bots; or `out` is neither empty nor a tournament, and `force` is not given.
    """
    if replays and out is None:
        raise InputError("replays need a folder to go to")
    if replay_forfeits and out is None:
        raise InputError("replaying forfeits needs the folder that holds them")
    limits = Limits(max_cycles, idle_cycles, time_limit_ms, hang_seconds, fog)
    games = whole_number("the number of games", games, 1, MAX_GAMES)
    seed = check_seed(seed)
    bots, against, maps = map(_listed, (bots, against, maps))
    states = name_maps(maps, table, conflicts)
    schedule = Schedule(_pairs(bots, against), states, limits, seed, replays)
    whole_number("the number of games in all", schedule.size(games), 1, MAX_GAMES)
    names = [entrant.name for entrant in schedule.entrants] if len(schedule.pairs) == 1 else []
    trial = _trial(sprt, names, states, games) if sprt else None
    inputs = input_files(bots, against, maps, table)
    if scheduler is None:
        load_game_loop()  # here, since Ctrl-C cannot stop another thread's compilation
    with (
        closing(hosts),
        open_store(out, inputs, force) as store,
        open_pool(workers, scheduler) as pool,
    ):
        if replay_forfeits:
            store.replay(
                seed for each in schedule.missing(games, {}) for seed in schedule.seeds(each)
            )
        resume(schedule, trial, store, pool, rule_files(maps, table))
        try:
            verdict = _run(schedule, games, trial, store, pool, progress)
        except SetupError as error:
            if store.folder is None:
                raise
            kept = f"{store.folder} keeps the {len(store.finish()):,} finished games"
            raise SetupError(f"{error}; {kept}, and the next run plays the rest") from None
        return Tournament(store.finish(), store.folder, verdict)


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


def _trial(sprt: Sprt, bots: list[str], maps: Iterable[str], games: int) -> Trial:
    if not isinstance(sprt, Sprt):
        raise InputError(f"sprt takes playout.Sprt(elo0, elo1), not {sprt!r}")
    if len(bots) != 2:
        raise InputError("a sequential test needs exactly two different bots")
    return Trial(sprt, (bots[0], bots[1]), tuple(maps), games)


def _run(
    schedule: Schedule,
    games: int,
    trial: Trial | None,
    store: Store,
    pool: Pool,
    progress: Progress | None,
) -> Verdict | None:
    verdict = None
    for look in trial.looks() if trial else [games]:
        seatings = schedule.missing(look, store.played(schedule.keeps_replays))
        left = sum(len(seating.games) for seating in seatings)
        done = schedule.size(look) - left
        most = math.ceil(max(left, 1) / (pool.size() * _JOBS_PER_WORKER))
        if progress:
            progress(done, schedule.size(games))
        jobs = (job for seating in seatings for job in schedule.jobs(seating, most))
        for batch in pool.run(run_job, jobs, store.tick):
            store.add(batch)
            done += len(batch.games)
            if progress:
                progress(done, schedule.size(games))
        if trial and (verdict := trial.judge(store.table(), look)).accepted:
            break
    return verdict


def load_tournament(source: PathLike, sprt: Sprt | None = None) -> Tournament:
    """A tournament of any release, from its folder or its Parquet file. It plays nothing.

    Args:
        source: It may still be running.
        sprt: A test of the lead of the bot that was entered first. By default it is the test of
            the last run, if that had one.

    Raises:
        InputError: It holds no games, or `sprt` is given and they are not of two bots.
    """
    games = load_results(source)
    folder = as_path(source) if as_path(source).is_dir() else None
    with blame(source):
        if not len(games):
            raise InputError("it holds no games yet")
        settings = settings_of(games)
        trial = validate(settings["test"], Trial) if settings.get("test") else None
        result = Tournament(games, folder)
        if sprt:
            bots = [bot for bot in settings["bots"] if bot in result.standings.bots]
            most = pc.max(games["game"]).as_py() + 1
            trial = _trial(sprt, [*trial.bots] if trial else bots, result.standings.maps, most)
    return replace(result, verdict=trial.first_verdict(games)) if trial else result
