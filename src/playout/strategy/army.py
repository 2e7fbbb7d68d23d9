"""Where a fighter heads: for an enemy, back from one, or to wait near home."""

from playout.policies.roster import ENEMIES
from playout.rts.actions import DIRECTION_COUNT, NO_DIRECTION, WAIT_ACTION
from playout.rts.layout import NO_CELL, NO_SLOT, WALL, StateRecord, UnitRecord, cell_at, unit_at
from playout.rts.rules import RulesRecord
from playout.runtime.jit import inline, kernel
from playout.runtime.memory import Record
from playout.runtime.rng import below
from playout.strategy.camp import FIGHT, CampRecord, is_naive, is_on_lane, nearest_depot, next_cell
from playout.strategy.chart import NO_WAY, ChartRecord, are_joined, distance, row_of, steps_to
from playout.strategy.outlook import CONTACT_STEPS, forces_around, range_of, steps_between
from playout.strategy.travel import step_aside, step_toward

_LAST_STAND_STEPS = 4  # nobody falls back from an enemy that is this near to home
_SAFE_STEPS = 3  # beyond an enemy's range, where a unit that is outnumbered waits
_RALLY_DEPTH = 2
_OVER_PILES_STEPS = 4  # beyond its range, from where a unit goes to shoot over piles


@kernel
def heading(
    rules: RulesRecord, state: StateRecord, chart: ChartRecord, camp: CampRecord, unit: UnitRecord
) -> int:
    """The direction of a fighter that has looked around. It also sets the outlook's `lead`."""
    outlook, target = camp.outlook, _choose_target(rules, state, chart, camp, unit)
    home = camp.depots[nearest_depot(rules, chart, camp, unit.cell)]
    has_home = home.cell != NO_CELL and are_joined(chart, home.cell, unit.cell)
    is_outnumbered = weigh_lead(rules, state, camp)
    if target == NO_SLOT:
        return _make_way(rules, state, chart, camp, unit, home)
    enemy, contact = unit_at(state, target), unit_at(state, outlook.contact)
    goal = enemy.cell if is_naive(camp) else next_cell(rules, enemy)
    is_threatened = outlook.gap <= range_of(rules, contact) + _SAFE_STEPS
    if not has_home:
        return step_toward(rules, state, chart, camp, unit, goal, 0)
    if is_outnumbered and distance(rules, chart, home.cell, contact.cell) > _LAST_STAND_STEPS:
        if not is_threatened:
            return NO_DIRECTION
        goal = home.cell
    elif not (camp.is_attacking or is_threatened):
        intruder, out = unit_at(state, camp.intruder), distance(rules, chart, home.cell, unit.cell)
        if camp.intruder != NO_SLOT and are_joined(chart, intruder.cell, unit.cell):
            goal = intruder.cell
        elif out > camp.plan.rally + _RALLY_DEPTH:
            goal = home.cell
        elif out >= camp.plan.rally:
            return _make_way(rules, state, chart, camp, unit, home)
    onward = step_toward(rules, state, chart, camp, unit, goal, 0)
    return step_aside(camp) if onward == NO_DIRECTION and not is_threatened else onward


@inline
def weigh_lead(rules: RulesRecord, state: StateRecord, camp: CampRecord) -> bool:
    """Set the outlook's `lead`, and return whether the plan finds the odds too poor."""
    camp.outlook.lead = 0
    if camp.outlook.gap > CONTACT_STEPS:
        return False
    friends, foes = forces_around(rules, state, camp)
    camp.outlook.lead = (friends - foes) / (friends + foes)
    return friends < camp.plan.caution * foes


@inline
def _choose_target(
    rules: RulesRecord, state: StateRecord, chart: ChartRecord, camp: CampRecord, unit: UnitRecord
) -> int:
    row, best, least = row_of(rules, chart, unit.cell), NO_SLOT, float(NO_WAY)
    reach = range_of(rules, unit)
    for index in range(camp.roster.counts[ENEMIES] if reach else 0):
        slot = camp.roster.slots[ENEMIES, index]
        enemy = unit_at(state, slot)
        spec, steps = rules.types[enemy.type], float(steps_to(chart, row, enemy.cell))
        steps += camp.plan.spare_buildings * (not spec.can_move)
        steps += camp.plan.spare_workers * spec.can_harvest
        if steps < least and (
            are_joined(chart, unit.cell, enemy.cell)
            or (reach > 1 and steps_between(unit, enemy) <= reach + _OVER_PILES_STEPS)
        ):
            best, least = slot, steps
    return best


@kernel
def _make_way(
    rules: RulesRecord,
    state: StateRecord,
    chart: ChartRecord,
    camp: CampRecord,
    unit: UnitRecord,
    home: Record,
) -> int:
    """Stay, or wander off if it stands on a lane or beside a building, a pile or an idle worker."""
    is_in_way = is_on_lane(rules, chart, home, unit.cell)
    for direction in range(DIRECTION_COUNT):
        content = cell_at(state, unit.cell + rules.steps[direction])
        if content.code > WALL:
            other = unit_at(state, content.slot)
            is_in_way |= not rules.types[other.type].can_move
            is_in_way |= camp.jobs[content.slot] != FIGHT and other.action == WAIT_ACTION
    return below(camp.rng, DIRECTION_COUNT) if is_in_way else NO_DIRECTION
