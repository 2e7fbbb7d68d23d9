"""Taking stock: a side's depots, its workers' jobs, and whether it attacks."""

from playout.microrts.engine.actions import ATTACK, PRODUCE
from playout.microrts.engine.layout import (
    FIRST_UNIT_CODE,
    NO_CELL,
    NO_SLOT,
    StateRecord,
    UnitRecord,
    is_alive,
    unit_at,
)
from playout.microrts.engine.legal import target_of
from playout.microrts.engine.rules import RulesRecord, action_of
from playout.microrts.policies.roles import SOLDIER_KINDS
from playout.microrts.policies.script.building import plan_buildings
from playout.microrts.policies.script.distances import (
    NO_WAY,
    DistancesRecord,
    are_joined,
    borders_on,
    distance,
    divide,
    reset_distances,
    row_of,
    steps_to,
)
from playout.microrts.policies.script.side_state import (
    FIGHT,
    GATHER,
    MAX_DEPOTS,
    PRODUCING,
    DepotRecord,
    ScriptRecord,
    nearest_depot,
    next_cell,
)
from playout.microrts.policies.script.threats import expect_blow, force_of, range_of, steps_between
from playout.microrts.policies.unit_lists import ENEMIES, PILES, WORKERS, is_out_of_date, list_units
from playout.runtime.bits import signed
from playout.runtime.jit import inline, kernel

_ASSESSMENT_CYCLES = 20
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
def keep_assessed(
    rules: RulesRecord, state: StateRecord, distances: DistancesRecord, script: ScriptRecord
) -> None:
    is_stale = state.time >= script.assessment_due or is_out_of_date(state, script.unit_lists)
    if is_stale or script.committed != state.sides[script.player].committed:
        _assess(rules, state, distances, script)


@kernel
def _assess(
    rules: RulesRecord, state: StateRecord, distances: DistancesRecord, script: ScriptRecord
) -> None:
    script.assessment_due = state.time + _ASSESSMENT_CYCLES
    script.committed = state.sides[script.player].committed
    distances.work += 1 + state.slots // _SLOTS_PER_WORK
    list_units(rules, state, script.player, script.unit_lists)
    _check_regions(rules, state, distances, script)
    _list_own(rules, state, script)
    _share_piles(rules, state, distances, script)
    _count_own(rules, state, distances, script)
    _hire_gatherers(rules, state, distances, script)
    _weigh_forces(rules, state, distances, script)
    plan_buildings(rules, state, distances, script)


@inline
def _check_regions(
    rules: RulesRecord, state: StateRecord, distances: DistancesRecord, script: ScriptRecord
) -> None:
    piles = 0
    for index in range(script.unit_lists.counts[PILES]):
        cell = signed(unit_at(state, script.unit_lists.slots[PILES, index]).cell)
        piles += cell * cell * cell
    if piles != distances.piles:
        if not script.is_in_playout:
            reset_distances(state, distances)
        distances.piles = piles
        divide(rules, state, distances)


@kernel
def _list_own(rules: RulesRecord, state: StateRecord, script: ScriptRecord) -> None:
    script.own_count = script.depot_count = 0
    script.depots[0].cell = script.depots[0].pile = NO_CELL
    for slot in range(1, state.slots):
        unit = unit_at(state, slot)
        script.jobs[slot] = FIGHT
        script.landing[slot] = 0
        if unit.owner != script.player or not is_alive(unit):
            continue
        script.own[script.own_count] = slot
        script.own_count += 1
        action = action_of(rules, unit.action)
        if rules.types[unit.type].is_stockpile:
            _add_depot(script, unit.cell, 0)
        elif action.kind == PRODUCE and rules.types[action.product].is_stockpile:
            _add_depot(script, unit.claim, unit.due)


@inline
def _add_depot(script: ScriptRecord, cell: int, ready: int) -> None:
    if script.depot_count < MAX_DEPOTS:
        depot = script.depots[script.depot_count]
        depot.cell = cell
        depot.ready = ready
        depot.pile = NO_CELL
        depot.trip = NO_WAY
        depot.supply = depot.vacancies = depot.barracks = 0
        script.depot_count += 1


