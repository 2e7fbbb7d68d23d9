"""Sequential halving among each root's actions, on common random numbers.

The policy's own action, the *incumbent*, is never dropped, and each other candidate is measured by
its lead over that one in the same worlds. It takes the incumbent's place only if the lead is more
than luck would explain, and the more so the less the policy believes in it.
"""

import numpy as np

from playout.planning.forest import Forest
from playout.runtime.memory import Array

_MOST_CANDIDATES = 16
_FEWEST_WORLDS = 2  # for each candidate, or else there are fewer of those
_STANDARD_ERRORS = 1.5  # that a lead must exceed where the policy likes both actions equally
_MOST_STANDARD_ERRORS = 3.5
_FEW_WORLDS = 3  # an error that is measured in n worlds counts (1 + this / n) times
_TINY = 1e-30


class Halving:
    """Arrays are [trees, candidates], with the incumbents in column 0."""

    def __init__(self, forest: Forest, simulations: int, has_incumbents: bool) -> None:
        self._forest = forest
        self._simulations = simulations
        self._has_incumbents = has_incumbents
        edges = forest.root_edges
        most = max(min(_MOST_CANDIDATES, simulations // _FEWEST_WORLDS), min(simulations, 2))
        priors = np.where(edges["is_legal"], edges["prior"], -1)
        most = most if has_incumbents else simulations
        self._actions = np.argsort(-priors, axis=1, kind="stable")[:, :most]
        self._priors = np.take_along_axis(priors, self._actions, axis=1).astype(float)
        self._is_in = self._priors >= 0
        self._first_counts = self._is_in.sum(axis=1)
        self._worlds = np.zeros(self._actions.shape, int)
        self._leads = np.zeros(self._actions.shape)  # their sums
        self._squares = np.zeros(self._actions.shape)
        self._totals = np.zeros(forest.count)  # of the incumbents' returns

    def run_batch(self, width: int, time_share: float) -> bool:
        """Try the candidates in about `width` simulations a tree. False if none are left."""
        spent = self._worlds.sum(axis=1)
        self._drop(np.maximum(spent / self._simulations, time_share))
        counts = self._is_in.sum(axis=1)
        worlds = np.minimum(np.maximum(width // counts, 1), (self._simulations - spent) // counts)
        worlds[(counts == 1) & (spent > 0)] = 0
        if not worlds.any():
            return False
        tree_of = np.arange(len(worlds)).repeat(worlds)
        world, column = np.nonzero(self._is_in[tree_of])
        trees = tree_of[world]
        returns = self._forest.compare(trees, self._actions[trees, column], world)
        incumbents = returns[column == 0]
        leads = returns - incumbents[world]
        np.add.at(self._totals, tree_of, incumbents)
        np.add.at(self._worlds, (trees, column), 1)
        np.add.at(self._leads, (trees, column), leads)
        np.add.at(self._squares, (trees, column), leads**2)
        return True

    def _drop(self, shares: Array) -> None:
        """Halve each tree's candidates in equal parts of its budget, down to two."""
        phases = np.ceil(np.log2(self._first_counts))
        phase = np.floor(shares * phases) * (self._worlds[:, 0] > 0)
        wanted = np.maximum(np.ceil(self._first_counts / 2**phase), 2)
        if (wanted < self._is_in.sum(axis=1)).any():
            merits = np.where(self._is_in, self._values(), -np.inf)
            merits[:, 0] = np.inf
            ranks = np.argsort(np.argsort(-merits, axis=1, kind="stable"), axis=1)
            self._is_in &= ranks < wanted[:, None]

    def _is_exact(self) -> Array:
        """Where neither a candidate nor its incumbent has met chance."""
        is_noisy = np.take_along_axis(self._forest.noisy_actions(), self._actions, axis=1)
        return ~(is_noisy | is_noisy[:, :1])

    def _values(self) -> Array:
        edges = np.take_along_axis(self._forest.root_edges, self._actions, axis=1)
        backed_up = edges["total"] / np.maximum(edges["samples"], 1)
        incumbents = self._totals / np.maximum(self._worlds[:, 0], 1)
        paired = incumbents[:, None] + self._leads / np.maximum(self._worlds, 1)
        return np.where(self._worlds > 0, np.where(self._is_exact(), backed_up, paired), -np.inf)

    def _margins(self) -> Array:
        """How far each candidate must lead."""
        worlds = np.maximum(self._worlds, 1)
        variance = np.maximum(self._squares / worlds - (self._leads / worlds) ** 2, 0)
        variance = np.where(worlds > 1, variance, self._squares)
        errors = np.sqrt(variance / worlds) * (1 + _FEW_WORLDS / worlds)
        odds = np.log(np.maximum(self._priors[:, :1], _TINY) / np.maximum(self._priors, _TINY))
        wanted = np.minimum(np.sqrt(_STANDARD_ERRORS**2 + 2 * odds), _MOST_STANDARD_ERRORS)
        return np.where(self._is_exact(), 0, wanted * errors) * self._has_incumbents

    def result(self) -> tuple[Array, Array]:
        """[trees] chosen actions, and [trees, actions] values."""
        values = self._values()
        may_win = self._is_in | self._is_exact()
        best = np.where(may_win, values - self._margins(), -np.inf).argmax(axis=1)
        by_action = np.full(self._forest.root_edges.shape, -np.inf)
        np.put_along_axis(by_action, self._actions, values, axis=1)
        return self._actions[np.arange(len(best)), best], by_action
