"""Maps, states and unit tables, by name or from files."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path, PurePath

import numpy as np

from playout.microrts.engine.generator import generate_position
from playout.microrts.engine.position import Position
from playout.microrts.engine.state import State
from playout.microrts.engine.table import UnitTable, standard_table
from playout.microrts.formats import map_sources, schema
from playout.microrts.formats.bundle import bundled_files
from playout.microrts.formats.contents import JAVA_SUFFIXES, Content, Syntax, suffix, syntax_of
from playout.microrts.formats.documents import DOCUMENT_KINDS, read_document, write_document
from playout.microrts.formats.text_map import format_map, parse_map
from playout.runtime.errors import InputError, blame, find_name
from playout.runtime.files import PathLike, exists, locate, read_text
from playout.runtime.outputs import write_file

type TableLike = UnitTable | int | PathLike
type MapLike = State | PathLike

BUNDLED_MAPS = bundled_files("maps")
# microRTS has these two layouts under a second name as well.
MAP_NAMES = BUNDLED_MAPS | {
    f"{name}A": BUNDLED_MAPS[name] for name in ("basesWorkers8x8", "basesWorkers16x16")
}
# Where microRTS keeps each of them: in a folder for its size.
_BUNDLED_BY_PATH = {
    PurePath(map_sources.MAPS_FOLDER, re.findall(r"\d+x\d+", name)[0], f"{name}.xml"): path
    for name, path in MAP_NAMES.items()
}
_GENERATED = re.compile(r"generated(\d{1,9})x(\d{1,9})-(\d{1,30})", re.IGNORECASE)
TEXT_SUFFIXES = (".map", ".txt")
PAPER_MAPS = tuple(
    f"{bases}{size}"
    for size in ("8x8", "12x12")
    for bases in ("OneBaseWorker", "TwoBasesWorkers", "ThreeBasesWorkers", "FourBasesWorkers")
)
# The competition's open maps, and the cycle at which it draws a game on each.
COMPETITION_MAPS = {
    "basesWorkers8x8A": 3000,
    "FourBasesWorkers8x8": 3000,
    "NoWhereToRun9x8": 4000,
    "basesWorkers16x16A": 4000,
    "TwoBasesBarracks16x16": 4000,
    "DoubleGame24x24": 5000,
    "BWDistantResources32x32": 6000,
    "(4)BloodBath.scmB": 8000,
}
TABLE_NAMES = {"original": 1, "finetuned": 2, "random-damage": 3}


def load_table(table: TableLike = 1, conflicts: int | None = None) -> UnitTable:
    """A unit table.

    Args:
        table: A standard one by version (1 to 3) or name, an XML or JSON file, or a table.
        conflicts: A conflict policy, 1 to 3, in place of its own.

    Raises:
        InputError: There is no such table, or its file is broken.
    """
    if isinstance(table, str) and (name := find_name(table, TABLE_NAMES)):
        table = TABLE_NAMES[name]
    if isinstance(table, int | np.integer) or (isinstance(table, str) and table.isdecimal()):
        table = standard_table(int(table))
    if not isinstance(table, UnitTable):
        path = locate("unit table", table, {}, TABLE_NAMES)
        with blame(path):
            table = schema.table_from(read_document(path, Content.TABLE))
    return table if conflicts is None else replace(table, conflicts=conflicts)


def save_table(table: UnitTable, path: PathLike, *, force: bool = False) -> None:
    """Write a unit table in microRTS's format.

    Args:
        table: The table.
        path: A file that ends in .xml or .json.
        force: Replace the file even if it is of another kind.

    Raises:
        InputError: Another kind of file is there, and `force` is not given.
    """
    write_document(path, Content.TABLE, schema.table_doc(table), force=force)


def load_state(
    source: MapLike, table: TableLike | None = None, conflicts: int | None = None, seed: int = 0
) -> State:
    """A new state of microRTS.

    Args:
        source: A map's name, a map or state file, or another state.
        table: The unit table. By default it is version 1, or a given state's.
        conflicts: A conflict policy, 1 to 3, in place of the table's.
        seed: It drives random damage and random conflicts.

    Raises:
        InputError: There is no such map, its file is broken, or it does not fit the table.
    """
    if isinstance(source, State):
        rules = load_table(source.table if table is None else table, conflicts)
        return State(source.position(), rules, seed)
    rules = load_table(1 if table is None else table, conflicts)
    if _generated(source):
        return State(load_board(source, rules), rules, seed)
    path = locate_map(source)
    read = _read_bundled if path is BUNDLED_MAPS.get(path.stem) else _read
    return read(path, rules).clone(seed)


def generate_map(
    width: int, height: int, seed: int = 0, walls: float | None = None, table: TableLike = 1
) -> State:
    """A random map that is the same from either seat, with all its free cells joined.

    Args:
        width, height: In cells, 6 or more.
        seed: The same seed gives the same map.
        walls: About their share of the cells, up to 0.3. By default the seed chooses it, up to
            0.15, and the map also loads by a name such as "generated16x12-7".
        table: The unit table, which needs the types Resource, Base and Worker.

    Raises:
        InputError: A number is out of range, or the table lacks one of those types.
    """
    rules = load_table(table)
    return State(generate_position(width, height, seed, walls, rules), rules)


def _generated(source: PathLike) -> tuple[int, ...]:
    """The width, height and seed in a generated map's name."""
    match = isinstance(source, str) and _GENERATED.fullmatch(source.strip())
    return tuple(map(int, match.groups())) if match else ()


