"""The actions of gatherers, builders, bases and barracks."""

import math

from playout.policies.roles import NO_TYPE
from playout.policies.roster import PILES
from playout.rts.actions import DIRECTION_COUNT, HARVEST, NO_DIRECTION, PRODUCE, RETURN, WAIT_ACTION
from playout.rts.layout import NO_CELL, StateRecord, UnitRecord, unit_at
from playout.rts.rules import HARVEST_SHIFT, RETURN_SHIFT, RulesRecord, directed_action
from playout.runtime.jit import inline, kernel
from playout.strategy.camp import BUILD_BASE, CampRecord, is_on_lane, nearest_depot
from playout.strategy.chart import NO_WAY, ChartRecord, are_joined, borders_on, distance
from playout.strategy.outlook import move_time
from playout.strategy.skirmish import NO_ERRAND
from playout.strategy.travel import is_open, move_action, offering, step_aside, step_toward

_CHOOSY_STEPS = 3  # from farther, one that digs takes no other pile in the place of its own
_UNREADY_DISCOUNT = 2  # so many steps' wait for a depot to stand count as one step
_HALF_SOLDIER = 0.5  # shares are rounded to the nearest soldier


@kernel
def gather(
    rules: RulesRecord, state: StateRecord, chart: ChartRecord, camp: CampRecord, unit: UnitRecord
) -> int:
    """The next action of a gatherer, or NO_ERRAND if it has nowhere to go."""
    is_walled_off = camp.depots[nearest_depot(rules, chart, camp, unit.cell)].is_walled_off
    if camp.is_finishing and not is_walled_off:
        return NO_ERRAND
    if unit.load:
        kind, offer = RETURN, 1 << RETURN_SHIFT
        goal = _choose_depot(rules, state, chart, camp, unit)
    else:
        kind, offer = HARVEST, 1 << HARVEST_SHIFT
        goal = _choose_pile(rules, state, chart, camp, unit)
    if goal == NO_CELL:
        return NO_ERRAND
    direction = _direction_of(rules, unit, goal)
    if direction != NO_DIRECTION and kind == HARVEST:
        return directed_action(rules, kind, direction, 0)
    at_hand = offering(rules, state, unit, unit.cell, offer)
    is_choosy = kind == HARVEST and is_walled_off
    if at_hand != NO_DIRECTION and not is_choosy:
        return directed_action(rules, kind, at_hand, 0)
    is_far = is_choosy and distance(rules, chart, goal, unit.cell) > _CHOOSY_STEPS
    onward = step_toward(rules, state, chart, camp, unit, goal, 0 if is_far else offer)
    if onward == NO_DIRECTION and at_hand != NO_DIRECTION:
        return directed_action(rules, kind, at_hand, 0)
    if onward == NO_DIRECTION and direction == NO_DIRECTION:
        onward = step_aside(camp)
    return move_action(rules, state, camp, unit, onward)


@inline
def _direction_of(rules: RulesRecord, unit: UnitRecord, cell: int) -> int:
    for direction in range(DIRECTION_COUNT):
        if unit.cell + rules.steps[direction] == cell:
            return direction
    return NO_DIRECTION


