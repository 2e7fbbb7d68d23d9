"""One step of the game, the same for both sides."""

import math

from playout.moba import data
from playout.moba.actions import legal_set, perform, power
from playout.moba.data import (
    CRYSTAL,
    LANE_END,
    LANE_SIDE,
    MINION_RANGE,
    STRUCTURE_RANGE,
    TOWER,
    GameRecord,
    KitRecord,
    SideRecord,
)
from playout.moba.effects import HERO_TARGET, STRUCTURE_TARGET, EffectsRecord, clear, hit
from playout.moba.geometry import (
    enemy_structure_x,
    front_structure,
    gap,
    growth,
    hero_gap,
    is_in_strip,
    nearest_minion,
    square,
    structure_gap,
)
from playout.moba.script import scripted_action
from playout.runtime.jit import inline, kernel
from playout.runtime.memory import Array


@inline
def is_over(game: GameRecord) -> bool:
    return game.sides[0].structures[CRYSTAL] <= 0 or game.sides[1].structures[CRYSTAL] <= 0


@kernel
def play_step(game: GameRecord, kits: Array, actions: Array, both: Array) -> None:
    """Advance by one step. `both` is two EFFECTS records with their generators seeded.

    An illegal action is standing still. SCRIPTED in `actions` is replaced by the AI's choice.
    """
    for player in range(2):
        me, foe = game.sides[player], game.sides[1 - player]
        clear(both[player])
        if actions[player] == data.SCRIPTED:
            actions[player] = scripted_action(me, foe, kits[me.hero], both[player].ai_rng)
        elif not legal_set(me, foe) >> actions[player] & 1:
            actions[player] = data.STAND
    for player in range(2):
        me, foe = game.sides[player], game.sides[1 - player]
        perform(me, foe, kits[me.hero], actions[player], both[player])
        _land_shots(me, foe, kits[me.hero], both[player])
        _minions_act(me, foe, both[player])
        _structures_shoot(me, foe, both[player])
    for player in range(2):
        _move(game.sides[player], both[player])
    for player in range(2):
        me, foe = game.sides[player], game.sides[1 - player]
        _hurt_minions_and_structure(me, foe, both[player])
    for player in range(2):
        me, foe = game.sides[player], game.sides[1 - player]
        _hurt_hero(me, foe, kits[foe.hero], both[player])
    game.step += 1
    for player in range(2):
        _pass_time(game.sides[player], game.step)


@inline
def _land_shots(me: SideRecord, foe: SideRecord, kit: KitRecord, effects: EffectsRecord) -> None:
    for which in range(2):
        shot = me.shots[which]
        skill = kit.stun if which else kit.volley
        if shot.steps == 1:
            damage = skill.damage * power(me)
            if foe.respawn == 0 and is_in_strip(
                -foe.x - shot.x, foe.y - shot.y, shot.heading, skill
            ):
                hit(effects, HERO_TARGET, damage, True)
                effects.slows |= which == 0
                effects.stun_steps += kit.stun_steps * which
            for index in range(0 if which else foe.minion_count):
                minion = foe.minions[index]
                if is_in_strip(-minion.x - shot.x, minion.y - shot.y, shot.heading, skill):
                    hit(effects, index, damage, True)
            shot.x = shot.y = shot.heading = 0  # so that equal games have equal bytes
        shot.steps -= shot.steps > 0


@kernel
def _minions_act(me: SideRecord, foe: SideRecord, effects: EffectsRecord) -> None:
    """Each takes on a minion in sight, else the structure, else the hero, and else marches on."""
    for index in range(me.minion_count):
        minion = me.minions[index]
        target, distance = nearest_minion(minion.x, minion.y, foe)
        x = -foe.minions[max(target, 0)].x
        y = foe.minions[max(target, 0)].y
        reach = MINION_RANGE
        if distance > data.MINION_SIGHT**2:
            target = STRUCTURE_TARGET
            distance = structure_gap(minion, foe)
            x = enemy_structure_x(foe)
            y = 0.0
            reach = MINION_RANGE + data.STRUCTURE_RADIUS
            if distance > data.MINION_SIGHT**2:
                target = HERO_TARGET
                distance = hero_gap(minion, foe)
                x = -foe.x
                y = foe.y
                reach = MINION_RANGE
        minion.cooldown -= minion.cooldown > 0
        if distance > data.MINION_SIGHT**2:
            effects.step_x[index] = data.MINION_SPEED * (
                1 if minion.x < enemy_structure_x(foe) else -1
            )
        elif distance > reach * reach:
            share = data.MINION_SPEED / math.sqrt(distance)
            effects.step_x[index], effects.step_y[index] = (
                share * (x - minion.x),
                share * (y - minion.y),
            )
        elif minion.cooldown == 0:
            minion.cooldown = data.MINION_PERIOD
            hit(effects, target, float(minion.damage), False)


