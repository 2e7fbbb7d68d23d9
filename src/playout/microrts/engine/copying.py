"""Clones, which stand alone, and snapshots, which leave out the cells and cost only the units."""

import numpy as np

from playout.microrts.engine.board import draw_unit
from playout.microrts.engine.layout import (
    CELL_BYTES,
    EMPTY,
    STATE,
    UNIT_BYTES,
    UNITS_OFFSET,
    StateRecord,
    as_state,
    cell_at,
    unit_at,
    word_count,
)
from playout.runtime.jit import entry, inline, kernel
from playout.runtime.memory import Bytes, copy_bytes

_FREE_OFFSET = STATE.fields["free"][1]  # type: ignore[index]
_FREE_ROW_BYTES = STATE["free"].itemsize // STATE["free"].shape[0]


@inline
def _head_bytes(state: StateRecord) -> int:
    return _FREE_OFFSET + word_count(state) * _FREE_ROW_BYTES


@kernel
def copy_state(target: StateRecord, source: StateRecord) -> None:
    """Make `target`, which lies in a buffer of the same size, a clone of `source`."""
    copy_bytes(target, 0, source, 0, _head_bytes(source))
    copy_bytes(target, UNITS_OFFSET, source, UNITS_OFFSET, source.slots * UNIT_BYTES)
    cells = source.cells_offset
    copy_bytes(target, cells, source, cells, source.cell_count * CELL_BYTES)


@entry
def copy_buffer(target: Bytes, source: Bytes) -> None:
    copy_state(as_state(target), as_state(source))


@inline
def snapshot_bytes(state: StateRecord) -> int:
    return _head_bytes(state) + state.slots * UNIT_BYTES


@inline
def take_snapshot(snapshot: StateRecord, state: StateRecord) -> None:
    """Pack a state into the `snapshot_bytes(state)` bytes that start at `snapshot`."""
    head = _head_bytes(state)
    copy_bytes(snapshot, 0, state, 0, head)
    copy_bytes(snapshot, head, state, UNITS_OFFSET, state.slots * UNIT_BYTES)


@kernel
def restore_snapshot(state: StateRecord, snapshot: StateRecord) -> None:
    """Unpack a snapshot over any state of the same map."""
    for slot in range(1, state.slots):
        unit = unit_at(state, slot)
        own = cell_at(state, unit.cell)
        claimed = cell_at(state, unit.claim)
        own.code = claimed.code = EMPTY
    head = _head_bytes(snapshot)
    copy_bytes(state, 0, snapshot, 0, head)
    copy_bytes(state, UNITS_OFFSET, snapshot, head, snapshot.slots * UNIT_BYTES)
    for slot in range(1, state.slots):
        draw_unit(state, slot)


def pack_buffer(buffer: Bytes) -> bytes:
    """A state's snapshot."""
    snapshot = np.empty_like(buffer)
    return snapshot[: _snapshot_buffer(snapshot, buffer)].tobytes()


@entry
def _snapshot_buffer(snapshot: Bytes, buffer: Bytes) -> int:
    take_snapshot(as_state(snapshot), as_state(buffer))
    return snapshot_bytes(as_state(buffer))


@entry
def unpack_buffer(buffer: Bytes, snapshot: Bytes) -> None:
    restore_snapshot(as_state(buffer), as_state(snapshot))
