"""A tournament's folder: its games as Parquet, and what made them.

    settings.json      the rules and seed, each bot's and map's fingerprint, the tests
    results.parquet    every game, once a run has ended
    parts/*.parquet    games since then
    replays/*.replay

Every file is written whole or not at all, so a run can be killed at any moment.
"""

import csv
import io
import json
import os
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from playout.microrts.arena.fingerprints import SCRIPT_FINGERPRINTS
from playout.microrts.arena.jobs import JobResult
from playout.microrts.arena.loop import DRAW
from playout.microrts.bots.sources import Source
from playout.microrts.formats.schema import TableDoc, table_from
from playout.runtime.errors import InputError, blame
from playout.runtime.files import (
    PathLike,
    as_path,
    check_version,
    parse_json,
    read_json,
    read_start,
    validate,
)
from playout.runtime.outputs import FileKind, FolderKind, write_file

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
RESULTS = "results.parquet"
SETTINGS = "settings.json"
PARTS = "parts"
REPLAYS = "replays"
FORMAT = "playout-results"
METADATA_KEY = b"playout"
_PART_PATTERN = f"{PARTS}/{'[0-9a-f]' * 32}.parquet"
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_CSV_ROWS_AT_ONCE = 2**14


class BotFiles(msgspec.Struct):
    """The files that a bot has played from."""

    digests: dict[str, str] = {}  # of those that its fingerprint covers, by path
    sources: dict[str, Source] = {}  # the others


class _Entrants(msgspec.Struct):
    """The fingerprints and files in a tournament's settings."""

    bots: dict[str, str]
    maps: dict[str, str]
    files: dict[str, BotFiles] = {}
    tested: list[tuple[str, str]] = []


def bot_files(settings: dict[str, Any]) -> dict[str, BotFiles]:
    return validate(settings, _Entrants).files


def _is_stamped(settings: Any) -> bool:
    return isinstance(settings, dict) and settings.get("format") == FORMAT


def _holds_results(path: Path) -> bool:
    with pa.OSFile(os.fspath(path)) as file:
        try:
            metadata = pq.read_metadata(file).metadata or {}
        except pa.ArrowException, UnicodeError:
            return False
    return _is_stamped(parse_json(metadata.get(METADATA_KEY, b"{}")))


def _has_header(columns: list[str], path: Path) -> bool:
    """Whether it starts as `export_csv` starts a table of these columns, or of all."""
    headers = [_as_csv([names]) for names in (columns, SCHEMA.names)]
    return any(read_start(path, len(header)) == header for header in headers)


def _csv_kind(columns: list[str]) -> FileKind:
    return FileKind("a tournament's CSV file", partial(_has_header, columns))


RESULTS_FILE = FileKind("a tournament's results", _holds_results)
SETTINGS_FILE = FileKind("a tournament's settings", lambda path: _is_stamped(read_json(path)))
RESULTS_CSV = _csv_kind(SCHEMA.names)
TOURNAMENT = FolderKind(
    "a tournament",
    marks={SETTINGS: SETTINGS_FILE, RESULTS: RESULTS_FILE},
    files={_PART_PATTERN: RESULTS_FILE},
)


def part_files(folder: Path) -> list[Path]:
    """Files of other names in `parts` are a user's."""
    return sorted(folder.glob(_PART_PATTERN))


def to_table(job_results: list[JobResult], replays: list[str | None] | None = None) -> pa.Table:
    if not job_results:
        return SCHEMA.empty_table()
    counts = [len(result.games) for result in job_results]
    owner = np.repeat(np.arange(len(job_results)), counts)
    names = zip(*((result.map, *result.names) for result in job_results), strict=True)
    columns = {key: pa.array(each).take(owner) for key, each in zip(KEY, names, strict=False)}
    games, seeds, outcomes, seconds = (
        np.concatenate([getattr(result, field) for result in job_results])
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
        for result, count in zip(job_results, counts, strict=True)
        for each in result.forfeits or [None] * count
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
    """A tournament's games.

    Args:
        source: Its folder or its Parquet file. It may still be running.

    Returns:
        A row for each game, with `map`, `player0`, `player1`, `seed`, `winner`, `cycles` and more.
            `winner` is null for a draw. `.to_pandas()` and `polars.from_arrow` take it from here.

    Raises:
        InputError: It holds no tournament, or is broken.
    """
    path = as_path(source)
    if not path.is_dir():
        return _read(path)
    if not (path / SETTINGS).exists() and not (path / RESULTS).exists():
        raise InputError(f"{source}: the folder holds no tournament")
    return read_folder(path, [*part_files(path), path / RESULTS])


def read_folder(folder: Path, files: list[Path]) -> pa.Table:
    """The games in those files that still exist, with the folder's newest settings.

    A game in an earlier file replaces the same in a later one.
    """
    tables = [_read(file) for file in files if file.exists()]
    settings = settings_of(tables[-1]) if tables else {}
    if SETTINGS_FILE.matches(folder / SETTINGS):
        with blame(folder / SETTINGS):
            check_stamp(settings := read_json(folder / SETTINGS))
    return stamped(in_order(tables), settings)


def stamped(results: pa.Table, settings: dict[str, Any]) -> pa.Table:
    return results.replace_schema_metadata({METADATA_KEY: json.dumps(settings)})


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


def exact_bots(results: pa.Table) -> set[str]:
    """The bots whose games against each other do not depend on the seed.

    That follows from the settings, never from games that happen to be equal.
    """
    settings = settings_of(results)
    if "table" not in settings or table_from(validate(settings["table"], TableDoc)).is_random:
        return set()
    return {name for name, each in settings["bots"].items() if each in SCRIPT_FINGERPRINTS}


def tested_pairs(results: pa.Table) -> list[list[str]]:
    """The pairs of bots that have played under a sequential test, in any run."""
    return settings_of(results).get("tested", [])


def check_stamp(settings: Any) -> None:
    if not _is_stamped(settings):
        raise InputError("it does not hold playout's results")
    check_version("results", settings.get("version"), VERSION)
    validate(settings, _Entrants)


def export_csv(results: pa.Table, path: PathLike, *, force: bool = False) -> None:
    """Write results for a spreadsheet. Text that it would take for a formula gets a leading '.

    Args:
        results: A tournament's `games`, or what `load_results` gives.
        path: The file to write.
        force: Replace the file even if it is of another kind.

    Raises:
        InputError: A file other than such an export is at `path`, and `force` is not given.
    """
    write_file(path, _as_csv(_csv_rows(results)), _csv_kind(results.column_names), force=force)


def _csv_rows(results: pa.Table) -> Iterator[Sequence[Any]]:
    yield results.column_names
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
        yield from zip(*columns, strict=True)


def _as_csv(rows: Iterable[Sequence[Any]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue().encode("utf-8-sig")
