"""The game's numbers and its state. Changing any of them makes a new VERSION.

Time is in steps of FRAMES_PER_STEP frames. Each side keeps its own positions in its own frame:
x runs from its fountain at -LANE_END to the enemy's at +LANE_END, so the other side's x is negated.
"""

import numpy as np

from playout.runtime.memory import Array
from playout.runtime.records import (
    Flag,
    Float32,
    Float64,
    Int8,
    Int16,
    Int64,
    Record,
    Records,
    array,
    layout,
)

VERSION = 1
FRAMES_PER_STEP = 4  # of 33 ms
MAX_STEPS = 20_000 // FRAMES_PER_STEP

LANE_END = 30.0
LANE_SIDE = 4.0
FOUNTAIN_X = -27.0  # behind this, a hero heals quickly
TOWER, CRYSTAL = range(2)
STRUCTURE_X = (-11.0, -23.0)
STRUCTURE_HEALTH = (2400.0, 3000.0)
STRUCTURE_RANGE = 7.5
STRUCTURE_DAMAGE = 140.0
STRUCTURE_PERIOD = 8
STRUCTURE_RADIUS = 1.0  # added to the range of whoever attacks one
UNESCORTED_SHARE = 0.25  # of a hero's damage to a structure with no minion of its own in range
AGGRO_STEPS = 16  # for which a structure turns on a hero that hurt its own hero in its range

FIRST_WAVE = 113  # 15 s
WAVE_PERIOD = 203  # 27 s
WAVE_SIZE = 4
MAX_MINIONS = 8
MINION_HEALTH = 330.0
MINION_DAMAGE = 24.0
MINION_GROWTH = 0.05  # a share more with each wave
MINION_RANGE = 3.0
MINION_SIGHT = 6.0
MINION_SPEED = 0.36
MINION_PERIOD = 8
MINION_SPACING = 1.1
MINION_SPREAD = 0.8

MAX_LEVEL = 15
LEVEL_EXPERIENCE = 200.0
LEVEL_GROWTH = 0.08
REWARD_RANGE = 10.0  # within which a hero shares in a minion's gold and experience
MINION_GOLD = 25.0
LAST_HIT_GOLD = 20.0
MINION_EXPERIENCE = 45.0
HERO_GOLD = 200.0
HERO_EXPERIENCE = 200.0
TOWER_GOLD = 300.0
TOWER_EXPERIENCE = 200.0
FIRST_GOLD = 300.0
GOLD_PER_STEP = 0.3
DAMAGE_PER_GOLD = 0.0002  # gold buys damage at once
RESPAWN_STEPS = 60
RESPAWN_PER_LEVEL = 10
# Shares of full, each step.
HEALTH_REGAIN = 0.0003
MANA_REGAIN = 0.0012
FOUNTAIN_REGAIN = 0.025
CRITICAL_CHANCE = 0.15
CRITICAL_FACTOR = 1.75
CHASE_RANGE = 10.0  # an attack on something this near walks into range first

VOLLEY, CLEANSE, STUN, HEAL = range(4)  # skills
MANA_COST = (0.12, 0.08, 0.2, 0.0)
SHOT_DELAY = 2  # a volley or stun lands this many steps after it is cast
SLOW_STEPS = 12
SLOW_FACTOR = 0.6
HASTE_STEPS = 14
HASTE_FACTOR = 1.35
HEAL_SHARE = 0.25

# Actions. Moves go round from forward through +y; a skill's four directions do too.
STAND = 0
FIRST_MOVE = 1
ATTACK_HERO = 9
ATTACK_MINION = 10
ATTACK_STRUCTURE = 11
FIRST_VOLLEY = 12
FIRST_STUN = 16
CAST_CLEANSE = 20
CAST_HEAL = 21
ACTIONS = 22
AIMS = 4
HEADINGS_PER_AIM = 2  # a skill's directions are every other heading
SCRIPTED = ACTIONS  # in place of an action: let the hero's own AI choose
_SLANT = 0.5**0.5
HEADINGS = (
    (1.0, 0.0),
    (_SLANT, _SLANT),
    (0.0, 1.0),
    (-_SLANT, _SLANT),
    (-1.0, 0.0),
    (-_SLANT, -_SLANT),
    (0.0, -1.0),
    (_SLANT, -_SLANT),
)
_WAYS = ("forward", "down", "back", "up")
ACTION_NAMES = (
    "stand",
    *(f"move {way}" for way in ("forward", "forward-down", "down", "back-down")),
    *(f"move {way}" for way in ("back", "back-up", "up", "forward-up")),
    *(f"attack {target}" for target in ("hero", "minion", "structure")),
    *(f"{skill} {way}" for skill in ("volley", "stun") for way in _WAYS),
    "cleanse",
    "heal",
)
FEATURES = 41


