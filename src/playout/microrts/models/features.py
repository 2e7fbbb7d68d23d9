"""Features: small whole numbers that describe what a unit sees, chosen by name.

A feature is a *sense*, or a pair of senses joined by a colon. A sense is one of `_SCALARS`, or the
content of a nearby cell, such as `cell+2-1` for dx = 2 and dy = -1.
"""

import math
import re
from collections.abc import Sequence

import numpy as np

from playout.microrts.engine.actions import DIRECTIONS, DOWN, LEFT, RIGHT, UP
from playout.microrts.engine.layout import (
    CODES,
    MIN_BORDER,
    OWNERS,
    WALL,
    StateRecord,
    UnitRecord,
    cell_at,
    codes_of,
)
from playout.microrts.engine.rules import NEAR, RulesRecord
from playout.microrts.engine.table import MAX_TYPES
from playout.runtime.bits import select, signed
from playout.runtime.errors import InputError, choose_name, find_name, whole_number
from playout.runtime.jit import inline
from playout.runtime.memory import Array
from playout.runtime.records import Flag, Int64, Record, Records, UInt8, UInt16, array, layout
from playout.runtime.rng import FIRST_KEY, fold

MAX_FEATURES = 64
MAX_AMOUNT_SEEN = 255  # a greater stock, load, hp or range reads as this

_SCALARS = (
    "stock",
    "load",
    "hp",
    "range",
    "barracks",
    "friend-bearing",
    "enemy-bearing",
    "friend-direction",
    "enemy-direction",
)
(
    _STOCK,
    _LOAD,
    _HP,
    _RANGE,
    _BARRACKS,
    _FRIEND_BEARING,
    _ENEMY_BEARING,
    _FRIEND_DIRECTION,
    _ENEMY_DIRECTION,
    _CELL,
) = range(len(_SCALARS) + 1)
_BEARINGS = 8
_OWN_CELL = NEAR.index((0, 0))
_SIZES = {_BARRACKS: 2, _FRIEND_BEARING: _BEARINGS, _ENEMY_BEARING: _BEARINGS}
_SIZES |= {_FRIEND_DIRECTION: len(DIRECTIONS), _ENEMY_DIRECTION: len(DIRECTIONS)}
_FIRST_OWN_CONTENT = WALL + 1
_CELL_NAME = re.compile(r"cell([+-]\d{1,9})([+-]\d{1,9})", re.IGNORECASE)


class SenseRecord(Record):
    source: UInt8
    place: UInt8  # for a cell, its place in NEAR


SENSE = layout(SenseRecord)


class FeatureRecord(Record):
    """A pair's value is first × second_size + second. `second_size` is 0 for a single sense."""

    first: SenseRecord
    second: SenseRecord
    second_size: UInt16


FEATURE = layout(FeatureRecord)
_CELLS_AT_ONCE = 4
_CONTENT_BITS = 8


class SensesRecord(Record):
    """The senses that some features use, each once, arranged for quick reading."""

    cell_count: Int64
    other_count: Int64
    places: Array = array(
        np.uint8, len(NEAR) + _CELLS_AT_ONCE
    )  # of the cells, padded with the unit's own
    has_bearing: Array = array(np.uint8, 2)  # to friends, and to enemies
    others: Records[SenseRecord] = array(SENSE, len(_SCALARS))


SENSES = layout(SensesRecord)


class VocabularyRecord(Record):
    """What senses need to know of the unit table."""

    contents: Array = array(np.uint8, (2, CODES))  # [player, cell code]
    barracks_type: UInt8
    has_barracks_type: Flag


VOCABULARY = layout(VocabularyRecord)


def _cell(dx: int, dy: int) -> str:
    return f"cell{dx:+d}{dy:+d}"


