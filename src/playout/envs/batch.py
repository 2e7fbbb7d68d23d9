"""Many microRTS games, stepped by one call. Both kinds of environment translate to this."""

import copy
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from playout.envs import showing, stepping
from playout.envs.layout import BATCH, GAME, NO_ROW, ROW
from playout.envs.rewards import REWARDS
from playout.envs.rows import SELF, rows_by_game
from playout.microrts.arena.java_seats import JavaSeats
from playout.microrts.arena.limits import Limits
from playout.microrts.arena.match import is_compiled
from playout.microrts.arena.seats import Seat
from playout.microrts.bots.external.java import as_in_microrts_py
from playout.microrts.bots.registry import BotLike, bot_factory, bot_name, check_bot
from playout.microrts.engine.cell_actions import ALL_VALID
from playout.microrts.engine.encoding import Encoding
from playout.microrts.engine.fog import sight_bytes
from playout.microrts.engine.fog_view import names_of, restore_names
from playout.microrts.engine.issue import ORDER
from playout.microrts.engine.layout import MAX_TIME
from playout.microrts.engine.position import Position
from playout.microrts.engine.replay import join_records
from playout.microrts.engine.setting import Setting
from playout.microrts.engine.state import State
from playout.microrts.policies.controller import CONTROLLER, OUTSIDE, memory_of, restore_memory
from playout.microrts.policies.program import Program
from playout.runtime.errors import InputError, blame, whole_number
from playout.runtime.memory import Array, Bytes, reserve, view
from playout.runtime.records import whole_lines


class Outcome(NamedTuple):
    """A step's results, by row."""

    by_kind: Array
    rewards: Array
    terminated: Array
    truncated: Array


class SavedGame(NamedTuple):
    state: State
    player: int
    start_time: int
    record: dict[str, Any]  # of its GAME record
    memory: dict[str, Any]  # a compiled opponent's
    names: list[Any]  # each player's, under fog
    seat: Seat | None  # any other opponent