def is_generated(source: PathLike) -> bool:
    """Whether it is a generated map's name, for which there is no file."""
    return bool(_generated(source))


def is_map_name(source: PathLike) -> bool:
    """Whether it names a bundled or generated map, or one of microRTS's that no file here hides."""
    if isinstance(source, str) and (_generated(source) or find_name(source, MAP_NAMES)):
        return True
    return not exists(source) and _microrts_map(source) is not None


def _microrts_map(source: PathLike) -> Path | None:
    """One of microRTS's maps, by its name or by its path in a checkout."""
    by_name = map_sources.source_maps()
    if isinstance(source, str) and (name := find_name(source, by_name)):
        return by_name[name]
    return map_sources.source_map(source) or _BUNDLED_BY_PATH.get(PurePath(source))


def locate_map(source: PathLike, also: Sequence[str] = ()) -> Path:
    """The file that a map's name or path stands for. `also` is as in `locate`."""
    with suppress(InputError):
        return locate("map", source, MAP_NAMES)
    if isinstance(source, str | os.PathLike) and (found := _microrts_map(source)):
        return found
    try:
        return locate("map", source, MAP_NAMES | map_sources.source_maps(), also)
    except InputError as error:
        cause = re.sub(r"known: .*", "`playout list` has the names", str(error))  # over a hundred
        raise InputError(f"{cause} ({map_sources.advice()})") from None


def load_board(source: PathLike, table: UnitTable | None = None) -> Position:
    """A map or state as plain values, not yet checked against the rules."""
    if numbers := _generated(source):
        width, height, seed = numbers
        return generate_position(width, height, seed, None, table or standard_table())
    path = locate_map(source)
    with blame(path):
        if syntax_of(path, piped=Syntax.TEXT_MAP) == Syntax.TEXT_MAP:
            return parse_map(read_text(path), table or standard_table())
        document = read_document(path, Content.MAP, Content.STATE)
        if isinstance(document, schema.MapDoc):
            return schema.position_from(document)
        return schema.state_from(document)


def _read(path: Path, table: UnitTable) -> State:
    board = load_board(path, table)
    with blame(path):
        return State(board, table)


_read_bundled = lru_cache(maxsize=64)(_read)


def map_name(source: MapLike, also: Sequence[str] = ()) -> str:
    """What results and replays call a map. `also` is as in `locate`."""
    if isinstance(source, State):
        return f"state{source.width}x{source.height}"
    if _generated(source):
        return "generated{}x{}-{}".format(*_generated(source))
    bundled = isinstance(source, str) and find_name(source, MAP_NAMES)
    return bundled or locate_map(source, also).stem


def save_state(state: State, path: PathLike, *, force: bool = False) -> None:
    """Write a state, with its time and running orders, in microRTS's format.

    Args:
        state: The state.
        path: A file that ends in .xml or .json. With .map or .txt, this is `save_map`.
        force: Replace the file even if it is of another kind.

    Raises:
        InputError: Another kind of file is there, and `force` is not given.
    """
    if suffix(path) in TEXT_SUFFIXES:
        save_map(state, path, force=force)
    else:
        write_document(path, Content.STATE, schema.state_doc(state.position()), force=force)


def save_map(state: State, path: PathLike, *, force: bool = False) -> None:
    """Write a map.

    Args:
        state: One at cycle 0, with no running orders.
        path: A file that ends in .map or .txt for a text map, or .xml or .json for microRTS's.
        force: Replace the file even if it is of another kind.

    Raises:
        InputError: Something has happened in the state; or another kind of file is there, and
            `force` is not given.
    """
    position = state.position()
    if position.time or position.running:
        raise InputError(f"{path}: a map has no time or running orders; save a .xml or .json state")
    if suffix(path) in JAVA_SUFFIXES:
        write_document(path, Content.MAP, schema.map_doc(position), force=force)
    elif suffix(path) in TEXT_SUFFIXES:
        text = format_map(position, state.table)
        write_file(path, text.encode(), DOCUMENT_KINDS[Content.MAP], force=force)
    else:
        raise InputError(f"{path}: a map is saved as {', '.join(TEXT_SUFFIXES + JAVA_SUFFIXES)}")
