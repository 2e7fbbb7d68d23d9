"""A unit's choice among enemies: it scores staying, each step, a blow and its errand."""

from playout.microrts.engine.actions import (
    DIRECTION_COUNT,
    DIRECTIONS,
    MOVE,
    NO_DIRECTION,
    WAIT_ACTION,
)
from playout.microrts.engine.layout import NO_SLOT, StateRecord, UnitRecord, unit_at
from playout.microrts.engine.rules import RulesRecord, action_of, directed_action
from playout.microrts.engine.running import duration_of
from playout.microrts.engine.table import MAX_RANGE
from playout.microrts.policies.script.plans import StyleRecord
from playout.microrts.policies.script.side_state import ScriptRecord, ThreatsRecord
from playout.microrts.policies.script.threats import (
    CONTACT_STEPS,
    attack_time,
    expect_blow,
    move_time,
    range_of,
)
from playout.microrts.policies.script.travel import is_open
from playout.runtime.jit import inline, kernel
from playout.runtime.rng import uniform

NO_ERRAND = -1
_SLANT_PER_STEP = 4
_NOISE = 0.1  # in a choice's score, so that playouts differ


@kernel
def skirmish(
    rules: RulesRecord,
    state: StateRecord,
    script: ScriptRecord,
    unit: UnitRecord,
    style: StyleRecord,
    onward: int,
    errand: int,
) -> int:
    """The action of a unit that has looked around. `onward` is the direction of its goal."""
    threats = script.threats
    pace = move_time(rules, unit)
    urge = style.onward + script.plan.boldness
    here = _judge_cell(rules, script, unit, style, 0, 0, 0)
    caught = _harm_within(threats, pace)
    best = WAIT_ACTION
    most = here + urge * (onward == NO_DIRECTION)
    most += style.stay * (threats.gap <= CONTACT_STEPS)
    for direction in range(DIRECTION_COUNT * rules.types[unit.type].can_move):
        if is_open(state, script, unit.cell + rules.steps[direction]):
            dx, dy = DIRECTIONS[direction]
            score = _judge_cell(rules, script, unit, style, dx, dy, pace) + style.caught * caught
            score += urge * (direction == onward) + _NOISE * (uniform(script.rng) - 0.5)
            score += style.press * threats.lead * _closing(state, threats, unit, dx, dy)
            if score > most:
                best = directed_action(rules, MOVE, direction, 0)
                most = score
    if errand != NO_ERRAND:
        score = _judge_errand(rules, script, unit, style, errand)
        if score > most:
            best = errand
            most = score
    if threats.victim != NO_SLOT:
        victim = unit_at(state, threats.victim)
        delay = attack_time(rules, unit)
        trapped = _harm_within(threats, delay + pace) - caught
        if max(here, 0) + style.strike + script.plan.boldness + style.trapped * trapped > most:
            expect_blow(rules, state, script, unit, threats.victim, state.time + delay)
            return rules.attack_at[victim.x - unit.x + MAX_RANGE, victim.y - unit.y + MAX_RANGE]
    return best


@inline
def _judge_errand(
    rules: RulesRecord, script: ScriptRecord, unit: UnitRecord, style: StyleRecord, errand: int
) -> float:
    action = action_of(rules, errand)
    cycles = duration_of(rules, unit, errand)
    moves = action.kind == MOVE
    there = _judge_cell(rules, script, unit, style, moves * action.dx, moves * action.dy, cycles)
    return (
        there
        + style.work
        + script.plan.boldness
        + style.caught * _harm_within(script.threats, cycles)
    )


@inline
def _closing(state: StateRecord, threats: ThreatsRecord, unit: UnitRecord, dx: int, dy: int) -> int:
    """1 for a step toward the contact, -1 for any other."""
    contact = unit_at(state, threats.contact)
    return 1 if dx * (contact.x - unit.x) + dy * (contact.y - unit.y) > 0 else -1


@inline
def steps_into_range(dx: int, dy: int, reach: int) -> int:
    """About how many steps bring a cell into range. A long range reaches farther on a slant."""
    if dx * dx + dy * dy <= reach * reach:
        return 0
    slant = min(abs(dx), abs(dy), reach) * (reach - 1) // _SLANT_PER_STEP
    return max(abs(dx) + abs(dy) - reach - slant, 1)


@kernel
def _harm_within(threats: ThreatsRecord, cycles: int) -> float:
    """The harm of the neighbours that could land a blow on the unit's cell in fewer cycles."""
    harm = 0.0
    for index in range(threats.count):
        near = threats.neighbours[index]
        walk = steps_into_range(near.x, near.y, near.range) * near.move_time
        harm += near.harm * (near.free_in + walk + near.attack_time < cycles)
    return harm


@kernel
def _judge_cell(
    rules: RulesRecord,
    script: ScriptRecord,
    unit: UnitRecord,
    style: StyleRecord,
    dx: int,
    dy: int,
    arrival: int,
) -> float:
    """The merit of being free at (dx, dy) from here, in `arrival` cycles."""
    reach = range_of(rules, unit)
    lands = arrival + attack_time(rules, unit)
    danger = in_reach = free_blow = feint = support = 0.0
    for index in range(script.threats.count):
        near = script.threats.neighbours[index]
        x, y = near.x - dx, near.y - dy
        can_hit = x * x + y * y <= reach * reach
        steps = steps_into_range(x, y, near.range)
        if steps == 0:
            danger += near.harm * (style.contact if can_hit else style.exposed)
        elif steps == 1:
            danger += near.harm * (style.outranged if near.range > reach else style.verge)
        if can_hit:
            in_reach = max(in_reach, near.gain)
            support = max(support, near.besiegers)
            if near.free_in < arrival and lands < near.free_in + near.move_time:
                feint = max(feint, near.gain)
        if near.free_in > lands and (near.from_x - dx) ** 2 + (near.from_y - dy) ** 2 <= reach**2:
            free_blow = max(free_blow, near.gain)
    chances = style.reach * in_reach + style.free_blow * free_blow + style.feint * feint
    return danger + chances + style.support * support
