"""The scripted AI. It keeps no memory, and each hero's kit holds its habits."""

from playout.moba import data
from playout.moba.actions import is_ready, legal_set
from playout.moba.data import (
    ATTACK_HERO,
    ATTACK_MINION,
    ATTACK_STRUCTURE,
    CAST_CLEANSE,
    CAST_HEAL,
    CLEANSE,
    FIRST_MOVE,
    HEAL,
    STAND,
    STRUCTURE_RANGE,
    STUN,
    VOLLEY,
    KitRecord,
    SideRecord,
)
from playout.moba.geometry import (
    NOBODY,
    enemy_structure_x,
    escorts,
    hero_gap,
    is_in_strip,
    nearest_minion,
    structure_gap,
)
from playout.runtime.jit import inline, kernel
from playout.runtime.rng import RngRecord, uniform

_FORWARD = FIRST_MOVE
_BACK = FIRST_MOVE + 4
_HEAL_BELOW = 0.55
_RESTED_ABOVE = 0.9
_FINISH_BELOW = 0.2  # an enemy's health, for which it takes risks
_SAFETY_MARGIN = 1.0  # beyond a structure's range
_BEHIND_MINIONS = 2.0
_WAITING_X = -5.0  # where it waits for a wave
_MANA_TO_SPARE = 0.5  # above which it spends volleys on minions
_FEW_MINIONS = 2  # that are not worth a volley
_KITING_STEPS = 2  # it steps back while its next attack is further off than this
_OFF_CENTRE = 1.0


@kernel
def scripted_action(me: SideRecord, foe: SideRecord, kit: KitRecord, ai_rng: RngRecord) -> int:
    if me.respawn:
        return STAND
    if me.stunned or me.slowed:
        if is_ready(me, CLEANSE):
            return CAST_CLEANSE
        if me.stunned:
            return STAND
    action = _look_after_itself(me, foe, kit)
    if action == NOBODY:
        action = _fight_hero(me, foe, kit)
    if action == NOBODY:
        action = _push(me, foe, kit)
    if action >= ATTACK_HERO and not legal_set(me, foe) >> action & 1:
        action = _FORWARD
    is_idle = action == STAND or (
        ATTACK_HERO <= action <= ATTACK_STRUCTURE and me.attack_cooldown > 0
    )
    return STAND if not is_idle and uniform(ai_rng) < kit.lapses else action


@inline
def _look_after_itself(me: SideRecord, foe: SideRecord, kit: KitRecord) -> int:
    if me.x <= data.FOUNTAIN_X and me.health < _RESTED_ABOVE:
        return STAND
    if me.health < _HEAL_BELOW and is_ready(me, HEAL):
        return CAST_HEAL
    can_finish = foe.health < min(me.health, _FINISH_BELOW) and hero_gap(me, foe) <= kit.range**2
    is_homeward = me.x < data.STRUCTURE_X[data.TOWER] and me.health < _HEAL_BELOW
    is_threatened = nearest_minion(me.x, me.y, foe)[1] <= kit.range**2
    if (me.health < kit.retreat_below or (is_homeward and not is_threatened)) and not can_finish:
        return _BACK
    is_under_fire = me.x > enemy_structure_x(foe) or structure_gap(me, foe) <= STRUCTURE_RANGE**2
    if is_under_fire and (me.aggro or not escorts(me, foe)) and not can_finish:
        return _BACK
    return NOBODY


@inline
def _fight_hero(me: SideRecord, foe: SideRecord, kit: KitRecord) -> int:
    distance = hero_gap(me, foe)
    if distance > data.CHASE_RANGE**2:
        return NOBODY
    is_safe = structure_gap(me, foe) > (STRUCTURE_RANGE + _SAFETY_MARGIN) ** 2
    if not is_safe and foe.health > _FINISH_BELOW:
        return NOBODY
    dx = -foe.x - me.x
    dy = foe.y - me.y
    is_in_range = distance <= kit.range**2
    for direction in range(data.AIMS):
        heading = data.HEADINGS_PER_AIM * direction
        if is_in_range and is_ready(me, STUN) and is_in_strip(dx, dy, heading, kit.stun):
            return data.FIRST_STUN + direction
        if is_ready(me, VOLLEY) and is_in_strip(dx, dy, heading, kit.volley):
            return data.FIRST_VOLLEY + direction
    if kit.prefers_minions and nearest_minion(me.x, me.y, foe)[1] <= kit.range**2:
        return NOBODY
    if is_in_range:
        return _BACK if kit.kites and me.attack_cooldown > _KITING_STEPS else ATTACK_HERO
    return ATTACK_HERO if is_safe and me.health - foe.health >= kit.engage_above else NOBODY


@inline
def _push(me: SideRecord, foe: SideRecord, kit: KitRecord) -> int:
    """Clear minions, siege behind its own, or else keep up with the wave."""
    index, distance = nearest_minion(me.x, me.y, foe)
    is_escorted = escorts(me, foe) > 0
    limit = enemy_structure_x(foe) - STRUCTURE_RANGE - _SAFETY_MARGIN
    if distance <= kit.range**2:
        minion = foe.minions[index]
        is_worth_it = me.mana > _MANA_TO_SPARE and foe.minion_count > _FEW_MINIONS
        is_ahead = is_in_strip(-minion.x - me.x, minion.y - me.y, 0, kit.volley)
        if is_worth_it and is_ahead and is_ready(me, VOLLEY):
            return data.FIRST_VOLLEY
        return ATTACK_MINION
    if is_escorted and not me.aggro:
        return ATTACK_STRUCTURE
    if distance <= data.CHASE_RANGE**2 and me.x < limit:
        return ATTACK_MINION
    wanted = _WAITING_X
    for each in range(me.minion_count):
        wanted = max(wanted, me.minions[each].x - _BEHIND_MINIONS)
    for each in range(foe.minion_count):
        wanted = min(wanted, -foe.minions[each].x)  # go back for those that have got past
    return _head_for(me, min(wanted, limit), kit.speed)


@inline
def _head_for(me: SideRecord, x: float, speed: float) -> int:
    """Along the lane to x, and toward its middle."""
    turn = (me.y < -_OFF_CENTRE) - (me.y > _OFF_CENTRE)
    if x - me.x > speed:
        return FIRST_MOVE + turn % len(data.HEADINGS)
    return _BACK - turn if me.x - x > speed else STAND
