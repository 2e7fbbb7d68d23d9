"""A tournament's folder: its games as Parquet, which only ever grow, and what made them.

    settings.json      the rules and seed, and the fingerprint of each bot and map
    results.parquet    every game, once a run has ended
    parts/*.parquet    games since then
    replays/*.replay

Every file is written whole or not at all, so a run can be killed at any moment.
"""

import csv
import io
import json
import re
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from playout import runtime
from playout.arena.jobs import Batch
from playout.arena.loop import DRAW
from playout.formats.files import (
    PathLike,
    as_path,
    check_version,
    locked_folder,
    parse_json,
    read_json,
    validate,
    write_bytes,
)
from playout.formats.replays import REPLAY_SUFFIX
from playout.runtime.errors import InputError, blame
from playout.runtime.memory import Array

VERSION = 1
KEY = ("map", "player0", "player1", "game")
SCHEMA = pa.schema(
    {
        **dict.fromkeys(KEY[:3], pa.string()),
        "seed": pa.int64(),
        "winner": pa.int8(),
        "cycles": pa.int32(),
        "game": pa.int32(),
        "forfeit": pa.string(),
        "digest": pa.int64(),
        **dict.fromkeys(("decisions0", "decisions1"), pa.int32()),
        **dict.fromkeys(("seconds0", "seconds1"), pa.float32()),
        "replay": pa.string(),
    }
)
RESULTS, SETTINGS, PARTS, REPLAYS = "results.parquet", "settings.json", "parts", "replays"
_FORMAT = "playout-results"
_METADATA_KEY = b"playout"
_FLUSH_SECONDS = 1.0
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_NAME_LENGTH = 40


class _Entrants(msgspec.Struct):
    """The fingerprints in a tournament's settings."""

    bots: dict[str, str]
    maps: dict[str, str]


def to_table(batches: list[Batch], replays: list[str | None] | None = None) -> pa.Table:
    if not batches:
        return SCHEMA.empty_table()
    counts = [len(batch.games) for batch in batches]
    owner = np.repeat(np.arange(len(batches)), counts)
    names = zip(*((batch.map, *batch.names) for batch in batches), strict=True)
    columns = {key: pa.array(each).take(owner) for key, each in zip(KEY, names, strict=False)}
    games, seeds, outcomes, seconds = (
        np.concatenate([getattr(batch, field) for batch in batches])
        for field in ("games", "seeds", "outcomes", "seconds")
    )
    columns |= {
        "game": games,
        "seed": seeds,
        "cycles": outcomes["cycles"],
        "digest": outcomes["digest"],
    }
    columns["winner"] = pa.array(outcomes["winner"], mask=outcomes["winner"] == DRAW)
    for player in (0, 1):
        columns[f"decisions{player}"] = outcomes["decisions"][:, player]
        columns[f"seconds{player}"] = seconds[:, player].astype(np.float32)
    columns["forfeit"] = [
        each
        for batch, count in zip(batches, counts, strict=True)
        for each in batch.forfeits or [None] * count
    ]
    columns["replay"] = replays or pa.nulls(len(owner), pa.string())
    return pa.table({name: columns[name] for name in SCHEMA.names}, SCHEMA)


def in_order(tables: list[pa.Table]) -> pa.Table:
    """One table, sorted by KEY, with each game once."""
    table = pa.concat_tables([SCHEMA.empty_table(), *tables]).sort_by(
        [(key, "ascending") for key in KEY]
    )
    is_repeat = np.ones(max(len(table) - 1, 0), bool)
    for key in KEY:
        is_repeat &= pc.equal(table[key][1:], table[key][:-1]).to_numpy()
    return table.filter(np.concatenate([[True], ~is_repeat])) if is_repeat.any() else table


def load_results(source: PathLike) -> pa.Table:
    """A tournament's games, from its folder or its Parquet file. It may still be running.

    `winner` is null for a draw. `.to_pandas()` and `polars.from_arrow` take it from here.
    """
    path = as_path(source)
    if not path.is_dir():
        return _read(path)
    if not (path / SETTINGS).exists() and not (path / RESULTS).exists():
        raise InputError(f"{source}: the folder holds no tournament")
    tables = []
    for file in [*sorted((path / PARTS).glob("*.parquet")), path / RESULTS]:  # parts go last of all
        if file.exists():
            tables.append(_read(file))
    return in_order(tables).replace_schema_metadata(tables[-1].schema.metadata if tables else None)


def _read(path: Path) -> pa.Table:
    with blame(path), path.open("rb") as file:
        try:
            table = pq.read_table(file)
        except pa.ArrowException as error:
            raise InputError(f"it is not a whole Parquet file: {error}") from None
        _check_stamp(settings_of(table))
        if not table.schema.equals(SCHEMA):
            raise InputError("its columns are not those of playout's results")
    return table


def settings_of(results: pa.Table) -> Any:
    """The settings and version that made some results."""
    return parse_json((results.schema.metadata or {}).get(_METADATA_KEY, b"{}"))


def _check_stamp(settings: Any) -> None:
    if not isinstance(settings, dict) or settings.get("format") != _FORMAT:
        raise InputError("it does not hold playout's results")
    check_version("results", settings.get("version"), VERSION)
    validate(settings, _Entrants)


def export_csv(results: pa.Table, path: PathLike) -> None:
    """Write results for a spreadsheet. Text that it would take for a formula gets a leading '."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(results.column_names)
    for batch in results.to_batches(2**14):
        columns = [
            [
                f"'{each}" if each and each.startswith(_FORMULA_STARTS) else each
                for each in column.to_pylist()
            ]
            if pa.types.is_string(column.type)
            else column.to_pylist()
            for column in batch.columns
        ]
        writer.writerows(zip(*columns, strict=True))
    write_bytes(path, text.getvalue().encode("utf-8-sig"))


class Store:
    """The games of a running tournament: in memory, and in `folder` if there is one."""

    def __init__(self, folder: Path | None, settings: dict[str, Any]) -> None:
        self.folder = folder
        self.settings = {
            "format": _FORMAT,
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
        if (folder / SETTINGS).exists():
            with blame(folder / SETTINGS):
                _check_stamp(stored := read_json(folder / SETTINGS))
        if stored or (folder / RESULTS).exists():
            self._tables = [load_results(folder)]
            if len(self._tables[0]):
                with blame(folder):
                    self.settings = _merge(stored or settings_of(self._tables[0]), self.settings)
        write_bytes(folder / SETTINGS, json.dumps(self.settings, indent=2).encode())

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
            with blame(self.folder):
                for part in (self.folder / PARTS).glob("*.parquet"):
                    part.unlink()
        return table

    def _stamped(self, table: pa.Table) -> pa.Table:
        return table.replace_schema_metadata({_METADATA_KEY: json.dumps(self.settings)})

    def _write(self, name: Path, table: pa.Table) -> None:
        if self.folder is not None:
            sink = pa.BufferOutputStream()
            pq.write_table(self._stamped(table), sink, compression="zstd")
            write_bytes(self.folder / name, sink.getvalue().to_pybytes())


@contextmanager
def open_store(out: PathLike | None, settings: dict[str, Any]) -> Iterator[Store]:
    """A store that no other process may use meanwhile. Its games are saved however it is left."""
    if out is None:
        yield Store(None, settings)
        return
    with locked_folder(out) as folder:
        store = Store(folder, settings)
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
