"""Python's side of games between plans: their memory, and the budget that they spend."""

import math
import time
from typing import NamedTuple

import numpy as np

from playout.microrts.engine.copying import copy_buffer
from playout.microrts.engine.issue import ORDER
from playout.microrts.engine.layout import (
    MAX_TIME,
    StateRecord,
    as_state,
    is_over,
)
from playout.microrts.engine.position import Order
from playout.microrts.engine.rules import RulesRecord, as_rules
from playout.microrts.engine.state import State
from playout.microrts.policies.controller import COMMAND, decide, write_command
from playout.microrts.policies.script.distances import (
    work_done,
)
from playout.microrts.policies.script.matchup import (
    Matchup,
    as_matchup,
    begin_playout,
    controller_of,
    distances_of,
    play_until,
    set_plans,
)
from playout.microrts.search.evaluation import Evaluator, EvaluatorRecord, as_evaluator, evaluate
from playout.runtime.jit import entry, inline
from playout.runtime.memory import Array, Bytes
from playout.runtime.rng import MAX_SEED
from playout.runtime.workers import check_not_stopped

PLAYOUT_CYCLES = 100  # a longer playout counts as several
_LEAST_HORIZON = 1000  # the cycles of a game
_HORIZON_PER_STEP = 25  # the same, for each step across the map
_UNFINISHED_SHARE = 0.6  # of the evaluation, for a game that has not ended
_CONTEMPT = 0.2  # is taken from that, so that an even fight beats a stalemate
_DISCOUNT_PER_CYCLE = 0.9999
_LEAST_WORK = 50
_MOST_WORK = 10**6  # of a kernel's call, which Ctrl-C must wait for
_FIRST_PACE = 2e6  # work in a second, until it has been measured
_LEAST_PACE = 5e5
_PACE_SECONDS = 0.02  # about how far back the measurement looks