@inline
def _choose_depot(
    rules: RulesRecord, state: StateRecord, chart: ChartRecord, camp: CampRecord, unit: UnitRecord
) -> int:
    best, least = NO_CELL, NO_WAY
    for index in range(camp.depot_count):
        depot = camp.depots[index]
        unready = (depot.ready - state.time) // move_time(rules, unit)
        steps = max(distance(rules, chart, depot.cell, unit.cell), unready // _UNREADY_DISCOUNT)
        if steps < least and are_joined(chart, depot.cell, unit.cell):
            best, least = depot.cell, steps
    return best


@inline
def _choose_pile(
    rules: RulesRecord, state: StateRecord, chart: ChartRecord, camp: CampRecord, unit: UnitRecord
) -> int:
    best, least = NO_CELL, math.inf
    for index in range(camp.roster.counts[PILES]):
        slot = camp.roster.slots[PILES, index]
        if camp.trips[slot] == NO_WAY or camp.efforts[slot] >= least:
            continue
        cell = unit_at(state, slot).cell
        effort = camp.efforts[slot] + distance(rules, chart, unit.cell, cell)
        if effort < least and borders_on(rules, chart, cell, unit.cell):
            best, least = cell, effort
    return best


@kernel
def build(
    rules: RulesRecord,
    state: StateRecord,
    chart: ChartRecord,
    camp: CampRecord,
    unit: UnitRecord,
    job: int,
) -> int:
    site, product = camp.sites[job], camp.roles.base if job == BUILD_BASE else camp.roles.barracks
    direction = _direction_of(rules, unit, site)
    if direction == NO_DIRECTION:
        onward = step_toward(rules, state, chart, camp, unit, site, 0)
        return move_action(rules, state, camp, unit, step_aside(camp) if onward < 0 else onward)
    if not is_open(state, camp, site) or camp.joint.budget < rules.types[product].cost:
        return WAIT_ACTION
    camp.savings -= rules.types[product].cost
    return directed_action(rules, PRODUCE, direction, product)


@kernel
def train(
    rules: RulesRecord, state: StateRecord, chart: ChartRecord, camp: CampRecord, unit: UnitRecord
) -> int:
    """The action of a building."""
    spec = rules.types[unit.type]
    if camp.joint.budget < spec.cheapest_product:
        return WAIT_ACTION
    action = WAIT_ACTION
    for index in range(spec.product_count):
        if spec.products[index] == camp.roles.worker:
            action = _train_worker(rules, state, chart, camp, unit)
    if action == WAIT_ACTION and unit.type == camp.roles.barracks:
        return _train_soldier(rules, state, chart, camp, unit)
    return action


@inline
def _next_soldier(camp: CampRecord) -> int:
    """The kind that is furthest below its share. With no shares, the least disliked."""
    best, most = 0, -math.inf
    for kind, share in enumerate((camp.plan.light, camp.plan.heavy, camp.plan.ranged)):
        need = share / (camp.soldiers[kind] + _HALF_SOLDIER) if share > 0 else share
        if need > most:
            best, most = kind, need
    return best


@inline
def _train_soldier(
    rules: RulesRecord, state: StateRecord, chart: ChartRecord, camp: CampRecord, unit: UnitRecord
) -> int:
    kind = _next_soldier(camp)
    product = camp.roles.soldiers[kind]
    if camp.joint.budget - camp.savings < rules.types[product].cost:
        return WAIT_ACTION
    action = _produce(rules, state, chart, camp, unit, product, camp.enemy_home)
    camp.soldiers[kind] += action != WAIT_ACTION
    return action


@inline
def _train_worker(
    rules: RulesRecord, state: StateRecord, chart: ChartRecord, camp: CampRecord, unit: UnitRecord
) -> int:
    depot, vacancies, pile = camp.depots[nearest_depot(rules, chart, camp, unit.cell)], 0, NO_CELL
    for index in range(camp.depot_count):
        other = camp.depots[index]
        if are_joined(chart, other.cell, unit.cell):
            vacancies += other.vacancies
            pile = other.pile if pile == NO_CELL or other.cell == unit.cell else pile
    kept, plan = camp.savings, camp.plan
    if camp.is_pressed or (vacancies > 0 and camp.gatherers == 0):
        kept = 0
    elif vacancies <= 0:
        is_short = plan.militia > 0 and camp.militia - vacancies + 1 <= plan.militia**2
        is_early = (
            camp.barracks == 0 and plan.barracks >= 1 and camp.workers + 1 <= plan.workers_first
        )
        if not (is_short or is_early):
            return WAIT_ACTION
        soldier = camp.roles.soldiers[_next_soldier(camp)]
        kept += rules.types[soldier].cost * camp.barracks if soldier != NO_TYPE else 0
    if camp.joint.budget - kept < rules.types[camp.roles.worker].cost:
        return WAIT_ACTION
    goal = pile if vacancies > 0 and pile != NO_CELL else camp.enemy_home
    action = _produce(rules, state, chart, camp, unit, camp.roles.worker, goal)
    depot.vacancies -= action != WAIT_ACTION
    camp.workers += action != WAIT_ACTION
    return action


@kernel
def _produce(
    rules: RulesRecord,
    state: StateRecord,
    chart: ChartRecord,
    camp: CampRecord,
    unit: UnitRecord,
    product: int,
    goal: int,
) -> int:
    """Make a unit on the side that is nearest to its goal. It blocks that cell meanwhile."""
    depot = camp.depots[nearest_depot(rules, chart, camp, unit.cell)]
    best, least = WAIT_ACTION, math.inf
    for direction in range(DIRECTION_COUNT):
        cell = unit.cell + rules.steps[direction]
        if is_open(state, camp, cell):
            is_in_way = camp.gatherers > 0 and is_on_lane(rules, chart, depot, cell)
            steps = distance(rules, chart, goal, cell) + camp.plan.tidiness * is_in_way
            if steps < least:
                best, least = directed_action(rules, PRODUCE, direction, product), steps
    return best
