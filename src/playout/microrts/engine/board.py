"""Units on the board: adding and removing them, and closing the gaps that the dead leave."""

from playout.microrts.engine.actions import MOVE, WAIT_ACTION
from playout.microrts.engine.layout import (
    EMPTY,
    NEUTRAL,
    NO_CELL,
    NO_SLOT,
    RESERVED,
    SPARE_SLOTS,
    UNIT_BYTES,
    WHEEL_SIZE,
    WORD_BITS,
    WORD_SHIFT,
    StateRecord,
    UnitRecord,
    cell_at,
    code_of,
    is_alive,
    living_units,
    unit_at,
    word_count,
)
from playout.microrts.engine.rules import RulesRecord, action_of, cell_of
from playout.microrts.engine.running import insert_in_wheel, mark_busy, mark_free, release
from playout.runtime.bits import signed
from playout.runtime.jit import inline, kernel
from playout.runtime.memory import copy_bytes


@kernel
def add_unit(
    rules: RulesRecord, state: StateRecord, type_id: int, owner: int, x: int, y: int
) -> UnitRecord:
    """Put a free unit with full hit points on an empty cell, last in unit order."""
    slot = signed(state.slots)
    state.slots += 1
    if slot % WORD_BITS == 0:  # copies leave unused words as they were
        state.free[slot >> WORD_SHIFT, 0] = state.free[slot >> WORD_SHIFT, 1] = 0
    unit = unit_at(state, slot)
    unit.serial = state.next_serial
    state.next_serial += 1
    unit.type = type_id
    unit.owner = owner
    unit.x = x
    unit.y = y
    unit.hp = rules.types[type_id].hp
    unit.load = 0
    unit.cell = unit.claim = cell_of(rules, x, y)
    unit.action = WAIT_ACTION
    unit.issued = 0
    unit.due = 0
    unit.rank = 0
    draw_unit(state, slot)
    _tally(state, unit, 1)
    if owner != NEUTRAL:
        mark_free(state, slot, owner)
    return unit


@kernel
def remove_unit(rules: RulesRecord, state: StateRecord, slot: int) -> None:
    """Take a unit off the board. It stays in the wheel, to carry out an order that is due now."""
    unit = unit_at(state, slot)
    action = unit.action
    release(rules, state, unit)
    if unit.due == state.time and action_of(rules, action).kind != MOVE:
        unit.action = action
    if unit.owner != NEUTRAL:
        mark_busy(state, slot, unit.owner)
    _tally(state, unit, -1)
    cell_at(state, unit.cell).code = EMPTY
    unit.cell = unit.claim = NO_CELL
    state.dead += 1


@inline
def _tally(state: StateRecord, unit: UnitRecord, sign: int) -> None:
    side = state.sides[unit.owner]
    side.units += sign
    side.by_type[unit.type] += sign
    side.sum_x += sign * unit.x
    side.sum_y += sign * unit.y


@inline
def draw_unit(state: StateRecord, slot: int) -> None:
    """Write a unit and its reservation to the cells."""
    unit = unit_at(state, slot)
    claimed = cell_at(state, unit.claim)
    own = cell_at(state, unit.cell)
    code = code_of(unit)
    claimed.code = RESERVED
    claimed.slot = slot
    own.code = code
    own.slot = slot


@inline
def has_too_many_gaps(state: StateRecord) -> bool:
    return state.dead > SPARE_SLOTS + living_units(state) // 2


@kernel
def close_gaps(state: StateRecord) -> None:
    """Move the living to the lowest slots, in order, and rebuild all that refers to slots."""
    for word in range(word_count(state)):
        state.free[word, 0] = state.free[word, 1] = 0
    for index in range(WHEEL_SIZE):
        state.wheel[index].first = state.wheel[index].last = NO_SLOT
    state.busy_buckets = 0
    kept = 1
    for slot in range(1, state.slots):
        if not is_alive(unit_at(state, slot)):
            continue
        unit = unit_at(state, kept)
        if kept < slot:
            copy_bytes(unit, 0, unit_at(state, slot), 0, UNIT_BYTES)
        draw_unit(state, kept)
        if unit.due > state.time:
            insert_in_wheel(state, kept)
        elif unit.owner != NEUTRAL:
            mark_free(state, kept, unit.owner)
        kept += 1
    state.slots = kept
    state.dead = 0