_TWO_AWAY = (_cell(2, 0), _cell(0, 2), _cell(-2, 0), _cell(0, -2))
_DOWN = _cell(0, 1)
_RIGHT = _cell(1, 0)
_LEFT = _cell(-1, 0)
_UP = _cell(0, -1)
_FALLING = range(3, -4, -1)
FEATURE_SETS: dict[str, tuple[str, ...]] = {
    "fs1": (),
    "fs2": ("load", "friend-bearing", "enemy-bearing", "barracks", *_TWO_AWAY),
    "fs2-text": ("stock", "friend-direction", "enemy-direction", "barracks", *_TWO_AWAY),
    "fs3": (
        "stock",
        "load",
        "hp",
        "range",
        "friend-bearing",
        "enemy-bearing",
        "barracks",
        *(_cell(dx, dy) for dy in _FALLING for dx in _FALLING if 0 < dx * dx + dy * dy <= 9),
        f"{_DOWN}:{_UP}",
        f"{_RIGHT}:{_LEFT}",
        f"{_DOWN}:{_LEFT}",
        f"{_LEFT}:{_UP}",
        f"{_UP}:{_RIGHT}",
        f"{_RIGHT}:{_DOWN}",
        *(f"load:{cell}" for cell in (_DOWN, _RIGHT, _LEFT, _UP)),
    ),
}


def feature_names(features: str | Sequence[str]) -> tuple[str, ...]:
    """Spell out a list, or a string with commas, of features and sets of features."""
    names: list[str] = []
    for item in features.split(",") if isinstance(features, str) else features:
        if chosen := find_name(item.strip(), FEATURE_SETS):
            names += FEATURE_SETS[chosen]
        else:
            names.append(":".join(_sense_name(part.strip()) for part in item.split(":", 1)))
    unique = tuple(dict.fromkeys(names))
    whole_number("the number of features", len(unique), 0, MAX_FEATURES)
    return unique


def _sense_name(name: str) -> str:
    if match := _CELL_NAME.fullmatch(name):
        dx, dy = (
            whole_number(f"an offset in {name}", int(offset), -MIN_BORDER, MIN_BORDER)
            for offset in match.groups()
        )
        return _cell(dx, dy)
    if find_name(name, FEATURE_SETS):
        raise InputError(f"{name} is a set of features, so it cannot be half of a pair")
    return choose_name("feature", name, [*_SCALARS, *FEATURE_SETS, _cell(1, 0)])


def _sense(name: str) -> tuple[int, int]:
    if match := _CELL_NAME.fullmatch(name):
        return _CELL, NEAR.index((int(match[1]), int(match[2])))
    return _SCALARS.index(name), _OWN_CELL


def _sense_size(name: str, type_count: int) -> int | None:
    source = _sense(name)[0]
    return _FIRST_OWN_CONTENT + 2 * type_count if source == _CELL else _SIZES.get(source)


