"""What a learner gets of the game: its features and its shaped reward."""

from playout.moba import data
from playout.moba.data import (
    CRYSTAL,
    LANE_END,
    LANE_SIDE,
    STRUCTURE_HEALTH,
    TOWER,
    GameRecord,
    KitRecord,
    SideRecord,
)
from playout.moba.geometry import enemy_structure_x, escorts
from playout.runtime.jit import inline, kernel
from playout.runtime.memory import Array

# The reward is the change in a side's standing less the other's.
HEALTH_WORTH = 1.0  # for full health
DEATH_WORTH = -1.0
GOLD_WORTH = 0.001
STRUCTURE_WORTH = (3.0, 4.0)  # for a whole tower and crystal
WIN_WORTH = 5.0
NEARNESS_WORTH = 0.5  # for the learner alone: for the whole lane, toward the enemy's crystal

_NEAR = 12.0  # offsets are clipped to this
_LONGEST_RESPAWN = data.RESPAWN_STEPS + data.RESPAWN_PER_LEVEL * data.MAX_LEVEL
_HERO_FEATURES = 10
_WAVE_FEATURES = 4


@inline
def _standing(side: SideRecord) -> float:
    """A dead hero counts as whole, having paid at death, so respawning earns nothing."""
    health = 1.0 if side.respawn else side.health
    total = (
        HEALTH_WORTH * health + (DEATH_WORTH - HEALTH_WORTH) * side.deaths + GOLD_WORTH * side.gold
    )
    for which in (TOWER, CRYSTAL):
        total += STRUCTURE_WORTH[which] * side.structures[which] / STRUCTURE_HEALTH[which]
    return total + WIN_WORTH * (side.structures[CRYSTAL] > 0)


@inline
def lead(me: SideRecord, foe: SideRecord) -> float:
    """A step's reward is the change in this."""
    nearness = -abs(me.x + data.STRUCTURE_X[CRYSTAL]) / (2 * LANE_END)
    return _standing(me) - _standing(foe) + NEARNESS_WORTH * nearness


@inline
def _near(offset: float) -> float:
    return min(max(offset / _NEAR, -1), 1)


@kernel
def write_features(game: GameRecord, kits: Array, player: int, out: Array) -> None:
    """The FEATURES numbers, from about -1 to 1, in a player's own frame."""
    me, foe = game.sides[player], game.sides[1 - player]
    _write_hero(me, kits[me.hero], 1, out, 0)
    _write_hero(foe, kits[foe.hero], -1, out, _HERO_FEATURES)
    at = 2 * _HERO_FEATURES
    _write_wave(me, me, 1, out, at)
    _write_wave(me, foe, -1, out, at + _WAVE_FEATURES)
    at += 2 * _WAVE_FEATURES
    for index, value in enumerate(
        (
            _near(-foe.x - me.x),
            (foe.y - me.y) / (2 * LANE_SIDE),
            me.structures[TOWER] / STRUCTURE_HEALTH[TOWER],
            me.structures[CRYSTAL] / STRUCTURE_HEALTH[CRYSTAL],
            foe.structures[TOWER] / STRUCTURE_HEALTH[TOWER],
            foe.structures[CRYSTAL] / STRUCTURE_HEALTH[CRYSTAL],
            _near(enemy_structure_x(foe) - me.x),
            escorts(me, foe) / data.WAVE_SIZE,
            me.aggro / data.AGGRO_STEPS,
            me.attack_cooldown / kits[me.hero].period,
            foe.attack_cooldown / kits[foe.hero].period,
            (game.step + data.WAVE_PERIOD - data.FIRST_WAVE) % data.WAVE_PERIOD / data.WAVE_PERIOD,
            min(game.step / data.MAX_STEPS, 1.0),
        )
    ):
        out[at + index] = value


@inline
def _write_hero(side: SideRecord, kit: KitRecord, sign: int, out: Array, at: int) -> None:
    out[at] = sign * side.x / LANE_END
    out[at + 1] = side.y / LANE_SIDE
    out[at + 2] = side.health
    out[at + 3] = side.mana
    out[at + 4] = side.level / data.MAX_LEVEL
    out[at + 5] = side.respawn / _LONGEST_RESPAWN
    for skill in range(len(side.cooldowns)):
        out[at + 6 + skill] = side.cooldowns[skill] / kit.cooldowns[skill]


@inline
def _write_wave(me: SideRecord, side: SideRecord, sign: int, out: Array, at: int) -> None:
    """Its count, its health, and the offset from the hero to its front minion."""
    health = 0.0
    x = -2 * LANE_END
    y = me.y
    for index in range(side.minion_count):
        minion = side.minions[index]
        health += minion.health
        if minion.x > x:
            x, y = minion.x, minion.y
    out[at] = side.minion_count / data.WAVE_SIZE
    out[at + 1] = health / (data.WAVE_SIZE * data.MINION_HEALTH)
    out[at + 2] = _near(sign * x - me.x)
    out[at + 3] = (y - me.y) / (2 * LANE_SIDE)
