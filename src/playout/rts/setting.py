"""What a state and all its successors share: the rules, the terrain and the units' IDs."""

from typing import Any

import numpy as np

from playout.rts.layout import CELL, EMPTY, STATE, UNIT, WALL, slot_capacity
from playout.rts.orders import decode_order
from playout.rts.position import Order, Position
from playout.rts.rules import Grid, compile_rules
from playout.rts.table import UnitTable
from playout.runtime.memory import Array, Bytes, allocate, view


class Setting:
    def __init__(self, position: Position, table: UnitTable) -> None:
        self.table, self.terrain = table, position.terrain
        self.width, self.height = int(position.width), int(position.height)
        self.rules = compile_rules(table, self.width, self.height)
        self.grid = Grid(table, self.width, self.height)
        self.capacity = slot_capacity(self.terrain.count("0"))
        self._first_ids = [int(unit.id) for unit in position.units]
        self._serials = {unit_id: serial for serial, unit_id in enumerate(self._first_ids)}
        self._new_id_offset = max(self._first_ids, default=-1) + 1 - len(self._first_ids)

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "rules": None}

    def __setstate__(self, values: dict[str, Any]) -> None:
        self.__dict__ = values
        self.rules = compile_rules(self.table, self.width, self.height)

    def id_of(self, serial: int) -> int:
        is_new = serial >= len(self._first_ids)
        return serial + self._new_id_offset if is_new else self._first_ids[serial]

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
        cells_offset = STATE.itemsize + self.capacity * UNIT.itemsize
        buffer = allocate(cells_offset + grid.cell_count * CELL.itemsize)
        record = view(buffer, STATE)[0]
        record["slots"], record["capacity"] = 1, self.capacity
        record["cell_count"], record["cells_offset"] = grid.cell_count, cells_offset
        codes = view(buffer, CELL, grid.cell_count, cells_offset)["code"]
        codes[:] = WALL
        rows = codes[grid.origin :][: self.height * grid.stride].reshape(-1, grid.stride)
        rows[:, : self.width] = np.where(self.walls(), WALL, EMPTY)
        return buffer
