"""Walking distances on a map, and the regions that its piles cut it into.

    DISTANCES record | a row of distances for each cell that has been asked about

A row is worked out when it is first needed. Its ways avoid walls, and cross a pile, as the piles
stood when the table was reset, only to save PILE_STEPS steps. Other units do not count.
"""

import numpy as np

from playout.microrts.engine.actions import DIRECTION_COUNT
from playout.microrts.engine.layout import (
    FIRST_UNIT_CODE,
    MAX_CELLS,
    NEUTRAL,
    NO_CELL,
    WALL,
    StateRecord,
    cell_at,
)
from playout.microrts.engine.rules import RulesRecord
from playout.runtime.bits import signed
from playout.runtime.jit import entry, inline, kernel
from playout.runtime.memory import Array, Bytes, array_at, record_at, view
from playout.runtime.records import Int64, Record, array, layout

NO_WAY = 2**16 - 1
NO_REGION = 0
PILE_STEPS = 20
MAX_ROWS_BYTES = 2**27  # all rows fit up to 90x90; beyond, they are forgotten when it is full
_CELLS_PER_WORK = 32  # a flood of so many cells takes as long as a unit's decision
_NOT_DIVIDED = -1
_STEPS = np.dtype(np.uint16)
_STEPS_BYTES = _STEPS.itemsize


class DistancesRecord(Record):
    cell_count: Int64
    room: Int64  # for distances
    used: Int64
    work: Int64  # counts what its users do, in decisions of a unit
    piles: Int64  # a hash of the piles that `regions` was found for
    tolls: Array = array(np.uint8, MAX_CELLS)  # the steps that crossing a cell takes; 0 for a wall
    rows: Array = array(np.uint32, MAX_CELLS)  # where each cell's row starts; 0 if it has none
    regions: Array = array(np.uint16, MAX_CELLS)
    queues: Array = array(np.uint16, (2, MAX_CELLS))


DISTANCES = layout(DistancesRecord)
_ROWS_OFFSET = DISTANCES.itemsize


