"""Two bots on one map: Python's side of the game loop."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any

import numpy as np

from playout.microrts.arena.limits import Limits
from playout.microrts.arena.loop import (
    DRAW,
    FINISHED,
    GAME,
    NEEDS_ORDERS,
    OUTCOME,
    GameBuffers,
    run_games,
)
from playout.microrts.arena.seats import Seat
from playout.microrts.bots.compiled import CompiledBot
from playout.microrts.engine.fog import sight_bytes
from playout.microrts.engine.issue import ORDER
from playout.microrts.engine.replay import Replay, join_records
from playout.microrts.engine.state import State
from playout.microrts.policies.controller import CONTROLLER, OUTSIDE, OUTSIDE_EVERY_CYCLE
from playout.microrts.policies.program import Program
from playout.runtime.display import Viewable
from playout.runtime.memory import Array, allocate, view
from playout.runtime.workers import check_not_stopped

_LOG_ROOM = 2**12
_NO_ORDERS: Array = np.empty(0, ORDER)
_NOTHING = allocate(0)


@dataclass(frozen=True)
class GameResult(Viewable):
    """What `play` gives. A notebook shows it inline.

    Attributes:
        map: The map's name.
        bots: The names of players 0 and 1.
        seed: The game's seed.
        winner: 0 or 1, or None for a draw.
        cycles: The cycle at which it ended.
        forfeit: Who forfeited and why, if one did.
        state: The last state.
    """

    map: str
    bots: tuple[str, str]
    seed: int
    winner: int | None
    cycles: int
    forfeit: str | None
    state: State = field(repr=False)
    _start: State = field(repr=False)
    _orders: Array = field(repr=False)

    @cached_property
    def replay(self) -> Replay:
        """The recorded game."""
        start, end = self._start.position(), self.state.board()
        return Replay(self.state.table, start, self._orders, end, self.seed, self.bots, self.map)


@cache
def load_game_loop() -> None:
    """Compile it, or load it from the cache."""
    pair = _NOTHING, _NOTHING
    buffers = GameBuffers(_NOTHING, _NOTHING, _NOTHING, allocate(GAME.itemsize), pair, pair)
    seeds = np.empty(0, np.int64)
    outcomes = np.empty(0, OUTCOME)
    run_games(buffers, seeds, outcomes, _NO_ORDERS, _NO_ORDERS)


def is_compiled(bot: Any) -> bool:
    """Whether the game loop can run a bot by itself. A subclass may decide otherwise, so not it."""
    return type(bot) is CompiledBot


class _Memory:
    """What the game loop works in. Its pages cost more to map than a short game does to play."""

    def __init__(self) -> None:
        self.controllers = tuple(allocate(CONTROLLER.itemsize, zeroed=False) for _ in range(2))
        self.buffer = allocate(GAME.itemsize)
        self.game = view(self.buffer, GAME)[0]


_spare_memory: list[_Memory] = []  # at most as many as there have been matches at once


class Match:
    """After a run, `outcomes` has an OUTCOME record for each game, and `seconds` ([game, player])
    its thinking times. Compiled bots are too quick to time: they share the game loop's own time.

    After `close`, the next match takes over its memory.
    """

    def __init__(
        self,
        start: State,
        bots: Sequence[Any],
        names: tuple[str, str],
        limits: Limits,
        is_refereed: bool = False,
    ) -> None:
        limits.check_fits(start)
        self._start = start
        self._state = start.clone()
        self._names = names
        self._sights = tuple(
            allocate(sight_bytes(len(start.buffer))) if limits.fog else _NOTHING for _ in bots
        )
        self._seats = [
            Seat(bot, names[player], player, limits, is_refereed)
            for player, bot in enumerate(bots)
            if not is_compiled(bot)
        ]
        programs = [bot.program if is_compiled(bot) else Program(OUTSIDE) for bot in bots]
        self._programs = programs  # which must outlive the controllers
        try:
            self._memory = memory = _spare_memory.pop()
        except IndexError:
            self._memory = memory = _Memory()
        self._buffer = memory.buffer
        self._game = memory.game
        for player, program in enumerate(programs):
            program.check_can_play(start, player)
        self._controllers = tuple(
            program.new_controller(start, player, memory.controllers[player])
            for player, program in enumerate(programs)
        )
        self._buffer.fill(0)
        self._game["max_cycles"] = limits.max_cycles
        self._game["idle_cycles"] = limits.idle_cycles
        self._game["has_fog"] = limits.fog
        self._log: Array = np.empty(_LOG_ROOM + start.setting.capacity, ORDER)
        load_game_loop()  # so that compiling is not counted as thinking

    def close(self) -> None:
        _spare_memory.append(self._memory)
        del self._memory, self._controllers, self._buffer, self._game

    def play_many(self, seeds: Array) -> None:
        """Games between compiled bots, with no Python between them."""
        self._run(seeds, record=False)

    def play(self, seed: int, map_name: str) -> GameResult:
        """One game, recorded."""
        for seat in self._seats:
            seat.begin(seed, self._start, self._sights[seat.player])
            kind = OUTSIDE_EVERY_CYCLE if seat.traits.in_every_cycle else OUTSIDE
            view(self._controllers[seat.player], CONTROLLER)["kind"] = kind
        if any(seat.fault for seat in self._seats):  # the game loop will not get to reset these
            self._state = self._start.clone()
            self._game["outcome"] = np.zeros((), OUTCOME)
        orders = self._run(np.array([seed], np.int64), record=True)
        outcome = self.outcomes[0]
        winner = None if outcome["winner"] == DRAW else int(outcome["winner"])
        faults = [f"player {seat.player}: {seat.fault}" for seat in self._seats if seat.fault]
        for seat in self._seats:
            seat.end(self._state, winner)
        about = (
            map_name,
            self._names,
            seed,
            winner,
            int(outcome["cycles"]),
            "; ".join(faults) or None,
        )
        return GameResult(*about, self._state.clone(), self._start, orders)

    def _run(self, seeds: Array, record: bool) -> Array:
        game = self._game
        self.outcomes = np.zeros(len(seeds), OUTCOME)
        game["index"] = 0
        game["is_under_way"] = False
        game["is_recording"] = record
        buffers = GameBuffers(
            self._start.setting.rules,
            self._start.buffer,
            self._state.buffer,
            self._buffer,
            self._controllers,
            self._sights,
        )
        given = _NO_ORDERS
        logged = []
        status = None
        self._in_loop = 0.0
        while status != FINISHED and not self._is_forfeited():
            check_not_stopped()
            started = time.thread_time()
            status = run_games(buffers, seeds, self.outcomes, given, self._log)
            self._in_loop += time.thread_time() - started
            self._state.changed()
            if status == NEEDS_ORDERS:
                given = self._ask_seats()
            else:
                logged.append(self._drain_log())
        return join_records(logged if status == FINISHED else [*logged, self._drain_log()])

    def _drain_log(self) -> Array:
        count = self._game["logged"]
        self._game["logged"] = 0
        return self._log[:count].copy()

    def _ask_seats(self) -> Array:
        answers = [each for seat in self._seats if (each := seat.ask(self._state)) is not None]
        given = join_records(answers)
        if len(self._log) < len(given) + self._start.setting.capacity:
            self._log = np.resize(self._log, len(given) + len(self._log))
        self._game["has_outside_orders"] = not any(seat.fault for seat in self._seats)
        return given

    def _is_forfeited(self) -> bool:
        """If so, it also writes the outcome. When both forfeit at once, that is a draw."""
        losers = [seat.player for seat in self._seats if seat.fault]
        if losers:
            self.outcomes[0] = self._game["outcome"]
            self.outcomes["winner"] = 1 - losers[0] if len(losers) == 1 else DRAW
            self.outcomes["cycles"] = self._state.time
        return bool(losers)

    @property
    def seconds(self) -> Array:
        decisions = self.outcomes["decisions"]
        seconds = decisions * (self._in_loop / max(decisions.sum(), 1))
        for seat in self._seats:
            seconds[:, seat.player] = seat.seconds
        return seconds
