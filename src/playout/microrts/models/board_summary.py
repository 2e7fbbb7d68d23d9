"""What tokens tell of the whole board, gathered once for all the units of a state."""

import numpy as np

from playout.microrts.engine.actions import HARVEST
from playout.microrts.engine.layout import (
    FAR,
    MAX_SIDE,
    MAX_SLOTS,
    OWNERS,
    SideRecord,
    StateRecord,
    UnitRecord,
    is_alive,
    unit_at,
)
from playout.microrts.engine.rules import RulesRecord, action_of
from playout.microrts.engine.table import MAX_TYPES
from playout.runtime.bits import select
from playout.runtime.jit import inline, kernel
from playout.runtime.memory import Array, Bytes, allocate, record_at
from playout.runtime.records import Int8, Int32, Record, Records, array, layout

UNITS, BUILDINGS, STOCKPILES, PILES = _GROUPS = range(4)

_INDEX_BITS = 16
_TOO_FAR = FAR << _INDEX_BITS


class _SpotRecord(Record):
    x: Int8
    y: Int8


_SPOT = layout(_SpotRecord)


class _TallyRecord(Record):
    harvesters: Int32
    factories: Int32
    at_work: Int32
    sizes: Array = array(np.uint16, len(_GROUPS))
    by_type: Array = array(np.uint16, MAX_TYPES)  # those counted so far


_TALLY = layout(_TallyRecord)


class SummaryRecord(Record):
    tallies: Records[_TallyRecord] = array(_TALLY, OWNERS)
    seniors: Array = array(np.uint16, MAX_SLOTS)  # by slot: its side's older units of its type
    spots: Records[_SpotRecord] = array(
        _SPOT, (MAX_SIDE**2 + 1, OWNERS, len(_GROUPS))
    )  # of each group's members, oldest first


SUMMARY = layout(SummaryRecord)


def summary_room() -> Bytes:
    return allocate(SUMMARY.itemsize, zeroed=False)


@inline
def as_summary(buffer: Bytes) -> SummaryRecord:
    return record_at(buffer, 0, SUMMARY)


@inline
def is_at_work(rules: RulesRecord, unit: UnitRecord) -> bool:
    return (unit.load > 0) | (action_of(rules, unit.action).kind == HARVEST)


@kernel
def summarise_board(rules: RulesRecord, state: StateRecord, summary: SummaryRecord) -> None:
    """It holds until a unit or an order changes."""
    for owner in range(OWNERS):
        _start_tally(rules, state.sides[owner], summary.tallies[owner])
    for slot in range(1, state.slots):
        unit = unit_at(state, slot)
        if is_alive(unit):
            spec = rules.types[unit.type]
            tally = summary.tallies[unit.owner]
            summary.seniors[slot] = tally.by_type[unit.type]
            tally.by_type[unit.type] += 1
            tally.at_work += is_at_work(rules, unit)
            _enrol(summary, unit, UNITS)
            if spec.is_resource:
                _enrol(summary, unit, PILES)
            if not spec.can_move:
                _enrol(summary, unit, BUILDINGS)
            if spec.is_stockpile:
                _enrol(summary, unit, STOCKPILES)


@inline
def _start_tally(rules: RulesRecord, side: SideRecord, tally: _TallyRecord) -> None:
    harvesters = factories = 0
    for type_id in range(rules.type_count):
        spec = rules.types[type_id]
        is_factory = (spec.product_count > 0) & ~(spec.can_move | spec.is_stockpile)
        harvesters += side.by_type[type_id] * spec.can_harvest
        factories += side.by_type[type_id] * is_factory
        tally.by_type[type_id] = 0
    tally.harvesters = harvesters
    tally.factories = factories
    tally.at_work = 0
    for group in range(len(tally.sizes)):
        tally.sizes[group] = 0


@inline
def _enrol(summary: SummaryRecord, unit: UnitRecord, group: int) -> None:
    sizes = summary.tallies[unit.owner].sizes
    x = unit.x
    y = unit.y
    spot = summary.spots[sizes[group], unit.owner, group]
    sizes[group] += 1
    spot.x, spot.y = x, y


@inline
def nearest(
    summary: SummaryRecord, unit: UnitRecord, owner: int, group: int
) -> tuple[bool, int, int]:
    """Whether a group has any but the unit itself, and the offset to the nearest, oldest first."""
    best = _TOO_FAR
    for index in range(summary.tallies[owner].sizes[group]):
        spot = summary.spots[index, owner, group]
        steps = abs(spot.x - unit.x) + abs(spot.y - unit.y)
        best = min(best, select(steps > 0, steps << _INDEX_BITS | index, _TOO_FAR))
    spot = summary.spots[best % 2**_INDEX_BITS, owner, group]
    return best < _TOO_FAR, spot.x - unit.x, spot.y - unit.y