def _room(cell_count: int) -> int:
    return min((cell_count + 1) * cell_count, MAX_ROWS_BYTES // _STEPS_BYTES)


def distances_bytes(cell_count: int) -> int:
    return _ROWS_OFFSET + _room(cell_count) * _STEPS_BYTES


def set_up_distances(buffer: Bytes, cell_count: int) -> None:
    """Make a table serve another map. It must then be reset."""
    header = view(buffer, DISTANCES)[0]
    header["cell_count"] = cell_count
    header["room"] = _room(cell_count)
    header["piles"] = _NOT_DIVIDED


def part_in_use(buffer: Bytes) -> Bytes:
    return buffer[: _ROWS_OFFSET + view(buffer, DISTANCES)[0]["used"] * _STEPS_BYTES]


@inline
def as_distances(buffer: Bytes) -> DistancesRecord:
    return record_at(buffer, 0, DISTANCES)


@entry
def work_done(distances_buffer: Bytes) -> int:
    return as_distances(distances_buffer).work


@inline
def holds_pile(state: StateRecord, cell: int) -> bool:
    return cell_at(state, cell).code >= FIRST_UNIT_CODE << NEUTRAL


@inline
def _toll(state: StateRecord, cell: int) -> int:
    if cell == NO_CELL or cell_at(state, cell).code == WALL:
        return 0
    return PILE_STEPS if holds_pile(state, cell) else 1


@kernel
def follow_piles(state: StateRecord, distances: DistancesRecord) -> None:
    """Reset it, unless that was last done with the piles where this state has them."""
    for cell in range(distances.cell_count):
        if distances.tolls[cell] != _toll(state, cell):
            reset_distances(state, distances)
            return


@kernel
def reset_distances(state: StateRecord, distances: DistancesRecord) -> None:
    for cell in range(distances.cell_count):
        distances.tolls[cell] = _toll(state, cell)
    distances.piles = _NOT_DIVIDED
    _forget_rows(distances)


@kernel
def _forget_rows(distances: DistancesRecord) -> None:
    distances.used = distances.cell_count
    for cell in range(distances.cell_count):
        distances.rows[cell] = 0


@inline
def row_of(rules: RulesRecord, distances: DistancesRecord, cell: int) -> int:
    """The distances from a cell, for `steps_to`."""
    if distances.rows[cell] == 0:
        _measure(rules, distances, cell)
    return signed(distances.rows[cell])


@inline
def steps_to(distances: DistancesRecord, row: int, cell: int) -> int:
    return signed(array_at(distances, _ROWS_OFFSET, _STEPS, distances.room)[row + cell])


@inline
def distance(rules: RulesRecord, distances: DistancesRecord, origin: int, cell: int) -> int:
    """It is the same both ways, but only `origin` gets a row."""
    return steps_to(distances, row_of(rules, distances, origin), cell)


@kernel
def _measure(rules: RulesRecord, distances: DistancesRecord, origin: int) -> None:
    """Dijkstra's search. With only two tolls, a plain queue for each stays in order."""
    if distances.used + distances.cell_count > distances.room:
        _forget_rows(distances)
    row = distances.rows[origin] = distances.used
    distances.used += distances.cell_count
    distances.work += distances.cell_count // _CELLS_PER_WORK
    steps = array_at(distances, _ROWS_OFFSET + row * _STEPS_BYTES, _STEPS, distances.cell_count)
    for cell in range(distances.cell_count):
        steps[cell] = NO_WAY
    steps[origin] = 0
    distances.queues[0, 0] = origin
    head = 0
    tail = 1
    pile_head = 0
    pile_tail = 0
    while head < tail or pile_head < pile_tail:
        beyond = steps[distances.queues[0, head]] + 1 if head < tail else 2 * NO_WAY
        if pile_head < pile_tail and steps[distances.queues[1, pile_head]] + PILE_STEPS < beyond:
            cell = signed(distances.queues[1, pile_head])
            pile_head = pile_head + 1
            beyond = steps[cell] + PILE_STEPS
        else:
            cell = signed(distances.queues[0, head])
            head = head + 1
        for direction in range(DIRECTION_COUNT):
            beside = cell + rules.steps[direction]
            toll = distances.tolls[beside]
            if toll and steps[beside] == NO_WAY:
                steps[beside] = min(beyond, NO_WAY - 1)
                distances.queues[0, tail] = distances.queues[1, pile_tail] = beside
                tail = tail + (toll == 1)
                pile_tail = pile_tail + (toll > 1)


@kernel
def divide(rules: RulesRecord, state: StateRecord, distances: DistancesRecord) -> None:
    """Number the regions within which a unit could walk if only walls and piles were in its way."""
    distances.work += distances.cell_count // _CELLS_PER_WORK
    for cell in range(distances.cell_count):
        distances.regions[cell] = NO_REGION
    for first in range(distances.cell_count):
        if not _is_unnumbered(state, distances, first):
            continue
        distances.regions[first] = distances.queues[0, 0] = first
        waiting = 1
        while waiting:
            waiting -= 1
            cell = signed(distances.queues[0, waiting])
            for direction in range(DIRECTION_COUNT):
                beside = cell + rules.steps[direction]
                if _is_unnumbered(state, distances, beside):
                    distances.regions[beside] = first
                    distances.queues[0, waiting] = beside
                    waiting += 1


@inline
def _is_unnumbered(state: StateRecord, distances: DistancesRecord, cell: int) -> bool:
    is_open = (distances.tolls[cell] > 0) & (not holds_pile(state, cell))
    return is_open & (distances.regions[cell] == NO_REGION)


@inline
def are_joined(distances: DistancesRecord, first: int, second: int) -> bool:
    return distances.regions[first] == distances.regions[second]


@inline
def borders_on(rules: RulesRecord, distances: DistancesRecord, pile: int, cell: int) -> bool:
    """Whether the pile in a cell can be reached from another cell."""
    region = distances.regions[cell]
    regions = distances.regions
    sideways = (regions[pile - 1] == region) | (regions[pile + 1] == region)
    upright = (regions[pile - rules.stride] == region) | (regions[pile + rules.stride] == region)
    return sideways | upright
