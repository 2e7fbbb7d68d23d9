"""Maps, states and unit tables, by name or from files."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from playout.formats import schema
from playout.formats.archive import fetched_maps, is_fetched
from playout.formats.bundle import bundled_files
from playout.formats.documents import JAVA_SUFFIXES, Content, read_document, suffix, write_document
from playout.formats.text_map import format_map, parse_map
from playout.rts.generator import generate_position
from playout.rts.position import Position
from playout.rts.state import State
from playout.rts.table import UnitTable, standard_table
from playout.runtime.errors import InputError, blame, find_name
from playout.runtime.files import PathLike, exists, locate, read_text
from playout.runtime.outputs import write_bytes

type TableLike = UnitTable | int | PathLike
type MapLike = State | PathLike

BUNDLED_MAPS = bundled_files("maps")
# microRTS has these two layouts under a second name as well.
MAP_NAMES = BUNDLED_MAPS | {
    f"{name}A": BUNDLED_MAPS[name] for name in ("basesWorkers8x8", "basesWorkers16x16")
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
    """A unit table: a standard one by version (1 to 3) or name, or one from an XML or JSON file.

    `conflicts` (1 to 3) replaces its conflict policy.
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


def save_table(table: UnitTable, path: PathLike) -> None:
    """Write a unit table as microRTS's XML or JSON."""
    write_document(path, Content.TABLE, schema.table_doc(table))


def load_state(
    source: MapLike, table: TableLike | None = None, conflicts: int | None = None, seed: int = 0
) -> State:
    """A new state from a map's name, a map or state file, or another state.

    The table is version 1 by default, or the given state's. `seed` drives random damage and
    random conflicts.
    """
    if isinstance(source, State):
        rules = load_table(source.table if table is None else table, conflicts)
        return State(source.position(), rules, seed)
    rules = load_table(1 if table is None else table, conflicts)
    if _generated(source):
        return State(load_board(source, rules), rules, seed)
    path = _locate_map(source)
    read = _read_bundled if path is BUNDLED_MAPS.get(path.stem) else _read
    return read(path, rules).clone(seed)


def generate_map(
    width: int, height: int, seed: int = 0, walls: float | None = None, table: TableLike = 1
) -> State:
    """A random map that is the same from either seat, with all its free cells joined.

    `walls` is about their share of the cells, up to 0.3. By default the seed chooses it, up to
    0.15, and the map also loads by a name such as "generated16x12-7".
    """
    rules = load_table(table)
    return State(generate_position(width, height, seed, walls, rules), rules)


def _generated(source: PathLike) -> tuple[int, ...]:
    """The width, height and seed in a generated map's name."""
    match = isinstance(source, str) and _GENERATED.fullmatch(source.strip())
    return tuple(map(int, match.groups())) if match else ()


def is_map_name(source: PathLike) -> bool:
    """Whether it names a bundled or generated map, or a fetched one that no file here hides."""
    if not isinstance(source, str):
        return False
    is_known = _generated(source) or find_name(source, MAP_NAMES)
    return bool(is_known or (not exists(source) and find_name(source, fetched_maps())))


def _locate_map(source: PathLike, also: Sequence[str] = ()) -> Path:
    try:
        return locate("map", source, MAP_NAMES, also)
    except InputError as error:
        if is_fetched():
            return locate("map", source, MAP_NAMES | fetched_maps(), also)
        raise InputError(f"{error} (`playout fetch` brings microRTS's own maps)") from None


def load_board(source: PathLike, table: UnitTable | None = None) -> Position:
    """A map or state as plain values, not yet checked against the rules."""
    if numbers := _generated(source):
        width, height, seed = numbers
        return generate_position(width, height, seed, None, table or standard_table())
    path = _locate_map(source)
    with blame(path):
        if suffix(path) not in JAVA_SUFFIXES:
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
    return bundled or _locate_map(source, also).stem


def save_state(state: State, path: PathLike) -> None:
    """Write a state, with its time and running orders, as microRTS's XML or JSON."""
    if suffix(path) in TEXT_SUFFIXES:
        save_map(state, path)
    else:
        write_document(path, Content.STATE, schema.state_doc(state.position()))


def save_map(state: State, path: PathLike) -> None:
    """Write a state in which nothing has happened yet as a text map, or microRTS's XML or JSON."""
    position = state.position()
    if position.time or position.running:
        raise InputError(f"{path}: a map has no time or running orders; save a .xml or .json state")
    if suffix(path) in JAVA_SUFFIXES:
        write_document(path, Content.MAP, schema.map_doc(position))
    elif suffix(path) in TEXT_SUFFIXES:
        write_bytes(path, format_map(position, state.table).encode())
    else:
        raise InputError(f"{path}: a map is saved as {', '.join(TEXT_SUFFIXES + JAVA_SUFFIXES)}")
