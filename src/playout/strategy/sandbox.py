"""Python's side of games between plans: their memory, and the budget that they spend."""

import math
import time
from typing import NamedTuple

import numpy as np

from playout.rts.actions import WAIT_ACTION
from playout.rts.copying import copy_state
from playout.rts.issue import ORDER, write_order
from playout.rts.layout import NEUTRAL, StateRecord, as_state, is_over, unit_at
from playout.rts.position import Order
from playout.rts.rules import RulesRecord, as_rules
from playout.rts.state import State
from playout.runtime.jit import entry, kernel
from playout.runtime.memory import Array, Bytes, reserve, view
from playout.runtime.rng import MAX_SEED
from playout.runtime.workers import check_not_stopped
from playout.search.rollout import evaluate
from playout.strategy.camp import COMMAND
from playout.strategy.chart import as_chart, draw_chart, new_chart, work_done
from playout.strategy.roles import roles_of
from playout.strategy.script import THEATRE, as_theatre, brief, command, play_until

PLAYOUT_CYCLES = 100  # a longer playout counts as several
_LEAST_HORIZON, _HORIZON_PER_STEP = 1000, 25  # the cycles of a game, for each step across the map
NO_LIMIT = 2**62
_UNFINISHED_SHARE = 0.6  # of the evaluation, for a game that has not ended
_CONTEMPT = 0.2  # is taken from that, so that an even fight beats a stalemate
_DISCOUNT_PER_CYCLE = 0.9999
_LEAST_WORK, _MOST_WORK = 50, 10**6  # of a kernel's call, which Ctrl-C must wait for
_FIRST_PACE = 2e6  # work in a second, until it has been measured
_PACE_SECONDS = 0.02  # about how far back the measurement looks


def draw_seed(rng: np.random.Generator) -> int:
    """One that leaves room to count on from it."""
    return int(rng.integers(MAX_SEED // 2))


class Limit(NamedTuple):
    """Until when to think: a count of the sandbox's simulated cycles, and a `time.monotonic()`."""

    cycles: float
    deadline: float


class Sandbox:
    """It serves the states of one map and unit table."""

    def __init__(self, state: State) -> None:
        self.rules, self._map = state.setting.rules, _map_of(state)
        self.chart = new_chart(state.setting.grid.cell_count)
        self.theatre = reserve(THEATRE.itemsize)
        view(self.theatre, THEATRE)["camps"]["roles"] = roles_of(state.table)
        self.board = state.buffer.copy()  # for playouts
        self.horizon = _LEAST_HORIZON + _HORIZON_PER_STEP * (state.width + state.height)
        self.cycles, self._pace, self._piles = 0, _FIRST_PACE, -1
        self.follow(state)

    def serves(self, state: State) -> bool:
        return _map_of(state) == self._map

    def follow(self, state: State) -> None:
        """Draw the chart again if a pile has come or gone."""
        if (piles := state.record["sides"][NEUTRAL]["units"]) != self._piles:
            self._piles = piles
            _draw(state.buffer, self.chart)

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
        self._started, self._work = time.monotonic(), work_done(self.chart)
        work = min((limit.deadline - self._started) * self._pace / 2, _MOST_WORK)
        return int(work) if work >= _LEAST_WORK and self.cycles < limit.cycles else 0

    def account(self, cycles: int) -> None:
        """Count what the kernel did with it."""
        self.cycles += cycles
        seconds, work = time.monotonic() - self._started, work_done(self.chart) - self._work
        self._pace = (self._pace * _PACE_SECONDS + work) / (_PACE_SECONDS + seconds)

    def commands(self, state: State, player: int, plans: Array, plan: int, seed: int) -> Array:
        """What the script does under a plan, as COMMAND records."""
        found = np.empty(state.record["slots"], COMMAND)
        fixed = self.rules, state.buffer, self.chart, self.theatre
        return found[: _command(*fixed, plans, plan, player, seed, found)]

    def orders(self, state: State, commands: Array) -> list[Order]:
        """A unit that waits is asked again in the next cycle."""
        records = np.empty(len(commands), ORDER)
        _write_orders(self.rules, state.buffer, commands, records)
        return state.setting.decode(records)

    def duels(self, start: State, plans: Array, pairs: Array, seeds: Array) -> Array:
        """[game]: for each pair of plans, the first one's mean value over both seats."""
        check_not_stopped()
        values, fixed = np.empty(len(pairs)), (self.board, self.chart, self.theatre, plans)
        _duel(self.rules, start.buffer, *fixed, pairs, seeds, start.time + self.horizon, values)
        return values


def _map_of(state: State) -> tuple[object, ...]:
    return state.table, state.width, state.setting.terrain


@kernel
def outcome(rules: RulesRecord, state: StateRecord, player: int, since: int) -> float:
    """From -1 to 1. A win counts for more than any lead, and an early one for more still."""
    discount = math.pow(_DISCOUNT_PER_CYCLE, state.time - since)
    if is_over(state):
        return discount * ((state.sides[player].units > 0) - (state.sides[1 - player].units > 0))
    return discount * (_UNFINISHED_SHARE * evaluate(rules, state, player, True) - _CONTEMPT)


@entry
def _draw(state_buffer: Bytes, chart_buffer: Bytes) -> None:
    draw_chart(as_state(state_buffer), as_chart(chart_buffer))


@entry
def _command(
    rules_buffer: Bytes,
    state_buffer: Bytes,
    chart_buffer: Bytes,
    theatre_buffer: Bytes,
    plans: Array,
    plan: int,
    player: int,
    seed: int,
    found: Array,
) -> int:
    theatre = as_theatre(theatre_buffer)
    brief(theatre, plans, player, plan, plan, seed)
    camp = theatre.camps[player]
    count = command(as_rules(rules_buffer), as_state(state_buffer), as_chart(chart_buffer), camp)
    for index in range(count):
        found[index] = camp.commands[index]
    return count


@entry
def _write_orders(rules_buffer: Bytes, state_buffer: Bytes, commands: Array, orders: Array) -> None:
    rules, state = as_rules(rules_buffer), as_state(state_buffer)
    for index in range(len(commands)):
        given = commands[index]
        write_order(rules, state, unit_at(state, given.slot), given.action, orders[index])
        if given.action == WAIT_ACTION:
            orders[index].first = 1


@entry
def _duel(
    rules_buffer: Bytes,
    start_buffer: Bytes,
    board_buffer: Bytes,
    chart_buffer: Bytes,
    theatre_buffer: Bytes,
    plans: Array,
    pairs: Array,
    seeds: Array,
    end: int,
    values: Array,
) -> None:
    rules, start, board = as_rules(rules_buffer), as_state(start_buffer), as_state(board_buffer)
    theatre = as_theatre(theatre_buffer)
    for game in range(len(pairs)):
        values[game] = 0
        for player in range(2):
            copy_state(board, start)
            brief(theatre, plans, player, pairs[game, 0], pairs[game, 1], seeds[game])
            play_until(rules, board, as_chart(chart_buffer), theatre, end, NO_LIMIT)
            values[game] += outcome(rules, board, player, start.time) / 2
