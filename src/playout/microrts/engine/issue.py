"""Issuing a player's list of orders, which may be illegal, clash, or go to busy units."""

from playout.microrts.engine.actions import (
    ATTACK,
    NO_DIRECTION,
    PRODUCE,
    WAIT,
    WAIT_ACTION,
    WAIT_CYCLES,
)
from playout.microrts.engine.layout import (
    NO_SLOT,
    RESERVED,
    StateRecord,
    UnitRecord,
    cell_at,
    find_slot,
    is_alive,
    unit_at,
)
from playout.microrts.engine.legal import fits, is_legal
from playout.microrts.engine.rules import RulesRecord, action_of, directed_action
from playout.microrts.engine.running import duration_of, is_free, restart, start_free
from playout.microrts.engine.table import MAX_RANGE, Conflicts
from playout.runtime.jit import inline, kernel
from playout.runtime.memory import Array
from playout.runtime.records import Int32, Record, UInt8, UInt32, layout
from playout.runtime.rng import RngRecord, below


class OrderRecord(Record):
    """An order as its bot gave it. `first` is a wait's length, a direction, or an attack's x;
    `second` is a product's type id or an attack's y.
    """

    time: Int32
    serial: UInt32
    first: Int32
    second: Int32
    player: UInt8
    kind: UInt8


ORDER = layout(OrderRecord)
ILLEGAL = -1

_CANCEL_BOTH = int(Conflicts.BOTH)
_CANCEL_AT_RANDOM = int(Conflicts.RANDOM)


@inline
def write_order(
    rules: RulesRecord, state: StateRecord, unit: UnitRecord, action: int, order: OrderRecord
) -> None:
    """Fill an ORDER record with an action from the list."""
    spec = action_of(rules, action)
    order.time = state.time
    order.serial = unit.serial
    order.player = unit.owner
    order.kind = spec.kind
    if spec.kind == ATTACK:
        order.first, order.second = unit.x + spec.dx, unit.y + spec.dy
    else:
        order.first = WAIT_CYCLES if spec.kind == WAIT else rules.directions[action]
        order.second = spec.product


@inline
def listed_action(rules: RulesRecord, unit: UnitRecord, order: OrderRecord) -> int:
    """An order's place in the action list, or ILLEGAL if it has none."""
    if order.kind == WAIT:
        return WAIT_ACTION
    if order.kind == ATTACK:
        dx, dy = order.first - unit.x, order.second - unit.y
        if max(abs(dx), abs(dy)) > MAX_RANGE:
            return ILLEGAL
        action = rules.attack_at[dx + MAX_RANGE, dy + MAX_RANGE]
        return ILLEGAL if action == WAIT_ACTION else action
    if order.first == NO_DIRECTION:
        return ILLEGAL
    return directed_action(rules, order.kind, order.first, order.second)


@inline
def legal_action(
    rules: RulesRecord, state: StateRecord, unit: UnitRecord, order: OrderRecord, legal: Array
) -> int:
    """An order's place in the action list if it is legal, else ILLEGAL."""
    action = listed_action(rules, unit, order)
    return action if is_legal(rules, state, unit, action, legal) else ILLEGAL


@inline
def cycles_of(rules: RulesRecord, unit: UnitRecord, order: OrderRecord) -> int:
    """How long an order takes, or would take if it were legal."""
    if order.kind == WAIT:
        return max(order.first, 1)
    return duration_of(rules, unit, directed_action(rules, order.kind, 0, order.second))


@inline
def issue(
    rules: RulesRecord, state: StateRecord, rng: RngRecord, order: OrderRecord, legal: Array
) -> bool:
    """Issue one order to a living unit. Returns whether it ended as something other than a wait.

    Legality does not depend on running orders, so it can be judged order by order.
    """
    return issue_to(rules, state, rng, find_slot(state, order.serial), order, legal)


@kernel
def issue_to(
    rules: RulesRecord,
    state: StateRecord,
    rng: RngRecord,
    slot: int,
    order: OrderRecord,
    legal: Array,
) -> bool:
    """`issue`, where the unit's slot is known."""
    unit = unit_at(state, slot)
    action = max(legal_action(rules, state, unit, order, legal), WAIT_ACTION)
    cycles = cycles_of(rules, unit, order)
    if not fits(rules, state, unit, action):
        action, cycles = _settle_clashes(rules, state, rng, unit, action, cycles)
    if is_free(state, slot, unit.owner):
        start_free(rules, state, slot, action, cycles)
    else:
        restart(rules, state, slot, action, cycles)
    return action != WAIT_ACTION


@kernel
def _settle_clashes(
    rules: RulesRecord,
    state: StateRecord,
    rng: RngRecord,
    unit: UnitRecord,
    wanted: int,
    cycles: int,
) -> tuple[int, int]:
    """Compare a new order with the running ones. Returns its final action and cycles."""
    action = wanted
    slot = _next_clash(rules, state, unit, wanted, -1)
    while slot != NO_SLOT:
        other = unit_at(state, slot)
        if other.issued < state.time:
            action = WAIT_ACTION
            cycles = 1
        else:
            shorter = min(cycles, other.due - state.time)
            cancel_new, cancel_old = _cancellations(rules, state, rng)
            if cancel_old:
                restart(rules, state, slot, WAIT_ACTION, shorter)
            if cancel_new:
                action = WAIT_ACTION
                cycles = shorter
        slot = _next_clash(rules, state, unit, wanted, other.rank)
    return action, cycles


@kernel
def _next_clash(
    rules: RulesRecord, state: StateRecord, unit: UnitRecord, action: int, after_rank: int
) -> int:
    """The slot of the first running order after `after_rank` that clashes with an action."""
    spec = action_of(rules, action)
    side = state.sides[unit.owner]
    cell = cell_at(state, unit.cell + spec.claim_offset)
    first = NO_SLOT
    if cell.code == RESERVED and unit_at(state, cell.slot).rank > after_rank:
        first = cell.slot
    if spec.kind != PRODUCE or side.committed + spec.cost <= side.stock:
        return first
    for slot in range(1, state.slots):
        other = unit_at(state, slot)
        is_rival = is_alive(other) and other.owner == unit.owner and other.rank > after_rank
        if is_rival and action_of(rules, other.action).cost + spec.cost > side.stock:  # noqa: SIM102
            if first == NO_SLOT or other.rank < unit_at(state, first).rank:
                first = slot
    return first


@inline
def _cancellations(rules: RulesRecord, state: StateRecord, rng: RngRecord) -> tuple[bool, bool]:
    """Whether the conflict policy cancels the new order, and whether the old."""
    if rules.conflicts == _CANCEL_BOTH:
        return True, True
    if rules.conflicts == _CANCEL_AT_RANDOM:
        cancel_new = below(rng, 2) == 0
    else:
        cancel_new = state.cancellations % 2 == 0
        state.cancellations += 1
    return cancel_new, not cancel_new
