"""Fog of war: the state as one player sees it.

    SIGHT record | STATE, the view

A view is built from nothing, out of what is visible, so it holds no trace of anything else. Even
serials would tell how many units were made unseen, so in a view a unit goes by its *name*: the
count of the units that this player saw before it. Running orders are ranked anew too. Those that
end together keep their order, which is all that the rules ask of ranks.
"""

import math

import numpy as np

from playout.microrts.engine.board import add_unit
from playout.microrts.engine.copying import restore_snapshot
from playout.microrts.engine.layout import (
    EMPTY,
    FAR,
    MAX_CELLS,
    MAX_SIDE,
    MAX_SLOTS,
    NO_SLOT,
    STATE,
    UNITS_OFFSET,
    WALL,
    StateRecord,
    as_state,
    cell_at,
    find_slot,
    is_alive,
    unit_at,
)
from playout.microrts.engine.rules import RulesRecord, as_rules, cell_of
from playout.microrts.engine.running import start_free
from playout.runtime.bits import lowest_bit
from playout.runtime.jit import entry, inline, kernel
from playout.runtime.memory import Array, Bytes, copy_bytes, record_at
from playout.runtime.records import Flag, Int64, Record, Records, UInt32, array, layout


class KnownRecord(Record):
    serial: UInt32
    name: UInt32


KNOWN = layout(KnownRecord)


class SightRecord(Record):
    """It must start as zeros. What it remembers of a game is `next_name`, `count` and `known`."""

    keeps_serials: Flag  # as names, for a single look
    next_name: Int64
    count: Int64
    looks: Int64
    blank: StateRecord  # the snapshot of a state with no units
    known: Records[KnownRecord] = array(
        KNOWN, MAX_SIDE**2
    )  # the living units that have names, in their order
    seen: Array = array(np.int64, MAX_CELLS)  # the last look that saw each cell
    is_known: Array = array(np.uint8, MAX_SLOTS)  # by slot in the true state
    shown_at: Array = array(np.uint16, MAX_SLOTS)  # likewise: its slot in the view, or NO_SLOT


SIGHT = layout(SightRecord)
VIEW_OFFSET = SIGHT.itemsize


def sight_bytes(state_bytes: int) -> int:
    """The size of a SIGHT record with room for views of that size."""
    return VIEW_OFFSET + state_bytes


@inline
def as_sight(buffer: Bytes) -> SightRecord:
    return record_at(buffer, 0, SIGHT)


@inline
def view_of(sight: SightRecord) -> StateRecord:
    return record_at(sight, VIEW_OFFSET, STATE)


@kernel
def mark_visible(
    rules: RulesRecord, state: StateRecord, player: int, marks: Array, mark: int
) -> None:
    """Write `mark` to the place in `marks` of each cell that a player's units see."""
    for slot in range(1, state.slots):
        unit = unit_at(state, slot)
        if unit.owner != player or not is_alive(unit):
            continue
        radius = min(rules.types[unit.type].sight_radius, FAR)
        for y in range(max(unit.y - radius, 0), min(unit.y + radius + 1, rules.height)):
            half = int(math.sqrt(radius * radius - (y - unit.y) * (y - unit.y)))
            for x in range(max(unit.x - half, 0), min(unit.x + half + 1, rules.width)):
                marks[cell_of(rules, x, y)] = mark


@kernel
def reset_sight(sight: SightRecord, state: StateRecord) -> None:
    """Make it ready for a game on a state's map."""
    blank = sight.blank
    view = view_of(sight)
    sight.count = sight.next_name = 0
    blank.slots = 1
    blank.capacity = state.capacity
    blank.cell_count = state.cell_count
    blank.cells_offset = state.cells_offset
    copy_bytes(view, 0, blank, 0, UNITS_OFFSET)
    for cell in range(state.cell_count):
        cell_at(view, cell).code = WALL if cell_at(state, cell).code == WALL else EMPTY
        cell_at(view, cell).slot = NO_SLOT


@kernel
def draw_view(rules: RulesRecord, state: StateRecord, player: int, sight: SightRecord) -> None:
    """Make `view_of(sight)` what a player sees now."""
    view = view_of(sight)
    restore_snapshot(view, sight.blank)
    sight.looks += 1
    mark_visible(rules, state, player, sight.seen, sight.looks)
    _name_newcomers(state, sight)
    for index in range(sight.count):
        slot = find_slot(state, sight.known[index].serial)
        unit = unit_at(state, slot)
        if sight.seen[unit.cell] == sight.looks:
            sight.shown_at[slot] = view.slots
            view.next_serial = sight.known[index].name
            shown = add_unit(rules, view, unit.type, unit.owner, unit.x, unit.y)
            shown.hp = unit.hp
            shown.load = unit.load
    _show_running(rules, state, sight)
    view.time = state.time
    view.next_serial = state.next_serial if sight.keeps_serials else sight.next_name
    view.sides[0].stock = state.sides[0].stock
    view.sides[1].stock = state.sides[1].stock
    view.sides[1 - player].is_fogged = True


@inline
def _name_newcomers(state: StateRecord, sight: SightRecord) -> None:
    """Drop the dead from `known`, and add the units that are in sight for the first time."""
    for slot in range(state.slots):
        sight.is_known[slot] = False
        sight.shown_at[slot] = NO_SLOT
    kept = 0
    for index in range(sight.count):
        slot = find_slot(state, sight.known[index].serial)
        sight.is_known[slot] = True
        sight.known[kept] = sight.known[index]
        kept += slot != NO_SLOT
    for slot in range(1, state.slots):
        unit = unit_at(state, slot)
        if sight.seen[unit.cell] == sight.looks and not sight.is_known[slot]:
            sight.known[kept].serial = unit.serial
            sight.known[kept].name = unit.serial if sight.keeps_serials else sight.next_name
            sight.next_name += 1
            kept += 1
    sight.count = kept


@inline
def _show_running(rules: RulesRecord, state: StateRecord, sight: SightRecord) -> None:
    view = view_of(sight)
    buckets = state.busy_buckets
    while buckets:
        slot = state.wheel[lowest_bit(buckets)].first
        buckets &= buckets - np.uint64(1)
        while slot != NO_SLOT:
            unit = unit_at(state, slot)
            if sight.shown_at[slot] != NO_SLOT:
                view.time = unit.issued
                start_free(rules, view, sight.shown_at[slot], unit.action, unit.due - unit.issued)
            slot = unit.next


@inline
def true_slot(state: StateRecord, sight: SightRecord, slot_in_view: int) -> int:
    return cell_at(state, unit_at(view_of(sight), slot_in_view).cell).slot


@entry
def look(
    rules_buffer: Bytes, state_buffer: Bytes, player: int, sight_buffer: Bytes, is_first: bool
) -> None:
    state = as_state(state_buffer)
    sight = as_sight(sight_buffer)
    if is_first:
        reset_sight(sight, state)
    draw_view(as_rules(rules_buffer), state, player, sight)


@entry
def fill_visible(rules_buffer: Bytes, state_buffer: Bytes, player: int, marks: Array) -> None:
    mark_visible(as_rules(rules_buffer), as_state(state_buffer), player, marks, 1)
