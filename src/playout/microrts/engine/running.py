"""The bookkeeping of running orders: free units, reservations, commitments and the timing wheel."""

import numpy as np

from playout.microrts.engine.actions import WAIT_ACTION, WAIT_CYCLES
from playout.microrts.engine.layout import (
    EMPTY,
    NO_CELL,
    NO_SLOT,
    RESERVED,
    WHEEL_SIZE,
    WORD_SHIFT,
    StateRecord,
    UnitRecord,
    bit_of,
    cell_at,
    unit_at,
    word_count,
)
from playout.microrts.engine.legal import fits
from playout.microrts.engine.rules import RulesRecord, action_of
from playout.runtime.bits import lowest_bit, select
from playout.runtime.jit import inline, kernel
from playout.runtime.memory import Array


@inline
def is_free(state: StateRecord, slot: int, player: int) -> bool:
    return state.free[slot >> WORD_SHIFT, player] & bit_of(slot) != np.uint64(0)


@inline
def mark_free(state: StateRecord, slot: int, player: int) -> None:
    state.free[slot >> WORD_SHIFT, player] |= bit_of(slot)


@inline
def mark_busy(state: StateRecord, slot: int, player: int) -> None:
    state.free[slot >> WORD_SHIFT, player] &= ~bit_of(slot)


@inline
def has_free_unit(state: StateRecord, player: int) -> bool:
    for word in range(word_count(state)):  # noqa: SIM110 (Numba has no generator expressions)
        if state.free[word, player]:
            return True
    return False


@inline
def list_free(state: StateRecord, player: int, slots: Array) -> int:
    """Fill `slots` with a player's free units in unit order, and return their number."""
    count = 0
    for word in range(word_count(state)):
        bits = state.free[word, player]
        while bits:
            slots[count] = (word << WORD_SHIFT) + lowest_bit(bits)
            bits &= bits - np.uint64(1)
            count += 1
    return count


@inline
def duration_of(rules: RulesRecord, unit: UnitRecord, action: int) -> int:
    return rules.types[unit.type].durations[action]


@inline
def _claim(state: StateRecord, slot: int, action: int, offset: int, cost: int) -> None:
    """Make an action the unit's own: reserve the cell at an offset, unless 0, and commit a cost."""
    unit = unit_at(state, slot)
    claimed = unit.cell + offset
    side = state.sides[unit.owner]
    cell = cell_at(state, select(offset != 0, claimed, NO_CELL))
    side.committed += cost
    cell.code = RESERVED
    cell.slot = slot
    unit.claim = claimed
    unit.action = action


@kernel
def release(rules: RulesRecord, state: StateRecord, unit: UnitRecord) -> None:
    """Undo `_claim`."""
    if unit.claim != unit.cell:
        cell_at(state, unit.claim).code = EMPTY
    state.sides[unit.owner].committed -= action_of(rules, unit.action).cost
    unit.claim = unit.cell
    unit.action = WAIT_ACTION


@inline
def start(rules: RulesRecord, state: StateRecord, slot: int, action: int, cycles: int) -> None:
    """Give a unit that is already marked busy an action that fits, for 1 or more cycles."""
    spec = action_of(rules, action)
    _begin(state, slot, action, spec.claim_offset, spec.cost, cycles)


@inline
def start_or_wait(rules: RulesRecord, state: StateRecord, slot: int, action: int) -> None:
    """`start` an action for its usual time if it fits, and else a wait."""
    unit = unit_at(state, slot)
    spec = action_of(rules, action)
    is_fitting = fits(rules, state, unit, action)
    offset = select(is_fitting, spec.claim_offset, 0)
    cost = select(is_fitting, spec.cost, 0)
    cycles = select(is_fitting, duration_of(rules, unit, action), WAIT_CYCLES)
    _begin(state, slot, select(is_fitting, action, WAIT_ACTION), offset, cost, cycles)


@inline
def _begin(state: StateRecord, slot: int, action: int, offset: int, cost: int, cycles: int) -> None:
    unit = unit_at(state, slot)
    time = state.time
    rank = state.next_rank
    _claim(state, slot, action, offset, cost)
    unit.rank = rank
    unit.issued = time
    unit.due = time + cycles
    state.next_rank = rank + 1
    append_to_wheel(state, slot, time + cycles)


@kernel
def start_free(rules: RulesRecord, state: StateRecord, slot: int, action: int, cycles: int) -> None:
    """`start` for one free unit."""
    mark_busy(state, slot, unit_at(state, slot).owner)
    start(rules, state, slot, action, cycles)


@inline
def mark_all_busy(state: StateRecord, player: int) -> None:
    for word in range(word_count(state)):
        state.free[word, player] = 0


@kernel
def restart(rules: RulesRecord, state: StateRecord, slot: int, action: int, cycles: int) -> None:
    """Replace a busy unit's order by one that starts now and keeps its place in issue order."""
    unit = unit_at(state, slot)
    spec = action_of(rules, action)
    release(rules, state, unit)
    _remove_from_wheel(state, slot)
    _claim(state, slot, action, spec.claim_offset, spec.cost)
    unit.issued = state.time
    unit.due = state.time + cycles
    insert_in_wheel(state, slot)


@inline
def append_to_wheel(state: StateRecord, slot: int, due: int) -> None:
    bucket = state.wheel[due & (WHEEL_SIZE - 1)]
    last = bucket.last
    bucket.first = select(last == NO_SLOT, slot, bucket.first)
    bucket.last = slot
    unit_at(state, last).next = slot
    unit_at(state, slot).next = NO_SLOT
    state.busy_buckets |= bit_of(due)


@kernel
def insert_in_wheel(state: StateRecord, slot: int) -> None:
    """Put a unit among the others of its bucket by issue order."""
    unit = unit_at(state, slot)
    bucket = state.wheel[unit.due & (WHEEL_SIZE - 1)]
    if bucket.last == NO_SLOT or unit_at(state, bucket.last).rank < unit.rank:
        append_to_wheel(state, slot, unit.due)
        return
    before = unit_at(state, NO_SLOT)  # the spare slot stands in front of the first
    before.next = bucket.first
    while unit_at(state, before.next).rank < unit.rank:
        before = unit_at(state, before.next)
    unit.next = before.next
    before.next = slot
    bucket.first = unit_at(state, NO_SLOT).next


@kernel
def _remove_from_wheel(state: StateRecord, slot: int) -> None:
    unit = unit_at(state, slot)
    bucket = state.wheel[unit.due & (WHEEL_SIZE - 1)]
    before = NO_SLOT
    unit_at(state, NO_SLOT).next = bucket.first
    while unit_at(state, before).next != slot:
        before = unit_at(state, before).next
    unit_at(state, before).next = unit.next
    bucket.first = unit_at(state, NO_SLOT).next
    if bucket.last == slot:
        bucket.last = before
    if bucket.first == NO_SLOT:
        state.busy_buckets &= ~bit_of(unit.due)


@inline
def next_due(state: StateRecord) -> int:
    """A later cycle before which no order ends."""
    shift = np.uint64((state.time + 1) & (WHEEL_SIZE - 1))
    back = np.uint64(-(state.time + 1) & (WHEEL_SIZE - 1))
    return state.time + 1 + lowest_bit(state.busy_buckets >> shift | state.busy_buckets << back)
