"""Choosing a plan: races by successive halving, in long playouts that go on from cycle to cycle.

The runners are the plan in force, the portfolio, and variants of the first. In a heat, each plays
one game from the same state, against the same opponent and from the same seed.
"""

import numpy as np

from playout.microrts.engine.copying import copy_buffer
from playout.microrts.engine.state import State
from playout.microrts.policies.script.plans import as_records, roughen, vary
from playout.microrts.search.halving import halve
from playout.microrts.search.sandbox import Game, Limit, Sandbox, draw_seed
from playout.runtime.memory import Array

IN_FORCE = 0  # its place among the plans
_GUISES = 16  # in which each plan of the portfolio is met
_FIRST_HEATS = 4  # each later stage has half the runners and twice the heats
_MARGIN = 0.03  # by which the last challenger must lead
_DIFFICULTY = 3.0  # how much more often an opponent is drawn for the harm that it does
_DIFFICULTY_RATE = 0.3  # the weight of its latest heat
_WON = 0.7  # a mean value that only wins in nearly all games give


class Race:
    """`is_won` says whether the plan in force won nearly every game of the last race."""

    def __init__(
        self, portfolio: Array, variants: int, sandbox: Sandbox, rng: np.random.Generator
    ) -> None:
        self._sandbox = sandbox
        self._rng = rng
        self._size = len(portfolio)
        self._runner_count = 1 + self._size + variants
        runners = portfolio[[0, *range(self._size), *[0] * variants]]
        self._numbers = np.vstack([runners, roughen(np.tile(portfolio, (_GUISES, 1)), rng)])
        self._difficulty = np.zeros(self._size)
        self._root = sandbox.board.copy()
        self._board = sandbox.board.copy()
        self._game: Game | None = None  # under way, on `_board`
        self._is_first = True
        self.is_won = False
        self._begin(np.arange(1, 1 + self._size))

    @property
    def plans(self) -> Array:
        """PLAN records: the one in force, the portfolio, the variants, and then the opponents."""
        return as_records(self._numbers)

    def opponents(self, count: int) -> Array:
        """Draw some, as places among the plans."""
        bounds = np.exp(_DIFFICULTY * self._difficulty).cumsum()
        which, guise = self._rng.random((2, count))
        guises = (guise * _GUISES).astype(np.int64)
        return self._runner_count + self._size * guises + bounds.searchsorted(which * bounds[-1])

    def run(self, state: State, player: int, limit: Limit) -> None:
        sandbox = self._sandbox
        plans = self.plans
        while sandbox.allowance(limit):
            self._game = self._game or self._start_game(state, player)
            if (value := sandbox.play_on(self._board, plans, self._game, limit)) is None:
                break
            self._game = None
            self._values.append(value)
            if len(self._values) == len(self._runners):
                self._end_heat()

    def _begin(self, runners: Array) -> None:
        self._runners = runners
        self._totals = np.zeros(len(runners))
        self._values: list[float] = []  # of this heat
        self._heats = 0
        self._stage_end = _FIRST_HEATS

    def _start_game(self, state: State, player: int) -> Game:
        if not self._values:
            copy_buffer(self._root, state.buffer)
            self._heat = Game(
                player, 0, int(self.opponents(1)[0]), draw_seed(self._rng), state.time
            )
        copy_buffer(self._board, self._root)
        return self._heat._replace(own=int(self._runners[len(self._values)]))

    def _end_heat(self) -> None:
        rival = (self._heat.other - self._runner_count) % self._size
        values = self._values
        self._difficulty[rival] += _DIFFICULTY_RATE * (
            -sum(values) / len(values) - self._difficulty[rival]
        )
        self._totals += values
        self._values = []
        self._heats = self._heats + 1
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
        ranking, count = halve(np.where(self._runners == IN_FORCE, np.inf, self._totals), fewest=2)
        kept = ranking[:count]
        self._runners = self._runners[kept]
        self._totals = self._totals[kept]
        self._stage_end = 2 * self._stage_end + _FIRST_HEATS

    def _end_race(self) -> None:
        means = self._totals / self._heats
        winner = (means + _MARGIN * (self._runners == IN_FORCE)).argmax()
        self._numbers[IN_FORCE] = self._numbers[self._runners[winner]]
        self._is_first = False
        self.is_won = bool(means[winner] > _WON)
        variants = self._numbers[1 + self._size : self._runner_count]
        variants[:] = vary(self._numbers[IN_FORCE], len(variants), self._rng)
        self._begin(np.arange(self._runner_count))
