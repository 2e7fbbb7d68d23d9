"""Where a fighter heads: for an enemy, back from one, or to wait near home."""

from playout.microrts.engine.actions import DIRECTION_COUNT, NO_DIRECTION, WAIT_ACTION
from playout.microrts.engine.layout import (
    NO_CELL,
    NO_SLOT,
    WALL,
    StateRecord,
    UnitRecord,
    cell_at,
    unit_at,
)
from playout.microrts.engine.rules import RulesRecord
from playout.microrts.policies.script.distances import (
    NO_WAY,
    DistancesRecord,
    are_joined,
    distance,
    row_of,
    steps_to,
)
from playout.microrts.policies.script.side_state import (
    FIGHT,
    DepotRecord,
    ScriptRecord,
    is_naive,
    is_on_lane,
    nearest_depot,
    next_cell,
)
from playout.microrts.policies.script.threats import (
    CONTACT_STEPS,
    forces_around,
    range_of,
    steps_between,
)
from playout.microrts.policies.script.travel import step_aside, step_toward
from playout.microrts.policies.unit_lists import ENEMIES
from playout.runtime.jit import inline, kernel
from playout.runtime.rng import below

_LAST_STAND_STEPS = 4  # nobody falls back from an enemy that is this near to home
_SAFE_STEPS = 3  # beyond an enemy's range, where a unit that is outnumbered waits
_RALLY_DEPTH = 2
_OVER_PILES_STEPS = 4  # beyond its range, from where a unit goes to shoot over piles


@kernel
def heading(
    rules: RulesRecord,
    state: StateRecord,
    distances: DistancesRecord,
    script: ScriptRecord,
    unit: UnitRecord,
) -> int:
    """The direction of a fighter that has looked around. It also sets `threats.lead`."""
    threats = script.threats
    target = _choose_target(rules, state, distances, script, unit)
    home = script.depots[nearest_depot(rules, distances, script, unit.cell)]
    has_home = home.cell != NO_CELL and are_joined(distances, home.cell, unit.cell)
    is_outnumbered = weigh_lead(rules, state, script)
    if target == NO_SLOT and script.search_cell != NO_CELL:
        return step_toward(rules, state, distances, script, unit, script.search_cell, 0)
    if target == NO_SLOT:
        return _make_way(rules, state, distances, script, unit, home)
    enemy = unit_at(state, target)
    contact = unit_at(state, threats.contact)
    goal = enemy.cell if is_naive(script) else next_cell(rules, enemy)
    is_threatened = threats.gap <= range_of(rules, contact) + _SAFE_STEPS
    if not has_home:
        return step_toward(rules, state, distances, script, unit, goal, 0)
    if is_outnumbered and distance(rules, distances, home.cell, contact.cell) > _LAST_STAND_STEPS:
        if not is_threatened:
            return NO_DIRECTION
        goal = home.cell
    elif not (script.is_attacking or is_threatened):
        intruder = unit_at(state, script.intruder)
        out = distance(rules, distances, home.cell, unit.cell)
        if script.intruder != NO_SLOT and are_joined(distances, intruder.cell, unit.cell):
            goal = intruder.cell
        elif out > script.plan.rally + _RALLY_DEPTH:
            goal = home.cell
        elif out >= script.plan.rally:
            return _make_way(rules, state, distances, script, unit, home)
    onward = step_toward(rules, state, distances, script, unit, goal, 0)
    return step_aside(script) if onward == NO_DIRECTION and not is_threatened else onward


@inline
def weigh_lead(rules: RulesRecord, state: StateRecord, script: ScriptRecord) -> bool:
    """Set the threats record's `lead`, and return whether the plan finds the odds too poor."""
    script.threats.lead = 0
    if script.threats.gap > CONTACT_STEPS:
        return False
    friends, foes = forces_around(rules, state, script)
    script.threats.lead = (friends - foes) / (friends + foes)
    return friends < script.plan.caution * foes


@inline
def _choose_target(
    rules: RulesRecord,
    state: StateRecord,
    distances: DistancesRecord,
    script: ScriptRecord,
    unit: UnitRecord,
) -> int:
    row = row_of(rules, distances, unit.cell)
    best = NO_SLOT
    least = float(NO_WAY)
    reach = range_of(rules, unit)
    for index in range(script.unit_lists.counts[ENEMIES] if reach else 0):
        slot = script.unit_lists.slots[ENEMIES, index]
        enemy = unit_at(state, slot)
        spec = rules.types[enemy.type]
        steps = float(steps_to(distances, row, enemy.cell))
        steps += script.plan.spare_buildings * (not spec.can_move)
        steps += script.plan.spare_workers * spec.can_harvest
        if steps < least and (
            are_joined(distances, unit.cell, enemy.cell)
            or (reach > 1 and steps_between(unit, enemy) <= reach + _OVER_PILES_STEPS)
        ):
            best = slot
            least = steps
    return best


@kernel
def _make_way(
    rules: RulesRecord,
    state: StateRecord,
    distances: DistancesRecord,
    script: ScriptRecord,
    unit: UnitRecord,
    home: DepotRecord,
) -> int:
    """Stay, or wander off if it stands on a lane or beside a building, a pile or an idle worker."""
    is_in_way = is_on_lane(rules, distances, home, unit.cell)
    for direction in range(DIRECTION_COUNT):
        content = cell_at(state, unit.cell + rules.steps[direction])
        if content.code > WALL:
            other = unit_at(state, content.slot)
            is_in_way |= not rules.types[other.type].can_move
            is_in_way |= script.jobs[content.slot] != FIGHT and other.action == WAIT_ACTION
    return below(script.rng, DIRECTION_COUNT) if is_in_way else NO_DIRECTION