@kernel
def _share_piles(
    rules: RulesRecord, state: StateRecord, distances: DistancesRecord, script: ScriptRecord
) -> None:
    """Give each pile to the nearest depot that can reach it, unless it lies in the enemy's home."""
    enemy_base = _find_enemy_home(rules, state, script)
    for each in range(script.depot_count):
        script.depots[each].is_walled_off = _is_walled_off(
            state, distances, script, script.depots[each].cell
        )
    for index in range(script.unit_lists.counts[PILES]):
        slot = script.unit_lists.slots[PILES, index]
        pile = unit_at(state, slot)
        server = 0
        trip = NO_WAY
        for each in range(script.depot_count):
            cell = script.depots[each].cell
            steps = distance(rules, distances, cell, pile.cell)
            if steps < trip and borders_on(rules, distances, pile.cell, cell):
                server = each
                trip = steps
        depot = script.depots[server]
        is_contested = enemy_base != NO_CELL and are_joined(distances, enemy_base, depot.cell)
        if is_contested and _HOME_RATIO * distance(rules, distances, enemy_base, pile.cell) < trip:
            trip = NO_WAY
        script.trips[slot] = trip
        if trip < NO_WAY:
            script.efforts[slot] = _serve(rules, state, distances, script, depot, pile, trip)


@inline
def _is_walled_off(
    state: StateRecord, distances: DistancesRecord, script: ScriptRecord, cell: int
) -> bool:
    for index in range(script.unit_lists.counts[ENEMIES]):
        if are_joined(
            distances, cell, unit_at(state, script.unit_lists.slots[ENEMIES, index]).cell
        ):
            return False
    return True


@inline
def _serve(
    rules: RulesRecord,
    state: StateRecord,
    distances: DistancesRecord,
    script: ScriptRecord,
    depot: DepotRecord,
    pile: UnitRecord,
    trip: int,
) -> float:
    """Add a pile to a depot's. Returns its effort, of which gatherers seek the least."""
    effort = float(trip)
    if depot.is_walled_off:
        effort -= script.plan.spread * min(pile.load, _FULL_PILE)
        effort += max(script.plan.dig, 0) * distance(rules, distances, script.enemy_home, pile.cell)
        for index in range(script.unit_lists.counts[ENEMIES] * (trip <= _UNDER_FIRE_STEPS)):
            enemy = unit_at(state, script.unit_lists.slots[ENEMIES, index])
            reach = range_of(rules, enemy)
            effort += _UNDER_FIRE_STEPS * (reach > 1 and steps_between(enemy, pile) <= reach)
    depot.supply += pile.load
    if depot.pile == NO_CELL or effort < depot.effort:
        depot.pile = pile.cell
        depot.trip = trip
        depot.effort = effort
    return effort


@inline
def _find_enemy_home(rules: RulesRecord, state: StateRecord, script: ScriptRecord) -> int:
    """It is the enemy's first stockpile, whose cell is returned, or else its first unit."""
    script.enemy_home = unit_at(state, script.own[0]).cell
    for index in range(script.unit_lists.counts[ENEMIES]):
        enemy = unit_at(state, script.unit_lists.slots[ENEMIES, index])
        if index == 0 or rules.types[enemy.type].is_stockpile:
            script.enemy_home = enemy.cell
        if rules.types[enemy.type].is_stockpile:
            return script.enemy_home
    return NO_CELL


@kernel
def _count_own(
    rules: RulesRecord, state: StateRecord, distances: DistancesRecord, script: ScriptRecord
) -> None:
    script.workers = script.barracks = script.militia = 0
    for kind in range(SOLDIER_KINDS):
        script.soldiers[kind] = 0
    for index in range(script.own_count):
        unit = unit_at(state, script.own[index])
        action = action_of(rules, unit.action)
        _count(rules, distances, script, unit.type, unit.cell)
        if action.kind == PRODUCE:
            _count(rules, distances, script, action.product, unit.claim)
            script.jobs[script.own[index]] = PRODUCING
            if action.product == script.roles.worker:
                script.depots[nearest_depot(rules, distances, script, unit.cell)].vacancies -= 1
        elif action.kind == ATTACK:
            _note_blow(rules, state, script, unit)


@inline
def _count(
    rules: RulesRecord, distances: DistancesRecord, script: ScriptRecord, type_id: int, cell: int
) -> None:
    script.workers += type_id == script.roles.worker
    for kind in range(SOLDIER_KINDS):
        script.soldiers[kind] += type_id == script.roles.soldiers[kind]
    if type_id == script.roles.barracks:
        script.barracks += 1
        script.depots[nearest_depot(rules, distances, script, cell)].barracks += 1


