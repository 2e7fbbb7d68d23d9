"""Recorded games: ours, which are orders, and microRTS's traces, which are boards as well."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise, zip_longest
from typing import NamedTuple

import numpy as np

from playout.microrts.engine.actions import ATTACK, DIRECTIONS, KINDS, NO_DIRECTION, PRODUCE, WAIT
from playout.microrts.engine.checks import check_position
from playout.microrts.engine.issue import ORDER
from playout.microrts.engine.layout import MAX_TIME
from playout.microrts.engine.position import Kind, Order, Position, RunningOrder, Unit
from playout.microrts.engine.state import State
from playout.microrts.engine.table import UnitTable
from playout.runtime.display import Viewable
from playout.runtime.errors import InputError, MismatchError, blame, find_name, whole_number
from playout.runtime.memory import Array
from playout.runtime.rng import check_seed


class TraceEntry(NamedTuple):
    """The board in a cycle, without running orders, and both players' orders as they gave them."""

    board: Position
    orders: list[Order]


class Trace(NamedTuple):
    """A game as microRTS records it. `entries` can be read once."""

    table: UnitTable
    entries: Iterator[TraceEntry]


@dataclass(frozen=True, eq=False)
class Replay(Viewable):
    """All that it takes to play a game of microRTS again, and the board that must come of it.

    Attributes:
        table: The unit table.
        start: The first position.
        orders: [n] records of the orders as the bots gave them, in the order of issue. `turns`
            gives them as `Order`s.
        end: The last board, without running orders.
        seed: It drives random damage and random conflicts.
        bots: The names of players 0 and 1, if they are known.
        map: The map's name, if it is known.

    Raises:
        InputError: An order is malformed, or outside the game's cycles.
    """

    table: UnitTable
    start: Position
    orders: Array
    end: Position
    seed: int = 0
    bots: tuple[str, str] | None = None
    map: str | None = None

    def __post_init__(self) -> None:
        check_seed(self.seed)
        whole_number("the last cycle", self.end.time, self.start.time, MAX_TIME)
        _check_records(self.orders, self.start.time, self.end.time, len(self.table.types))

    @property
    def cycles(self) -> int:
        """The cycle at which the game ended."""
        return self.end.time

    @property
    def winner(self) -> int | None:
        """The only player with units on the last board, or else None."""
        players = {unit.player for unit in self.end.units} - {-1}
        return players.pop() if len(players) == 1 else None

    def initial_state(self) -> State:
        """A new state, before the first orders."""
        return State(self.start, self.table, self.seed)

    def turns(self) -> Iterator[tuple[State, list[Order]]]:
        """The state and both players' orders in each cycle that has any, then the last state.

        It is one state object throughout: clone it to keep it. A replay that does not lead to its
        own last board raises MismatchError.
        """
        state = self.initial_state()
        starts = np.flatnonzero(np.diff(self.orders["time"], prepend=-1)).tolist()
        for first, end in pairwise([*starts, len(self.orders)]):
            records = self.orders[first:end]
            run_to(state, int(records["time"][0]))
            yield state, state.setting.decode(records)
            if (stray := state.issue_records(records)) >= 0:
                raise stray_order(state, records[stray])
        run_to(state, self.end.time)
        compare(state, self.end)
        yield state, []

    def states(self, cycles: Iterable[int]) -> Iterator[State]:
        """The state at each of some rising cycles, before its orders. It is one state object."""
        state = self.initial_state()
        first = 0
        for cycle in cycles:
            end = int(np.searchsorted(self.orders["time"], cycle))
            if (stray := state.issue_records(self.orders[first:end])) >= 0:
                raise stray_order(state, self.orders[first + stray])
            run_to(state, whole_number("the cycle", cycle, state.time, self.cycles))
            first = end
            yield state

    def verify(self) -> None:
        """Play the orders again, and raise MismatchError unless they lead to the last board."""
        for _ in self.turns():
            pass

    def to_trace(self) -> Trace:
        """The game as microRTS records it. It cannot start with orders under way."""
        if self.start.running or self.start.cancellations % 2:
            raise InputError("a trace cannot hold a game that starts with orders under way")

        def entries() -> Iterator[TraceEntry]:
            yield TraceEntry(self.start, [])
            for state, orders in self.turns():
                yield TraceEntry(state.board(), orders)

        return Trace(self.table, entries())


def _check_records(orders: Array, first_time: int, last_time: int, type_count: int) -> None:
    if orders.dtype != ORDER or orders.ndim != 1:
        raise InputError("the orders must be an array of ORDER records")
    kind = orders["kind"]
    first = orders["first"]
    second = orders["second"]
    is_directed = (kind != WAIT) & (kind != ATTACK)
    times = np.concatenate([[first_time], orders["time"], [last_time]])
    faults = {
        "a cycle out of sequence": np.diff(times) < 0,
        "a player other than 0 and 1": orders["player"] > 1,
        "an unknown kind": kind >= KINDS,
        "an unknown direction": is_directed & ((first < NO_DIRECTION) | (first >= len(DIRECTIONS))),
        "an unknown product": (kind == PRODUCE) & ((second < 0) | (second >= type_count)),
    }
    for fault, where in faults.items():
        if where.any():
            raise InputError(f"order {min(where.argmax() + 1, len(orders))} has {fault}")