def feature_size(name: str, type_count: int, highest_seen: int) -> int:
    """How many values a feature has. An amount has as many as the data showed."""
    first, _, second = name.partition(":")
    second_size = _second_size(second, type_count) or 1
    return (_sense_size(first, type_count) or highest_seen // second_size + 1) * second_size


def _second_size(second: str, type_count: int) -> int:
    return (_sense_size(second, type_count) or MAX_AMOUNT_SEEN + 1) if second else 0


def compile_features(names: Sequence[str], type_count: int) -> Array:
    """FEATURE records for names that `feature_names` gave."""
    rows = []
    for name in names:
        first, _, second = name.partition(":")
        rows.append((_sense(first), _sense(second or first), _second_size(second, type_count)))
    return np.array(rows, FEATURE)


def compile_vocabulary(type_names: Sequence[str]) -> Array:
    """One VOCABULARY record. Contents: empty, reserved, wall, own types, then all others' types."""
    vocabulary = np.zeros(1, VOCABULARY)
    for player, contents in enumerate(vocabulary["contents"][0]):
        contents[:_FIRST_OWN_CONTENT] = range(_FIRST_OWN_CONTENT)
        for owner in range(OWNERS):
            first = _FIRST_OWN_CONTENT + len(type_names) * (owner != player)
            contents[codes_of(owner)] = first + np.arange(MAX_TYPES)
    if "Barracks" in type_names:
        vocabulary["barracks_type"] = type_names.index("Barracks")
        vocabulary["has_barracks_type"] = True
    return vocabulary


def compile_senses(names: Sequence[str]) -> Array:
    """One SENSES record for names that `feature_names` gave."""
    senses = {_sense(part) for name in names for part in name.split(":")}
    places = sorted(place for source, place in senses if source == _CELL)
    sources = {source for source, _ in senses}
    others = sorted(sources - {_CELL, _LOAD, _FRIEND_BEARING, _ENEMY_BEARING})
    records = np.zeros(1, SENSES)
    record = records[0]
    record["cell_count"] = len(places)
    record["other_count"] = len(others)
    record["places"] = places + [_OWN_CELL] * (len(record["places"]) - len(places))
    record["others"]["source"][: len(others)] = others
    record["has_bearing"] = _FRIEND_BEARING in sources, _ENEMY_BEARING in sources
    return records


def is_cell(name: str) -> bool:
    return _CELL_NAME.fullmatch(name) is not None


@inline
def hash_senses(
    rules: RulesRecord,
    state: StateRecord,
    unit: UnitRecord,
    vocabulary: VocabularyRecord,
    senses: SensesRecord,
) -> int:
    """A hash of a unit's load, and of what some other senses tell it."""
    key = fold(FIRST_KEY, unit.load)
    for index in range(senses.other_count):
        key = fold(key, _read(rules, state, unit, vocabulary, senses.others[index]))
    for is_enemy in range(2):
        if senses.has_bearing[is_enemy]:
            key = fold(key, _bearing(*_toward(state, unit, is_enemy)))
    for first in range(0, max(senses.cell_count, 1), _CELLS_AT_ONCE):
        contents = 0
        for each in range(_CELLS_AT_ONCE):
            content = cell_content(rules, state, unit, vocabulary, senses.places[first + each])
            contents += content << _CONTENT_BITS * each
        key = fold(key, contents)
    return key


@inline
def cell_content(
    rules: RulesRecord,
    state: StateRecord,
    unit: UnitRecord,
    vocabulary: VocabularyRecord,
    place: int,
) -> int:
    return vocabulary.contents[unit.owner, cell_at(state, unit.cell + rules.near[place]).code]


@inline
def feature_value(
    rules: RulesRecord,
    state: StateRecord,
    unit: UnitRecord,
    vocabulary: VocabularyRecord,
    feature: FeatureRecord,
) -> int:
    value = _read(rules, state, unit, vocabulary, feature.first)
    if feature.second_size:
        value = value * feature.second_size + _read(rules, state, unit, vocabulary, feature.second)
    return value


@inline
def _read(
    rules: RulesRecord,
    state: StateRecord,
    unit: UnitRecord,
    vocabulary: VocabularyRecord,
    sense: SenseRecord,
) -> int:
    source = sense.source
    if source == _CELL:
        return cell_content(rules, state, unit, vocabulary, sense.place)
    if source >= _FRIEND_DIRECTION:
        return _direction(*_toward(state, unit, source - _FRIEND_DIRECTION))
    if source >= _FRIEND_BEARING:
        return _bearing(*_toward(state, unit, source - _FRIEND_BEARING))
    own = state.sides[unit.owner]
    if source == _BARRACKS:
        return select(own.by_type[vocabulary.barracks_type] > 0, vocabulary.has_barracks_type, 0)
    amount = select(source == _STOCK, own.stock, unit.load)
    amount = select(source == _HP, unit.hp, amount)
    amount = select(source == _RANGE, rules.types[unit.type].attack_range, amount)
    return min(amount, MAX_AMOUNT_SEEN)


_SLOPE_BITS = 40  # tells any offset on the largest map from the slope of 22.5 degrees
_SLOPE = round(math.tan(math.pi / 8) * 2**_SLOPE_BITS)


@inline
def _toward(state: StateRecord, unit: UnitRecord, is_enemy: int) -> tuple[int, int]:
    """A multiple of the offset from a unit to the mean position of its own side or the other."""
    group = state.sides[unit.owner ^ is_enemy]
    return group.sum_x - group.units * unit.x, group.sum_y - group.units * unit.y


@inline
def _bearing(dx: int, dy: int) -> int:
    """The nearest of eight bearings: 0 is down (and no offset), 2 right, 4 up and 6 left.

    Four lines through the origin part them. This counts those that lie between it and down.
    """
    steep_x, steep_y = dx << _SLOPE_BITS, dy << _SLOPE_BITS
    flat_x, flat_y = dx * _SLOPE, dy * _SLOPE
    is_past_first = flat_y < steep_x
    lines = signed(is_past_first) + (steep_y < flat_x) + (steep_y < -flat_x) + (flat_y < -steep_x)
    return select(is_past_first, lines, -lines) & (_BEARINGS - 1)


@inline
def _direction(dx: int, dy: int) -> int:
    """The nearest of up, right, down and left, numbered as orders do; vertical on a diagonal."""
    return select(abs(dx) > abs(dy), select(dx > 0, RIGHT, LEFT), select(dy > 0, DOWN, UP))
