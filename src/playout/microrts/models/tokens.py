"""What a network is told of a unit: a few *tokens*, each a number that stands for one fact.

A fact is about the unit and its side, or about what lies at some offset from it. None names a
player or a place on the map, or depends on the map's size.
"""

from functools import cache

import numpy as np

from playout.microrts.engine.actions import DIRECTIONS, KINDS, MOVE
from playout.microrts.engine.layout import (
    EMPTY,
    NEUTRAL,
    RESERVED,
    WALL,
    StateRecord,
    UnitRecord,
    cell_at,
    unit_at,
)
from playout.microrts.engine.rules import RulesRecord, action_of
from playout.microrts.models.board_summary import (
    BUILDINGS,
    PILES,
    STOCKPILES,
    UNITS,
    SummaryRecord,
    is_at_work,
    nearest,
)
from playout.runtime.bits import select, signed
from playout.runtime.jit import inline, kernel
from playout.runtime.memory import Array

# Counts and offsets are told in classes: 0, 1, 2, 3-4, 5-9 and more.
_CLASS_OF = np.array([0, 1, 2, 3, 3, 4, 4, 4, 4, 4, 5])
_MANY = len(_CLASS_OF) - 1
_TOP_CLASS = int(_CLASS_OF[-1])
_SIGNED_CLASS_OF = _TOP_CLASS + np.concatenate([-_CLASS_OF[:0:-1], _CLASS_OF])
_CLASSES = _TOP_CLASS + 1
_SIGNED_CLASSES = 2 * _TOP_CLASS + 1
_SOON = 5  # cycles: an attack that starts now would come too late

# Tokens are numbered in this order. First come five about the unit, each a combination of facts.
_SENIORITIES = 3
_HEALTHS = 3
_CONDITION = 0  # its health, its order, and whether that ends soon
_MEANS = _CONDITION + _HEALTHS * KINDS * 2  # the spare stock, and whether it has a factory
_ECONOMY = _MEANS + _CLASSES * 2  # its side's harvesters, and how many others are at work
_STANDING = _ECONOMY + _CLASSES * _CLASSES  # its side's lead in units, and an enemy's factory
# Then the class of the offset to the nearest of each of these.
_LANDMARKS = _STANDING + _SIGNED_CLASSES * 2
_ENEMY, _ENEMY_BUILDING, _PILE, _STOCKPILE, _STOCKPILE_WHEN_LOADED = range(5)
_PLACES = _SIGNED_CLASSES**2
# Then what is on each cell nearby, if anything. Walls count only beside the unit.
_NEARBY = _LANDMARKS + (_STOCKPILE_WHEN_LOADED + 1) * _PLACES
_AROUND = np.array(
    sorted(
        ((dx, dy) for dx in range(-3, 4) for dy in range(-3, 4) if 0 < dx * dx + dy * dy <= 9),
        key=lambda offset: offset[0] ** 2 + offset[1] ** 2,
    )
)
_CELLS = len(_AROUND)
_A_WALL = 0
_NOBODYS = 1
_A_CLAIM = 2  # four codes: it is own or not, and ends soon or not
_A_UNIT = 6
_GUISES = 4  # of each type: own, which is 0, and these of an enemy
_FREE_SOON, _MOVING, _BUSY = range(1, _GUISES)
# The last of the five comes last of all: its type, its seniority, and whether it is loaded.

_OWN_TOKENS = 5
_MOST_LANDMARKS = 4
MAX_TOKENS = _OWN_TOKENS + _MOST_LANDMARKS + _CELLS
NO_TOKEN = 2**16 - 1


@cache
def token_offsets(type_count: int) -> tuple[tuple[int, int, int], ...]:
    """For each token: a number for what it tells, and the dx and dy at which that is."""
    span = range(-_TOP_CLASS, _TOP_CLASS + 1)
    places = [(dx, dy) for dx in span for dy in span]
    groups = [[(0, 0)]] * _LANDMARKS + [places] * (_STOCKPILE_WHEN_LOADED + 1)
    groups += [_AROUND.tolist()] * (_A_UNIT + _GUISES * type_count)
    groups += [[(0, 0)]] * (type_count * _SENIORITIES * 2)
    return tuple((fact, dx, dy) for fact, group in enumerate(groups) for dx, dy in group)


@inline
def _class_of(count: int) -> int:
    return _signed_class_of(max(count, 0)) - _TOP_CLASS


@inline
def _signed_class_of(number: int) -> int:
    return _SIGNED_CLASS_OF[min(max(number, -_MANY), _MANY) + _MANY]


