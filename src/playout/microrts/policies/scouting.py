"""Where to look for an enemy that is out of sight."""

import numpy as np

from playout.microrts.engine.fog import mark_visible
from playout.microrts.engine.layout import (
    FAR,
    MAX_CELLS,
    WALL,
    StateRecord,
    as_state,
    cell_at,
    unit_at,
)
from playout.microrts.engine.rules import RulesRecord, as_rules, cell_of
from playout.runtime.jit import entry, inline, kernel
from playout.runtime.memory import Array, Bytes, record_at
from playout.runtime.records import Flag, Int64, Record, array, layout


class ScoutRecord(Record):
    is_started: Flag
    x: Int64  # the cell to look at next
    y: Int64
    seen: Array = array(
        np.int64, MAX_CELLS
    )  # for each cell, 1 + the last cycle in which it was seen; else 0


SCOUT = layout(ScoutRecord)


@kernel
def watch(rules: RulesRecord, view: StateRecord, player: int, scout: ScoutRecord) -> None:
    """Note what a player sees. The first cell to look at is opposite its first unit."""
    if not scout.is_started:
        scout.is_started = True
        scout.x = 0
        scout.y = 0
        for cell in range(view.cell_count):
            scout.seen[cell] = 0
        for slot in range(view.slots - 1, 0, -1):
            unit = unit_at(view, slot)
            if unit.owner == player:
                scout.x, scout.y = rules.width - 1 - unit.x, rules.height - 1 - unit.y
    mark_visible(rules, view, player, scout.seen, view.time + 1)
    target = cell_of(rules, scout.x, scout.y)
    if scout.seen[target] > view.time or cell_at(view, target).code == WALL:
        _move_on(rules, view, scout)


@inline
def give_up(rules: RulesRecord, view: StateRecord, scout: ScoutRecord) -> None:
    """There is no way to the cell, so it counts as seen."""
    scout.seen[cell_of(rules, scout.x, scout.y)] = view.time + 1
    _move_on(rules, view, scout)


@kernel
def _move_on(rules: RulesRecord, view: StateRecord, scout: ScoutRecord) -> None:
    """Turn to the cell that was seen longest ago; among those, to the nearest."""
    from_x = scout.x
    from_y = scout.y
    least = -1
    for y in range(rules.height):
        for x in range(rules.width):
            cell = cell_of(rules, x, y)
            rank = scout.seen[cell] * FAR + abs(x - from_x) + abs(y - from_y)
            if (least < 0 or rank < least) and cell_at(view, cell).code != WALL:
                scout.x = x
                scout.y = y
                least = rank


@entry
def keep_watch(rules_buffer: Bytes, view_buffer: Bytes, player: int, scout_buffer: Bytes) -> None:
    watch(as_rules(rules_buffer), as_state(view_buffer), player, record_at(scout_buffer, 0, SCOUT))
