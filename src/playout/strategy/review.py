"""Taking stock: a side's depots, its workers' jobs, and whether it attacks."""

from playout.policies.roles import SOLDIER_KINDS
from playout.policies.roster import ENEMIES, PILES, WORKERS, is_out_of_date, list_roster
from playout.rts.actions import ATTACK, PRODUCE
from playout.rts.layout import (
    FIRST_UNIT_CODE,
    NO_CELL,
    NO_SLOT,
    StateRecord,
    UnitRecord,
    is_alive,
    unit_at,
)
from playout.rts.legal import target_of
from playout.rts.rules import RulesRecord, action_of
from playout.runtime.bits import signed
from playout.runtime.jit import inline, kernel
from playout.runtime.memory import Record
from playout.strategy.building import plan_buildings
from playout.strategy.camp import (
    FIGHT,
    GATHER,
    MAX_DEPOTS,
    PRODUCING,
    CampRecord,
    nearest_depot,
    next_cell,
)
from playout.strategy.chart import (
    NO_WAY,
    ChartRecord,
    are_joined,
    borders_on,
    distance,
    divide,
    row_of,
    steps_to,
)
from playout.strategy.outlook import expect_blow, force_of, range_of, steps_between

_REVIEW_CYCLES = 20
_SLOTS_PER_WORK = 8
_HOME_RATIO = 2  # a pile so many times nearer to the enemy's base lies in its home
_SHORTEST_TRIP = 2  # a gatherer between the two need not walk
_MOST_GATHERERS = 12  # of one depot
_SUPPLY_PER_GATHERER = 3
_LOADED_STEPS = 4  # a loaded worker counts as this much nearer to its work
_FULL_PILE = 20  # `spread` counts no more of a pile than this
_UNDER_FIRE_STEPS = 10  # added for each enemy that can shoot over a pile that near
_OVERWHELMING = 2  # a ratio of force at which every plan attacks
_CRUSHING = 6  # and at which it does so with its gatherers, counting the enemy's stock as force


@inline
def keep_informed(
    rules: RulesRecord, state: StateRecord, chart: ChartRecord, camp: CampRecord
) -> None:
    is_stale = state.time >= camp.review_due or is_out_of_date(state, camp.roster)
    if is_stale or camp.committed != state.sides[camp.player].committed:
        _review(rules, state, chart, camp)


@kernel
def _review(rules: RulesRecord, state: StateRecord, chart: ChartRecord, camp: CampRecord) -> None:
    camp.review_due = state.time + _REVIEW_CYCLES
    camp.committed = state.sides[camp.player].committed
    chart.work += 1 + state.slots // _SLOTS_PER_WORK
    list_roster(rules, state, camp.player, camp.roster)
    _check_regions(rules, state, chart, camp)
    _list_own(rules, state, camp)
    _share_piles(rules, state, chart, camp)
    _count_own(rules, state, chart, camp)
    _hire_gatherers(rules, state, chart, camp)
    _weigh_forces(rules, state, chart, camp)
    plan_buildings(rules, state, chart, camp)


@inline
def _check_regions(
    rules: RulesRecord, state: StateRecord, chart: ChartRecord, camp: CampRecord
) -> None:
    piles = 0
    for index in range(camp.roster.counts[PILES]):
        cell = signed(unit_at(state, camp.roster.slots[PILES, index]).cell)
        piles += cell * cell * cell
    if piles != chart.piles:
        chart.piles = piles
        divide(rules, state, chart)


@kernel
def _list_own(rules: RulesRecord, state: StateRecord, camp: CampRecord) -> None:
    camp.own_count = camp.depot_count = 0
    camp.depots[0].cell = camp.depots[0].pile = NO_CELL
    for slot in range(1, state.slots):
        unit = unit_at(state, slot)
        camp.jobs[slot], camp.landing[slot] = FIGHT, 0
        if unit.owner != camp.player or not is_alive(unit):
            continue
        camp.own[camp.own_count] = slot
        camp.own_count += 1
        action = action_of(rules, unit.action)
        if rules.types[unit.type].is_stockpile:
            _add_depot(camp, unit.cell, 0)
        elif action.kind == PRODUCE and rules.types[action.product].is_stockpile:
            _add_depot(camp, unit.claim, unit.due)


@inline
def _add_depot(camp: CampRecord, cell: int, ready: int) -> None:
    if camp.depot_count < MAX_DEPOTS:
        depot = camp.depots[camp.depot_count]
        depot.cell, depot.ready, depot.pile, depot.trip = cell, ready, NO_CELL, NO_WAY
        depot.supply = depot.vacancies = depot.barracks = 0
        camp.depot_count += 1


