"""Our replay files, and recorded games in any format. `docs/formats.md` gives the layout."""

import gzip
import io
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from playout.formats import schema
from playout.formats.documents import suffix
from playout.formats.moba_replays import MOBA_SUFFIX, read_moba_replay, write_moba_replay
from playout.formats.traces import TRACE_SUFFIXES, may_hold_trace, read_trace, write_trace
from playout.moba.duels import MobaReplay
from playout.rts.checks import check_position
from playout.rts.issue import ORDER
from playout.rts.replay import Replay, Trace, resimulate
from playout.runtime.errors import InputError, blame
from playout.runtime.files import (
    MAX_DOCUMENT_BYTES,
    PathLike,
    as_list,
    as_path,
    check_length,
    check_version,
    parse_json,
    read_bytes,
)
from playout.runtime.outputs import write_bytes

VERSION = 1
REPLAY_SUFFIX = ".replay"
_GAME_SUFFIXES = (REPLAY_SUFFIX, MOBA_SUFFIX, *TRACE_SUFFIXES)
_FORMAT = "playout-replay"
_COLUMNS = {"time": "<i4", "player": "u1", "serial": "<u4", "kind": "u1"}
_COLUMNS |= {"first": "<i4", "second": "<i4"}


class _Stamp(msgspec.Struct):
    format: str
    version: int


class _Header(_Stamp):
    map: str | None
    bots: tuple[str, str] | None
    seed: int
    winner: int | None
    table: schema.TableDoc
    start: schema.StateDoc
    cancellations: int
    end: schema.StateDoc
    orders: int


def encode_replay(replay: Replay) -> bytes:
    header = _Header(
        *(_FORMAT, VERSION, replay.map, replay.bots, replay.seed, replay.winner),
        table=schema.table_doc(replay.table),
        start=schema.state_doc(replay.start),
        cancellations=replay.start.cancellations,
        end=schema.state_doc(replay.end),
        orders=len(replay.orders),
    )
    # The bytes of each column, all first bytes before all second bytes, which compresses well.
    columns = [
        replay.orders[name].astype(dtype)[:, None].view(np.uint8).T.tobytes()
        for name, dtype in _COLUMNS.items()
    ]
    return gzip.compress(b"".join([msgspec.json.encode(header), b"\n", *columns]), 6, mtime=0)


def decode_replay(data: bytes) -> Replay:
    try:
        with gzip.open(io.BytesIO(data)) as file:
            line = file.readline(MAX_DOCUMENT_BYTES)
            stamp = parse_json(line, _Stamp)
            if stamp.format != _FORMAT:
                raise InputError(f"it holds a {stamp.format}, not a replay")
            check_version("replay", stamp.version, VERSION)
            header = parse_json(line, _Header)
            size = header.orders * sum(np.dtype(dtype).itemsize for dtype in _COLUMNS.values())
            check_length(size)
            body = file.read(max(size, 0) + 1)
    except (gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise InputError(f"it is not a whole playout replay: {error}") from None
    if len(body) != size:
        raise InputError(f"it should hold {header.orders} orders, and its length does not agree")
    return _replay_from(header, body)


def _replay_from(header: _Header, body: bytes) -> Replay:
    orders, offset = np.zeros(header.orders, ORDER), 0
    for name, dtype in _COLUMNS.items():
        width = np.dtype(dtype).itemsize
        planes = np.frombuffer(body, np.uint8, width * len(orders), offset).reshape(
            width, len(orders)
        )
        orders[name] = planes.T.copy().view(dtype)[:, 0]
        offset += planes.size
    table = schema.table_from(header.table)
    start, end = map(schema.state_from, (header.start, header.end))
    start = replace(start, cancellations=header.cancellations)
    check_position(start, table)
    return Replay(table, start, orders, end, header.seed, header.bots, header.map)


def read_game(path: PathLike) -> Replay | Trace | MobaReplay:
    """A recorded game, as its file holds it. Callers name the file in errors."""
    if suffix(path) == MOBA_SUFFIX:
        return read_moba_replay(path)
    return read_trace(path) if suffix(path) in TRACE_SUFFIXES else decode_replay(read_bytes(path))


def load_replay(path: PathLike) -> Any:
    """Read a .replay or .moba file, or re-simulate a microRTS trace (.zip, .xml or .json)."""
    with blame(path):
        game = read_game(path)
        return resimulate(game) if isinstance(game, Trace) else game


def verify_game(path: PathLike) -> None:
    """Play a recorded game again, and raise MismatchError where it first differs."""
    with blame(path):
        game = read_game(path)
        if isinstance(game, Trace):
            resimulate(game)
        else:
            game.verify()


def check_game_name(path: PathLike) -> None:
    if suffix(path) not in _GAME_SUFFIXES:
        raise InputError(f"{path}: a recorded game is saved as {', '.join(_GAME_SUFFIXES)}")


def save_replay(replay: Any, path: PathLike) -> None:
    """Write a replay or a game's result as .replay or .moba, or as a trace: .zip, .xml or .json."""
    replay = getattr(replay, "replay", replay)
    if not isinstance(replay, Replay | MobaReplay):
        raise InputError(f"expected a replay or a game's result, not {replay!r}")
    check_game_name(path)
    if isinstance(replay, MobaReplay) != (suffix(path) == MOBA_SUFFIX):
        raise InputError(f"{path}: the MOBA's replays, and only they, are saved as {MOBA_SUFFIX}")
    if isinstance(replay, MobaReplay):
        write_moba_replay(replay, path)
    elif suffix(path) in TRACE_SUFFIXES:
        with blame(path):
            trace = replay.to_trace()
        write_trace(trace, path)
    else:
        write_bytes(path, encode_replay(replay))


def find_games(sources: PathLike | Iterable[PathLike]) -> list[Path]:
    """The files named, and the recorded games anywhere under the folders named, each once."""
    found: dict[Path, Path] = {}
    for path in map(as_path, as_list(sources)):
        with blame(path):
            games = list(_games_under(path)) if path.is_dir() else [path]
            if not games:
                raise InputError("the folder holds no replays or traces")
            for game in games:
                found.setdefault(game.resolve(strict=True), game)
    return list(found.values())


def _games_under(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.rglob("*")):
        is_hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
        if not is_hidden and path.is_file() and suffix(path) in _GAME_SUFFIXES:
            with blame(path.relative_to(folder)):
                if suffix(path) not in TRACE_SUFFIXES or may_hold_trace(path):
                    yield path
