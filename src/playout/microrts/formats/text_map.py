"""Our plain-text map format. `docs/formats.md` describes it."""

import re
from collections.abc import Iterator

from playout.microrts.engine.position import Position, Unit
from playout.microrts.engine.table import UnitTable
from playout.runtime.errors import InputError, blame, choose_name
from playout.runtime.files import check_version

VERSION = 1
_MAGIC = "playout-map"
_COMMENT = "//"
_FREE = "."
_WALL = "#"
_NUMBER = r"(-?\d{1,19})"
_HEADER = re.compile(rf"{_MAGIC}\s+{_NUMBER}", re.IGNORECASE)
_STOCK = re.compile(rf"stock\s+{_NUMBER}[\s,]+{_NUMBER}", re.IGNORECASE)
_OPTION = re.compile(rf"(\w+)\s*=\s*{_NUMBER}")
_UNIT = re.compile(rf"(\S.*?)\s+{_NUMBER}[\s,]+{_NUMBER}((?:[\s,]+{_OPTION.pattern})*)")
_LONGEST_LINE = 1000


def _lines(text: str) -> Iterator[tuple[int, str]]:
    """With their numbers, and without comments and blank lines."""
    stripped = (line.partition(_COMMENT)[0].strip() for line in text.splitlines())
    return ((number, line) for number, line in enumerate(stripped, 1) if line)


def has_header(text: str) -> bool:
    """Whether `text` starts as a text map does."""
    _, first = next(_lines(text), (0, ""))
    return bool(_HEADER.fullmatch(first))


def parse_map(text: str, table: UnitTable) -> Position:
    lines = list(_lines(text))
    header = _HEADER.fullmatch(lines[0][1]) if lines else None
    if header is None:
        raise InputError(f"a text map starts with the line '{_MAGIC} {VERSION}'")
    check_version("map", int(header[1]), VERSION)

    stocks: tuple[int, int] | None = None
    rows: list[str] = []
    units: list[Unit] = []
    for number, line in lines[1:]:
        with blame(f"line {number}"):
            if len(line) > _LONGEST_LINE:
                raise InputError(f"it is longer than {_LONGEST_LINE} characters")
            if line[0] in (_FREE, _WALL):
                rows.append(_parse_row(line, len(rows[0]) if rows else None))
            elif match := _STOCK.fullmatch(line):
                if stocks:
                    raise InputError("the stock is given twice")
                stocks = int(match[1]), int(match[2])
            else:
                units.append(_parse_unit(line, units[-1].id + 1 if units else 0, table))
    if not rows:
        raise InputError(f"the map has no rows of '{_FREE}' and '{_WALL}'")
    if stocks is None:
        raise InputError("the map has no line such as 'stock 5 5'")
    return Position(len(rows[0]), len(rows), "".join(rows), stocks, tuple(units))


def _parse_row(line: str, width: int | None) -> str:
    row = "".join(line.split())
    if stranger := row.strip(_FREE + _WALL):
        legend = f"'{_FREE}' is free, '{_WALL}' is a wall and '{_COMMENT}' starts a comment"
        raise InputError(f"a row of the map holds {stranger[0]!r}; {legend}")
    if width not in (None, len(row)):
        raise InputError(f"the row has {len(row)} cells, and the first has {width}")
    return row.replace(_FREE, "0").replace(_WALL, "1")


def _parse_unit(line: str, next_id: int, table: UnitTable) -> Unit:
    match = _UNIT.fullmatch(line)
    if match is None:
        example = "'stock 5 5', a row of the map, or a unit such as 'Worker 1 2 player=0'"
        raise InputError(f"expected {example}, not {line!r}")
    spec = table[match[1]]
    given = [
        (choose_name("property", key, ("player", "resources", "hp", "id")), int(value))
        for key, value in _OPTION.findall(match[4])
    ]
    options = dict(given)
    if len(options) < len(given):
        raise InputError("a property is given twice")
    needed = "resources" if spec.is_resource else "player"
    if needed not in options:
        raise InputError(f"a {spec.name} needs {needed}=")
    options = {"player": -1, "hp": spec.hp, "id": next_id} | options
    return Unit(type=spec.name, x=int(match[2]), y=int(match[3]), **options)


def format_map(position: Position, table: UnitTable) -> str:
    cells = position.terrain.replace("0", _FREE).replace("1", _WALL)
    width = position.width
    rows = [cells[start : start + width] for start in range(0, len(cells), width)]
    next_ids = [0, *(unit.id + 1 for unit in position.units)]
    units = [_format_unit(*pair, table) for pair in zip(position.units, next_ids, strict=False)]
    stocks = f"stock {position.stocks[0]} {position.stocks[1]}"
    return "\n".join([f"{_MAGIC} {VERSION}", stocks, "", *rows, "", *units, ""])


def _format_unit(unit: Unit, next_id: int, table: UnitTable) -> str:
    spec = table[unit.type]
    line = f"{spec.name} {unit.x} {unit.y}"
    if not spec.is_resource:
        line += f" player={unit.player}"
    if spec.is_resource or unit.resources:
        line += f" resources={unit.resources}"
    if unit.hp != spec.hp:
        line += f" hp={unit.hp}"
    return line if unit.id == next_id else f"{line} id={unit.id}"
