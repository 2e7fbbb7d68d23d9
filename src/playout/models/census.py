"""What tokens tell of the whole board, gathered once for all the units of a state."""

import numpy as np

from playout.rts.actions import HARVEST
from playout.rts.layout import (
    FAR,
    MAX_SIDE,
    MAX_SLOTS,
    OWNERS,
    StateRecord,
    UnitRecord,
    is_alive,
    unit_at,
)
from playout.rts.rules import RulesRecord, action_of
from playout.rts.table import MAX_TYPES
from playout.runtime.bits import select
from playout.runtime.jit import inline, kernel
from playout.runtime.memory import Bytes, Record, allocate, layout, record_at

UNITS, BUILDINGS, STOCKPILES, PILES = _GROUPS = range(4)

_INDEX_BITS = 16
_TOO_FAR = FAR << _INDEX_BITS
_SPOT = layout(x=np.int8, y=np.int8)
_TALLY = layout(
    harvesters=np.int32,
    factories=np.int32,
    at_work=np.int32,
    sizes=(np.uint16, len(_GROUPS)),
    by_type=(np.uint16, MAX_TYPES),  # those counted so far
)
CENSUS = layout(
    tallies=(_TALLY, OWNERS),
    seniors=(np.uint16, MAX_SLOTS),  # by slot: its side's older units of its type
    spots=(_SPOT, (MAX_SIDE**2 + 1, OWNERS, len(_GROUPS))),  # of each group's members, oldest first
)
type CensusRecord = Record


def census_room() -> Bytes:
    return allocate(CENSUS.itemsize, zeroed=False)


@inline
def as_census(buffer: Bytes) -> CensusRecord:
    return record_at(buffer, 0, CENSUS)


@inline
def is_at_work(rules: RulesRecord, unit: UnitRecord) -> bool:
    return (unit.load > 0) | (action_of(rules, unit.action).kind == HARVEST)


@kernel
def take_census(rules: RulesRecord, state: StateRecord, census: CensusRecord) -> None:
    """It holds until a unit or an order changes."""
    for owner in range(OWNERS):
        _start_tally(rules, state.sides[owner], census.tallies[owner])
    for slot in range(1, state.slots):
        unit = unit_at(state, slot)
        if is_alive(unit):
            spec, tally = rules.types[unit.type], census.tallies[unit.owner]
            census.seniors[slot] = tally.by_type[unit.type]
            tally.by_type[unit.type] += 1
            tally.at_work += is_at_work(rules, unit)
            _enrol(census, unit, UNITS)
            if spec.is_resource:
                _enrol(census, unit, PILES)
            if not spec.can_move:
                _enrol(census, unit, BUILDINGS)
            if spec.is_stockpile:
                _enrol(census, unit, STOCKPILES)


@inline
def _start_tally(rules: RulesRecord, side: Record, tally: Record) -> None:
    harvesters = factories = 0
    for type_id in range(rules.type_count):
        spec = rules.types[type_id]
        is_factory = (spec.product_count > 0) & ~(spec.can_move | spec.is_stockpile)
        harvesters += side.by_type[type_id] * spec.can_harvest
        factories += side.by_type[type_id] * is_factory
        tally.by_type[type_id] = 0
    tally.harvesters, tally.factories, tally.at_work = harvesters, factories, 0
    for group in range(len(tally.sizes)):
        tally.sizes[group] = 0


@inline
def _enrol(census: CensusRecord, unit: UnitRecord, group: int) -> None:
    sizes, x, y = census.tallies[unit.owner].sizes, unit.x, unit.y
    spot = census.spots[sizes[group], unit.owner, group]
    sizes[group] += 1
    spot.x, spot.y = x, y


@inline
def nearest(
    census: CensusRecord, unit: UnitRecord, owner: int, group: int
) -> tuple[bool, int, int]:
    """Whether a group has any but the unit itself, and the offset to the nearest, oldest first."""
    best = _TOO_FAR
    for index in range(census.tallies[owner].sizes[group]):
        spot = census.spots[index, owner, group]
        steps = abs(spot.x - unit.x) + abs(spot.y - unit.y)
        best = min(best, select(steps > 0, steps << _INDEX_BITS | index, _TOO_FAR))
    spot = census.spots[best % 2**_INDEX_BITS, owner, group]
    return best < _TOO_FAR, spot.x - unit.x, spot.y - unit.y
