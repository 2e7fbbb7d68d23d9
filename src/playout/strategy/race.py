"""Choosing a plan: races by successive halving, in long playouts that go on from cycle to cycle.

The runners are the plan in force, the portfolio, and variants of the first. In a heat, each plays
one game from the same state, against the same opponent and with the same luck.
"""

import math

import numpy as np

from playout.rts.copying import copy_buffer
from playout.rts.layout import MAX_TIME, as_state, is_over
from playout.rts.rules import as_rules
from playout.rts.state import State
from playout.runtime.jit import entry
from playout.runtime.memory import Array, Bytes
from playout.strategy.chart import as_chart
from playout.strategy.plans import as_records, roughen, vary
from playout.strategy.sandbox import Limit, Sandbox, draw_seed, outcome
from playout.strategy.script import as_theatre, brief, play_until

IN_FORCE = 0  # its place among the plans
_GUISES = 16  # in which each plan of the portfolio is met
_FIRST_HEATS = 4  # each later stage has half the runners and twice the heats
_MARGIN = 0.03  # by which the last challenger must lead
_MENACE = 3.0  # how much more often an opponent is drawn for the harm that it does
_MENACE_RATE = 0.3  # the weight of its latest heat
_WON = 0.7  # a mean value that only wins in nearly all games give


class Race:
    """`is_won` says whether the plan in force won nearly every game of the last race."""

    _is_under_way: bool  # a game, on `_board`

    def __init__(
        self, portfolio: Array, variants: int, sandbox: Sandbox, rng: np.random.Generator
    ) -> None:
        self._sandbox, self._rng, self._size = sandbox, rng, len(portfolio)
        self._runner_count = 1 + self._size + variants
        runners = portfolio[[0, *range(self._size), *[0] * variants]]
        self._numbers = np.vstack([runners, roughen(np.tile(portfolio, (_GUISES, 1)), rng)])
        self._menace = np.zeros(self._size)
        self._root, self._board = sandbox.board.copy(), sandbox.board.copy()
        self._is_first, self.is_won = True, False
        self._begin(np.arange(1, 1 + self._size))

    @property
    def plans(self) -> Array:
        """PLAN records: the one in force, the portfolio, the variants, and then the opponents."""
        return as_records(self._numbers)

    def opponents(self, count: int) -> Array:
        """Draw some, as places among the plans."""
        bounds = np.exp(_MENACE * self._menace).cumsum()
        which, guise = self._rng.random((2, count))
        guises = (guise * _GUISES).astype(np.int64)
        return self._runner_count + self._size * guises + bounds.searchsorted(which * bounds[-1])

    def run(self, state: State, player: int, limit: Limit) -> None:
        sandbox, plans = self._sandbox, self.plans
        while allowance := sandbox.allowance(limit):
            if not self._is_under_way:
                self._start_game(state)
            cycles, value = _play_on(
                *(sandbox.rules, self._board, sandbox.chart, sandbox.theatre, plans),
                *(player, self._runners[len(self._values)], self._opponent, self._seed),
                *(self._since, self._since + sandbox.horizon, allowance),
                math.ceil(min(limit.cycles - sandbox.cycles, sandbox.horizon)),
            )
            sandbox.account(cycles)
            self._is_under_way = math.isnan(value)
            if not self._is_under_way:
                self._values.append(value)
            if len(self._values) == len(self._runners):
                self._end_heat()

    def _begin(self, runners: Array) -> None:
        self._runners, self._totals = runners, np.zeros(len(runners))
        self._values: list[float] = []  # of this heat
        self._heats, self._stage_end, self._is_under_way = 0, _FIRST_HEATS, False

    def _start_game(self, state: State) -> None:
        if not self._values:
            copy_buffer(self._root, state.buffer)
            self._since, self._seed = state.time, draw_seed(self._rng)
            self._opponent = self.opponents(1)[0]
        copy_buffer(self._board, self._root)

    def _end_heat(self) -> None:
        rival, values = (self._opponent - self._runner_count) % self._size, self._values
        self._menace[rival] += _MENACE_RATE * (-sum(values) / len(values) - self._menace[rival])
        self._totals += values
        self._values, self._heats = [], self._heats + 1
        if self._is_first:  # there is no plan yet to stand by
            self._numbers[IN_FORCE] = self._numbers[self._runners[self._totals.argmax()]]
        if self._heats < self._stage_end:
            return
        if len(self._runners) > 2:
            self._halve()
        else:
            self._end_race()

    def _halve(self) -> None:
        """The plan in force runs to the end."""
        rank = np.lexsort((-self._totals, self._runners != IN_FORCE))
        kept = rank[: max(len(rank) // 2, 2)]
        self._runners, self._totals = self._runners[kept], self._totals[kept]
        self._stage_end = 2 * self._stage_end + _FIRST_HEATS

    def _end_race(self) -> None:
        means = self._totals / self._heats
        winner = (means + _MARGIN * (self._runners == IN_FORCE)).argmax()
        self._numbers[IN_FORCE] = self._numbers[self._runners[winner]]
        self._is_first, self.is_won = False, bool(means[winner] > _WON)
        variants = self._numbers[1 + self._size : self._runner_count]
        variants[:] = vary(self._numbers[IN_FORCE], len(variants), self._rng)
        self._begin(np.arange(self._runner_count))


@entry
def _play_on(
    rules_buffer: Bytes,
    board_buffer: Bytes,
    chart_buffer: Bytes,
    theatre_buffer: Bytes,
    plans: Array,
    player: int,
    own: int,
    other: int,
    seed: int,
    since: int,
    end: int,
    work: int,
    most_cycles: int,
) -> tuple[int, float]:
    """Returns the cycles played, and the game's value; NaN if it has yet to end."""
    rules, board, chart = as_rules(rules_buffer), as_state(board_buffer), as_chart(chart_buffer)
    theatre, started = as_theatre(theatre_buffer), board.time
    brief(theatre, plans, player, own, other, seed + (started - since))
    play_until(rules, board, chart, theatre, min(end, started + most_cycles), chart.work + work)
    is_done = board.time >= min(end, MAX_TIME) or is_over(board)
    return max(board.time - started, 1), outcome(rules, board, player, since) if is_done else np.nan
