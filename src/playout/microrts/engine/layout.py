"""How a state lies in memory.

    STATE record | UNIT × capacity | CELL × cell_count

Only the record has a fixed size, so every map shares one compiled type, and a copy touches only
the slots and cells in use.

A unit has three numbers. Its *slot* is where it lies; new units take the next one, so slots are
in unit order, and they change when the gaps left by the dead are closed. Its *serial* counts the
units that came before it and never changes. Its *ID* is known to Python only.

Cells are numbered row by row, inside a border of wall as wide as the farthest that a rule or
feature looks, so no look-up needs a test for the edge of the map.
"""

import numpy as np

from playout.microrts.engine.table import MAX_TYPES
from playout.runtime.jit import inline, kernel
from playout.runtime.memory import Array, Bytes, array_at, record_at
from playout.runtime.records import (
    Flag,
    Int8,
    Int32,
    Int64,
    Record,
    Records,
    UInt8,
    UInt16,
    UInt32,
    UInt64,
    array,
    layout,
)

MAX_SIDE = 128
FAR = 2 * MAX_SIDE  # beyond any distance on a map
MIN_BORDER = 3
MAX_CELLS = 2**15  # above the cells of the largest map with the widest border
MAX_TIME = 10**9
MAX_WAIT = 2**31 - 1

NEUTRAL = 2  # the owner of piles, after players 0 and 1; files call it -1
OWNERS = 3

# What a cell holds. A unit's code is its type plus its owner's bit: FIRST_UNIT_CODE << owner.
EMPTY, RESERVED, WALL = range(3)
FIRST_UNIT_CODE = MAX_TYPES
CODES = FIRST_UNIT_CODE << OWNERS

# Slot 0 and cell 0 are spare: they may be written, which saves branches, and mean nothing.
NO_SLOT = 0
NO_CELL = 0

SPARE_SLOTS = 8  # dead units may hold this many slots, and one more for every two living units
WHEEL_SIZE = 64  # one bit of a word for each bucket
WORD_BITS = 64
WORD_SHIFT = 6


def slot_capacity(open_cells: int) -> int:
    return 1 + open_cells + open_cells // 2 + SPARE_SLOTS


def codes_of(owner: int) -> slice:
    """The codes of one owner's units, by type."""
    return slice(FIRST_UNIT_CODE << owner, (FIRST_UNIT_CODE << owner) + MAX_TYPES)


MAX_SLOTS = slot_capacity(MAX_SIDE**2)


class UnitRecord(Record):
    rank: Int64  # its order's place in issue order
    serial: UInt32
    issued: UInt32  # the cycle in which its order was given
    due: UInt32  # the cycle in which that order ends
    hp: Int32
    load: Int32  # what it carries, or what a pile holds
    cell: UInt16  # NO_CELL once it is dead
    claim: UInt16  # the cell that its order reserves; its own if none
    next: UInt16  # the next slot in its bucket of the wheel
    action: UInt16  # its order's place in the action list; a wait while it is free
    x: Int8
    y: Int8
    type: UInt8
    owner: UInt8


UNIT = layout(UnitRecord)


class CellRecord(Record):
    code: UInt16
    slot: UInt16  # the slot of whoever stands on it or reserves it


CELL = layout(CellRecord)


class SideRecord(Record):
    stock: Int64
    committed: Int64  # the cost of its running produces
    sum_x: Int32
    sum_y: Int32
    units: Int32
    is_fogged: Flag  # in the other player's view: it may have more units than are shown
    by_type: Array = array(np.uint16, MAX_TYPES)


SIDE = layout(SideRecord)


class BucketRecord(Record):
    first: UInt16
    last: UInt16


BUCKET = layout(BucketRecord)


class StateRecord(Record):
    time: Int64
    next_rank: Int64
    next_serial: Int64
    cancellations: Int64  # under the alternating conflict policy
    busy_buckets: UInt64  # a bit for each bucket of the wheel that is not empty
    slots: UInt32  # in use, with the spare one and the dead
    dead: UInt32
    capacity: UInt32
    cell_count: UInt32
    cells_offset: UInt32  # in bytes
    sides: Records[SideRecord] = array(SIDE, OWNERS)
    wheel: Records[BucketRecord] = array(
        BUCKET, WHEEL_SIZE
    )  # running orders by due cycle modulo its size, in issue order
    free: Array = array(
        np.uint64, (MAX_SLOTS // WORD_BITS + 1, 2)
    )  # [word, player]: a bit for each free slot


STATE = layout(StateRecord)
UNIT_BYTES = UNIT.itemsize
CELL_BYTES = CELL.itemsize
UNITS_OFFSET = STATE.itemsize


@inline
def as_state(buffer: Bytes) -> StateRecord:
    return record_at(buffer, 0, STATE)


@inline
def unit_at(state: StateRecord, slot: int) -> UnitRecord:
    return array_at(state, UNITS_OFFSET, UNIT, state.capacity)[slot]


@inline
def cell_at(state: StateRecord, cell: int) -> CellRecord:
    return array_at(state, state.cells_offset, CELL, state.cell_count)[cell]


@inline
def code_of(unit: UnitRecord) -> int:
    return (FIRST_UNIT_CODE << unit.owner) + unit.type


@inline
def is_alive(unit: UnitRecord) -> bool:
    return unit.cell != NO_CELL


@inline
def word_count(state: StateRecord) -> int:
    """How many rows of `state.free` are in use."""
    return (state.slots + WORD_BITS - 1) >> WORD_SHIFT


@inline
def bit_of(index: int) -> np.uint64:
    return np.uint64(1) << np.uint64(index & (WORD_BITS - 1))


@inline
def is_over(state: StateRecord) -> bool:
    first, second = state.sides[0], state.sides[1]
    return (first.units + first.is_fogged == 0) | (second.units + second.is_fogged == 0)


@inline
def living_units(state: StateRecord) -> int:
    return state.slots - 1 - state.dead


@kernel
def find_slot(state: StateRecord, serial: int) -> int:
    """The slot of the living unit with this serial, or NO_SLOT."""
    low, high = 1, min(state.slots - 1, serial + 1)
    if unit_at(state, high).serial != serial:  # it is there until the first gap is closed
        while low < high:
            middle = (low + high) >> 1
            if unit_at(state, middle).serial < serial:
                low = middle + 1
            else:
                high = middle
    unit = unit_at(state, high)
    return high if unit.serial == serial and is_alive(unit) else NO_SLOT


@inline
def find_unit(state: StateRecord, serial: int) -> UnitRecord:
    return unit_at(state, find_slot(state, serial))
