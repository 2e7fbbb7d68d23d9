"""What one side does in a step. It is gathered for both sides first, so neither acts sooner."""

import numpy as np

from playout.moba.data import MAX_MINIONS
from playout.runtime.jit import inline
from playout.runtime.memory import Array
from playout.runtime.records import Flag, Int8, Int64, Record, array, layout
from playout.runtime.rng import RngRecord

HERO_TARGET = MAX_MINIONS  # after the minions
STRUCTURE_TARGET = MAX_MINIONS + 1
_TARGETS = STRUCTURE_TARGET + 1


class EffectsRecord(Record):
    hit_rng: RngRecord  # for critical hits
    ai_rng: RngRecord  # for the AI, so that a replay of its actions draws the same hits
    step_x: Array = array(np.float32, _TARGETS)  # of its own minions and hero
    step_y: Array = array(np.float32, _TARGETS)
    damage: Array = array(np.float32, _TARGETS)  # to the enemy's
    by_hero: Int64  # the targets that its hero hurt, as bits
    slows: Flag
    stun_steps: Int8


EFFECTS = layout(EffectsRecord)


@inline
def clear(effects: EffectsRecord) -> None:
    for target in range(_TARGETS):
        effects.step_x[target] = effects.step_y[target] = effects.damage[target] = 0
    effects.by_hero = 0
    effects.slows = False
    effects.stun_steps = 0


@inline
def hit(effects: EffectsRecord, target: int, damage: float, is_by_hero: bool) -> None:
    effects.damage[target] += damage
    effects.by_hero |= is_by_hero << target
