"""The kernels that a `State` calls. Their input has been checked."""

from playout.microrts.engine.actions import WAIT
from playout.microrts.engine.board import add_unit
from playout.microrts.engine.clock import advance_once
from playout.microrts.engine.issue import (
    ILLEGAL,
    OrderRecord,
    cycles_of,
    issue,
    legal_action,
    listed_action,
    write_order,
)
from playout.microrts.engine.layout import (
    NEUTRAL,
    NO_SLOT,
    StateRecord,
    as_state,
    find_slot,
    find_unit,
    is_alive,
    is_over,
    unit_at,
)
from playout.microrts.engine.legal import fits, legal_actions
from playout.microrts.engine.rules import RulesRecord, as_rules
from playout.microrts.engine.running import has_free_unit, list_free, start_free
from playout.runtime.jit import entry, inline
from playout.runtime.memory import Array, Bytes, record_at
from playout.runtime.rng import RNG, RngRecord


@entry
def populate(
    rules_buffer: Bytes, state_buffer: Bytes, units: Array, running: Array, time: int
) -> int:
    """Add units ([n, 7]: serial, type, player, x, y, hp, load) and their running ORDER records.

    Returns the index of the first order that would have ended before `time`, or -1.
    """
    rules = as_rules(rules_buffer)
    state = as_state(state_buffer)
    for row in range(len(units)):
        state.next_serial = units[row, 0]
        owner = NEUTRAL if units[row, 2] < 0 else units[row, 2]
        unit = add_unit(rules, state, units[row, 1], owner, units[row, 3], units[row, 4])
        unit.hp = units[row, 5]
        unit.load = units[row, 6]
    for index in range(len(running)):
        order = running[index]
        slot = find_slot(state, order.serial)
        unit = unit_at(state, slot)
        state.time = order.time
        action = listed_action(rules, unit, order)
        start_free(rules, state, slot, action, cycles_of(rules, unit, order))
        if unit.due <= time:
            return index
    state.time = time
    return -1


@entry
def has_free(state_buffer: Bytes, player: int) -> bool:
    return has_free_unit(as_state(state_buffer), player)


@entry
def describe_units(state_buffer: Bytes, rows: Array) -> int:
    """Fill a row for each living unit: serial, type, player, x, y, hp and load."""
    state = as_state(state_buffer)
    count = 0
    for slot in range(1, state.slots):
        unit = unit_at(state, slot)
        if is_alive(unit):
            row = rows[count]
            is_owned = unit.owner != NEUTRAL
            row[0] = unit.serial
            row[1] = unit.type
            row[2] = unit.owner if is_owned else -1
            row[3] = unit.x
            row[4] = unit.y
            row[5] = unit.hp
            row[6] = unit.load
            count += 1
    return count


@entry
def describe_free(state_buffer: Bytes, player: int, serials: Array) -> int:
    state = as_state(state_buffer)
    count = list_free(state, player, serials)
    for index in range(count):
        serials[index] = unit_at(state, serials[index]).serial
    return count


@entry
def describe_running(rules_buffer: Bytes, state_buffer: Bytes, orders: Array, times: Array) -> int:
    """Fill an ORDER record and a row of rank and due cycle for each running order."""
    rules = as_rules(rules_buffer)
    state = as_state(state_buffer)
    count = 0
    for slot in range(1, state.slots):
        unit = unit_at(state, slot)
        if is_alive(unit) and unit.due > state.time:
            order = orders[count]
            write_order(rules, state, unit, unit.action, order)
            order.time = unit.issued
            times[count, 0] = unit.rank
            times[count, 1] = unit.due
            if order.kind == WAIT:
                order.first = unit.due - unit.issued
            count += 1
    return count


@entry
def describe_legal(
    rules_buffer: Bytes, state_buffer: Bytes, serial: int, legal: Array, orders: Array
) -> int:
    """Fill an ORDER record for each of a unit's legal actions."""
    rules = as_rules(rules_buffer)
    state = as_state(state_buffer)
    unit = find_unit(state, serial)
    count, _ = legal_actions(rules, state, unit, legal)
    for index in range(count):
        write_order(rules, state, unit, legal[index], orders[index])
    return count


@entry
def is_legal_and_fits(rules_buffer: Bytes, state_buffer: Bytes, order: Array, legal: Array) -> bool:
    rules = as_rules(rules_buffer)
    state = as_state(state_buffer)
    unit = find_unit(state, order[0].serial)
    action = legal_action(rules, state, unit, order[0], legal)
    return action != ILLEGAL and fits(rules, state, unit, action)


@entry
def issue_orders(
    rules_buffer: Bytes, state_buffer: Bytes, rng_state: Array, orders: Array, legal: Array
) -> int:
    """Issue ORDER records, each in its cycle or at once if that has passed.

    Returns -1, or the index of the first for no unit of its player. None of its cycle are issued.
    """
    rules = as_rules(rules_buffer)
    state = as_state(state_buffer)
    rng = record_at(rng_state, 0, RNG)
    issued = 0
    for index in range(len(orders)):
        if not reach_order(rules, state, rng, orders[index]):
            return index
        issued = finish_cycle(rules, state, rng, orders, issued, index + 1, legal)
    return -1


@inline
def reach_order(rules: RulesRecord, state: StateRecord, rng: RngRecord, order: OrderRecord) -> bool:
    """Run on to an order's cycle. Returns whether its player then has its unit."""
    while state.time < order.time:
        advance_once(rules, state, rng, order.time)
    slot = find_slot(state, order.serial)
    return slot != NO_SLOT and unit_at(state, slot).owner == order.player


@inline
def finish_cycle(
    rules: RulesRecord,
    state: StateRecord,
    rng: RngRecord,
    orders: Array,
    issued: int,
    reached: int,
    legal: Array,
) -> int:
    """Issue `orders[issued:reached]`, unless this cycle has more. Returns the new `issued`."""
    if reached < len(orders) and orders[reached].time <= state.time:
        return issued
    for each in range(issued, reached):
        issue(rules, state, rng, orders[each], legal)
    return reached


@entry
def step(rules_buffer: Bytes, state_buffer: Bytes, rng_state: Array, cycles: int) -> None:
    rules = as_rules(rules_buffer)
    state = as_state(state_buffer)
    limit = state.time + cycles
    was_over = is_over(state)
    while state.time < limit and is_over(state) == was_over:
        advance_once(rules, state, record_at(rng_state, 0, RNG), limit)
