"""microRTS's four rushes: how they set goals."""

from playout.microrts.engine.actions import DIRECTION_COUNT
from playout.microrts.engine.layout import (
    NO_CELL,
    NO_SLOT,
    RESERVED,
    StateRecord,
    cell_at,
    unit_at,
)
from playout.microrts.engine.rules import RulesRecord, cell_of
from playout.microrts.engine.running import list_free
from playout.microrts.policies.goals import (
    ATTACK_NEAREST,
    ATTACK_UNIT,
    BUILD,
    GATHER,
    TRAIN,
    GoalsRecord,
    has_goal,
    set_goal,
)
from playout.microrts.policies.rush_roles import RushRecord
from playout.microrts.policies.unit_lists import ENEMIES, PILES, STOCKPILES, WORKERS, nearest
from playout.runtime.jit import inline, kernel
from playout.runtime.memory import Array


@kernel
def employ_free_units(
    rules: RulesRecord,
    state: StateRecord,
    player: int,
    rush: RushRecord,
    memory: GoalsRecord,
    slots: Array,
) -> None:
    """Set the goals of buildings and then soldiers. `slots` is scratch."""
    count = list_free(state, player, slots)
    is_worker_rush = rush.soldier == rush.worker
    if is_worker_rush or state.sides[player].by_type[rush.worker] == 0:
        _train(rules, state, memory, slots, count, rush.base, rush.worker)
    if not is_worker_rush:
        _train(rules, state, memory, slots, count, rush.barracks, rush.soldier)
    for index in range(count):
        unit = unit_at(state, slots[index])
        if rules.types[unit.type].can_attack and not rules.types[unit.type].can_harvest:
            enemy, _ = nearest(state, memory.unit_lists, ENEMIES, unit.x, unit.y)
            if enemy != NO_SLOT:
                goal = set_goal(state, memory, slots[index], ATTACK_UNIT)
                goal.target = unit_at(state, enemy).serial
                goal.target_slot = enemy
            elif state.sides[1 - player].is_fogged:
                set_goal(state, memory, slots[index], ATTACK_NEAREST)  # so that it explores


@inline
def _train(
    rules: RulesRecord,
    state: StateRecord,
    memory: GoalsRecord,
    slots: Array,
    count: int,
    maker: int,
    product: int,
) -> None:
    for index in range(count):
        unit = unit_at(state, slots[index])
        if unit.type == maker and state.sides[unit.owner].stock >= rules.types[product].cost:
            set_goal(state, memory, slots[index], TRAIN).product = product
            memory.is_settled = False


@kernel
def employ_workers(
    rules: RulesRecord,
    state: StateRecord,
    player: int,
    rush: RushRecord,
    memory: GoalsRecord,
    idle: Array,
) -> None:
    """Set the goals of all workers, free or not. `idle` is scratch.

    These are set anew in every cycle, so a worker's nearest target needs finding only when it acts.
    """
    counts = memory.unit_lists.counts
    workers = memory.unit_lists.slots[WORKERS]
    count = counts[WORKERS]
    idle_count = 0
    builders = _assign_builders(rules, state, player, rush, memory, workers, count)
    gatherers_end = min(builders + 1, count) if rush.soldier == rush.worker else count
    for index in range(builders, gatherers_end):
        slot = workers[index]
        if counts[STOCKPILES] and (counts[PILES] or unit_at(state, slot).load):
            set_goal(state, memory, slot, GATHER)
        else:
            idle[idle_count] = slot
            idle_count += 1
    for index in range(gatherers_end, count):
        set_goal(state, memory, workers[index], ATTACK_NEAREST)
    for index in range(idle_count):
        set_goal(state, memory, idle[index], ATTACK_NEAREST)


@inline
def _assign_builders(
    rules: RulesRecord,
    state: StateRecord,
    player: int,
    rush: RushRecord,
    memory: GoalsRecord,
    workers: Array,
    count: int,
) -> int:
    """Send the first workers to build a missing base and barracks. Returns how many."""
    side = state.sides[player]
    builders = 0
    chosen_site = NO_CELL
    stock = side.stock
    for building in (rush.base, rush.barracks):
        cost = rules.types[building].cost
        if builders < count and side.by_type[building] == 0 and stock >= cost:
            chosen_site = _build(rules, state, memory, workers[builders], building, chosen_site)
            builders += 1
            stock -= cost
        if rush.soldier == rush.worker:
            break
    return builders


@kernel
def _build(
    rules: RulesRecord,
    state: StateRecord,
    memory: GoalsRecord,
    slot: int,
    product: int,
    taken_site: int,
) -> int:
    """Have a worker build, unless it is at that already. Returns a new site's cell, or NO_CELL."""
    if has_goal(memory, slot):
        goal = memory.goals[memory.places[slot]]
        if goal.kind == BUILD and goal.product == product:
            return NO_CELL
    unit = unit_at(state, slot)
    for radius in range(1, max(rules.width, rules.height)):
        for edge in range(DIRECTION_COUNT):  # top, right, bottom, left
            for along in range(-radius, radius + 1):
                x = unit.x + (along, radius, along, -radius)[edge]
                y = unit.y + (-radius, along, radius, along)[edge]
                if _is_site(rules, state, x, y) and cell_of(rules, x, y) != taken_site:
                    goal = set_goal(state, memory, slot, BUILD)
                    goal.product = product
                    goal.x = x
                    goal.y = y
                    return cell_of(rules, x, y)
    return NO_CELL


@inline
def _is_site(rules: RulesRecord, state: StateRecord, x: int, y: int) -> bool:
    is_on_map = 0 <= x < rules.width and 0 <= y < rules.height
    return is_on_map and cell_at(state, cell_of(rules, x, y)).code <= RESERVED