class _Planner:
    """Hands out offsets in the batch's memory."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.contents = dict[int, tuple[int, Bytes]]()

    def room(self, size: int) -> int:
        offset = whole_lines(self.size)
        self.size = offset + size
        return offset

    def place(self, content: Bytes) -> int:
        """Where these bytes will be, once for all who share them."""
        if id(content) not in self.contents:
            self.contents[id(content)] = self.room(len(content)), content
        return self.contents[id(content)][0]

    def build(self) -> Bytes:
        memory = reserve(self.size)
        for offset, content in self.contents.values():
            memory[offset : offset + len(content)] = content
        return memory


class Batch:
    """`opponents` has a bot, or SELF, for each row. No game is under way until `begin`."""

    def __init__(
        self,
        maps: Sequence[State],
        opponents: Sequence[BotLike],
        encoding: Encoding,
        weights: Array,
        max_cycles: int,
    ) -> None:
        self._arguments = maps, opponents, encoding, weights, max_cycles
        self.encoding = encoding
        self.rows = rows_by_game(opponents)
        self._max_cycles = whole_number("the limit on cycles", max_cycles, 1, MAX_TIME)
        self._limits = Limits(MAX_TIME, fog=encoding.has_fog)
        self._bots = _make_bots([opponents[rows[0]] for rows in self.rows], encoding)
        self._allocate(maps, len(opponents), weights)
        self._settings: list[Setting | None] = [None] * len(self.rows)
        self._seats: dict[int, Seat] = {}  # by game, for the bots that Python asks
        self._java = JavaSeats()  # those of them that are asked together
        self._all_rows = np.arange(len(opponents))
        self._no_orders = np.zeros(1, ORDER)

    def _allocate(self, maps: Sequence[State], row_count: int, weights: Array) -> None:
        encoding = self.encoding
        count = len(self.rows)
        plan = _Planner(BATCH.itemsize + count * GAME.itemsize)
        rows_offset = plan.room(row_count * ROW.itemsize)
        sizes = {(start.width, start.height): start.setting.rules for start in maps}
        self._rules = {size: plan.place(rules) for size, rules in sizes.items()}
        frame = Position(encoding.width, encoding.height, "0" * encoding.mask_shape[0], (0, 0), ())
        largest = Setting(frame, encoding.table)
        state_bytes = largest.state_bytes
        self._agent_controllers = [plan.room(CONTROLLER.itemsize) for _ in range(2)]
        programs = [bot.program if is_compiled(bot) else Program(OUTSIDE) for bot in self._bots]
        states = [plan.room(state_bytes) for _ in programs]
        self._controllers = [
            plan.room(each.controller_bytes(largest.grid.cell_count)) for each in programs
        ]
        room = encoding.has_fog * sight_bytes(state_bytes)
        sights = [[plan.room(room), plan.room(room)] for _ in programs]

        with blame(f"{row_count:,} environments"):
            self._memory = plan.build()
        header = view(self._memory, BATCH)[0]
        header["game_count"] = count
        header["row_count"] = row_count
        header["rows_offset"] = rows_offset
        header["weights"] = weights
        header["frame"] = encoding.frame[0]
        self._games = view(self._memory, GAME, count, BATCH.itemsize)
        self._games["state"] = states
        self._games["players"]["sight"] = sights
        self._row_records = view(self._memory, ROW, row_count, rows_offset)
        self.has_ended = self._games["has_ended"]
        self.players = self._row_records["player"]
        self.has_ended[:] = True
        self._programs = programs

    def __reduce__(self) -> tuple[Any, ...]:
        return Batch, self._arguments, self.save() if all(self._settings) else None

    def _controller(self, index: int) -> Bytes:
        return self._memory[self._controllers[index] :]

    def _sight(self, index: int, player: int) -> Bytes:
        return self._memory[self._games["players"]["sight"][index, player] :]

    def state(self, index: int) -> State:
        """A game's state, in the batch's memory."""
        setting = self._settings[index]
        game = self._games[index : index + 1]
        if setting is None:
            raise InputError("call reset() first")
        buffer = self._memory[game["state"][0] :][: setting.state_bytes]
        return State.over(setting, buffer, game["rng"]["counter"].copy())

    def check_fits(self, start: State) -> None:
        if (start.width, start.height) not in self._rules or start.table != self.encoding.table:
            raise InputError("a state needs the size of one of the maps, and their unit table")
        self._limits.check_fits(start)

    def begin(self, index: int, start: State, player: int, seed: int) -> None:
        """Start a game, with its agent as `player` unless it has two."""
        self.has_ended[index] = True
        if index in self._seats:
            self._unseat(index, None)
        self._programs[index].check_can_play(start, 1 - player)
        self._set_up(index, start, player, seed)
        if self._bots[index] is not None and not is_compiled(bot := self._bots[index]):
            other = 1 - player
            seat = Seat(bot, bot_name(bot), other, self._limits, False)
            seat.begin(seed, start, self._sight(index, other))
            self._seat(index, seat)
        self.has_ended[index] = False  # last, so that a start that is interrupted is made again

    def _seat(self, index: int, seat: Seat) -> None:
        self._seats[index] = seat
        if seat.traits.is_java:
            self._java.add(index, seat, self.state(index))

    def _unseat(self, index: int, winner: int | None) -> None:
        self._java.remove(index)
        self._seats.pop(index).end(self.state(index), winner)

    def _set_up(self, index: int, start: State, player: int, seed: int) -> None:
        game = self._games[index]
        rows = self.rows[index]
        self._settings[index] = start.setting
        size = (start.width, start.height)
        time = start.time
        game["rules"] = self._rules[size]
        game["end_time"] = min(time + self._max_cycles, MAX_TIME)
        row_of = dict(enumerate(rows)) if len(rows) == 2 else {player: rows[0]}
        for number, seat in enumerate(game["players"]):
            seat["row"] = row_of.get(number, NO_ROW)
            seat["order_count"] = 0
            seat["controller"] = (
                self._agent_controllers[number] if number in row_of else self._controllers[index]
            )
        for number, row in row_of.items():
            self._row_records[row] = (
                *self.encoding.viewpoint(start, number, (time, game["end_time"])),
                index,
            )
        self._programs[index].set_up(self._controller(index), start, 1 - player)
        stepping.start_game(self._memory, index, start.buffer, seed)

    def step(self, actions: Array) -> tuple[Outcome, int]:
        """Step the games that have not ended. Also returns how many end now."""
        if (place := stepping.find_invalid(self._memory, actions)) != ALL_VALID:
            raise self._invalid(actions, place)
        orders = self._ask_seats() if self._seats else self._no_orders
        count = len(actions)
        by_kind = np.zeros((count, len(REWARDS)))
        rewards = np.zeros(count)
        outcome = Outcome(by_kind, rewards, np.zeros(count, bool), np.zeros(count, bool))
        ended = stepping.step_games(self._memory, actions, orders, *outcome)
        if ended:
            for index in [each for each in self._seats if self.has_ended[each]]:
                self._unseat(index, self.state(index).winner)
        return outcome, ended

    def _invalid(self, actions: Array, place: int) -> InputError:
        row, column = divmod(place, actions.shape[1])
        cause = self.encoding.describe_invalid(actions[row], column)
        return InputError(f"environment {row}, {cause}")

    def _ask_seats(self) -> Array:
        answers = []
        count = 0
        if self._java:
            games, players, counts, orders = self._java.ask()
            records = self._games["players"]
            records["first_order"][games, players] = counts.cumsum() - counts
            records["order_count"][games, players] = counts
            answers.append(orders)
            count = len(orders)
        for index, seat in self._seats.items():
            if seat.traits.is_java:
                continue
            given = seat.ask(self.state(index))
            record = self._games["players"][index, seat.player]
            answers.append(self._no_orders[:0] if given is None else given)
            record["first_order"] = count
            record["order_count"] = len(answers[-1])
            count += len(answers[-1])
        return join_records([*answers, self._no_orders])

    def observe(self, rows: Array | None = None) -> Array:
        shape = self.encoding.observation_shape
        return self._draw(showing.observe, rows, shape, self.encoding.observation_type)

    def masks(self) -> Array:
        return self._draw(showing.mask, None, self.encoding.mask_shape, self.encoding.mask_type)

    def _draw(self, kernel: Any, rows: Array | None, shape: tuple[int, ...], dtype: Any) -> Array:
        rows = self._all_rows if rows is None else rows
        out = np.empty((len(rows), *shape), dtype)
        kernel(self._memory, rows, out.reshape(len(rows), -1))
        return out

    def save(self) -> list[SavedGame]:
        saved = []
        for index, (game, rows) in enumerate(zip(self._games, self.rows, strict=True)):
            state = self.state(index).clone()
            players = range(2 * self.encoding.has_fog)
            record = {field: game[field].item() for field in ("end_time", "has_ended")}
            started = int(self._row_records["start_time"][rows[0]])
            memory = memory_of(self._controller(index), state)
            names = [names_of(self._sight(index, player)) for player in players]
            seat = copy.deepcopy(self._seats.get(index))
            saved.append(
                SavedGame(state, int(self.players[rows[0]]), started, record, memory, names, seat)
            )
        return saved

    def restore(self, saved: list[SavedGame]) -> None:
        for each in saved:
            self.check_fits(each.state)
        self.close()
        for index, (state, player, started, record, memory, names, seat) in enumerate(saved):
            self._set_up(index, state, player, 0)
            self._row_records["start_time"][list(self.rows[index])] = started
            self._row_records["end_time"][list(self.rows[index])] = record["end_time"]
            restore_memory(self._controller(index), memory)
            for number, each in enumerate(names):
                restore_names(self._sight(index, number), each)
            if seat is not None:
                self._seat(index, copy.deepcopy(seat))
                self._seats[index].move_to(state, self._sight(index, seat.player))
            for field, value in ({"rng": tuple(state.rng)} | record).items():
                self._games[index][field] = value

    __setstate__ = restore

    def close(self) -> None:
        """End every game."""
        self.has_ended[:] = True
        for index in list(self._seats):
            self._unseat(index, None)


def _make_bots(opponents: list[BotLike], encoding: Encoding) -> list[Any]:
    """A bot for each game, or None for self-play. Each spec is read once."""
    read = cache(bot_factory)

    def make(opponent: BotLike) -> Any:
        name = bot_name(opponent, [SELF])
        bot = check_bot((read(opponent) if isinstance(opponent, str) else bot_factory(opponent))())
        with blame(name):
            for program in getattr(bot, "programs", ()):
                program.check_fits(encoding.table)
        return as_in_microrts_py(bot) if encoding.is_grid else bot

    return [None if each == SELF else make(each) for each in opponents]
