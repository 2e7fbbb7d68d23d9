"""Walking distances on a map, and the regions that its piles cut it into.

    CHART record | a row of distances for each cell that has been asked about

A row is worked out when it is first needed. Its ways avoid walls, and cross a pile, as the piles
stood when the chart was drawn, only to save PILE_STEPS steps. Other units do not count.
"""

import numpy as np

from playout.rts.actions import DIRECTION_COUNT
from playout.rts.layout import (
    FIRST_UNIT_CODE,
    MAX_CELLS,
    NEUTRAL,
    NO_CELL,
    WALL,
    StateRecord,
    cell_at,
)
from playout.rts.rules import RulesRecord
from playout.runtime.bits import signed
from playout.runtime.jit import entry, inline, kernel
from playout.runtime.memory import Bytes, Record, array_at, layout, record_at, reserve, view

NO_WAY = 2**16 - 1
NO_REGION = 0
PILE_STEPS = 20
MAX_ROWS_BYTES = 2**27  # all rows fit up to 90x90; beyond, they are forgotten when it is full
_CELLS_PER_WORK = 32  # a flood of so many cells takes as long as a unit's decision
_NOT_DIVIDED = -1
_STEPS = np.dtype(np.uint16)
_STEPS_BYTES = _STEPS.itemsize

CHART = layout(
    cell_count=np.int64,
    room=np.int64,  # for distances
    used=np.int64,
    work=np.int64,  # counts what its users do, in decisions of a unit
    piles=np.int64,  # a hash of the piles that `regions` was found for
    tolls=(np.uint8, MAX_CELLS),  # the steps that crossing a cell takes; 0 for a wall
    rows=(np.uint32, MAX_CELLS),  # where each cell's row starts; 0 if it has none
    regions=(np.uint16, MAX_CELLS),
    queues=(np.uint16, (2, MAX_CELLS)),
)
type ChartRecord = Record
_ROWS_OFFSET = CHART.itemsize


def new_chart(cell_count: int) -> Bytes:
    room = min((cell_count + 1) * cell_count, MAX_ROWS_BYTES // _STEPS_BYTES)
    buffer = reserve(_ROWS_OFFSET + room * _STEPS_BYTES)
    header = view(buffer, CHART)[0]
    header["cell_count"], header["room"] = cell_count, room
    return buffer


def part_in_use(buffer: Bytes) -> Bytes:
    return buffer[: _ROWS_OFFSET + view(buffer, CHART)[0]["used"] * _STEPS_BYTES]


@inline
def as_chart(buffer: Bytes) -> ChartRecord:
    return record_at(buffer, 0, CHART)


@entry
def work_done(chart_buffer: Bytes) -> int:
    return as_chart(chart_buffer).work


@inline
def holds_pile(state: StateRecord, cell: int) -> bool:
    return cell_at(state, cell).code >= FIRST_UNIT_CODE << NEUTRAL


@kernel
def draw_chart(state: StateRecord, chart: ChartRecord) -> None:
    for cell in range(chart.cell_count):
        toll = PILE_STEPS if holds_pile(state, cell) else 1
        chart.tolls[cell] = 0 if cell == NO_CELL or cell_at(state, cell).code == WALL else toll
    chart.piles = _NOT_DIVIDED
    _forget_rows(chart)


@kernel
def _forget_rows(chart: ChartRecord) -> None:
    chart.used = chart.cell_count
    for cell in range(chart.cell_count):
        chart.rows[cell] = 0


@inline
def row_of(rules: RulesRecord, chart: ChartRecord, cell: int) -> int:
    """The distances from a cell, for `steps_to`."""
    if chart.rows[cell] == 0:
        _measure(rules, chart, cell)
    return signed(chart.rows[cell])


@inline
def steps_to(chart: ChartRecord, row: int, cell: int) -> int:
    return signed(array_at(chart, _ROWS_OFFSET, _STEPS, chart.room)[row + cell])


@inline
def distance(rules: RulesRecord, chart: ChartRecord, origin: int, cell: int) -> int:
    """It is the same both ways, but only `origin` gets a row."""
    return steps_to(chart, row_of(rules, chart, origin), cell)


@kernel
def _measure(rules: RulesRecord, chart: ChartRecord, origin: int) -> None:
    """Dijkstra's search. With only two tolls, a plain queue for each stays in order."""
    if chart.used + chart.cell_count > chart.room:
        _forget_rows(chart)
    row = chart.rows[origin] = chart.used
    chart.used += chart.cell_count
    chart.work += chart.cell_count // _CELLS_PER_WORK
    steps = array_at(chart, _ROWS_OFFSET + row * _STEPS_BYTES, _STEPS, chart.cell_count)
    for cell in range(chart.cell_count):
        steps[cell] = NO_WAY
    steps[origin], chart.queues[0, 0] = 0, origin
    head, tail, pile_head, pile_tail = 0, 1, 0, 0
    while head < tail or pile_head < pile_tail:
        beyond = steps[chart.queues[0, head]] + 1 if head < tail else 2 * NO_WAY
        if pile_head < pile_tail and steps[chart.queues[1, pile_head]] + PILE_STEPS < beyond:
            cell, pile_head = signed(chart.queues[1, pile_head]), pile_head + 1
            beyond = steps[cell] + PILE_STEPS
        else:
            cell, head = signed(chart.queues[0, head]), head + 1
        for direction in range(DIRECTION_COUNT):
            beside = cell + rules.steps[direction]
            toll = chart.tolls[beside]
            if toll and steps[beside] == NO_WAY:
                steps[beside] = min(beyond, NO_WAY - 1)
                chart.queues[0, tail] = chart.queues[1, pile_tail] = beside
                tail, pile_tail = tail + (toll == 1), pile_tail + (toll > 1)


@kernel
def divide(rules: RulesRecord, state: StateRecord, chart: ChartRecord) -> None:
    """Number the regions within which a unit could walk if only walls and piles were in its way."""
    chart.work += chart.cell_count // _CELLS_PER_WORK
    for cell in range(chart.cell_count):
        chart.regions[cell] = NO_REGION
    for first in range(chart.cell_count):
        if not _is_unnumbered(state, chart, first):
            continue
        chart.regions[first] = chart.queues[0, 0] = first
        waiting = 1
        while waiting:
            waiting -= 1
            cell = signed(chart.queues[0, waiting])
            for direction in range(DIRECTION_COUNT):
                beside = cell + rules.steps[direction]
                if _is_unnumbered(state, chart, beside):
                    chart.regions[beside], chart.queues[0, waiting] = first, beside
                    waiting += 1


@inline
def _is_unnumbered(state: StateRecord, chart: ChartRecord, cell: int) -> bool:
    is_open = (chart.tolls[cell] > 0) & (not holds_pile(state, cell))
    return is_open & (chart.regions[cell] == NO_REGION)


@inline
def are_joined(chart: ChartRecord, first: int, second: int) -> bool:
    return chart.regions[first] == chart.regions[second]


@inline
def borders_on(rules: RulesRecord, chart: ChartRecord, pile: int, cell: int) -> bool:
    """Whether the pile in a cell can be reached from another cell."""
    region, regions = chart.regions[cell], chart.regions
    sideways = (regions[pile - 1] == region) | (regions[pile + 1] == region)
    upright = (regions[pile - rules.stride] == region) | (regions[pile + rules.stride] == region)
    return sideways | upright
