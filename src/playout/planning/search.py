"""Tree search from many states at once, within a budget of simulations or of time."""

import math
import time
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from playout.planning.forest import Forest, Problem
from playout.planning.halving import Halving
from playout.planning.options import DEFAULT_SIMULATIONS
from playout.runtime.errors import InputError
from playout.runtime.memory import Array

_CHUNK_BYTES = 2**28
_MAX_TREE_BYTES = 2**32
_FULL_BATCH = 512
_SIMULATIONS_PER_LANE = 16  # at least, so that a tree still learns from its earlier simulations
_SIMULATIONS_PER_PAIRED_LANE = 8


class _Choices(NamedTuple):
    actions: Array
    values: Array
    action_values: Array
    visits: Array


class PlanResult(_Choices):
    """What `plan` gives: the search's result for each of n states.

    Attributes:
        actions: [n] chosen actions. With a policy, another action replaces that policy's only if
            its value is clearly higher.
        values: [n] values of those, which are the paper's Û.
        action_values: [n, actions], with -inf for one that is illegal or was not tried.
        visits: [n, actions] numbers of simulations, with any that were reused.
        principal_variations: For each state, the list of actions that the search expects: the
            chosen one, and then those that follow its likeliest outcomes.
    """

    principal_variations: list[list[int]]
    forest: Forest | None = None  # for the next move to reuse, unless the trees were too many

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy leaves the trees behind, as they hold the simulator."""
        return PlanResult, tuple(self), {"principal_variations": self.principal_variations}


def search(
    problem: Problem,
    states: Array,
    rng: Generator,
    earlier: Forest | None = None,
    are_observed: bool = True,
) -> PlanResult:
    """Search from each state, a chunk of them at a time.

    Unless the states `are_observed`, their observations are unknown, and so is the policy's choice.
    """
    options = problem.options
    expected = min(options.simulations, DEFAULT_SIMULATIONS) if options.ms else options.simulations
    tree_bytes = (expected + 1) * problem.node_bytes(states)
    if tree_bytes > _MAX_TREE_BYTES:
        raise InputError(f"one tree would take {tree_bytes:,} bytes; use fewer simulations")
    size = min(max(_CHUNK_BYTES // tree_bytes, 1), 2 * _FULL_BATCH)
    chunks = np.array_split(states, -(-len(states) // size))
    choices = []
    lines = []
    for chunk in chunks:
        clock = _Clock((options.ms or math.inf) / 1000 / len(chunks))
        forest = Forest(problem, chunk, len(chunk) * (expected + 1), rng)
        if earlier:
            forest.inherit(earlier)
        if problem.has_prior:
            actions, values = _halve(forest, options.simulations, expected, clock, are_observed)
        else:
            actions, values = _follow_bounds(forest, options.simulations, expected, clock)
        chosen = values[np.arange(len(actions)), actions]
        choices.append(_Choices(actions, chosen, values, forest.root_edges["entries"].copy()))
        lines += forest.lines(actions)
    result = PlanResult(*map(np.concatenate, zip(*choices, strict=True)))
    result.principal_variations = lines
    result.forest = forest if len(chunks) == 1 else None
    return result


class _Clock:
    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._started = self._last = time.monotonic()
        self.share = 0.0  # of the time, that has passed

    def allows_another(self, forest: Forest) -> bool:
        """Whether there is time and memory for another batch like the last."""
        now = time.monotonic()
        last = now - self._last
        self._last = now
        self.share = (now - self._started) / self._seconds
        has_room = self._seconds == math.inf or forest.nbytes < 2 * _CHUNK_BYTES
        return has_room and self.share + last / self._seconds <= 1


def _follow_bounds(
    forest: Forest, simulations: int, expected: int, clock: _Clock
) -> tuple[Array, Array]:
    """With few roots, several simulations of each are under way at once, to fill the batches."""
    most = min(expected // _SIMULATIONS_PER_LANE, _FULL_BATCH // 16)
    width = max(min(_FULL_BATCH // 2 // forest.count, most), 1)
    for left in range(simulations, 0, -width):
        forest.simulate(np.arange(min(left, width) * forest.count) % forest.count)
        if not clock.allows_another(forest):
            break
    edges = forest.root_edges
    values = np.full(edges.shape, -np.inf)
    np.divide(edges["total"], edges["samples"], values, where=edges["samples"] > 0)
    return values.argmax(axis=1), values


def _halve(
    forest: Forest, simulations: int, expected: int, clock: _Clock, are_observed: bool
) -> tuple[Array, Array]:
    halving = Halving(forest, simulations, has_incumbents=are_observed)
    width = min(4 * _FULL_BATCH // forest.count, expected // _SIMULATIONS_PER_PAIRED_LANE)
    while halving.run_batch(width, clock.share) and clock.allows_another(forest):
        pass
    return halving.result()