@kernel
def _share_piles(
    rules: RulesRecord, state: StateRecord, chart: ChartRecord, camp: CampRecord
) -> None:
    """Give each pile to the nearest depot that can reach it, unless it lies in the enemy's home."""
    enemy_base = _find_enemy_home(rules, state, camp)
    for each in range(camp.depot_count):
        camp.depots[each].is_walled_off = _is_walled_off(state, chart, camp, camp.depots[each].cell)
    for index in range(camp.roster.counts[PILES]):
        slot = camp.roster.slots[PILES, index]
        pile, server, trip = unit_at(state, slot), 0, NO_WAY
        for each in range(camp.depot_count):
            cell = camp.depots[each].cell
            steps = distance(rules, chart, cell, pile.cell)
            if steps < trip and borders_on(rules, chart, pile.cell, cell):
                server, trip = each, steps
        depot = camp.depots[server]
        is_contested = enemy_base != NO_CELL and are_joined(chart, enemy_base, depot.cell)
        if is_contested and _HOME_RATIO * distance(rules, chart, enemy_base, pile.cell) < trip:
            trip = NO_WAY
        camp.trips[slot] = trip
        if trip < NO_WAY:
            camp.efforts[slot] = _serve(rules, state, chart, camp, depot, pile, trip)


@inline
def _is_walled_off(state: StateRecord, chart: ChartRecord, camp: CampRecord, cell: int) -> bool:
    for index in range(camp.roster.counts[ENEMIES]):
        if are_joined(chart, cell, unit_at(state, camp.roster.slots[ENEMIES, index]).cell):
            return False
    return True


@inline
def _serve(
    rules: RulesRecord,
    state: StateRecord,
    chart: ChartRecord,
    camp: CampRecord,
    depot: Record,
    pile: UnitRecord,
    trip: int,
) -> float:
    """Add a pile to a depot's. Returns its effort, of which gatherers seek the least."""
    effort = float(trip)
    if depot.is_walled_off:
        effort -= camp.plan.spread * min(pile.load, _FULL_PILE)
        effort += max(camp.plan.dig, 0) * distance(rules, chart, camp.enemy_home, pile.cell)
        for index in range(camp.roster.counts[ENEMIES] * (trip <= _UNDER_FIRE_STEPS)):
            enemy = unit_at(state, camp.roster.slots[ENEMIES, index])
            reach = range_of(rules, enemy)
            effort += _UNDER_FIRE_STEPS * (reach > 1 and steps_between(enemy, pile) <= reach)
    depot.supply += pile.load
    if depot.pile == NO_CELL or effort < depot.effort:
        depot.pile, depot.trip, depot.effort = pile.cell, trip, effort
    return effort


@inline
def _find_enemy_home(rules: RulesRecord, state: StateRecord, camp: CampRecord) -> int:
    """It is the enemy's first stockpile, whose cell is returned, or else its first unit."""
    camp.enemy_home = unit_at(state, camp.own[0]).cell
    for index in range(camp.roster.counts[ENEMIES]):
        enemy = unit_at(state, camp.roster.slots[ENEMIES, index])
        if index == 0 or rules.types[enemy.type].is_stockpile:
            camp.enemy_home = enemy.cell
        if rules.types[enemy.type].is_stockpile:
            return camp.enemy_home
    return NO_CELL


@kernel
def _count_own(
    rules: RulesRecord, state: StateRecord, chart: ChartRecord, camp: CampRecord
) -> None:
    camp.workers = camp.barracks = camp.militia = 0
    for kind in range(SOLDIER_KINDS):
        camp.soldiers[kind] = 0
    for index in range(camp.own_count):
        unit = unit_at(state, camp.own[index])
        action = action_of(rules, unit.action)
        _count(rules, chart, camp, unit.type, unit.cell)
        if action.kind == PRODUCE:
            _count(rules, chart, camp, action.product, unit.claim)
            camp.jobs[camp.own[index]] = PRODUCING
            if action.product == camp.roles.worker:
                camp.depots[nearest_depot(rules, chart, camp, unit.cell)].vacancies -= 1
        elif action.kind == ATTACK:
            _note_blow(rules, state, camp, unit)


