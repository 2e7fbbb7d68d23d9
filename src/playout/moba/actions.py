"""Which actions are legal, and what a hero's action does."""

import math

from playout.moba import data
from playout.moba.data import (
    ATTACK_HERO,
    ATTACK_MINION,
    ATTACK_STRUCTURE,
    CAST_CLEANSE,
    CAST_HEAL,
    CHASE_RANGE,
    CLEANSE,
    FIRST_MOVE,
    FIRST_STUN,
    FIRST_VOLLEY,
    HEADINGS,
    HEAL,
    MANA_COST,
    STAND,
    STUN,
    VOLLEY,
    KitRecord,
    SideRecord,
)
from playout.moba.effects import HERO_TARGET, STRUCTURE_TARGET, EffectsRecord, hit
from playout.moba.geometry import (
    NOBODY,
    enemy_structure_x,
    escorts,
    gap,
    growth,
    hero_gap,
    nearest_minion,
    square,
    structure_gap,
)
from playout.runtime.jit import inline, kernel
from playout.runtime.rng import uniform

_MOVES = 0xFF << FIRST_MOVE
_FOUR_WAYS = 0xF


@inline
def is_ready(me: SideRecord, skill: int) -> bool:
    return (me.cooldowns[skill] == 0) & (me.mana >= MANA_COST[skill])


@kernel
def legal_set(me: SideRecord, foe: SideRecord) -> int:
    """The legal actions, as bits. A stunned hero can only cleanse, and a dead one only stand."""
    if me.respawn:
        return 1 << STAND
    legal = 1 << STAND | is_ready(me, CLEANSE) << CAST_CLEANSE
    if me.stunned:
        return legal
    legal |= _MOVES | (hero_gap(me, foe) <= CHASE_RANGE**2) << ATTACK_HERO
    legal |= (nearest_minion(me.x, me.y, foe)[1] <= CHASE_RANGE**2) << ATTACK_MINION
    legal |= (structure_gap(me, foe) <= CHASE_RANGE**2) << ATTACK_STRUCTURE
    legal |= (is_ready(me, VOLLEY) * _FOUR_WAYS) << FIRST_VOLLEY
    legal |= (is_ready(me, STUN) * _FOUR_WAYS) << FIRST_STUN
    return legal | is_ready(me, HEAL) << CAST_HEAL


@inline
def power(me: SideRecord) -> float:
    """What level and gold multiply a hero's damage by."""
    return growth(me) * (1 + data.DAMAGE_PER_GOLD * me.gold)


@kernel
def perform(
    me: SideRecord, foe: SideRecord, kit: KitRecord, action: int, effects: EffectsRecord
) -> None:
    """Carry out a legal action. Its steps and damage wait in `effects`, until both have acted."""
    if action == STAND:
        return
    if action < ATTACK_HERO:
        _walk(me, kit, effects, *HEADINGS[action - FIRST_MOVE])
    elif action <= ATTACK_STRUCTURE:
        _attack(me, foe, kit, action, effects)
    elif action < CAST_CLEANSE:
        which, direction = divmod(action - FIRST_VOLLEY, data.AIMS)
        _pay(me, kit, STUN if which else VOLLEY)
        shot = me.shots[which]
        shot.x, shot.y = me.x, me.y
        shot.heading = data.HEADINGS_PER_AIM * direction
        shot.steps = data.SHOT_DELAY + 1
    elif action == CAST_CLEANSE:
        _pay(me, kit, CLEANSE)
        me.slowed = 0
        me.stunned = 0
        me.hasted = data.HASTE_STEPS
    else:
        _pay(me, kit, HEAL)
        me.health = min(me.health + data.HEAL_SHARE, 1)


@inline
def _pay(me: SideRecord, kit: KitRecord, skill: int) -> None:
    me.cooldowns[skill] = kit.cooldowns[skill]
    me.mana -= MANA_COST[skill]


@inline
def _walk(me: SideRecord, kit: KitRecord, effects: EffectsRecord, dx: float, dy: float) -> None:
    speed = (
        kit.speed * (data.SLOW_FACTOR if me.slowed else 1) * (data.HASTE_FACTOR if me.hasted else 1)
    )
    effects.step_x[HERO_TARGET], effects.step_y[HERO_TARGET] = speed * dx, speed * dy


@inline
def _attack(
    me: SideRecord, foe: SideRecord, kit: KitRecord, action: int, effects: EffectsRecord
) -> None:
    target = HERO_TARGET
    x = -foe.x
    y = foe.y
    reach = kit.range
    if action == ATTACK_MINION:
        target = _weakest_in_range(me, foe, reach)
        if target == NOBODY:
            target = nearest_minion(me.x, me.y, foe)[0]
        x, y = -foe.minions[target].x, foe.minions[target].y
    elif action == ATTACK_STRUCTURE:
        target = STRUCTURE_TARGET
        x = enemy_structure_x(foe)
        y = 0.0
        reach = reach + data.STRUCTURE_RADIUS
    distance = math.sqrt(square(x - me.x, y - me.y))
    if distance > reach:
        _walk(me, kit, effects, (x - me.x) / distance, (y - me.y) / distance)
    elif me.attack_cooldown == 0:
        me.attack_cooldown = kit.period - (me.hasted > 0)
        damage = kit.damage * power(me)
        if target == STRUCTURE_TARGET:
            damage *= 1 if escorts(me, foe) else data.UNESCORTED_SHARE
        elif uniform(effects.hit_rng) < data.CRITICAL_CHANCE:
            damage *= data.CRITICAL_FACTOR
        hit(effects, target, damage, True)


@inline
def _weakest_in_range(me: SideRecord, foe: SideRecord, reach: float) -> int:
    best = NOBODY
    for index in range(foe.minion_count):
        minion = foe.minions[index]
        if gap(me, minion) <= reach * reach and (
            best == NOBODY or minion.health < foe.minions[best].health
        ):
            best = index
    return best
