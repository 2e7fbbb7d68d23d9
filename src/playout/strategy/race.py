"""Choosing a plan: races by successive halving, in long playouts that go on from cycle to cycle.

The runners are the plan in force, the portfolio, and variants of the first. In a heat, each plays
one game from the same state, against the same opponent and with the same luck.
"""

import numpy as np

from playout.rts.copying import copy_buffer
from playout.rts.layout import MAX_TIME, as_state, is_over
from playout.rts.rules import as_rules
from playout.rts.state import State
from playout.runtime.jit import entry
from playout.runtime.memory import Array, Bytes
from playout.runtime.rng import MAX_SEED
from playout.strategy.chart import as_chart
from playout.strategy.plans import HIGH, LOW, PLAIN, STRATEGY, as_records
from playout.strategy.sandbox import Limit, Sandbox, outcome
from playout.strategy.script import as_theatre, brief, play_until

import os
IN_FORCE = 0  # its place among the plans
_VARIANTS = int(os.environ.get("VARIANTS", 15))
_CHANGES = 2  # in a variant, on average
_FIRST_HEATS = int(os.environ.get("HEATS", 4))  # each later stage has half the runners and twice the heats
_MARGIN = 0.03  # by which the last challenger must lead
_MENACE = 3.0  # how much more often an opponent is drawn for the harm that it does
_MENACE_MEMORY = 0.7
_WON = 0.7  # a mean value that few games but wins give
_SLICE_WORK = 200_000


class Race:
    """`plans` holds the runners, and then the opponents: each plan as it is, and with plain styles."""

    def __init__(self, portfolio: Array, sandbox: Sandbox, rng: np.random.Generator) -> None:
        self._sandbox, self._rng, self._size = sandbox, rng, len(portfolio)
        plainly = np.hstack([portfolio[:, : len(STRATEGY)], np.tile(PLAIN[len(STRATEGY) :], (self._size, 1))])
        variants = np.tile(portfolio[0], (_VARIANTS, 1))
        self._numbers = np.vstack([portfolio[0], portfolio, variants, portfolio, plainly])
        self.plans = as_records(self._numbers)
        self._runner_count = 1 + self._size + _VARIANTS
        self._menace = np.zeros(self._size)
        self._root, self._board = sandbox.board.copy(), sandbox.board.copy()
        self._is_first, self.is_won = True, False
        self._begin(np.arange(1, 1 + self._size))

    def opponents(self, count: int) -> Array:
        """Draw some, as places among the plans."""
        weights = np.exp(_MENACE * self._menace)
        drawn = self._rng.choice(self._size, count, p=weights / weights.sum())
        return self._runner_count + drawn + self._size * self._rng.integers(2, size=count)

    def run(self, state: State, player: int, limit: Limit) -> None:
        sandbox = self._sandbox
        while allowance := sandbox.allowance(limit):
            if self._turn == 0 and not self._is_under_way:
                self._start_heat(state)
            if not self._is_under_way:
                copy_buffer(self._board, self._root)
            seats = (self._runners[self._turn], self._opponent)
            cycles, value = _play_on(
                *(sandbox.rules, self._board, sandbox.chart, sandbox.theatre, self.plans),
                *(*(seats[::-1] if player else seats), player, self._seed, self._since),
                *(self._since + sandbox.horizon, min(allowance, _SLICE_WORK)),
                int(min(limit.cycles - sandbox.cycles, sandbox.horizon)) + 1,
            )
            sandbox.account(cycles)
            self._is_under_way = value != value
            if not self._is_under_way:
                self._record(value)

    def _begin(self, runners: Array) -> None:
        self._runners, self._totals = runners, np.zeros(len(runners))
        self._values = np.zeros(len(runners))
        self._heats, self._stage_heats, self._stage_end = 0, _FIRST_HEATS, _FIRST_HEATS
        self._turn, self._is_under_way, self._worst = 0, False, 1.0

    def _start_heat(self, state: State) -> None:
        copy_buffer(self._root, state.buffer)
        self._since, self._seed = state.time, int(self._rng.integers(MAX_SEED))
        self._opponent = self.opponents(1)[0]

    def _record(self, value: float) -> None:
        self._values[self._turn] = value
        self._turn += 1
        if self._turn < len(self._runners):
            return
        values, rival = self._values[: self._turn], (self._opponent - self._runner_count) % self._size
        self._totals += values
        self._turn, self._heats = 0, self._heats + 1
        self._menace += _MENACE_RATE * self._surprise(values, rival)
        if self._is_first:
            self._numbers[IN_FORCE] = self._numbers[self._runners[self._totals.argmax()]]
        if self._heats == self._stage_end:
            self._end_stage()

    def _surprise(self, values: Array, rival: int) -> Array:
        change = np.zeros(self._size)
        change[rival] = -values.mean() - self._menace[rival]
        return change

    def _end_stage(self) -> None:
        means = self._totals / self._heats
        if len(means) > 2:
            rank = np.argsort(-(means + 2 * (self._runners == IN_FORCE)), kind="stable")
            kept = rank[: max(len(rank) // 2, 2)]
            self._runners, self._totals = self._runners[kept], self._totals[kept]
            self._stage_heats *= 2
            self._stage_end += self._stage_heats
            return
        winner = (means + _MARGIN * (self._runners == IN_FORCE)).argmax()
        self._numbers[IN_FORCE] = self._numbers[self._runners[winner]]
        self._is_first, self.is_won, self.value = False, means[winner] > _WON, means[winner]
        self._vary()
        self._begin(np.arange(self._runner_count))

    def _vary(self) -> None:
        count = len(STRATEGY)
        variants = self._numbers[1 + self._size : self._runner_count]
        variants[:] = self._numbers[IN_FORCE]
        is_changed = self._rng.random((_VARIANTS, count)) < (_CHANGES - 1) / count
        is_changed[np.arange(_VARIANTS), self._rng.integers(count, size=_VARIANTS)] = True
        drawn = self._rng.uniform(LOW[:count], HIGH[:count], (_VARIANTS, count))
        np.copyto(variants[:, :count], drawn, where=is_changed)


_MENACE_RATE = 0.3


@entry
def _play_on(
    rules_buffer: Bytes,
    board_buffer: Bytes,
    chart_buffer: Bytes,
    theatre_buffer: Bytes,
    plans: Array,
    first: int,
    second: int,
    player: int,
    seed: int,
    since: int,
    end: int,
    work: int,
    most_cycles: int,
) -> tuple[int, float]:
    """Returns the cycles played, and the game's value; NaN if it has yet to end."""
    rules, board, chart = as_rules(rules_buffer), as_state(board_buffer), as_chart(chart_buffer)
    theatre, started = as_theatre(theatre_buffer), board.time
    brief(theatre, plans, first, second, seed + (started - since))
    play_until(rules, board, chart, theatre, min(end, started + most_cycles), chart.work + work)
    is_done = board.time >= min(end, MAX_TIME) or is_over(board)
    return max(board.time - started, 1), outcome(rules, board, player, since) if is_done else np.nan
