"""Python's side of games between plans: their memory, and the budget that they spend."""

import math
import time
from typing import NamedTuple

import numpy as np

from playout.rts.copying import copy_state
from playout.rts.issue import ORDER, write_order
from playout.rts.layout import NEUTRAL, StateRecord, as_state, is_over, unit_at
from playout.rts.position import Order
from playout.rts.rules import RulesRecord, as_rules
from playout.rts.state import State
from playout.runtime.jit import entry, kernel
from playout.runtime.memory import Array, Bytes, reserve, view
from playout.runtime.workers import check_not_stopped
from playout.search.rollout import evaluate
from playout.strategy.camp import COMMAND
from playout.strategy.chart import CHART, as_chart, draw_chart, new_chart
from playout.strategy.roles import roles_of
from playout.strategy.script import THEATRE, as_theatre, brief, command, play_until

PLAYOUT_CYCLES = 100  # a longer playout counts as several
NO_LIMIT = 2**62
_UNFINISHED_SHARE = 0.7  # of the evaluation, for a game that has not ended
_DISCOUNT_PER_CYCLE = 0.9999
_FIRST_PACE = 5e5  # work in a second, until it has been measured; a slow machine's
_PACE_MEMORY = 0.9


class Limit(NamedTuple):
    """Until when to think: a count of the sandbox's simulated cycles, and a `time.monotonic()`."""

    cycles: float
    deadline: float


class Sandbox:
    """It serves the states of one map and unit table."""

    def __init__(self, state: State) -> None:
        self.rules, self._terrain = state.setting.rules, state.setting.terrain
        self.chart, self.theatre = new_chart(state.setting.grid.cell_count), reserve(THEATRE.itemsize)
        view(self.theatre, THEATRE)["camps"]["roles"] = roles_of(state.table)
        self._work = view(self.chart, CHART)["work"]
        self.board = state.buffer.copy()  # for playouts
        self.horizon = 1000 + 25 * (state.width + state.height)
        self.cycles, self._pace, self._piles = 0, _FIRST_PACE, -1
        self.follow(state)

    def serves(self, state: State) -> bool:
        return state.setting.rules is self.rules and state.setting.terrain == self._terrain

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
        """The work that is sure to be done within a limit; 0 once that is reached."""
        check_not_stopped()
        self._started, self._work_before = time.monotonic(), int(self._work[0])
        if self.cycles >= limit.cycles:
            return 0
        return int(max(min((limit.deadline - self._started) * self._pace / 2, NO_LIMIT), 0))

    def account(self, cycles: int) -> None:
        """Count what a kernel did with the last allowance."""
        self.cycles += cycles
        seconds, work = time.monotonic() - self._started, int(self._work[0]) - self._work_before
        if seconds > 0 and work > 0:
            self._pace += (1 - _PACE_MEMORY) * (work / seconds - self._pace)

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
        """[game]: the value for player 0 of a game between each of [game, player] plans."""
        check_not_stopped()
        values, fixed = np.empty(len(pairs)), (self.board, self.chart, self.theatre, plans)
        _duel(self.rules, start.buffer, *fixed, pairs, seeds, start.time + self.horizon, values)
        return values


@kernel
def outcome(rules: RulesRecord, state: StateRecord, player: int, since: int) -> float:
    """From -1 to 1. A win counts for more than any lead, and an early one for more still."""
    discount = math.pow(_DISCOUNT_PER_CYCLE, state.time - since)
    if is_over(state):
        return discount * ((state.sides[player].units > 0) - (state.sides[1 - player].units > 0))
    return discount * _UNFINISHED_SHARE * evaluate(rules, state, player, True)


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
    brief(theatre, plans, plan, plan, seed)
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
        if given.action == 0:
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
        copy_state(board, start)
        brief(theatre, plans, pairs[game, 0], pairs[game, 1], seeds[game])
        play_until(rules, board, as_chart(chart_buffer), theatre, end, NO_LIMIT)
        values[game] = outcome(rules, board, 0, start.time)
