"""Which buildings a side wants, who builds them, and where."""

import math

from playout.microrts.engine.actions import DIRECTION_COUNT
from playout.microrts.engine.joint import spare_stock
from playout.microrts.engine.layout import (
    EMPTY,
    NO_CELL,
    NO_SLOT,
    WALL,
    StateRecord,
    UnitRecord,
    cell_at,
    unit_at,
)
from playout.microrts.engine.rules import RulesRecord
from playout.microrts.policies.roles import NO_TYPE
from playout.microrts.policies.script.distances import (
    NO_WAY,
    DistancesRecord,
    are_joined,
    borders_on,
    distance,
    holds_pile,
)
from playout.microrts.policies.script.side_state import (
    BUILD_BARRACKS,
    BUILD_BASE,
    GATHER,
    ScriptRecord,
    is_moving,
    is_on_lane,
    nearest_depot,
    next_cell,
)
from playout.microrts.policies.unit_lists import PILES, WORKERS
from playout.runtime.bits import signed
from playout.runtime.jit import inline, kernel

_HOME_STEPS = 9  # a pile this near to a depot is at home
_SITE_RADIUS = 3  # no more than the border of the grid
_SITE_WORK = 6
_RICHNESS = 2  # a building is worth it if piles hold this many times its cost
# What a site or a builder is worth, in steps.
_LANE = -6.0
_BESIDE_WALL = -0.5
_BESIDE_OBSTACLE = -4.0
_PILE_AT_HAND = 3.0
_STEP_FROM_PILE = -2
_HAS_BARRACKS = 12
_LOADED = 4


@kernel
def plan_buildings(
    rules: RulesRecord, state: StateRecord, distances: DistancesRecord, script: ScriptRecord
) -> None:
    """Set the side's savings and, for what it can afford, a builder's job and its site."""
    script.savings = 0
    roles = script.roles
    spare = spare_stock(state, script.player)
    if script.is_pressed or script.unit_lists.counts[WORKERS] == 0:
        return
    if roles.base != NO_TYPE:
        cost = rules.types[roles.base].cost
        pile = _pile_to_settle(rules, state, distances, script, cost)
        if pile != NO_CELL and (script.depot_count or spare >= cost):
            script.savings = cost
            if spare >= cost:
                _appoint(rules, state, distances, script, BUILD_BASE, pile)
    if (
        roles.can_build_barracks
        and script.barracks + 1 <= script.plan.barracks
        and script.depot_count
    ):
        cost = rules.types[roles.barracks].cost
        spare = spare - script.savings
        if _has_use_for_barracks(script, spare, cost):
            script.savings += cost
            if spare >= cost:
                _appoint(rules, state, distances, script, BUILD_BARRACKS, NO_CELL)


@inline
def _has_use_for_barracks(script: ScriptRecord, spare: int, cost: int) -> bool:
    supply = spare
    for index in range(script.depot_count):
        supply += script.depots[index].supply
    if supply < _RICHNESS * cost * (script.barracks + 1):
        return False
    if script.barracks == 0:
        return script.workers >= int(script.plan.workers_first)
    return spare >= cost + script.plan.surplus


@inline
def _pile_to_settle(
    rules: RulesRecord,
    state: StateRecord,
    distances: DistancesRecord,
    script: ScriptRecord,
    cost: int,
) -> int:
    """The cell of the nearest pile away from home, if the plan wants a base there."""
    first_worker = unit_at(state, script.unit_lists.slots[WORKERS, 0]).cell
    at_home = 0
    best = NO_SLOT
    least = NO_WAY
    for index in range(script.unit_lists.counts[PILES]):
        slot = script.unit_lists.slots[PILES, index]
        pile = unit_at(state, slot)
        trip = signed(script.trips[slot])
        if script.depot_count == 0 and borders_on(rules, distances, pile.cell, first_worker):
            trip = _HOME_STEPS + distance(rules, distances, pile.cell, first_worker)
        if trip <= _HOME_STEPS:
            at_home += pile.load
        elif trip < least:
            best = slot
            least = trip
    if best == NO_SLOT or (script.depot_count and at_home >= script.plan.expand_below):
        return NO_CELL
    chosen = unit_at(state, best)
    nearby = 0
    for index in range(script.unit_lists.counts[PILES]):
        pile = unit_at(state, script.unit_lists.slots[PILES, index])
        nearby += pile.load * (abs(pile.x - chosen.x) + abs(pile.y - chosen.y) <= _HOME_STEPS)
    return chosen.cell if nearby >= _RICHNESS * cost else NO_CELL


