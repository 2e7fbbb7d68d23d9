"""The actions of gatherers, builders, bases and barracks."""

import math

from playout.microrts.engine.actions import (
    DIRECTION_COUNT,
    HARVEST,
    NO_DIRECTION,
    PRODUCE,
    RETURN,
    WAIT_ACTION,
)
from playout.microrts.engine.layout import NO_CELL, StateRecord, UnitRecord, unit_at
from playout.microrts.engine.rules import HARVEST_SHIFT, RETURN_SHIFT, RulesRecord, directed_action
from playout.microrts.policies.roles import NO_TYPE
from playout.microrts.policies.script.distances import (
    NO_WAY,
    DistancesRecord,
    are_joined,
    borders_on,
    distance,
)
from playout.microrts.policies.script.side_state import (
    BUILD_BASE,
    ScriptRecord,
    is_on_lane,
    nearest_depot,
)
from playout.microrts.policies.script.skirmish import NO_ERRAND
from playout.microrts.policies.script.threats import move_time
from playout.microrts.policies.script.travel import (
    is_open,
    move_action,
    offering,
    step_aside,
    step_toward,
)
from playout.microrts.policies.unit_lists import PILES
from playout.runtime.jit import inline, kernel

_CHOOSY_STEPS = 3  # from farther, one that digs takes no other pile in the place of its own
_UNREADY_DISCOUNT = 2  # so many steps' wait for a depot to stand count as one step
_HALF_SOLDIER = 0.5  # shares are rounded to the nearest soldier


@kernel
def gather(
    rules: RulesRecord,
    state: StateRecord,
    distances: DistancesRecord,
    script: ScriptRecord,
    unit: UnitRecord,
) -> int:
    """The next action of a gatherer, or NO_ERRAND if it has nowhere to go."""
    is_walled_off = script.depots[nearest_depot(rules, distances, script, unit.cell)].is_walled_off
    if script.is_finishing and not is_walled_off:
        return NO_ERRAND
    if unit.load:
        kind = RETURN
        offer = 1 << RETURN_SHIFT
        goal = _choose_depot(rules, state, distances, script, unit)
    else:
        kind = HARVEST
        offer = 1 << HARVEST_SHIFT
        goal = _choose_pile(rules, state, distances, script, unit)
    if goal == NO_CELL:
        return NO_ERRAND
    direction = _direction_of(rules, unit, goal)
    if direction != NO_DIRECTION and kind == HARVEST:
        return directed_action(rules, kind, direction, 0)
    at_hand = offering(rules, state, unit, unit.cell, offer)
    is_choosy = kind == HARVEST and is_walled_off
    if at_hand != NO_DIRECTION and not is_choosy:
        return directed_action(rules, kind, at_hand, 0)
    is_far = is_choosy and distance(rules, distances, goal, unit.cell) > _CHOOSY_STEPS
    onward = step_toward(rules, state, distances, script, unit, goal, 0 if is_far else offer)
    if onward == NO_DIRECTION and at_hand != NO_DIRECTION:
        return directed_action(rules, kind, at_hand, 0)
    if onward == NO_DIRECTION and direction == NO_DIRECTION:
        onward = step_aside(script)
    return move_action(rules, state, script, unit, onward)


@inline
def _direction_of(rules: RulesRecord, unit: UnitRecord, cell: int) -> int:
    for direction in range(DIRECTION_COUNT):
        if unit.cell + rules.steps[direction] == cell:
            return direction
    return NO_DIRECTION


