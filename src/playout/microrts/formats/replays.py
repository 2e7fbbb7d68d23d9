"""Our replay files, and recorded games in any format. `docs/formats.md` gives the layout."""

import gzip
import io
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Protocol, overload

import msgspec
import numpy as np

from playout.microrts.engine.checks import check_position
from playout.microrts.engine.issue import ORDER
from playout.microrts.engine.replay import Replay, Trace, resimulate
from playout.microrts.engine.table import UnitTable
from playout.microrts.formats import schema
from playout.microrts.formats.contents import (
    REPLAY_FORMAT,
    Content,
    Syntax,
    content_of,
    suffix,
    syntax_of,
    unzipped,
)
from playout.microrts.formats.maps import TableLike, load_table
from playout.microrts.formats.traces import TRACE_SUFFIXES, encode_trace, read_trace
from playout.moba.duels import MobaReplay
from playout.moba.replays import MOBA_SUFFIX, encode_moba_replay, read_moba_replay
from playout.runtime.errors import InputError, MismatchError, blame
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
from playout.runtime.outputs import FileKind, write_file

VERSION = 1
REPLAY_SUFFIX = ".replay"
_GAME_SUFFIXES = (REPLAY_SUFFIX, MOBA_SUFFIX, *TRACE_SUFFIXES)
_OLD_TABLES = (1, 2)  # the standard ones that are not random
_COLUMNS = {"time": "<i4", "player": "u1", "serial": "<u4", "kind": "u1"}
_COLUMNS |= {"first": "<i4", "second": "<i4"}


class Recorded(Protocol):
    """A game's result."""

    @property
    def replay(self) -> Replay: ...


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
        REPLAY_FORMAT,
        VERSION,
        replay.map,
        replay.bots,
        replay.seed,
        replay.winner,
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
            with blame("it is not a playout replay"):
                stamp = parse_json(line, _Stamp)
            if stamp.format != REPLAY_FORMAT:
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
    orders = np.zeros(header.orders, ORDER)
    offset = 0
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


def read_game(path: PathLike, table: TableLike = 1) -> Replay | Trace | MobaReplay:
    """A recorded game, as its file holds it. Callers name the file in errors."""
    match syntax_of(path, piped=Syntax.GZIP):
        case Syntax.TENSORS:
            return read_moba_replay(path)
        case Syntax.GZIP:
            return decode_replay(read_bytes(path))
        case _:
            return _read_trace(path, load_table(table))


def _read_trace(path: PathLike, assumed: UnitTable) -> Trace:
    """A trace without a table is refused if it plainly follows another than the assumed one."""
    trace = read_trace(path, assumed)
    if trace.table is assumed and as_path(path).is_file() and not assumed.is_random:
        difference = _difference(path, assumed)
        for version in _OLD_TABLES if difference else ():
            if not _difference(path, load_table(version)):
                advice = f"it names no unit table, and replays under table {version}"
                raise MismatchError(f"{difference} ({advice}: give --table {version})")
    return trace


def _difference(path: PathLike, table: UnitTable) -> str | None:
    try:
        resimulate(read_trace(path, table))
    except InputError as error:
        return str(error)
    return None


@overload
def load_replay(path: PathLike, table: TableLike = 1) -> Replay | MobaReplay: ...
@overload
def load_replay[Kind: Replay | MobaReplay](
    path: PathLike, table: TableLike = 1, *, kind: type[Kind]
) -> Kind: ...
def load_replay(
    path: PathLike, table: TableLike = 1, *, kind: type | None = None
) -> Replay | MobaReplay:
    """Read a replay of either game, or re-simulate a microRTS trace (XML, zipped XML or JSON).

    Args:
        path: The file. Its content tells its format.
        table: The unit table of a trace from before May 2017, which has none of its own.
        kind: `Replay` or `MobaReplay`, to take only that game. A type checker then knows which.

    Returns:
        A `Replay` of microRTS, or a `MobaReplay`.

    Raises:
        MismatchError: A trace differs from what the rules make of its orders.
        InputError: The file is no recorded game, is broken, or is not of `kind`.
    """
    if kind not in (None, Replay, MobaReplay):
        raise InputError(f"kind is playout.Replay or playout.MobaReplay, not {kind!r}")
    rules = load_table(table)
    with blame(path):
        game = read_game(path, rules)
        replay = _resimulate(game, rules) if isinstance(game, Trace) else game
        if kind and not isinstance(replay, kind):
            raise InputError(f"it is no replay of {'microRTS' if kind is Replay else 'the MOBA'}")
        return replay


def verify_game(path: PathLike, table: TableLike = 1) -> None:
    """Play a recorded game again, and raise MismatchError where it first differs."""
    rules = load_table(table)
    with blame(path):
        game = read_game(path, rules)
        if isinstance(game, Trace):
            _resimulate(game, rules)
        else:
            game.verify()


def _resimulate(trace: Trace, assumed: UnitTable) -> Replay:
    try:
        return resimulate(trace)
    except MismatchError as error:
        if trace.table is not assumed:
            raise
        raise MismatchError(f"{error} (it names no unit table; try another with --table)") from None


def _is_game(path: Path) -> bool:
    """A zip file that holds more than a trace is the user's own."""
    if syntax_of(path) == Syntax.ZIP:
        with unzipped(path) as (_, members):
            if len(members) != 1:
                return False
    return content_of(path) == Content.GAME


RECORDED_GAME = FileKind("a recorded game", _is_game)


def check_game_name(path: PathLike) -> None:
    if suffix(path) not in _GAME_SUFFIXES:
        raise InputError(f"{path}: a recorded game is saved as {', '.join(_GAME_SUFFIXES)}")


def save_replay(
    replay: Replay | MobaReplay | Recorded, path: PathLike, *, force: bool = False
) -> None:
    """Write a recorded game.

    Args:
        replay: A replay of either game, or what `play` gives.
        path: For microRTS, a file that ends in .replay, or in .zip, .xml or .json for a trace. For
            the MOBA, one that ends in .moba.
        force: Replace the file even if it is of another kind.

    Raises:
        InputError: The suffix does not fit the game; or another kind of file is there, and `force`
            is not given.
    """
    replay = getattr(replay, "replay", replay)
    if not isinstance(replay, Replay | MobaReplay):
        raise InputError(f"expected a replay or a game's result, not {replay!r}")
    check_game_name(path)
    if isinstance(replay, MobaReplay) != (suffix(path) == MOBA_SUFFIX):
        raise InputError(f"{path}: the MOBA's replays, and only they, are saved as {MOBA_SUFFIX}")
    if isinstance(replay, MobaReplay):
        data = encode_moba_replay(replay)
    elif suffix(path) in TRACE_SUFFIXES:
        with blame(path):
            data = encode_trace(replay.to_trace(), suffix(path))
    else:
        data = encode_replay(replay)
    write_file(path, data, RECORDED_GAME, force=force)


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
        if not is_hidden and path.is_file():
            with blame(path.relative_to(folder)):
                if _may_be_game(path):
                    yield path


def _may_be_game(path: Path) -> bool:
    """False for a file that is plainly something else. A broken trace raises."""
    if suffix(path) in TRACE_SUFFIXES:
        return path.stat().st_size > 0 and content_of(path) == Content.GAME
    return suffix(path) in _GAME_SUFFIXES if path.suffix else RECORDED_GAME.matches(path)