@inline
def _structures_shoot(me: SideRecord, foe: SideRecord, effects: EffectsRecord) -> None:
    """Each shoots the nearest minion in range, unless the hero has drawn its fire or is alone."""
    for which in range(2):
        me.structure_cooldowns[which] -= me.structure_cooldowns[which] > 0
        if me.structures[which] > 0 and me.structure_cooldowns[which] == 0:
            x = data.STRUCTURE_X[which]
            target, distance = nearest_minion(x, 0.0, foe)
            sees_minion = distance <= STRUCTURE_RANGE**2
            sees_hero = foe.respawn == 0 and square(x + foe.x, foe.y) <= STRUCTURE_RANGE**2
            if sees_hero or sees_minion:
                is_on_hero = sees_hero and (foe.aggro > 0 or not sees_minion)
                hit(effects, HERO_TARGET if is_on_hero else target, data.STRUCTURE_DAMAGE, False)
                me.structure_cooldowns[which] = data.STRUCTURE_PERIOD


@inline
def _move(me: SideRecord, effects: EffectsRecord) -> None:
    me.x = min(max(me.x + effects.step_x[HERO_TARGET], -LANE_END), LANE_END)
    me.y = min(max(me.y + effects.step_y[HERO_TARGET], -LANE_SIDE), LANE_SIDE)
    for index in range(me.minion_count):
        me.minions[index].x += effects.step_x[index]
        me.minions[index].y += effects.step_y[index]


@inline
def _hurt_minions_and_structure(me: SideRecord, foe: SideRecord, effects: EffectsRecord) -> None:
    if effects.by_hero >> HERO_TARGET & 1 and structure_gap(me, foe) <= STRUCTURE_RANGE**2:
        me.aggro = data.AGGRO_STEPS
    kept = 0
    for index in range(foe.minion_count):
        minion = foe.minions[index]
        minion.health -= effects.damage[index]
        if minion.health > 0:
            if kept < index:
                foe.minions[kept] = minion
            kept += 1
        elif me.respawn == 0 and gap(me, minion) <= data.REWARD_RANGE**2:
            me.gold += data.MINION_GOLD + data.LAST_HIT_GOLD * (effects.by_hero >> index & 1)
            me.experience += data.MINION_EXPERIENCE
    for index in range(kept, foe.minion_count):
        minion = foe.minions[index]
        minion.x = minion.y = minion.health = minion.damage = minion.cooldown = 0
    foe.minion_count = kept
    which = front_structure(foe)
    foe.structures[which] = max(foe.structures[which] - effects.damage[STRUCTURE_TARGET], 0)
    if which == TOWER and foe.structures[TOWER] == 0:
        me.gold += data.TOWER_GOLD
        me.experience += data.TOWER_EXPERIENCE


@inline
def _hurt_hero(me: SideRecord, foe: SideRecord, kit: KitRecord, effects: EffectsRecord) -> None:
    if effects.damage[HERO_TARGET] == 0:
        return
    foe.health -= effects.damage[HERO_TARGET] / (kit.health * growth(foe))
    foe.slowed = max(foe.slowed, data.SLOW_STEPS * effects.slows)
    foe.stunned = max(foe.stunned, effects.stun_steps)
    if foe.health <= 0:
        me.gold += data.HERO_GOLD
        me.experience += data.HERO_EXPERIENCE
        foe.health = 0
        foe.respawn = data.RESPAWN_STEPS + data.RESPAWN_PER_LEVEL * foe.level
        foe.deaths += 1


@inline
def _pass_time(me: SideRecord, step: int) -> None:
    me.gold += data.GOLD_PER_STEP
    me.level = min(1 + int(me.experience / data.LEVEL_EXPERIENCE), data.MAX_LEVEL)
    for skill in range(len(me.cooldowns)):
        me.cooldowns[skill] -= me.cooldowns[skill] > 0
    me.attack_cooldown -= me.attack_cooldown > 0
    me.slowed = me.slowed - (me.slowed > 0)
    me.stunned = me.stunned - (me.stunned > 0)
    me.hasted = me.hasted - (me.hasted > 0)
    me.aggro = me.aggro - (me.aggro > 0)
    if me.respawn:
        me.respawn -= 1
        me.x, me.y = -LANE_END, 0
        me.health = me.mana = me.respawn == 0
    else:
        extra = data.FOUNTAIN_REGAIN * (me.x <= data.FOUNTAIN_X)
        me.health = min(me.health + data.HEALTH_REGAIN + extra, 1)
        me.mana = min(me.mana + data.MANA_REGAIN + extra, 1)
    wave, phase = divmod(step - data.FIRST_WAVE, data.WAVE_PERIOD)
    if phase == 0 and wave >= 0:
        _send_wave(me, 1 + data.MINION_GROWTH * wave)


@kernel
def _send_wave(me: SideRecord, strength: float) -> None:
    for place in range(min(data.WAVE_SIZE, data.MAX_MINIONS - me.minion_count)):
        minion = me.minions[me.minion_count]
        minion.x = data.STRUCTURE_X[CRYSTAL] - data.MINION_SPACING * place
        minion.y = data.MINION_SPREAD * (1 - 2 * (place % 2))
        minion.health = data.MINION_HEALTH * strength
        minion.damage = int(data.MINION_DAMAGE * strength)
        me.minion_count += 1
