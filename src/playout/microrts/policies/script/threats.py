"""What one unit sees of the enemies around it."""

from playout.microrts.engine.actions import ATTACK, DIRECTION_COUNT, MOVE, WAIT
from playout.microrts.engine.layout import (
    FAR,
    FIRST_UNIT_CODE,
    NO_SLOT,
    StateRecord,
    UnitRecord,
    cell_at,
    unit_at,
)
from playout.microrts.engine.rules import RulesRecord, action_of, directed_action
from playout.microrts.policies.script.side_state import (
    MAX_NEIGHBOURS,
    ScriptRecord,
    is_moving,
    is_naive,
    next_cell,
)
from playout.microrts.policies.unit_lists import ENEMIES
from playout.runtime.bits import select, signed
from playout.runtime.jit import inline, kernel

CONTACT_STEPS = 8  # from this near, a unit weighs the forces around an enemy
_NEAR_STEPS = 3  # beyond the longer of two ranges
_SLANT = 3  # on a slant, a range reaches one more step for every so many
_LEAST_FORCE = 0.5  # the share of its force that a unit keeps however hurt
_BUILDING_FORCE = 0.2  # as a victim, for each resource of its cost
_FIRST_WAVE_STEPS = 3
_SECOND_WAVE_STEPS = 2


@inline
def force_of(rules: RulesRecord, script: ScriptRecord, unit: UnitRecord) -> float:
    health = unit.hp / rules.types[unit.type].hp
    return script.roles.force[unit.type] * (_LEAST_FORCE + (1 - _LEAST_FORCE) * health)


@inline
def move_time(rules: RulesRecord, unit: UnitRecord) -> int:
    return rules.types[unit.type].durations[directed_action(rules, MOVE, 0, 0)]


@inline
def attack_time(rules: RulesRecord, unit: UnitRecord) -> int:
    return rules.types[unit.type].durations[directed_action(rules, ATTACK, 0, 0)]


@inline
def range_of(rules: RulesRecord, unit: UnitRecord) -> int:
    return rules.types[unit.type].attack_range * rules.types[unit.type].can_attack


@inline
def steps_between(first: UnitRecord, second: UnitRecord) -> int:
    return abs(first.x - second.x) + abs(first.y - second.y)


@inline
def expect_blow(
    rules: RulesRecord,
    state: StateRecord,
    script: ScriptRecord,
    unit: UnitRecord,
    slot: int,
    due: int,
) -> None:
    """Count a unit's blow at the enemy in a slot, so that no more are spent on it than it needs."""
    if script.landing[slot] <= state.time:
        script.incoming[slot] = 0
        script.landing[slot] = due
    script.incoming[slot] += rules.types[unit.type].min_damage
    script.landing[slot] = min(script.landing[slot], due)


@inline
def _share_taken(rules: RulesRecord, attacker: UnitRecord, hp: int) -> float:
    spec = rules.types[attacker.type]
    return min(0.5 * (spec.min_damage + spec.max_damage) / hp, 1.0) * spec.can_attack


@kernel
def find_threats(
    rules: RulesRecord, state: StateRecord, script: ScriptRecord, unit: UnitRecord
) -> None:
    """Fill the script's threats record, all but its `lead`."""
    threats = script.threats
    own_range = range_of(rules, unit)
    threats.count = 0
    threats.victim = NO_SLOT
    contact = NO_SLOT
    gap = FAR
    best_gain = 0.0
    for index in range(script.unit_lists.counts[ENEMIES]):
        slot = signed(script.unit_lists.slots[ENEMIES, index])
        enemy = unit_at(state, slot)
        steps = steps_between(unit, enemy)
        its_range = range_of(rules, enemy)
        is_nearer = (steps < gap) & (its_range > 0)
        contact = select(is_nearer, slot, contact)
        gap = select(is_nearer, steps, gap)
        longer = max(own_range, its_range)
        if steps <= longer + longer // _SLANT + _NEAR_STEPS:
            gain = _meet(rules, state, script, unit, slot)
            if gain > best_gain:
                threats.victim = slot
                best_gain = gain
    threats.contact = contact
    threats.gap = gap


@kernel
def _meet(
    rules: RulesRecord, state: StateRecord, script: ScriptRecord, unit: UnitRecord, slot: int
) -> float:
    """List an enemy as a neighbour, unless it is doomed. Returns the gain of a blow at it now."""
    enemy = unit_at(state, slot)
    threats = script.threats
    hp = enemy.hp - select(script.landing[slot] > state.time, script.incoming[slot], 0)
    if hp <= 0:
        return 0.0
    action = action_of(rules, enemy.action)
    force = script.roles.force[enemy.type]
    worth = force if force else _BUILDING_FORCE * max(rules.types[enemy.type].cost, 1)
    gain = _share_taken(rules, unit, hp) * worth / max(script.roles.force[unit.type], 1)
    dx, dy = enemy.x - unit.x, enemy.y - unit.y
    moves = is_moving(rules, enemy) and not is_naive(script)
    free_in = select(action.kind == WAIT, 0, enemy.due - state.time)
    if moves:
        script.patience = min(script.patience, free_in)
    if threats.count < MAX_NEIGHBOURS:
        near = threats.neighbours[threats.count]
        threats.count += 1
        near.from_x = dx
        near.from_y = dy
        near.free_in = free_in
        near.x, near.y = dx + moves * action.dx, dy + moves * action.dy
        near.range = range_of(rules, enemy)
        near.attack_time = attack_time(rules, enemy)
        near.move_time = move_time(rules, enemy)
        near.harm = _share_taken(rules, enemy, max(unit.hp, 1))
        near.gain = gain
        near.besiegers = _friends_beside(rules, state, unit, next_cell(rules, enemy))
    is_in_range = dx * dx + dy * dy <= range_of(rules, unit) ** 2
    return gain * (is_in_range and not (moves and free_in <= attack_time(rules, unit)))


@inline
def _friends_beside(rules: RulesRecord, state: StateRecord, unit: UnitRecord, cell: int) -> int:
    count = 0
    own = FIRST_UNIT_CODE << unit.owner
    for direction in range(DIRECTION_COUNT):
        beside = cell + rules.steps[direction]
        code = cell_at(state, beside).code
        is_armed = rules.types[code & (FIRST_UNIT_CODE - 1)].can_attack
        count += (code & own != 0) & is_armed & (beside != unit.cell)
    return count


@kernel
def forces_around(
    rules: RulesRecord, state: StateRecord, script: ScriptRecord
) -> tuple[float, float]:
    """The own force that is about as near to the contact as the unit, and the enemy's beside it."""
    contact = unit_at(state, script.threats.contact)
    friends = 0.0
    foes = 0.0
    radius = max(script.threats.gap, _FIRST_WAVE_STEPS) + _SECOND_WAVE_STEPS
    for index in range(script.own_count):
        friend = unit_at(state, script.own[index])
        if steps_between(friend, contact) <= radius:
            friends += force_of(rules, script, friend)
    for index in range(script.unit_lists.counts[ENEMIES]):
        foe = unit_at(state, script.unit_lists.slots[ENEMIES, index])
        if steps_between(foe, contact) <= _FIRST_WAVE_STEPS + 1:
            foes += force_of(rules, script, foe)
    return friends, foes
