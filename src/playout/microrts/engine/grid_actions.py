"""MicroRTS-Py's actions: seven numbers for each cell, and its way of turning them into orders."""

import numpy as np

from playout.microrts.engine.actions import (
    ATTACK,
    DIRECTIONS,
    DOWN,
    KINDS,
    LEFT,
    MOVE,
    NO_DIRECTION,
    PRODUCE,
    RIGHT,
    UP,
    WAIT,
    Action,
)
from playout.microrts.engine.issue import OrderRecord
from playout.microrts.engine.joint import BLOCKED_CELL, ChoicesRecord, begin_joint, take
from playout.microrts.engine.layout import (
    FIRST_UNIT_CODE,
    NO_CELL,
    RESERVED,
    StateRecord,
    UnitRecord,
    cell_at,
    unit_at,
)
from playout.microrts.engine.rules import RulesRecord, cell_of
from playout.microrts.engine.running import is_free
from playout.runtime.jit import inline, kernel
from playout.runtime.memory import Array

TYPE_COUNT = 7
_RANGE = 3
_SPAN = 2 * _RANGE + 1
# The kind; a direction for each kind from MOVE to PRODUCE; the product; the attack's target.
SIZES = (KINDS, *[len(DIRECTIONS)] * PRODUCE, TYPE_COUNT, _SPAN**2)
PARTS = len(SIZES)
PRODUCT = PARTS - 2
_TARGET = PARTS - 1
_FIRST_PLACES = np.cumsum((0, *SIZES)).tolist()


def marks_of(action: Action) -> tuple[int, int, int]:
    """The places in a cell's mask that an action sets."""
    kind, dx, dy, product = action
    if kind == WAIT:
        return kind, kind, kind
    if kind == ATTACK:
        return kind, kind, _FIRST_PLACES[_TARGET] + (dy + _RANGE) * _SPAN + dx + _RANGE
    direction = _FIRST_PLACES[kind] + DIRECTIONS.index((dx, dy))
    return kind, direction, _FIRST_PLACES[PRODUCT] + product if kind == PRODUCE else kind


@inline
def read_order(rules: RulesRecord, unit: UnitRecord, given: Array, order: OrderRecord) -> None:
    """Fill the `kind`, `first` and `second` of an ORDER record from the unit's cell of `given`."""
    at = (unit.y * rules.width + unit.x) * PARTS
    order.kind = given[at] if 0 <= given[at] < KINDS else WAIT
    order.first = order.second = 0
    if order.kind == ATTACK:
        target = given[at + _TARGET]
        is_in_range = 0 <= target < _SPAN * _SPAN
        order.first = unit.x + is_in_range * (target % _SPAN - _RANGE)
        order.second = unit.y + is_in_range * (target // _SPAN - _RANGE)
    elif order.kind != WAIT:
        direction = given[at + order.kind]
        order.first = direction if 0 <= direction < len(DIRECTIONS) else NO_DIRECTION
        order.second = given[at + PRODUCT] * (order.kind == PRODUCE)


@kernel
def keep_orders(
    rules: RulesRecord,
    state: StateRecord,
    player: int,
    given: Array,
    order: OrderRecord,
    scratch: ChoicesRecord,
) -> int:
    """Fill `scratch.slots`, by cell, with the free units whose orders are not dropped.

    An order is dropped if its cell is reserved or its player's stock is overdrawn. That comes
    before legality is judged, so an illegal order also takes its cell and cost from later ones.
    """
    own = state.sides[player]
    other = state.sides[1 - player]
    committed = own.committed
    count = 0
    begin_joint(scratch.joint, 0)
    for y in range(rules.height):
        for x in range(rules.width):
            cell = cell_at(state, cell_of(rules, x, y))
            if cell.code < FIRST_UNIT_CODE or not is_free(state, cell.slot, player):
                continue
            read_order(rules, unit_at(state, cell.slot), given, order)
            cost = rules.types[order.second].cost if order.kind == PRODUCE else 0
            claim = _claim(rules, state, y * rules.width + x, order)
            is_overdrawn = committed > 0 and committed + cost > own.stock
            if not (scratch.joint.taken[claim] or is_overdrawn or other.committed > other.stock):
                take(scratch.joint, claim, 0)
                committed += cost
                scratch.slots[count] = cell.slot
                count += order.kind != WAIT
    return count


@inline
def _claim(rules: RulesRecord, state: StateRecord, index: int, order: OrderRecord) -> int:
    """A place in `taken` for the cell that an order wants, from the index of the unit's own.

    As in MicroRTS-Py, a step off the side of the map lands on the next row.
    """
    if order.kind != MOVE and order.kind != PRODUCE:
        return NO_CELL
    index += (order.first == RIGHT) - (order.first == LEFT)
    index += ((order.first == DOWN) - (order.first == UP)) * rules.width
    if 0 <= index < rules.width * rules.height:  # noqa: SIM102
        if (
            cell_at(state, cell_of(rules, index % rules.width, index // rules.width)).code
            == RESERVED
        ):
            return BLOCKED_CELL
    return index + rules.width + BLOCKED_CELL + 1