def stray_order(state: State, record: Array) -> MismatchError:
    """The error for an ORDER record whose player has no such unit."""
    unit = state.setting.id_of(int(record["serial"]))
    return MismatchError(f"cycle {record['time']}: player {record['player']} has no unit {unit}")


def run_to(state: State, time: int) -> None:
    """Advance to a cycle, even beyond the end of the game."""
    if time < state.time:
        raise InputError(f"cycle {time} comes after cycle {state.time}")
    while state.time < time:
        state.step(time - state.time)


def compare(state: State, recorded: Position) -> None:
    """Raise MismatchError at the first difference. IDs do not count: Java's are arbitrary."""
    where = f"cycle {recorded.time}"
    setting = state.setting
    units = tuple(state.units())
    for theirs, ours in zip_longest(recorded.units, units) if units != recorded.units else ():
        if not (theirs and ours and _are_alike(theirs, ours)):
            found = f"recorded as {_describe(theirs)}, but the rules give {_describe(ours)}"
            raise MismatchError(f"{where}: unit {(theirs or ours).id} is {found}")
    if recorded.stocks != state.stocks:
        found = f"recorded as {recorded.stocks}, but the rules give {state.stocks}"
        raise MismatchError(f"{where}: the stocks are {found}")
    if (recorded.width, recorded.terrain) != (setting.width, setting.terrain):
        raise MismatchError(f"{where}: the terrain has changed")


def _are_alike(theirs: Unit, ours: Unit) -> bool:
    is_same_type = theirs.type == ours.type or find_name(theirs.type, [ours.type])
    return bool(is_same_type) and theirs[2:] == ours[2:]


def _describe(unit: Unit | None) -> str:
    if unit is None:
        return "none"
    where = f"player {unit.player}'s {unit.type} at ({unit.x}, {unit.y})"
    return f"{where} with {unit.hp} hp and {unit.resources} resources"


def _records(state: State, entry: TraceEntry) -> Array:
    """An entry's orders, player 0's first, for a state that has the entry's board."""
    ours = {theirs.id: unit for theirs, unit in zip(entry.board.units, state.units(), strict=True)}
    by_player: tuple[list[Order], list[Order]] = ([], [])
    with blame(f"cycle {state.time}"):
        if len(ours) < len(entry.board.units):
            check_position(entry.board, state.table)
        for order in entry.orders:
            unit = ours.get(order.unit)
            if unit is None or unit.player == -1:
                raise InputError(f"there is an order for unit {order.unit}, which no player has")
            by_player[unit.player].append(order._replace(unit=unit.id))
        return join_records([state.encode(*each) for each in enumerate(by_player)])


def join_records(parts: list[Array]) -> Array:
    return (
        parts[0] if len(parts) == 1 else np.concatenate([np.empty(0, ORDER), *parts], dtype=ORDER)
    )


def resimulate(trace: Trace) -> Replay:
    """Play a trace's orders, comparing the board at every entry."""
    if trace.table.is_random:
        raise InputError("its table has random damage or conflicts, so it cannot be re-simulated")
    state = None
    start = None
    given = []
    for entry in trace.entries:
        if state is None:
            state = State(entry.board, trace.table)
            start = state.position()
        run_to(state, entry.board.time)
        compare(state, entry.board)
        given.append(_records(state, entry))
        state.issue_records(given[-1])
    if state is None or start is None:
        raise InputError("the trace has no entries")
    return Replay(trace.table, start, join_records(given), state.board())


def recorded_turns(trace: Trace) -> Iterator[tuple[State, Array]]:
    """The state and ORDER records of each entry with orders. The caller must issue those records.

    Boards are taken from the trace, so this also serves one that cannot be re-simulated. Running
    orders, which it lacks, are carried over from the entry before, where the board allows them.
    """
    state = None
    for entry in trace.entries:
        if entry.orders:
            with blame(f"cycle {entry.board.time}"):
                state = _state_at(entry.board, state, trace.table)
            yield state, _records(state, entry)


def _state_at(board: Position, earlier: State | None, table: UnitTable) -> State:
    """Playing on is much quicker than building a state, and mostly gives the very board."""
    if earlier is None:
        return State(board, table)
    if earlier.time <= board.time <= MAX_TIME:
        run_to(later := earlier.clone(), board.time)
        if later.board() == board:
            return later
    return State(_with_running(board, earlier), table)


def _with_running(board: Position, earlier: State) -> Position:
    places = {unit.id: (unit.x, unit.y) for unit in board.units}
    taken = set(places.values())
    running: list[RunningOrder] = []
    for each in earlier.running_orders():
        unit = earlier.unit(each.order.unit)
        order = each.order
        if (each.due or 0) > board.time and places.get(unit.id) == (unit.x, unit.y):
            dx, dy = DIRECTIONS[order.direction or 0]
            if (
                order.kind not in (Kind.MOVE, Kind.PRODUCE)
                or (unit.x + dx, unit.y + dy) not in taken
            ):
                running.append(each)
    cancellations = int(earlier.record["cancellations"])
    return replace(board, running=tuple(running), cancellations=cancellations)
