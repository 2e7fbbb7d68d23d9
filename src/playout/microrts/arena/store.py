"""The games of a running tournament, saved as they end and taken up by a later run."""

import json
import re
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from playout.microrts.arena.jobs import JobResult
from playout.microrts.arena.results import (
    FORMAT,
    KEY,
    PARTS,
    REPLAYS,
    RESULTS,
    RESULTS_FILE,
    SETTINGS,
    SETTINGS_FILE,
    TOURNAMENT,
    VERSION,
    BotFiles,
    in_order,
    part_files,
    read_folder,
    settings_of,
    stamped,
    to_table,
)
from playout.microrts.bots.sources import Usage, mark_written
from playout.microrts.formats.replays import RECORDED_GAME, REPLAY_SUFFIX
from playout.runtime.errors import InputError, SetupError
from playout.runtime.files import PathLike
from playout.runtime.memory import Array
from playout.runtime.outputs import open_folder, remove_file, write_file

_FLUSH_SECONDS = 1.0
_NAME_LENGTH = 40


class Store:
    """It keeps them in memory, and in `folder` if there is one.

    `settings` are those that the folder had, until `begin`. Nothing is written before that.
    """

    def __init__(self, folder: Path | None, force: bool) -> None:
        self.folder = folder
        self.settings: dict[str, Any] = {}
        self._force = force
        self._files: dict[str, BotFiles] = {}
        self._are_settings_saved = True
        self._tables: list[pa.Table] = []  # the newest first, since it replaces the others' games
        self._waiting: list[JobResult] = []
        self._replays: list[str | None] = []
        self._seeds_to_replay: set[int] = set()
        self._flushed = time.monotonic()
        if folder is not None:
            files = [*part_files(folder), folder / RESULTS]
            self._tables = [read_folder(folder, [*filter(RESULTS_FILE.matches, files)])]
            self.settings = settings_of(self._tables[0])

    def replay(self, seeds: Iterable[int]) -> None:
        """Count the forfeits among these games as unplayed. Each stays until it is played again."""
        forfeits = self.table().filter(pc.field("forfeit").is_valid())
        self._seeds_to_replay = set(forfeits["seed"].to_pylist()).intersection(seeds)

    def standing_games(self) -> pa.Table:
        """Those that are not to be played again."""
        if not self._seeds_to_replay:
            return self.table()
        return self.table().filter(~pc.field("seed").isin([*self._seeds_to_replay]))

    def drop_games_of(self, bots: set[str]) -> None:
        if bots:
            is_theirs = pc.field("player0").isin([*bots]) | pc.field("player1").isin([*bots])
            self._tables = [self.table().filter(~is_theirs)]
            self.finish()

    def begin(self, settings: dict[str, Any], files: dict[str, BotFiles]) -> None:
        """Save what the games from here on are played with."""
        if self._seeds_to_replay:
            self.finish()  # so that the only parts are those that replace a forfeit
        self.settings = {"format": FORMAT, "version": VERSION, **settings}
        self._files = files
        self._save_settings()

    def _save_settings(self) -> None:
        self.settings["files"] = msgspec.to_builtins(self._files)
        if self.folder is not None:
            text = json.dumps(self.settings, indent=2)
            write_file(self.folder / SETTINGS, text.encode(), SETTINGS_FILE, force=self._force)
        self._are_settings_saved = True

    def _note_usage(self, bot: str, usage: Usage) -> None:
        """Add the files that a bot has used, unless one is not what it has played from before."""
        sources = self._files[bot].sources
        for key, source in usage.sources.items():
            if key not in sources:
                sources[key] = source
                self._are_settings_saved = False
        if usage.written:
            for files in self._files.values():
                self._are_settings_saved &= not mark_written(files.sources, usage.written)
        for key, source in usage.sources.items():
            if sources[key].digest not in (None, source.digest):
                raise SetupError(
                    f"{bot} has changed in {source.path} since its first game, or that differs "
                    "from one worker to another; put it back as it was"
                )

    def played(self, with_replays: bool) -> dict[tuple[str, str, str], Array]:
        """The numbers of the games that have been played, by map and players."""
        table = self.standing_games()
        if with_replays and table["replay"].null_count:
            raise InputError(
                f"{self.folder}: its games were played without replays; use another folder"
            )
        groups = table.group_by(list(KEY[:3])).aggregate([("game", "list")])
        keys = zip(*(groups[key].to_pylist() for key in KEY[:3]), strict=True)
        return {
            key: games.values.to_numpy()
            for key, games in zip(keys, groups["game_list"], strict=True)
        }

    def add(self, result: JobResult) -> None:
        for bot, usage in result.usage:
            self._note_usage(bot, usage)
        if self._seeds_to_replay:
            self._seeds_to_replay.difference_update(result.seeds.tolist())
        names: list[str | None] = [None] * len(result.games)
        if self.folder is not None:
            for index, replay in enumerate(result.replays):
                names[index] = name = _replay_name(result, index)
                write_file(self.folder / name, replay, RECORDED_GAME, force=self._force)
        self._waiting.append(result)
        self._replays += names
        self.tick()

    def tick(self) -> None:
        """Save the games that have waited long enough."""
        if time.monotonic() - self._flushed > _FLUSH_SECONDS:
            self.flush()

    def flush(self) -> None:
        if self._waiting:
            if not self._are_settings_saved:
                self._save_settings()
            table = to_table(self._waiting, self._replays)
            self._write(Path(PARTS, f"{uuid.uuid4().hex}.parquet"), table)
            self._tables.insert(0, table)
            self._waiting = []
            self._replays = []
        self._flushed = time.monotonic()

    def table(self) -> pa.Table:
        self.flush()
        self._tables = [in_order(self._tables)]
        return stamped(self._tables[0], self.settings)

    def finish(self) -> pa.Table:
        """Gather all games into one file."""
        table = self.table()
        self._write(Path(RESULTS), table)
        if self.folder is not None:
            for part in part_files(self.folder):
                remove_file(part, RESULTS_FILE)
        return table

    def _write(self, name: Path, table: pa.Table) -> None:
        if self.folder is not None:
            sink = pa.BufferOutputStream()
            pq.write_table(stamped(table, self.settings), sink, compression="zstd")
            data = sink.getvalue().to_pybytes()
            write_file(self.folder / name, data, RESULTS_FILE, force=self._force)


@contextmanager
def open_store(out: PathLike | None, inputs: Iterable[object], force: bool) -> Iterator[Store]:
    """A store that no other process may use meanwhile. Its games are saved however it is left."""
    if out is None:
        yield Store(None, force)
        return
    with open_folder(out, TOURNAMENT, inputs=inputs, force=force) as folder:
        store = Store(folder, force)
        try:
            yield store
        finally:
            store.flush()


def _replay_name(result: JobResult, index: int) -> str:
    words = (
        re.sub(r"[^A-Za-z0-9]+", "-", each)[:_NAME_LENGTH].strip("-")
        for each in (result.map, *result.names)
    )
    return f"{REPLAYS}/{'_'.join(words)}_{result.seeds[index]:016x}{REPLAY_SUFFIX}"
