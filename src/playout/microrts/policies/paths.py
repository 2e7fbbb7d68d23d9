"""The scripts' path search: A* with microRTS's order among equals."""

import numpy as np

from playout.microrts.engine.actions import DIRECTIONS, DOWN, LEFT, NO_DIRECTION, RIGHT, UP
from playout.microrts.engine.layout import (
    EMPTY,
    MAX_CELLS,
    MAX_SIDE,
    StateRecord,
    UnitRecord,
    cell_at,
)
from playout.microrts.engine.rules import RulesRecord
from playout.runtime.bits import select
from playout.runtime.jit import inline, kernel
from playout.runtime.memory import Array
from playout.runtime.records import Int64, Record, array, layout

# An open cell is one number, of which a step changes all parts at once. From the low bits up: the
# cell; dx and dy from it to the target, each + _BIAS; and 1 + the path's first direction.
_FIELD_BITS = 16
_FIELD = 2**_FIELD_BITS - 1
_DX = _FIELD_BITS
_DY = 2 * _FIELD_BITS
_FIRST_MOVE = 3 * _FIELD_BITS
_BIAS = MAX_SIDE + 1
_OPEN_ROOM = MAX_SIDE**2 + 2
CLAIMED = 2**63 - 1


class PathsRecord(Record):
    search: Int64  # counts searches
    seen: Array = array(
        np.int64, MAX_CELLS
    )  # the last search that added each cell, or CLAIMED to block it
    open: Array = array(np.int64, 2 * _OPEN_ROOM)


PATHS = layout(PathsRecord)


@kernel
def first_step(
    rules: RulesRecord,
    state: StateRecord,
    paths: PathsRecord,
    unit: UnitRecord,
    dx: int,
    dy: int,
    reach: int,
) -> int:
    """The direction that starts a path to within `reach` of the cell at (dx, dy) from a unit.

    Returns NO_DIRECTION if there is no path, or the unit is that close already.
    """
    if dx * dx + dy * dy <= reach * reach:
        return NO_DIRECTION
    direction = _walk_straight(rules, state, paths, unit.cell, dx, dy, reach)
    if direction != NO_DIRECTION:
        return direction
    target = unit.cell + dy * rules.stride + dx
    has_way_in = reach > 1
    for step in rules.steps:
        has_way_in |= _is_open(state, paths, target + step)
    if not has_way_in and not _is_open(state, paths, target):
        return NO_DIRECTION
    return _search(rules, state, paths, unit, dx, dy, reach)


@inline
def _is_open(state: StateRecord, paths: PathsRecord, cell: int) -> bool:
    return (cell_at(state, cell).code == EMPTY) & (paths.seen[cell] != CLAIMED)


@inline
def _walk_straight(
    rules: RulesRecord,
    state: StateRecord,
    paths: PathsRecord,
    cell: int,
    dx: int,
    dy: int,
    reach: int,
) -> int:
    """The search's answer if it never has to turn back, as is usual, or else NO_DIRECTION.

    Until then it always takes the highest direction that leads closer and is open.
    """
    across = select(dx < 0, LEFT, RIGHT)
    along = select(dy < 0, UP, DOWN)
    favourite = max(across, along)
    other = min(across, along)
    favourite_left = select(across > along, abs(dx), abs(dy))
    other_left = abs(dx) + abs(dy) - favourite_left
    favourite_step = rules.steps[favourite]
    other_step = rules.steps[other]
    goes_favourite_first = (favourite_left > 0) & _is_open(state, paths, cell + favourite_step)
    while favourite_left * favourite_left + other_left * other_left > reach * reach:
        if favourite_left and _is_open(state, paths, cell + favourite_step):
            cell = cell + favourite_step
            favourite_left = favourite_left - 1
        elif other_left and _is_open(state, paths, cell + other_step):
            cell = cell + other_step
            other_left = other_left - 1
        else:
            return NO_DIRECTION
    return select(goes_favourite_first, favourite, other)


@kernel
def _search(
    rules: RulesRecord,
    state: StateRecord,
    paths: PathsRecord,
    unit: UnitRecord,
    dx: int,
    dy: int,
    reach: int,
) -> int:
    """A* with the Manhattan distance. Among equals it takes the cell that it added last.

    A step toward the target leaves cost + distance as it was, and any other adds 2. So the open
    cells are two stacks: those at the present total, and those at the next.
    """
    search = paths.search = paths.search + 1
    bottom = 0
    top = 1
    later_bottom = _OPEN_ROOM
    later_top = _OPEN_ROOM
    paths.open[0] = unit.cell | (dx + _BIAS) << _DX | (dy + _BIAS) << _DY
    while True:
        if top == bottom:
            if later_top == later_bottom:
                return NO_DIRECTION
            bottom, top, later_bottom, later_top = later_bottom, later_top, bottom, bottom
        top -= 1
        taken = paths.open[top]
        dx, dy = (taken >> _DX & _FIELD) - _BIAS, (taken >> _DY & _FIELD) - _BIAS
        if dx * dx + dy * dy <= reach * reach:
            return (taken >> _FIRST_MOVE) - 1
        is_start = taken >> _FIRST_MOVE == 0
        for direction, (step_x, step_y) in enumerate(DIRECTIONS):
            added = taken + rules.steps[direction] - (step_x << _DX) - (step_y << _DY)
            added += (is_start * (1 + direction)) << _FIRST_MOVE
            is_new = _visit(state, paths, added & _FIELD, search)
            is_closer = dx * step_x + dy * step_y > 0
            paths.open[top] = paths.open[later_top] = added  # writing anyway saves a branch
            top += is_new & is_closer
            later_top += is_new & (not is_closer)


@inline
def _visit(state: StateRecord, paths: PathsRecord, cell: int, search: int) -> bool:
    """Mark a cell, and return whether it is open and this search had not seen it."""
    seen = paths.seen[cell]
    paths.seen[cell] = max(seen, search)
    return (seen < search) & (cell_at(state, cell).code == EMPTY)
