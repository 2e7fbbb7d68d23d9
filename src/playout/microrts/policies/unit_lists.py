"""The units that a script looks for, listed again only when a unit has come or gone."""

import numpy as np

from playout.microrts.engine.layout import (
    FAR,
    MAX_SIDE,
    NO_SLOT,
    StateRecord,
    is_alive,
    living_units,
    unit_at,
)
from playout.microrts.engine.rules import RulesRecord
from playout.runtime.jit import inline, kernel
from playout.runtime.memory import Array
from playout.runtime.records import Int64, Record, array, layout

ENEMIES, PILES, STOCKPILES, WORKERS = range(4)  # groups; the last two are the player's own
_GROUPS = 4
_SLOT_BITS = 16


class UnitListsRecord(Record):
    births: Int64  # as they were when it was listed
    living: Int64
    counts: Array = array(np.int64, _GROUPS)
    slots: Array = array(np.uint16, (_GROUPS, MAX_SIDE**2 + 1))  # in unit order


UNIT_LISTS = layout(UnitListsRecord)


@inline
def forget_unit_lists(unit_lists: UnitListsRecord) -> None:
    unit_lists.births = -1


@inline
def is_out_of_date(state: StateRecord, unit_lists: UnitListsRecord) -> bool:
    return unit_lists.births != state.next_serial or unit_lists.living != living_units(state)


@kernel
def list_units(
    rules: RulesRecord, state: StateRecord, player: int, unit_lists: UnitListsRecord
) -> None:
    unit_lists.births = state.next_serial
    unit_lists.living = living_units(state)
    enemies = piles = stockpiles = workers = 0
    for slot in range(1, state.slots):
        unit = unit_at(state, slot)
        spec = rules.types[unit.type]
        is_own = is_alive(unit) & (unit.owner == player)
        unit_lists.slots[ENEMIES, enemies] = unit_lists.slots[PILES, piles] = slot
        unit_lists.slots[STOCKPILES, stockpiles] = unit_lists.slots[WORKERS, workers] = slot
        enemies += is_alive(unit) & (unit.owner == 1 - player)
        piles += is_alive(unit) & spec.is_resource
        stockpiles += is_own & spec.is_stockpile
        workers += is_own & spec.can_harvest
    unit_lists.counts[ENEMIES] = enemies
    unit_lists.counts[PILES] = piles
    unit_lists.counts[STOCKPILES] = stockpiles
    unit_lists.counts[WORKERS] = workers


@inline
def nearest(
    state: StateRecord, unit_lists: UnitListsRecord, group: int, x: int, y: int
) -> tuple[int, int]:
    """The slot and Manhattan distance of a group's nearest unit, the first on a tie.

    An empty group gives NO_SLOT and FAR.
    """
    least = FAR << _SLOT_BITS | NO_SLOT
    for index in range(unit_lists.counts[group]):
        slot = unit_lists.slots[group, index]
        other = unit_at(state, slot)
        least = min(least, (abs(other.x - x) + abs(other.y - y)) << _SLOT_BITS | slot)
    return least & (2**_SLOT_BITS - 1), least >> _SLOT_BITS
