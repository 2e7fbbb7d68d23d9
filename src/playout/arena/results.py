"""A tournament's folder: its games as Parquet, which only ever grow, and what made them.

    settings.json      the rules and seed, and the fingerprint of each bot and map
    results.parquet    every game, once a run has ended
    parts/*.parquet    games since then
    replays/*.replay

Every file is written whole or not at all, so a run can be killed at any moment.
"""

import csv
import io
import os
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from playout.arena.jobs import Batch
from playout.arena.loop import DRAW
from playout.runtime.errors import InputError, blame
from playout.runtime.files import PathLike, as_path, check_version, parse_json, validate
from playout.runtime.outputs import write_bytes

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
FORMAT = "playout-results"
METADATA_KEY = b"playout"
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_CSV_ROWS_AT_ONCE = 2**14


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
    # Arrow's threads can abort the interpreter at its exit if they are given a Python file.
    with blame(path), pa.OSFile(os.fspath(path)) as file:
        try:
            table = pq.ParquetFile(file).read()
            table.validate(full=True)
        except (pa.ArrowException, UnicodeError) as error:
            raise InputError(f"it is not a whole Parquet file: {error}") from None
        check_stamp(settings_of(table))
        if not table.schema.equals(SCHEMA):
            raise InputError("its columns are not those of playout's results")
    return table


def settings_of(results: pa.Table) -> Any:
    """The settings and version that made some results."""
    return parse_json((results.schema.metadata or {}).get(METADATA_KEY, b"{}"))


def check_stamp(settings: Any) -> None:
    if not isinstance(settings, dict) or settings.get("format") != FORMAT:
        raise InputError("it does not hold playout's results")
    check_version("results", settings.get("version"), VERSION)
    validate(settings, _Entrants)


def export_csv(results: pa.Table, path: PathLike) -> None:
    """Write results for a spreadsheet. Text that it would take for a formula gets a leading '."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(results.column_names)
    for batch in results.to_batches(_CSV_ROWS_AT_ONCE):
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
