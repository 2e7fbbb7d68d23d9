"""Advancing the clock, and what each order does at its end."""

import numpy as np

from playout.microrts.engine.actions import ATTACK, HARVEST, MOVE, RETURN, WAIT_ACTION
from playout.microrts.engine.board import add_unit, close_gaps, has_too_many_gaps, remove_unit
from playout.microrts.engine.layout import (
    EMPTY,
    FIRST_UNIT_CODE,
    NO_SLOT,
    WHEEL_SIZE,
    WORD_SHIFT,
    StateRecord,
    UnitRecord,
    bit_of,
    cell_at,
    is_alive,
    unit_at,
)
from playout.microrts.engine.rules import ActionRecord, RulesRecord, action_of, cell_of
from playout.microrts.engine.running import append_to_wheel, next_due, release
from playout.runtime.jit import inline, kernel
from playout.runtime.rng import RngRecord, below


@kernel
def advance_once(rules: RulesRecord, state: StateRecord, rng: RngRecord, limit: int) -> None:
    """Move the clock to the next cycle in which an order may end, or to `limit` if that is sooner.

    `limit` must be after the present cycle.
    """
    advance_to(rules, state, rng, min(next_due(state), limit))


@inline
def advance_to(rules: RulesRecord, state: StateRecord, rng: RngRecord, now: int) -> None:
    """Go to a later cycle, before which no order ends, and carry out its orders in issue order."""
    state.time = now
    bucket = state.wheel[now & (WHEEL_SIZE - 1)]
    slot = bucket.first
    bucket.first = bucket.last = NO_SLOT
    state.busy_buckets &= ~bit_of(now)
    while slot != NO_SLOT:
        unit = unit_at(state, slot)
        following = unit.next
        if unit.due == now:
            _finish(rules, state, rng, slot)
        else:
            append_to_wheel(state, slot, now)  # for a later turn of the wheel
        slot = following
    if has_too_many_gaps(state):
        close_gaps(state)


@inline
def _finish(rules: RulesRecord, state: StateRecord, rng: RngRecord, slot: int) -> None:
    unit = unit_at(state, slot)
    action = action_of(rules, unit.action)
    if action.kind <= MOVE:
        _move(state, unit, action)
    else:
        _affect_target(rules, state, rng, unit, action)
    unit.action = WAIT_ACTION
    state.free[slot >> WORD_SHIFT, unit.owner] |= bit_of(slot) * np.uint64(is_alive(unit))


@inline
def _move(state: StateRecord, unit: UnitRecord, action: ActionRecord) -> None:
    """Step onto the claimed cell. For a wait that is the unit's own, which saves a branch."""
    here = cell_at(state, unit.cell)
    there = cell_at(state, unit.claim)
    side = state.sides[unit.owner]
    code = here.code
    dx = action.dx
    dy = action.dy
    unit.cell = unit.claim
    here.code = EMPTY
    there.code = code
    unit.x += dx
    unit.y += dy
    side.sum_x += dx
    side.sum_y += dy


@inline
def _affect_target(
    rules: RulesRecord, state: StateRecord, rng: RngRecord, unit: UnitRecord, action: ActionRecord
) -> None:
    x, y = unit.x + action.dx, unit.y + action.dy
    target = cell_at(state, cell_of(rules, x, y))
    if action.kind == ATTACK:
        if target.code >= FIRST_UNIT_CODE:
            _strike(rules, state, rng, unit, target.slot)
    elif action.kind == HARVEST:
        if target.code >= FIRST_UNIT_CODE:
            _harvest(rules, state, unit, target.slot)
    elif action.kind == RETURN:
        if target.code >= FIRST_UNIT_CODE:
            _deliver(rules, state, unit, target.slot)
    else:
        _produce(rules, state, unit, action, x, y)


@inline
def _strike(
    rules: RulesRecord, state: StateRecord, rng: RngRecord, unit: UnitRecord, slot: int
) -> None:
    spec = rules.types[unit.type]
    victim = unit_at(state, slot)
    victim.hp -= spec.min_damage
    if spec.max_damage > spec.min_damage:
        victim.hp -= below(rng, spec.max_damage - spec.min_damage + 1)
    if victim.hp <= 0:
        remove_unit(rules, state, slot)


@inline
def _harvest(rules: RulesRecord, state: StateRecord, unit: UnitRecord, slot: int) -> None:
    pile = unit_at(state, slot)
    if rules.types[pile.type].is_resource:
        unit.load = rules.types[unit.type].harvest_amount
        pile.load -= unit.load
        if pile.load <= 0:
            remove_unit(rules, state, slot)


@inline
def _deliver(rules: RulesRecord, state: StateRecord, unit: UnitRecord, slot: int) -> None:
    if rules.types[unit_at(state, slot).type].is_stockpile:
        state.sides[unit.owner].stock += unit.load
        unit.load = 0


@inline
def _produce(
    rules: RulesRecord, state: StateRecord, unit: UnitRecord, action: ActionRecord, x: int, y: int
) -> None:
    side = state.sides[unit.owner]
    if is_alive(unit):  # the dead have let go already
        release(rules, state, unit)
    if side.stock >= action.cost:
        side.stock -= action.cost
        add_unit(rules, state, action.product, unit.owner, x, y)
