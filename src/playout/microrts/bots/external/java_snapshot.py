"""A state as the numbers that java_sources/Snapshot.java reads, and orders as Java returns them."""

import numpy as np

from playout.microrts.engine.actions import WAIT
from playout.microrts.engine.issue import ORDER, write_order
from playout.microrts.engine.layout import NEUTRAL, as_state, is_alive, unit_at
from playout.microrts.engine.rules import as_rules
from playout.runtime.jit import entry
from playout.runtime.memory import Array, Bytes, array_at, record_at, view
from playout.runtime.records import Int64, Record, array, layout

_NONE = -1  # as a viewer, an owner or a kind of order


class _HeadRecord(Record):
    time: Int64
    stocks: Array = array(np.int64, 2)
    cancellations: Int64
    viewer: Int64
    asked: Int64  # the player whose orders are wanted
    units: Int64


_HEAD = layout(_HeadRecord)


class _RowRecord(Record):
    serial: Int64
    type: Int64
    owner: Int64
    x: Int64
    y: Int64
    hp: Int64
    load: Int64
    kind: Int64  # this and the rest describe the unit's running order
    first: Int64
    second: Int64
    issued: Int64
    rank: Int64


_ROW = layout(_RowRecord)
_HEAD_BYTES = _HEAD.itemsize
_ROW_BYTES = _ROW.itemsize
_ORDER_FIELDS = ("time", "serial", "first", "second", "player", "kind")


def snapshot_bytes(capacity: int) -> int:
    """The room for a state with that many slots, and after them for an ORDER record as scratch."""
    return _HEAD_BYTES + capacity * _ROW_BYTES + ORDER.itemsize


@entry
def write_snapshot(rules_buffer: Bytes, state_buffer: Bytes, player: int, memory: Bytes) -> None:
    rules = as_rules(rules_buffer)
    state = as_state(state_buffer)
    head = record_at(memory, 0, _HEAD)
    rows = array_at(head, _HEAD_BYTES, _ROW, state.capacity)
    order = record_at(memory, _HEAD_BYTES + state.capacity * _ROW_BYTES, ORDER)
    head.time = state.time
    head.cancellations = state.cancellations
    head.asked = player
    head.viewer = _NONE
    head.units = 0
    for side in range(2):
        head.stocks[side] = state.sides[side].stock
        if state.sides[side].is_fogged:
            head.viewer = 1 - side
    for slot in range(1, state.slots):
        unit = unit_at(state, slot)
        if not is_alive(unit):
            continue
        row = rows[head.units]
        head.units += 1
        row.serial = unit.serial
        row.type = unit.type
        row.owner = _NONE if unit.owner == NEUTRAL else unit.owner
        row.x, row.y = unit.x, unit.y
        row.hp = unit.hp
        row.load = unit.load
        row.kind = _NONE
        if unit.due > state.time:
            write_order(rules, state, unit, unit.action, order)
            row.kind = order.kind
            row.first = unit.due - unit.issued if order.kind == WAIT else order.first
            row.second = order.second
            row.issued = unit.issued
            row.rank = unit.rank


def time_of(memory: Bytes) -> int:
    """The cycle of the state that was last written."""
    return int(view(memory, _HEAD)[0]["time"])


def as_records(numbers: Array) -> Array:
    """Orders, each as six numbers in a flat array, as ORDER records."""
    columns = numbers.reshape(-1, len(_ORDER_FIELDS)).T
    records = np.empty(columns.shape[1], ORDER)
    for field, column in zip(_ORDER_FIELDS, columns, strict=True):
        records[field] = column
    return records