def draw_seed(rng: np.random.Generator) -> int:
    """One that leaves room to count on from it."""
    return int(rng.integers(MAX_SEED // 2))


class Limit(NamedTuple):
    """Until when to think: a count of the sandbox's simulated cycles, and a `time.monotonic()`."""

    cycles: float = math.inf
    deadline: float = math.inf


class Game(NamedTuple):
    """A game between two plans, given by their places, as one of its players values it."""

    player: int
    own: int
    other: int
    seed: int
    since: int  # its first cycle


class SandboxBuffers(NamedTuple):
    """What the champion's kernels work on."""

    rules: Bytes
    matchup: Bytes
    evaluator: Bytes


class Sandbox:
    """It serves the states of one map and unit table."""

    def __init__(self, state: State) -> None:
        self.rules = state.setting.rules
        self._matchup = Matchup(state)
        self._evaluator = Evaluator(divides_truly=True)
        self.board = state.buffer.copy()  # for playouts
        self.horizon = _LEAST_HORIZON + _HORIZON_PER_STEP * (state.width + state.height)
        self.cycles = 0
        self._pace = _FIRST_PACE

    @property
    def buffers(self) -> SandboxBuffers:
        return SandboxBuffers(self.rules, self._matchup.buffer, self._evaluator.buffer)

    def serves(self, state: State) -> bool:
        return self._matchup.serves(state)

    def follow(self, state: State) -> None:
        """Get ready for a decision."""
        self._pace = max(self._pace, _LEAST_PACE)  # or one stall would end all thinking
        self._matchup.follow(state)

    def limit(self, playouts: float, deadline: float) -> Limit:
        return Limit(self.cycles + playouts * PLAYOUT_CYCLES, deadline)

    def part_of(self, limit: Limit, share: float) -> Limit:
        now = time.monotonic()
        return Limit(
            self.cycles + share * (limit.cycles - self.cycles), now + share * (limit.deadline - now)
        )

    def allowance(self, limit: Limit) -> int:
        """Work for the next call of a kernel, which will end well within a limit; or else 0."""
        check_not_stopped()
        self._started = time.monotonic()
        self._work = work_done(self._matchup.distances)
        work = min((limit.deadline - self._started) * self._pace / 2, _MOST_WORK)
        return int(work) if work >= _LEAST_WORK and self.cycles < limit.cycles else 0

    def account(self, cycles: int) -> None:
        """Count what the kernel did with it."""
        self.cycles += cycles
        seconds = time.monotonic() - self._started
        work = work_done(self._matchup.distances) - self._work
        self._pace = (self._pace * _PACE_SECONDS + work) / (_PACE_SECONDS + seconds)

    def commands(self, state: State, player: int, plans: Array, plan: int, seed: int) -> Array:
        """What the script does under a plan, as COMMAND records."""
        found = np.empty(state.record["slots"], COMMAND)
        return found[: _decide(self.buffers, state.buffer, plans, plan, player, seed, found)]

    def orders(self, state: State, commands: Array) -> list[Order]:
        """A unit that waits is asked again in the next cycle."""
        records = np.empty(len(commands), ORDER)
        _write_orders(self.rules, state.buffer, commands, records)
        return state.setting.decode(records)

    def play_on(self, board: Bytes, plans: Array, game: Game, limit: Limit) -> float | None:
        """The value of the game on a board, or None if the limit comes before its end."""
        while allowance := self.allowance(limit):
            most_cycles = math.ceil(min(limit.cycles - self.cycles, self.horizon))
            cycles, value = _play_on(
                self.buffers, board, plans, game, self.horizon, allowance, most_cycles
            )
            self.account(cycles)
            if not math.isnan(value):
                return value
        return None

    def duel(self, start: State, plans: Array, own: int, other: int, seed: int) -> float:
        """One plan's mean value against another, over both seats."""
        self.follow(start)
        total = 0.0
        for player in range(2):
            copy_buffer(self.board, start.buffer)
            game = Game(player, own, other, seed, start.time)
            total += self.play_on(self.board, plans, game, Limit()) or 0.0
        return total / 2


@inline
def _outcome(
    rules: RulesRecord, state: StateRecord, game: Game, evaluator: EvaluatorRecord
) -> float:
    """From -1 to 1. A win counts for more than any lead, and an early one for more still."""
    discount = math.pow(_DISCOUNT_PER_CYCLE, state.time - game.since)
    if is_over(state):
        own = state.sides[game.player]
        other = state.sides[1 - game.player]
        return discount * ((own.units > 0) - (other.units > 0))
    value = evaluate(rules, state, game.player, evaluator)
    return discount * (_UNFINISHED_SHARE * value - _CONTEMPT)


@entry
def _decide(
    buffers: SandboxBuffers,
    state_buffer: Bytes,
    plans: Array,
    plan: int,
    player: int,
    seed: int,
    found: Array,
) -> int:
    matchup = as_matchup(buffers.matchup)
    controller = controller_of(matchup, player)
    set_plans(matchup, player, plans[plan], plans[plan])
    begin_playout(matchup, seed)
    count = decide(as_rules(buffers.rules), as_state(state_buffer), player, controller)
    for index in range(count):
        found[index] = controller.commands[index]
    return count


@entry
def _write_orders(rules_buffer: Bytes, state_buffer: Bytes, commands: Array, orders: Array) -> None:
    for index in range(len(commands)):
        commands[index].wait = 1
        write_command(
            as_rules(rules_buffer), as_state(state_buffer), commands[index], orders[index]
        )


@entry
def _play_on(
    buffers: SandboxBuffers,
    board_buffer: Bytes,
    plans: Array,
    game: Game,
    horizon: int,
    work: int,
    most_cycles: int,
) -> tuple[int, float]:
    """Returns the cycles played, and the game's value; NaN if it has yet to end."""
    rules = as_rules(buffers.rules)
    board = as_state(board_buffer)
    matchup = as_matchup(buffers.matchup)
    started = board.time
    end = min(game.since + horizon, MAX_TIME)
    set_plans(matchup, game.player, plans[game.own], plans[game.other])
    begin_playout(matchup, game.seed + (started - game.since))
    work_limit = distances_of(matchup).work + work
    play_until(rules, board, matchup, min(end, started + most_cycles), work_limit)
    cycles = max(board.time - started, 1)
    if board.time < end and not is_over(board):
        return cycles, np.nan
    return cycles, _outcome(rules, board, game, as_evaluator(buffers.evaluator))