@kernel
def _appoint(
    rules: RulesRecord,
    state: StateRecord,
    distances: DistancesRecord,
    script: ScriptRecord,
    job: int,
    pile: int,
) -> None:
    """Choose the worker that is nearest to the pile or, for a barracks, to a depot without one."""
    builder = NO_SLOT
    anchor = NO_CELL
    least = NO_WAY
    for index in range(script.unit_lists.counts[WORKERS]):
        slot = script.unit_lists.slots[WORKERS, index]
        worker = unit_at(state, slot)
        if script.jobs[slot] > GATHER or worker.type != script.roles.worker:
            continue
        cell = next_cell(rules, worker)
        near = pile
        steps = _LOADED * (worker.load > 0)
        if job == BUILD_BARRACKS:
            depot = script.depots[nearest_depot(rules, distances, script, cell)]
            near = depot.cell
            steps += _HAS_BARRACKS * depot.barracks
        steps += max(distance(rules, distances, near, cell), _SITE_RADIUS)
        if steps < least:
            builder = slot
            anchor = near
            least = steps
    if builder != NO_SLOT:
        script.sites[job] = _choose_site(
            rules, state, distances, script, unit_at(state, builder), job, anchor
        )
        if script.sites[job] != NO_CELL:
            script.jobs[builder] = job


@inline
def _choose_site(
    rules: RulesRecord,
    state: StateRecord,
    distances: DistancesRecord,
    script: ScriptRecord,
    builder: UnitRecord,
    job: int,
    anchor: int,
) -> int:
    start = next_cell(rules, builder)
    best = NO_CELL
    most = -math.inf
    depot = script.depots[nearest_depot(rules, distances, script, anchor)]
    distances.work += _SITE_WORK
    for dy in range(-_SITE_RADIUS, _SITE_RADIUS + 1):
        for dx in range(-_SITE_RADIUS, _SITE_RADIUS + 1):
            cell = anchor + dy * rules.stride + dx
            if (
                cell == start
                or not are_joined(distances, cell, start)
                or _is_taken(rules, state, cell)
            ):
                continue
            merit = _elbow_room(rules, state, cell) - distance(rules, distances, start, cell)
            if job == BUILD_BASE:
                merit += _PILE_AT_HAND * _piles_at_hand(rules, state, cell)
                merit += _STEP_FROM_PILE * distance(rules, distances, anchor, cell)
            else:
                merit += _LANE * is_on_lane(rules, distances, depot, cell)
                merit -= script.plan.forward * distance(rules, distances, script.enemy_home, cell)
            if merit > most:
                best = cell
                most = merit
    return best


@inline
def _is_taken(rules: RulesRecord, state: StateRecord, cell: int) -> bool:
    content = cell_at(state, cell)
    return content.code != EMPTY and not is_moving(rules, unit_at(state, content.slot))


@inline
def _elbow_room(rules: RulesRecord, state: StateRecord, cell: int) -> float:
    merit = 0.0
    for direction in range(DIRECTION_COUNT):
        content = cell_at(state, cell + rules.steps[direction])
        if content.code == WALL:
            merit += _BESIDE_WALL
        elif content.code > WALL and not rules.types[unit_at(state, content.slot).type].can_move:
            merit += _BESIDE_OBSTACLE
    return merit


@inline
def _piles_at_hand(rules: RulesRecord, state: StateRecord, cell: int) -> int:
    """From how many of a cell's neighbours a worker could harvest without a step."""
    count = 0
    for outward in range(DIRECTION_COUNT):
        beside = cell + rules.steps[outward]
        has_pile = False
        for onward in range(DIRECTION_COUNT):
            has_pile |= holds_pile(state, beside + rules.steps[onward])
        count += has_pile and cell_at(state, beside).code != WALL and not holds_pile(state, beside)
    return count