@inline
def _choose_depot(
    rules: RulesRecord,
    state: StateRecord,
    distances: DistancesRecord,
    script: ScriptRecord,
    unit: UnitRecord,
) -> int:
    best = NO_CELL
    least = NO_WAY
    for index in range(script.depot_count):
        depot = script.depots[index]
        unready = (depot.ready - state.time) // move_time(rules, unit)
        steps = max(distance(rules, distances, depot.cell, unit.cell), unready // _UNREADY_DISCOUNT)
        if steps < least and are_joined(distances, depot.cell, unit.cell):
            best = depot.cell
            least = steps
    return best


@inline
def _choose_pile(
    rules: RulesRecord,
    state: StateRecord,
    distances: DistancesRecord,
    script: ScriptRecord,
    unit: UnitRecord,
) -> int:
    best = NO_CELL
    least = math.inf
    for index in range(script.unit_lists.counts[PILES]):
        slot = script.unit_lists.slots[PILES, index]
        if script.trips[slot] == NO_WAY or script.efforts[slot] >= least:
            continue
        cell = unit_at(state, slot).cell
        effort = script.efforts[slot] + distance(rules, distances, unit.cell, cell)
        if effort < least and borders_on(rules, distances, cell, unit.cell):
            best = cell
            least = effort
    return best


@kernel
def build(
    rules: RulesRecord,
    state: StateRecord,
    distances: DistancesRecord,
    script: ScriptRecord,
    unit: UnitRecord,
    job: int,
) -> int:
    site = script.sites[job]
    product = script.roles.base if job == BUILD_BASE else script.roles.barracks
    direction = _direction_of(rules, unit, site)
    if direction == NO_DIRECTION:
        onward = step_toward(rules, state, distances, script, unit, site, 0)
        return move_action(rules, state, script, unit, step_aside(script) if onward < 0 else onward)
    if not is_open(state, script, site) or script.joint.budget < rules.types[product].cost:
        return WAIT_ACTION
    script.savings -= rules.types[product].cost
    return directed_action(rules, PRODUCE, direction, product)


@kernel
def train(
    rules: RulesRecord,
    state: StateRecord,
    distances: DistancesRecord,
    script: ScriptRecord,
    unit: UnitRecord,
) -> int:
    """The action of a building."""
    spec = rules.types[unit.type]
    if script.joint.budget < spec.cheapest_product:
        return WAIT_ACTION
    action = WAIT_ACTION
    for index in range(spec.product_count):
        if spec.products[index] == script.roles.worker:
            action = _train_worker(rules, state, distances, script, unit)
    if action == WAIT_ACTION and unit.type == script.roles.barracks:
        return _train_soldier(rules, state, distances, script, unit)
    return action


@inline
def _next_soldier(script: ScriptRecord) -> int:
    """The kind that is furthest below its share. With no shares, the least disliked."""
    best = 0
    most = -math.inf
    for kind, share in enumerate((script.plan.light, script.plan.heavy, script.plan.ranged)):
        need = share / (script.soldiers[kind] + _HALF_SOLDIER) if share > 0 else share
        if need > most:
            best = kind
            most = need
    return best


@inline
def _train_soldier(
    rules: RulesRecord,
    state: StateRecord,
    distances: DistancesRecord,
    script: ScriptRecord,
    unit: UnitRecord,
) -> int:
    kind = _next_soldier(script)
    product = script.roles.soldiers[kind]
    if script.joint.budget - script.savings < rules.types[product].cost:
        return WAIT_ACTION
    action = _produce(rules, state, distances, script, unit, product, script.enemy_home)
    script.soldiers[kind] += action != WAIT_ACTION
    return action


@inline
def _train_worker(
    rules: RulesRecord,
    state: StateRecord,
    distances: DistancesRecord,
    script: ScriptRecord,
    unit: UnitRecord,
) -> int:
    depot = script.depots[nearest_depot(rules, distances, script, unit.cell)]
    vacancies = 0
    pile = NO_CELL
    for index in range(script.depot_count):
        other = script.depots[index]
        if are_joined(distances, other.cell, unit.cell):
            vacancies += other.vacancies
            pile = other.pile if pile == NO_CELL or other.cell == unit.cell else pile
    kept = script.savings
    plan = script.plan
    if script.is_pressed or (vacancies > 0 and script.gatherers == 0):
        kept = 0
    elif vacancies <= 0:
        is_short = plan.militia > 0 and script.militia - vacancies + 1 <= plan.militia**2
        is_early = (
            script.barracks == 0 and plan.barracks >= 1 and script.workers + 1 <= plan.workers_first
        )
        if not (is_short or is_early):
            return WAIT_ACTION
        soldier = script.roles.soldiers[_next_soldier(script)]
        kept += rules.types[soldier].cost * script.barracks if soldier != NO_TYPE else 0
    if script.joint.budget - kept < rules.types[script.roles.worker].cost:
        return WAIT_ACTION
    goal = pile if vacancies > 0 and pile != NO_CELL else script.enemy_home
    action = _produce(rules, state, distances, script, unit, script.roles.worker, goal)
    depot.vacancies -= action != WAIT_ACTION
    script.workers += action != WAIT_ACTION
    return action


@kernel
def _produce(
    rules: RulesRecord,
    state: StateRecord,
    distances: DistancesRecord,
    script: ScriptRecord,
    unit: UnitRecord,
    product: int,
    goal: int,
) -> int:
    """Make a unit on the side that is nearest to its goal. It blocks that cell meanwhile."""
    depot = script.depots[nearest_depot(rules, distances, script, unit.cell)]
    best = WAIT_ACTION
    least = math.inf
    for direction in range(DIRECTION_COUNT):
        cell = unit.cell + rules.steps[direction]
        if is_open(state, script, cell):
            is_in_way = script.gatherers > 0 and is_on_lane(rules, distances, depot, cell)
            steps = distance(rules, distances, goal, cell) + script.plan.tidiness * is_in_way
            if steps < least:
                best = directed_action(rules, PRODUCE, direction, product)
                least = steps
    return best