@inline
def _note_blow(
    rules: RulesRecord, state: StateRecord, script: ScriptRecord, unit: UnitRecord
) -> None:
    target = target_of(rules, state, unit, unit.action)
    if target.code >= FIRST_UNIT_CODE and unit_at(state, target.slot).owner == 1 - script.player:
        expect_blow(rules, state, script, unit, target.slot, unit.due)


@kernel
def _weigh_forces(
    rules: RulesRecord, state: StateRecord, distances: DistancesRecord, script: ScriptRecord
) -> None:
    plan = script.plan
    closest = NO_WAY
    theirs = their_army = intruders = ours = army = at_home = 0.0
    script.intruder = NO_SLOT
    for index in range(script.unit_lists.counts[ENEMIES]):
        slot = script.unit_lists.slots[ENEMIES, index]
        enemy = unit_at(state, slot)
        force = force_of(rules, script, enemy)
        steps = _steps_from_home(rules, distances, script, enemy)
        theirs += force
        their_army += force * (not rules.types[enemy.type].can_harvest)
        if force and steps <= plan.guard:
            intruders += force
            if steps < closest:
                script.intruder = slot
                closest = steps
    for index in range(script.own_count):
        unit = unit_at(state, script.own[index])
        force = force_of(rules, script, unit)
        ours += force
        army += force * (script.jobs[script.own[index]] == FIGHT)
        if intruders and _steps_from_home(rules, distances, script, unit) <= plan.guard:
            at_home += force
    script.is_pressed = at_home < plan.levy * intruders
    script.is_finishing = ours >= _CRUSHING * (theirs + state.sides[1 - script.player].stock + 1)
    is_ready = army >= plan.muster and army >= plan.odds * their_army
    script.is_attacking = is_ready or ours >= _OVERWHELMING * theirs or script.depot_count == 0


@inline
def _steps_from_home(
    rules: RulesRecord, distances: DistancesRecord, script: ScriptRecord, unit: UnitRecord
) -> int:
    least = NO_WAY
    for index in range(script.depot_count):
        cell = script.depots[index].cell
        if are_joined(distances, cell, unit.cell):
            least = min(least, distance(rules, distances, cell, unit.cell))
    return least


@kernel
def _hire_gatherers(
    rules: RulesRecord, state: StateRecord, distances: DistancesRecord, script: ScriptRecord
) -> None:
    """Each depot takes the workers that are nearest to its lane. The rest are the militia."""
    owed = 0.5  # so that `int` rounds to the nearest
    script.gatherers = 0
    for index in range(script.depot_count):
        depot = script.depots[index]
        if depot.pile == NO_CELL:
            continue
        walk = max(depot.trip - _SHORTEST_TRIP, 0)
        wanted = script.plan.gatherers + script.plan.gatherers_per_step * walk
        owed += min(wanted, _MOST_GATHERERS, 1 + depot.supply // _SUPPLY_PER_GATHERER)
        posts = max(int(owed), script.gatherers == 0)
        owed -= posts
        while posts and _hire(rules, state, distances, script, depot):
            posts -= 1
            script.gatherers += 1
        depot.vacancies += posts
    for index in range(script.unit_lists.counts[WORKERS]):
        script.militia += script.jobs[script.unit_lists.slots[WORKERS, index]] == FIGHT


@inline
def _hire(
    rules: RulesRecord,
    state: StateRecord,
    distances: DistancesRecord,
    script: ScriptRecord,
    depot: DepotRecord,
) -> bool:
    home = row_of(rules, distances, depot.cell)
    pile = row_of(rules, distances, depot.pile)
    best = NO_SLOT
    least = 2 * NO_WAY
    for index in range(script.unit_lists.counts[WORKERS]):
        slot = script.unit_lists.slots[WORKERS, index]
        worker = unit_at(state, slot)
        cell = next_cell(rules, worker)
        if script.jobs[slot] == FIGHT and are_joined(distances, cell, depot.cell):
            way = steps_to(distances, home, cell) + steps_to(distances, pile, cell)
            way -= _LOADED_STEPS * (worker.load > 0)
            if way < least:
                best = slot
                least = way
    script.jobs[best] = GATHER
    return best != NO_SLOT
