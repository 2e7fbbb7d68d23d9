"""Whether a position could occur in a game. Kernels rely on all that is checked here."""

from playout.microrts.engine.actions import ATTACK, DIRECTIONS, MOVE, NO_DIRECTION, PRODUCE, WAIT
from playout.microrts.engine.layout import MAX_SIDE, MAX_TIME
from playout.microrts.engine.orders import encode_order
from playout.microrts.engine.position import Order, Position, Unit
from playout.microrts.engine.table import MAX_AMOUNT, UnitTable, UnitType
from playout.runtime.errors import InputError, blame, whole_number

MAX_ID = 2**63 - 2**32  # leaves room for every new unit within Java's 64 bits
MAX_STOCK = 10**18

Cell = tuple[int, int]


def check_size(width: int, height: int) -> None:
    whole_number("the map's width", width, 1, MAX_SIDE)
    whole_number("the map's height", height, 1, MAX_SIDE)


def check_position(position: Position, table: UnitTable) -> None:
    """Raise an InputError that names the first thing that is impossible."""
    check_size(position.width, position.height)
    cells = position.width * position.height
    if len(position.terrain) != cells:
        size = f"{position.width}x{position.height}"
        raise InputError(f"the terrain has {len(position.terrain)} cells; {size} needs {cells}")
    if position.terrain.count("0") + position.terrain.count("1") != cells:
        raise InputError(f"the terrain holds {position.terrain.strip('01')[0]!r}, not 0 or 1")
    whole_number("the time", position.time, 0, MAX_TIME)
    whole_number("the count of cancellations", position.cancellations, 0, MAX_STOCK)
    if position.viewer is not None:
        whole_number("the viewer", position.viewer, 0, 1)
    if len(position.stocks) != 2:
        raise InputError(f"a game has two stocks, not {len(position.stocks)}")
    for player, stock in enumerate(position.stocks):
        whole_number(f"player {player}'s stock", stock, 0, MAX_STOCK)

    units: dict[int, Unit] = {}
    taken: dict[Cell, int] = {}
    for unit in position.units:
        try:
            _check_unit(unit, table)
            _take_cell(position, taken, (unit.x, unit.y), unit.id)
        except InputError as error:
            raise InputError(f"unit {unit.id}: {error}") from None
        if units.setdefault(unit.id, unit) is not unit:
            raise InputError(f"two units have the ID {unit.id}")
    for order, issued, _ in position.running:
        with blame(f"the running order of unit {order.unit}"):
            if order.unit not in units:
                raise InputError("there is no such unit, or it has another order already")
            whole_number("its time", issued, 0, position.time)
            _check_running(order, units.pop(order.unit), position, table, taken)


def _check_unit(unit: Unit, table: UnitTable) -> None:
    whole_number("its ID", unit.id, -MAX_ID, MAX_ID)
    whole_number("its player", unit.player, -1, 1)
    whole_number("its hit points", unit.hp, 1, MAX_AMOUNT)
    whole_number("its resources", unit.resources, 0, MAX_AMOUNT)
    whole_number("its x", unit.x, -MAX_AMOUNT, MAX_AMOUNT)
    whole_number("its y", unit.y, -MAX_AMOUNT, MAX_AMOUNT)
    if table[unit.type].is_resource and unit.player != -1:
        raise InputError(f"a pile belongs to player -1, not {unit.player}")


def _take_cell(position: Position, taken: dict[Cell, int], cell: Cell, taker: int) -> None:
    x, y = cell
    if not (0 <= x < position.width and 0 <= y < position.height):
        raise InputError(f"{cell} is off the {position.width}x{position.height} map")
    if position.terrain[y * position.width + x] == "1":
        raise InputError(f"{cell} is a wall")
    if cell in taken:
        raise InputError(f"{cell} is taken by unit {taken[cell]}")
    taken[cell] = taker


def _check_running(
    order: Order, unit: Unit, position: Position, table: UnitTable, taken: dict[Cell, int]
) -> None:
    kind, first, second = encode_order(order, table)
    if unit.player == -1:
        raise InputError("the unit belongs to no player")
    if kind == WAIT:
        return
    spec = table[unit.type]
    if not _is_able(spec, kind, table.names[second] if kind == PRODUCE else ""):
        raise InputError(f"a {spec.name} cannot do that")
    if kind == ATTACK:
        if not 0 < (first - unit.x) ** 2 + (second - unit.y) ** 2 <= spec.attack_range**2:
            raise InputError(f"{order.target} is out of range")
    elif first == NO_DIRECTION:
        raise InputError("it has no direction")
    elif kind in (MOVE, PRODUCE):
        dx, dy = DIRECTIONS[first]
        _take_cell(position, taken, (unit.x + dx, unit.y + dy), unit.id)


def _is_able(spec: UnitType, kind: int, product: str) -> bool:
    able = {MOVE: spec.can_move, ATTACK: spec.can_attack, PRODUCE: product in spec.produces}
    return able.get(kind, spec.can_harvest)
