"""The state of a game, as Python users see it."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Self

import numpy as np

from playout.microrts.engine import entries, fog
from playout.microrts.engine.checks import check_position
from playout.microrts.engine.copying import copy_buffer, pack_buffer, unpack_buffer
from playout.microrts.engine.issue import ORDER
from playout.microrts.engine.layout import MAX_TIME, STATE
from playout.microrts.engine.legal import LEGAL_ROOM
from playout.microrts.engine.orders import as_orders, encode_order
from playout.microrts.engine.position import Order, Position, RunningOrder, Unit, id_of, units_from
from playout.microrts.engine.setting import Setting
from playout.microrts.engine.table import UnitTable, standard_table
from playout.runtime.display import Viewable
from playout.runtime.errors import InputError, whole_number
from playout.runtime.memory import Array, Bytes, allocate, view
from playout.runtime.rng import new_rng
from playout.runtime.threads import Lock


def check_player(player: int) -> int:
    return whole_number("the player", player, 0, 1)


class State(Viewable):
    """A game of microRTS at one moment. `load_state` gives one from a map or a file.

    Kernels read `buffer` (see `layout`) and `setting.rules`, while their caller holds `lock`.

    Args:
        position: The map, the units and the running orders.
        table: The unit table, or the version of a standard one.
        seed: It drives random damage and random conflicts, if the table has them.

    Raises:
        InputError: The position is impossible under the table. Methods raise it for an unknown
            player or unit, and for a malformed order.
    """

    __slots__ = ("_known", "_record", "buffer", "lock", "rng", "setting")
    buffer: Bytes
    lock: Lock
    rng: Array
    setting: Setting

    def __init__(self, position: Position, table: UnitTable | int = 1, seed: int = 0) -> None:
        table = table if isinstance(table, UnitTable) else standard_table(table)
        check_position(position, table)
        setting = Setting(position, table)
        self._adopt(setting, setting.empty_board(), new_rng(seed))
        self._populate(position)

    @classmethod
    def over(cls, setting: Setting, buffer: Bytes, rng: Array) -> Self:
        """The state that lies in a buffer, which it shares."""
        state = object.__new__(cls)
        state._adopt(setting, buffer, rng)
        return state

    def followed_by(self, position: Position) -> Self:
        """A later position of this game, which another program runs. Bots keep their memory."""
        check_position(position, self.table)
        if (position.width, position.terrain) != (self.width, self.setting.terrain):
            raise InputError("the map is not the one that the game began on")
        later = self.over(self.setting, self.setting.empty_board(), self.rng.copy())
        later._populate(position)
        return later

    def _adopt(self, setting: Setting, buffer: Bytes, rng: Array) -> None:
        self.setting = setting
        self.buffer = buffer
        self.rng = rng
        self.lock = Lock()
        self._record: Any = None
        self._known: dict[int, Unit] | None = None

    def _populate(self, position: Position) -> None:
        table = self.table
        serial_of = self.setting.serial_of
        next_serial = self.setting.admit(unit.id for unit in position.units)
        units = sorted(
            (serial_of(unit.id), table.id_of(unit.type), *unit[2:]) for unit in position.units
        )
        running = [
            _order_row(order, table, issued, serial_of(order.unit), player=0)
            for order, issued, _ in position.running
        ]
        late = entries.populate(
            self.setting.rules,
            self.buffer,
            np.array(units, np.int64).reshape(-1, len(Unit._fields)),
            np.array(running, ORDER),
            int(position.time),
        )
        if late >= 0:
            unit = position.running[late].order.unit
            raise InputError(f"the running order of unit {unit} would have ended already")
        record = self.record
        record["sides"]["stock"][:2] = position.stocks
        record["next_serial"] = next_serial
        record["cancellations"] = position.cancellations
        if position.viewer is not None:
            record["sides"]["is_fogged"][1 - position.viewer] = True

    @property
    def record(self) -> Any:
        """The STATE record at the start of `buffer`."""
        if self._record is None:
            self._record = view(self.buffer, STATE)[0]
        return self._record

    @property
    def table(self) -> UnitTable:
        """The unit table, with the conflict policy."""
        return self.setting.table

    @property
    def width(self) -> int:
        """The number of columns."""
        return self.setting.width

    @property
    def height(self) -> int:
        """The number of rows."""
        return self.setting.height

    @property
    def time(self) -> int:
        """The cycle, from 0."""
        return int(self.record["time"])

    @property
    def stocks(self) -> tuple[int, int]:
        """The two players' resources, including what running orders have committed."""
        with self.lock:
            first, second, _ = self.record["sides"]["stock"].tolist()
            return first, second

    @property
    def game_over(self) -> bool:
        """Whether a player has no units. In a view under fog, the enemy may always have some."""
        return not all(self._survivors())

    @property
    def winner(self) -> int | None:
        """The only player with units; None while the game goes on, or in a draw."""
        first, second = self._survivors()
        return None if first == second else int(second)

    def _survivors(self) -> list[bool]:
        with self.lock:
            sides = self.record["sides"][:2]
            return np.logical_or(sides["units"], sides["is_fogged"]).tolist()

    @property
    def viewer(self) -> int | None:
        """The player whose view this is, under fog."""
        first, second, _ = self.record["sides"]["is_fogged"].tolist()
        return int(first) if first or second else None

    def visible_cells(self, player: int) -> Array:
        """[y, x]: whether one of a player's units has the cell in sight."""
        with self.lock:
            marks = np.zeros(self.setting.grid.cell_count, np.int64)
            fog.fill_visible(self.setting.rules, self.buffer, check_player(player), marks)
            return self.setting.on_map(marks) > 0

    def seen_by(self, player: int) -> Self:
        """A player's view under fog. Its units have their IDs, so orders for it fit this state."""
        with self.lock:
            sight = allocate(fog.sight_bytes(len(self.buffer)))
            view(sight, fog.SIGHT)["keeps_serials"] = True
            fog.look(self.setting.rules, self.buffer, check_player(player), sight, True)
            return self.over(self.setting, sight[fog.VIEW_OFFSET :].copy(), new_rng(self.time))

    def is_wall(self, x: int, y: int) -> bool:
        """Whether a cell is a wall or off the map."""
        is_on_map = 0 <= x < self.width and 0 <= y < self.height
        return not is_on_map or self.setting.terrain[y * self.width + x] == "1"

    def units(self, player: int | None = None) -> list[Unit]:
        """All units in unit order, or those of one player; piles are player -1's."""
        if player is not None:
            whole_number("the player", player, -1, 1)
        units = self._units().values()
        return list(units) if player is None else [each for each in units if each.player == player]

    def free_units(self, player: int) -> list[Unit]:
        """A player's units that have no running order."""
        with self.lock:
            serials = np.empty(self.record["slots"], np.int64)
            known = self._units()
            count = entries.describe_free(self.buffer, check_player(player), serials)
            return [known[each] for each in map(self.setting.id_of, serials[:count].tolist())]

    def has_free_unit(self, player: int) -> bool:
        """Whether one of a player's units has no running order."""
        with self.lock:
            return entries.has_free(self.buffer, check_player(player))

    def unit(self, unit: Unit | int) -> Unit:
        """The unit with this ID, as it is now."""
        try:
            return self._units()[id_of(unit)]
        except KeyError, TypeError:
            raise InputError(f"there is no unit {id_of(unit)!r} in cycle {self.time}") from None

    def _units(self) -> dict[int, Unit]:
        """By ID. Clones share it, and it holds until the clock moves."""
        if (known := self._known) is not None:
            return known
        with self.lock:
            if self._known is None:
                rows = np.empty((self.record["slots"], len(Unit._fields)), np.int64)
                count = entries.describe_units(self.buffer, rows)
                serials, type_ids, *others = rows[:count].T.tolist()
                ids = list(map(self.setting.id_of, serials))
                names = map(self.table.names.__getitem__, type_ids)
                units = units_from(zip(ids, names, *others, strict=True))
                self._known = dict(zip(ids, units, strict=True))
            return self._known

    def running_orders(self, since: int = 0) -> list[RunningOrder]:
        """The orders under way that were given in cycle `since` or later, in issue order."""
        with self.lock:
            slots = self.record["slots"]
            records = np.empty(slots, ORDER)
            times = np.empty((slots, 2), np.int64)
            count = entries.describe_running(self.setting.rules, self.buffer, records, times)
            by_rank = np.argsort(times[:count, 0])
            by_rank = by_rank[records["time"][by_rank] >= since]
            records = records[by_rank]
            due = times[by_rank, 1].tolist()
        orders = self.setting.decode(records)
        return list(map(RunningOrder, orders, records["time"].tolist(), due, strict=True))

    def legal_orders(self, unit: Unit | int) -> list[Order]:
        """What a unit could be told, in microRTS's order. Legality ignores running orders."""
        with self.lock:
            unit = self.unit(unit)
            if unit.player == -1:
                return []
            records = np.empty(LEGAL_ROOM, ORDER)
            serial = self.setting.serial_of(unit.id)
            rules = self.setting.rules
            count = entries.describe_legal(rules, self.buffer, serial, legal_room(), records)
            return self.setting.decode(records[:count])

    def fits(self, order: Order) -> bool:
        """Whether an order is legal, and needs no cell or stock that running orders have taken."""
        with self.lock:
            player = self.unit(as_orders([order])[0].unit).player
            if player == -1:
                return False
            record = self.encode(player, [order])
            return entries.is_legal_and_fits(self.setting.rules, self.buffer, record, legal_room())

    def encode(self, player: int, orders: Iterable[Order]) -> Array:
        """A player's orders as ORDER records."""
        player = check_player(player)
        rows = []
        time = self.time
        for order in as_orders(orders):
            unit = self.unit(order.unit)
            if unit.player != player:
                raise InputError(f"unit {unit.id} belongs to player {unit.player}, not {player}")
            rows.append(
                _order_row(order, self.table, time, self.setting.serial_of(unit.id), player)
            )
        return np.array(rows, ORDER)

    def issue(self, player: int, orders: Iterable[Order]) -> None:
        """Give a player's orders. Illegal and clashing ones become waits, as the rules say.

        A malformed order, or one for another player's unit, raises and nothing is issued.
        """
        with self.lock:
            self.issue_records(self.encode(player, orders))

    def issue_records(self, records: Array) -> int:
        """Issue well-formed ORDER records, stepping on to the cycle of each, and return -1.

        If one is for a unit that its player does not have, stop before its cycle's orders, and
        return its index.
        """
        with self.lock:
            if len(records) and records["time"][-1] > self.time:
                self.changed()
            return entries.issue_orders(
                self.setting.rules, self.buffer, self.rng, records, legal_room()
            )

    def step(self, cycles: int = 1) -> None:
        """Advance the clock, carrying out orders as they end. It stops early if the game ends."""
        with self.lock:
            cycles = whole_number("the number of cycles", cycles, 0, MAX_TIME - self.time)
            self.changed()
            entries.step(self.setting.rules, self.buffer, self.rng, cycles)

    def changed(self) -> None:
        """Call this after a kernel has written to `buffer`."""
        self._known = None

    def clone(self, seed: int | None = None) -> Self:
        """An independent copy. It will draw the same random numbers, unless it is given a seed."""
        with self.lock:
            buffer = np.empty_like(self.buffer)
            copy_buffer(buffer, self.buffer)
            rng = self.rng.copy() if seed is None else new_rng(seed)
            twin = self.over(self.setting, buffer, rng)
            twin._known = self._known
            return twin

    def board(self) -> Position:
        """The map, stocks, units and time as plain values."""
        with self.lock:
            units = tuple(self.units())
            terrain = self.setting.terrain
            return Position(self.width, self.height, terrain, self.stocks, units, self.time)

    def position(self) -> Position:
        """The board and the running orders, from which `State(position, table)` is this state."""
        with self.lock:
            running = tuple(self.running_orders())
            cancellations = int(self.record["cancellations"])
            return replace(
                self.board(), running=running, cancellations=cancellations, viewer=self.viewer
            )

    def __copy__(self) -> Self:
        return self.clone()

    def __deepcopy__(self, memo: Any) -> Self:
        return self.clone()

    def __reduce__(self) -> tuple[Any, ...]:
        return State.unpack, (self.setting, self.pack())

    def pack(self) -> bytes:
        """The bytes in use and the random numbers, for another process of this version."""
        with self.lock:
            return self.rng.tobytes() + pack_buffer(self.buffer)

    @classmethod
    def unpack(cls, setting: Setting, packed: bytes) -> Self:
        """The inverse of `pack`."""
        rng = np.frombuffer(packed, np.uint64, 1).copy()
        buffer = setting.empty_board()
        unpack_buffer(buffer, np.frombuffer(packed, np.uint8, offset=rng.nbytes).copy())
        return cls.over(setting, buffer, rng)

    def __repr__(self) -> str:
        size = f"{self.width}x{self.height}"
        units = len(self._units())
        return f"<State {size} at cycle {self.time}: {units} units, stocks {self.stocks}>"


def legal_room() -> Array:
    """An array for kernels to list legal actions in."""
    return np.empty(LEGAL_ROOM, np.uint16)


def _order_row(
    order: Order, table: UnitTable, time: int, serial: int, player: int
) -> tuple[int, ...]:
    try:
        kind, first, second = encode_order(order, table)
    except InputError as error:
        raise InputError(f"the order for unit {id_of(order.unit)}: {error}") from None
    return time, serial, first, second, player, kind