class SkillRecord(Record):
    damage: Float64
    length: Float64
    width: Float64


SKILL = layout(SkillRecord)


class KitRecord(Record):
    health: Float64
    damage: Float64
    range: Float64
    speed: Float64
    period: Int64  # between attacks
    volley: SkillRecord  # it hits all in a strip, and slows the hero
    stun: SkillRecord  # it hits the hero alone
    stun_steps: Int64
    cooldowns: Array = array(np.int64, 4)
    # The habits of its AI.
    retreat_below: Float64  # its share of health
    engage_above: Float64  # its lead in share of health from which it chases the other hero
    lapses: Float64  # the chance of doing nothing in a step
    kites: Flag  # it steps back between attacks
    prefers_minions: Flag


KIT = layout(KitRecord)
HEROES = {
    "ranger": (1000, 62, 6.0, 0.50, 6, (95, 8, 1.5), (120, 10, 0.9), 8, (45, 75, 180, 450),
        0.30, 0.05, 0.08, False, False),
    "sniper": (740, 74, 7.0, 0.44, 9, (80, 10, 0.9), (150, 12, 0.6), 5, (60, 110, 240, 450),
        0.35, 0.30, 0.15, True, False),
    "brawler": (1130, 50, 4.5, 0.50, 6, (80, 5, 2.4), (80, 6, 1.5), 9, (50, 75, 200, 450),
        0.15, -0.30, 0.15, False, False),
    "skirmisher": (820, 35, 5.5, 0.57, 4, (65, 7, 1.2), (80, 9, 0.8), 5, (40, 45, 180, 450),
        0.35, 0.10, 0.15, True, False),
    "mystic": (800, 42, 6.0, 0.47, 7, (120, 9, 1.8), (140, 10, 1.0), 9, (45, 120, 170, 450),
        0.30, 0.15, 0.15, False, False),
    "sapper": (920, 60, 5.5, 0.47, 6, (85, 7, 2.2), (70, 8, 0.8), 5, (55, 90, 240, 450),
        0.25, 0.50, 0.15, False, True),
    "warden": (1200, 42, 5.5, 0.44, 7, (60, 7, 1.5), (70, 9, 1.2), 12, (50, 60, 160, 300),
        0.40, 0.25, 0.15, False, False),
}  # fmt: skip
HERO_NAMES = tuple(HEROES)
KITS = np.array(list(HEROES.values()), KIT)


class MinionRecord(Record):
    x: Float32
    y: Float32
    health: Float32
    damage: Int16
    cooldown: Int16


MINION = layout(MinionRecord)


class ShotRecord(Record):
    x: Float32
    y: Float32
    heading: Int16
    steps: Int16  # to go; 0 if none


SHOT = layout(ShotRecord)


class SideRecord(Record):
    x: Float32
    y: Float32
    health: Float32  # as a share of full; 0 while dead
    mana: Float32
    gold: Float32
    experience: Float32
    structures: Array = array(np.float32, 2)  # their health
    shots: Records[ShotRecord] = array(SHOT, 2)  # the volley and the stun under way
    minions: Records[MinionRecord] = array(
        MINION, MAX_MINIONS
    )  # the living first, and zeros after them
    cooldowns: Array = array(np.int16, 4)
    structure_cooldowns: Array = array(np.int8, 2)
    respawn: Int16
    attack_cooldown: Int8
    slowed: Int8
    stunned: Int8
    hasted: Int8
    aggro: Int8  # the enemy's structures prefer this hero
    minion_count: Int8
    level: Int8
    hero: Int8
    deaths: Int8


SIDE = layout(SideRecord)


class GameRecord(Record):
    step: Int64
    sides: Records[SideRecord] = array(SIDE, 2)


GAME = layout(GameRecord)
