"""Taking up the games in a folder, unless their rules, maps or bots have changed since."""

import logging
import shlex
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from playout import runtime
from playout.microrts.arena.entrants import Entrant
from playout.microrts.arena.results import BotFiles, bot_files
from playout.microrts.arena.schedule import Schedule
from playout.microrts.arena.sequential import Trial
from playout.microrts.arena.store import Store
from playout.microrts.bots.sources import Source, first_change, named_sources
from playout.runtime.errors import InputError
from playout.runtime.settings import changed_setting
from playout.runtime.workers import Pool

_MOST_FILES_NAMED = 3
_UNSEEN_PROGRAM = (
    "%s: the earlier games of %s count. If its program has changed since, use another folder."
)

_log = logging.getLogger(__name__)


def resume(
    schedule: Schedule,
    trial: Trial | None,
    store: Store,
    pool: Pool,
    origins: dict[str | None, Path],
) -> None:
    """Enter a schedule's bots and maps in a store, or raise `InputError` and leave it as it was.

    A bot may change while it has no games but forfeits that are to be played again.
    `origins` has the files of the maps by name, and under None the unit table's.
    """
    games = store.table()
    stored = store.settings if len(games) else {"bots": {}, "maps": {}}
    rules = {"playout": runtime.VERSION, **schedule.rules()}
    maps = schedule.map_fingerprints()
    if len(games) and (cause := _changed_rule(stored, rules, origins.get(None))):
        raise _refusal(store, cause)
    for name in games["map"].unique().to_pylist():
        if name in maps and maps[name] != stored["maps"].get(name):
            where = f" ({origins[name]})" if name in origins else ""
            raise _refusal(store, f"{name} has changed in its layout since it played here{where}")
    files = bot_files(stored)
    known = _players(games)
    veterans = _players(store.standing_games())
    newcomers = [entrant for entrant in schedule.entrants if entrant.name not in known]
    for entrant in schedule.entrants:
        if entrant.name in known and (cause := _changed_bot(entrant, stored, files, pool)):
            if entrant.name in veterans:
                raise _refusal(store, cause)
            newcomers.append(entrant)
    for entrant in newcomers:
        files[entrant.name] = BotFiles(entrant.files, _named_sources(entrant, pool))
    store.drop_games_of(known & {entrant.name for entrant in newcomers})
    bots = {entrant.name: entrant.fingerprint for entrant in schedule.entrants}
    entered = {"bots": stored["bots"] | bots, "maps": stored["maps"] | maps}
    store.begin({**rules, **entered, **_tests(stored, trial)}, files)
    for entrant in schedule.entrants:
        if entrant.is_remote and entrant.name in veterans:
            _log.warning(_UNSEEN_PROGRAM, store.folder, entrant.name)


def _tests(stored: dict[str, Any], trial: Trial | None) -> dict[str, Any]:
    """This run's sequential test, and the pairs of bots that have ever had one."""
    tested = stored.get("tested", [])
    if trial and sorted(trial.bots) not in tested:
        tested = [*tested, sorted(trial.bots)]
    return {"test": trial and asdict(trial), "tested": tested}


def _players(games: pa.Table) -> set[str]:
    return {name for seat in ("player0", "player1") for name in pc.unique(games[seat]).to_pylist()}


def _refusal(store: Store, cause: str) -> InputError:
    return InputError(
        f"{store.folder}: {cause}, so its games cannot be mixed with new ones; use another folder, "
        f"or see its results with `playout report {shlex.quote(str(store.folder))}`"
    )


def _changed_rule(stored: dict[str, Any], rules: dict[str, Any], table: Path | None) -> str | None:
    other_table = "another unit table" + (f" than {table}" if table else "")
    return changed_setting(stored, rules, made="played", differences={"table": other_table})


def _changed_bot(
    entrant: Entrant, stored: dict[str, Any], files: dict[str, BotFiles], pool: Pool
) -> str | None:
    before = files.get(entrant.name, BotFiles())
    is_same = entrant.fingerprint == stored["bots"].get(entrant.name)
    digests = set(before.digests.values())
    changed = [path for path, digest in entrant.files.items() if not (is_same or digest in digests)]
    if before.sources:
        changed += filter(None, pool.run(first_change, [before.sources]))  # where the bot will run
    if is_same and not changed:
        return None
    what = ", ".join(changed[:_MOST_FILES_NAMED]) or "its code, settings or model"
    return f"{entrant.name} has changed in {what} since it played here"


def _named_sources(entrant: Entrant, pool: Pool) -> dict[str, Source]:
    return next(pool.run(named_sources, [entrant.paths])) if entrant.paths else {}
