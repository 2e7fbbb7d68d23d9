"""The games of a running tournament, saved as they end and taken up by a later run."""

import json
import re
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from playout import runtime
from playout.arena.jobs import Batch
from playout.arena.results import (
    FORMAT,
    KEY,
    METADATA_KEY,
    PARTS,
    REPLAYS,
    RESULTS,
    RESULTS_FILE,
    SETTINGS,
    SETTINGS_FILE,
    TOURNAMENT,
    VERSION,
    check_stamp,
    in_order,
    part_files,
    read_games,
    settings_of,
    to_table,
)
from playout.formats.replays import REPLAY_SUFFIX
from playout.runtime.errors import InputError, blame
from playout.runtime.files import PathLike, read_json
from playout.runtime.memory import Array
from playout.runtime.outputs import open_folder, remove_file, write_bytes, write_file

_FLUSH_SECONDS = 1.0
_NAME_LENGTH = 40


class Store:
    """It keeps them in memory, and in `folder` if there is one."""

    def __init__(self, folder: Path | None, settings: dict[str, Any], force: bool) -> None:
        self.folder = folder
        self._force = force
        self.settings = {
            "format": FORMAT,
            "version": VERSION,
            "playout": runtime.VERSION,
            **settings,
        }
        self._tables: list[pa.Table] = []
        self._waiting: list[Batch] = []
        self._replays: list[str | None] = []
        self._flushed = time.monotonic()
        if folder is not None:
            self._join(folder)

    def _join(self, folder: Path) -> None:
        """Take up the games that are there, unless they were played otherwise."""
        stored = None
        if SETTINGS_FILE.matches(folder / SETTINGS):
            with blame(folder / SETTINGS):
                check_stamp(stored := read_json(folder / SETTINGS))
        files = [*part_files(folder), folder / RESULTS]
        self._tables = [read_games([*filter(RESULTS_FILE.matches, files)])]
        if len(self._tables[0]):
            with blame(folder):
                self.settings = _merge(stored or settings_of(self._tables[0]), self.settings)
        text = json.dumps(self.settings, indent=2)
        write_file(folder / SETTINGS, text.encode(), SETTINGS_FILE, force=self._force)

    def played(self, with_replays: bool) -> dict[tuple[str, str, str], Array]:
        """The numbers of the games that have been played, by map and players."""
        table = self.table()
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

    def add(self, batch: Batch) -> None:
        names: list[str | None] = [None] * len(batch.games)
        if self.folder is not None:
            for index, replay in enumerate(batch.replays):
                names[index] = name = _replay_name(batch, index)
                write_bytes(self.folder / name, replay)
        self._waiting.append(batch)
        self._replays += names
        self.tick()

    def tick(self) -> None:
        """Save the games that have waited long enough."""
        if time.monotonic() - self._flushed > _FLUSH_SECONDS:
            self.flush()

    def flush(self) -> None:
        if self._waiting:
            table = to_table(self._waiting, self._replays)
            self._write(Path(PARTS, f"{uuid.uuid4().hex}.parquet"), table)
            self._tables.append(table)
            self._waiting, self._replays = [], []
        self._flushed = time.monotonic()

    def table(self) -> pa.Table:
        self.flush()
        self._tables = [in_order(self._tables)]
        return self._stamped(self._tables[0])

    def finish(self) -> pa.Table:
        """Gather all games into one file."""
        table = self.table()
        self._write(Path(RESULTS), table)
        if self.folder is not None:
            for part in part_files(self.folder):
                remove_file(part, RESULTS_FILE)
        return table

    def _stamped(self, table: pa.Table) -> pa.Table:
        return table.replace_schema_metadata({METADATA_KEY: json.dumps(self.settings)})

    def _write(self, name: Path, table: pa.Table) -> None:
        if self.folder is not None:
            sink = pa.BufferOutputStream()
            pq.write_table(self._stamped(table), sink, compression="zstd")
            data = sink.getvalue().to_pybytes()
            write_file(self.folder / name, data, RESULTS_FILE, force=self._force)


@contextmanager
def open_store(
    out: PathLike | None, settings: dict[str, Any], inputs: Iterable[object], force: bool
) -> Iterator[Store]:
    """A store that no other process may use meanwhile. Its games are saved however it is left."""
    if out is None:
        yield Store(None, settings, force)
        return
    with open_folder(out, TOURNAMENT, inputs=inputs, force=force) as folder:
        store = Store(folder, settings, force)
        try:
            yield store
        finally:
            store.flush()


def _merge(stored: dict[str, Any], wanted: dict[str, Any]) -> dict[str, Any]:
    advice = "so its games cannot be mixed with new ones; use another folder"
    merged = dict(wanted)
    for key, value in wanted.items():
        if key in ("bots", "maps"):
            for name in value.keys() & stored[key].keys():
                if value[name] != stored[key][name]:
                    what = "its code, settings or model" if key == "bots" else "its layout"
                    raise InputError(f"{name} has changed in {what} since it played here, {advice}")
            merged[key] = stored[key] | value
        elif stored.get(key) != value:
            was = (
                f"{key}={stored.get(key)}, not {value}" if key != "table" else "another unit table"
            )
            raise InputError(f"it was played with {was}, {advice}")
    return merged


def _replay_name(batch: Batch, index: int) -> str:
    words = (
        re.sub(r"[^A-Za-z0-9]+", "-", each)[:_NAME_LENGTH].strip("-")
        for each in (batch.map, *batch.names)
    )
    return f"{REPLAYS}/{'_'.join(words)}_{batch.seeds[index]:016x}{REPLAY_SUFFIX}"
