"""What is near what. `me` and `foe` are SIDE records, and results are in `me`'s frame."""

import numpy as np

from playout.moba.data import (
    CRYSTAL,
    HEADINGS,
    LEVEL_GROWTH,
    STRUCTURE_RANGE,
    STRUCTURE_X,
    TOWER,
    MinionRecord,
    ShotRecord,
    SideRecord,
    SkillRecord,
)
from playout.runtime.bits import select
from playout.runtime.jit import inline

type Body = SideRecord | MinionRecord | ShotRecord  # a hero, a minion or a shot
NOBODY = -1


@inline
def square(dx: float, dy: float) -> float:
    return dx * dx + dy * dy


@inline
def gap(own: Body, other: Body) -> float:
    """The squared distance between two things of different sides."""
    return square(own.x + other.x, own.y - other.y)


@inline
def hero_gap(own: Body, foe: SideRecord) -> float:
    """The squared distance to the enemy hero; infinite while it is dead."""
    return select(foe.respawn == 0, gap(own, foe), np.inf)


@inline
def nearest_minion(x: float, y: float, foe: SideRecord) -> tuple[int, float]:
    """The nearest enemy minion to a point, or NOBODY, and its squared distance."""
    best = NOBODY
    least = np.inf
    for index in range(foe.minion_count):
        distance = square(x + foe.minions[index].x, y - foe.minions[index].y)
        best = select(distance < least, index, best)
        least = min(least, distance)
    return best, least


@inline
def front_structure(side: SideRecord) -> int:
    """The one that can be hurt: the crystal takes no damage while the tower stands."""
    return select(side.structures[TOWER] > 0, TOWER, CRYSTAL)


@inline
def enemy_structure_x(foe: SideRecord) -> float:
    return select(foe.structures[TOWER] > 0, -STRUCTURE_X[TOWER], -STRUCTURE_X[CRYSTAL])


@inline
def structure_gap(own: Body, foe: SideRecord) -> float:
    return square(enemy_structure_x(foe) - own.x, own.y)


@inline
def escorts(me: SideRecord, foe: SideRecord) -> int:
    """How many of a side's minions are in range of the enemy's front structure."""
    count = 0
    for index in range(me.minion_count):
        count += structure_gap(me.minions[index], foe) <= STRUCTURE_RANGE**2
    return count


@inline
def is_in_strip(dx: float, dy: float, heading: int, skill: SkillRecord) -> bool:
    """Whether an offset lies in a skill's strip along one of the eight headings."""
    ahead, aside = HEADINGS[heading]
    along = dx * ahead + dy * aside
    across = dy * ahead - dx * aside
    return (along >= 0) & (along <= skill.length) & (abs(across) <= skill.width)


@inline
def growth(side: SideRecord) -> float:
    """What its level multiplies a hero's health and damage by."""
    return 1 + LEVEL_GROWTH * (side.level - 1)