@inline
def _count(
    rules: RulesRecord, chart: ChartRecord, camp: CampRecord, type_id: int, cell: int
) -> None:
    camp.workers += type_id == camp.roles.worker
    for kind in range(SOLDIER_KINDS):
        camp.soldiers[kind] += type_id == camp.roles.soldiers[kind]
    if type_id == camp.roles.barracks:
        camp.barracks += 1
        camp.depots[nearest_depot(rules, chart, camp, cell)].barracks += 1


@inline
def _note_blow(rules: RulesRecord, state: StateRecord, camp: CampRecord, unit: UnitRecord) -> None:
    target = target_of(rules, state, unit, unit.action)
    if target.code >= FIRST_UNIT_CODE and unit_at(state, target.slot).owner == 1 - camp.player:
        expect_blow(rules, state, camp, unit, target.slot, unit.due)


@kernel
def _weigh_forces(
    rules: RulesRecord, state: StateRecord, chart: ChartRecord, camp: CampRecord
) -> None:
    plan, closest = camp.plan, NO_WAY
    theirs = their_army = intruders = ours = army = at_home = 0.0
    camp.intruder = NO_SLOT
    for index in range(camp.roster.counts[ENEMIES]):
        slot = camp.roster.slots[ENEMIES, index]
        enemy = unit_at(state, slot)
        force, steps = force_of(rules, camp, enemy), _steps_from_home(rules, chart, camp, enemy)
        theirs += force
        their_army += force * (not rules.types[enemy.type].can_harvest)
        if force and steps <= plan.guard:
            intruders += force
            if steps < closest:
                camp.intruder, closest = slot, steps
    for index in range(camp.own_count):
        unit = unit_at(state, camp.own[index])
        force = force_of(rules, camp, unit)
        ours += force
        army += force * (camp.jobs[camp.own[index]] == FIGHT)
        if intruders and _steps_from_home(rules, chart, camp, unit) <= plan.guard:
            at_home += force
    camp.is_pressed = at_home < plan.levy * intruders
    camp.is_finishing = ours >= _CRUSHING * (theirs + state.sides[1 - camp.player].stock + 1)
    is_ready = army >= plan.muster and army >= plan.odds * their_army
    camp.is_attacking = is_ready or ours >= _OVERWHELMING * theirs or camp.depot_count == 0


@inline
def _steps_from_home(
    rules: RulesRecord, chart: ChartRecord, camp: CampRecord, unit: UnitRecord
) -> int:
    least = NO_WAY
    for index in range(camp.depot_count):
        cell = camp.depots[index].cell
        if are_joined(chart, cell, unit.cell):
            least = min(least, distance(rules, chart, cell, unit.cell))
    return least


@kernel
def _hire_gatherers(
    rules: RulesRecord, state: StateRecord, chart: ChartRecord, camp: CampRecord
) -> None:
    """Each depot takes the workers that are nearest to its lane. The rest are the militia."""
    owed, camp.gatherers = 0.5, 0  # so that `int` rounds to the nearest
    for index in range(camp.depot_count):
        depot = camp.depots[index]
        if depot.pile == NO_CELL:
            continue
        walk = max(depot.trip - _SHORTEST_TRIP, 0)
        wanted = camp.plan.gatherers + camp.plan.gatherers_per_step * walk
        owed += min(wanted, _MOST_GATHERERS, 1 + depot.supply // _SUPPLY_PER_GATHERER)
        posts = max(int(owed), camp.gatherers == 0)
        owed -= posts
        while posts and _hire(rules, state, chart, camp, depot):
            posts -= 1
            camp.gatherers += 1
        depot.vacancies += posts
    for index in range(camp.roster.counts[WORKERS]):
        camp.militia += camp.jobs[camp.roster.slots[WORKERS, index]] == FIGHT


@inline
def _hire(
    rules: RulesRecord, state: StateRecord, chart: ChartRecord, camp: CampRecord, depot: Record
) -> bool:
    home, pile = row_of(rules, chart, depot.cell), row_of(rules, chart, depot.pile)
    best, least = NO_SLOT, 2 * NO_WAY
    for index in range(camp.roster.counts[WORKERS]):
        slot = camp.roster.slots[WORKERS, index]
        worker = unit_at(state, slot)
        cell = next_cell(rules, worker)
        if camp.jobs[slot] == FIGHT and are_joined(chart, cell, depot.cell):
            way = steps_to(chart, home, cell) + steps_to(chart, pile, cell)
            way -= _LOADED_STEPS * (worker.load > 0)
            if way < least:
                best, least = slot, way
    camp.jobs[best] = GATHER
    return best != NO_SLOT