@kernel
def list_tokens(
    rules: RulesRecord, state: StateRecord, unit: UnitRecord, summary: SummaryRecord, tokens: Array
) -> int:
    """Fill `tokens` for a player's unit, and return how many there are."""
    spec = rules.types[unit.type]
    side = state.sides[unit.owner]
    enemy = state.sides[1 - unit.owner]
    own = summary.tallies[unit.owner]
    theirs = summary.tallies[1 - unit.owner]
    health = signed(unit.hp < spec.hp) + (2 * unit.hp <= spec.hp)
    order = action_of(rules, unit.action).kind * 2 + (unit.due < state.time + _SOON)
    tokens[0] = _CONDITION + health * KINDS * 2 + order
    tokens[1] = _MEANS + _class_of(side.stock - side.committed) * 2 + (own.factories > 0)
    tokens[2] = _STANDING + _signed_class_of(side.units - enemy.units) * 2 + (theirs.factories > 0)
    others_at_work = own.at_work - is_at_work(rules, unit)
    tokens[3] = _ECONOMY + _class_of(own.harvesters) * _CLASSES + _class_of(others_at_work)
    seniority = min(summary.seniors[cell_at(state, unit.cell).slot], _SENIORITIES - 1)
    role = (unit.type * _SENIORITIES + seniority) * 2 + (unit.load > 0)
    tokens[4] = _NEARBY + (_A_UNIT + _GUISES * rules.type_count) * _CELLS + role
    return _list_nearby(rules, state, unit, tokens, _list_landmarks(summary, unit, tokens))


@kernel
def write_tokens(
    rules: RulesRecord, state: StateRecord, unit: UnitRecord, summary: SummaryRecord, tokens: Array
) -> None:
    """Fill MAX_TOKENS places, padding with NO_TOKEN."""
    for index in range(list_tokens(rules, state, unit, summary, tokens), MAX_TOKENS):
        tokens[index] = NO_TOKEN


@inline
def _list_landmarks(summary: SummaryRecord, unit: UnitRecord, tokens: Array) -> int:
    """Add them after the unit's own tokens, and return the new count."""
    enemy = 1 - unit.owner
    count = _OWN_TOKENS
    count = _add_landmark(tokens, count, _ENEMY, nearest(summary, unit, enemy, UNITS))
    count = _add_landmark(tokens, count, _ENEMY_BUILDING, nearest(summary, unit, enemy, BUILDINGS))
    if unit.load == 0:
        count = _add_landmark(tokens, count, _PILE, nearest(summary, unit, NEUTRAL, PILES))
    stockpile = nearest(summary, unit, unit.owner, STOCKPILES)
    return _add_landmark(tokens, count, _STOCKPILE + (unit.load > 0), stockpile)


@inline
def _add_landmark(tokens: Array, count: int, landmark: int, found: tuple[bool, int, int]) -> int:
    is_there, dx, dy = found
    place = _signed_class_of(dx) * _SIGNED_CLASSES + _signed_class_of(dy)
    tokens[count] = _LANDMARKS + landmark * _PLACES + place
    return count + is_there


@inline
def _list_nearby(
    rules: RulesRecord, state: StateRecord, unit: UnitRecord, tokens: Array, first: int
) -> int:
    """First the places that are not empty, so that finding them takes no branch; then tokens."""
    count = first
    for place in range(_CELLS):
        code = cell_at(state, unit.cell + _AROUND[place, 1] * rules.stride + _AROUND[place, 0]).code
        tokens[count] = place
        count += (code != EMPTY) & ((code != WALL) | (place < len(DIRECTIONS)))
    for index in range(first, count):
        place = tokens[index]
        cell = cell_at(state, unit.cell + _AROUND[place, 1] * rules.stride + _AROUND[place, 0])
        other = unit_at(state, cell.slot)  # for a wall, the spare slot
        is_enemy = other.owner != unit.owner
        is_late = other.due >= state.time + _SOON
        is_moving = action_of(rules, other.action).kind == MOVE
        guise = is_enemy * select(is_moving, _MOVING, select(is_late, _BUSY, _FREE_SOON))
        fact = select(other.owner == NEUTRAL, _NOBODYS, _A_UNIT + _GUISES * other.type + guise)
        fact = select(cell.code == RESERVED, _A_CLAIM + 2 * is_enemy + is_late, fact)
        tokens[index] = _NEARBY + select(cell.code == WALL, _A_WALL, fact) * _CELLS + place
    return count
