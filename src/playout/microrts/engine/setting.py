"""What a state and all its successors share: the rules, the terrain and the units' IDs."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np

from playout.microrts.engine.layout import CELL, EMPTY, STATE, UNIT, WALL, slot_capacity
from playout.microrts.engine.orders import decode_order
from playout.microrts.engine.position import Order, Position
from playout.microrts.engine.rules import Grid, compile_rules
from playout.microrts.engine.table import UnitTable
from playout.runtime.memory import Array, Bytes, allocate, view


class Setting:
    def __init__(self, position: Position, table: UnitTable) -> None:
        self.table = table
        self.terrain = position.terrain
        self.width, self.height = int(position.width), int(position.height)
        self.rules = compile_rules(table, self.width, self.height)
        self.grid = Grid(table, self.width, self.height)
        self.capacity = slot_capacity(self.terrain.count("0"))
        self._cells_offset = STATE.itemsize + self.capacity * UNIT.itemsize
        self.state_bytes = self._cells_offset + self.grid.cell_count * CELL.itemsize
        self._given_ids: list[int] = []  # by serial; later units' IDs count on from the highest
        self._serials: dict[int, int] = {}
        self._new_id_offset = 0

    def admit(self, ids: Iterable[int]) -> int:
        """Give the next serials to those IDs that have none. Returns the first serial left."""
        known = self._given_ids
        new = [int(each) for each in ids if each not in self._serials]
        highest = max([*new, self._new_id_offset + len(known) - 1] if known else new, default=-1)
        self._serials |= {each: serial for serial, each in enumerate(new, len(known))}
        known += new
        self._new_id_offset = highest + 1 - len(known)
        return len(known)

    @cached_property
    def without_ids(self) -> Setting:
        """The same map and rules, where a unit's ID is its serial."""
        return Setting(Position(self.width, self.height, self.terrain, (0, 0), ()), self.table)

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "rules": None}

    def __setstate__(self, values: dict[str, Any]) -> None:
        self.__dict__ = values
        self.rules = compile_rules(self.table, self.width, self.height)

    def id_of(self, serial: int) -> int:
        is_new = serial >= len(self._given_ids)
        return serial + self._new_id_offset if is_new else self._given_ids[serial]

    def serial_of(self, unit_id: int) -> int:
        return self._serials.get(unit_id, unit_id - self._new_id_offset)

    def decode(self, records: Array) -> list[Order]:
        """ORDER records as orders."""
        return [
            decode_order(self.id_of(serial), kind, first, second, self.table)
            for _, serial, first, second, _, kind in records.tolist()
        ]

    def walls(self) -> Array:
        """[y, x]: whether the cell is a wall."""
        return np.frombuffer(self.terrain.encode(), np.uint8).reshape(-1, self.width) == ord("1")

    def empty_board(self) -> Bytes:
        """A state's buffer with the walls, and no units or stock."""
        grid = self.grid
        cells_offset = self._cells_offset
        buffer = allocate(self.state_bytes)
        record = view(buffer, STATE)[0]
        record["slots"] = 1
        record["capacity"] = self.capacity
        record["cell_count"] = grid.cell_count
        record["cells_offset"] = cells_offset
        codes = view(buffer, CELL, grid.cell_count, cells_offset)["code"]
        codes[:] = WALL
        self.on_map(codes)[:] = np.where(self.walls(), WALL, EMPTY)
        return buffer

    def on_map(self, by_cell: Array) -> Array:
        """[y, x]: the part of an array by cell that lies inside the border, sharing its memory."""
        rows = by_cell[self.grid.origin :][: self.height * self.grid.stride]
        return rows.reshape(-1, self.grid.stride)[:, : self.width]
