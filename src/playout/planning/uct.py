"""Depth-limited UCT from many states at once.

Kernels walk the trees. Between them the simulator and the leaf evaluator are each called for the
whole batch, so they can be written in NumPy, Numba or JAX.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from playout.planning import uct_kernels as kernels
from playout.planning.uct_options import UctOptions
from playout.runtime.errors import InputError
from playout.runtime.memory import Array
from playout.simulators.acting import Actor, Value, roll_out
from playout.simulators.validation import ValidatedSimulator

_CHUNK_BYTES = 2**28
_MAX_TREE_BYTES = 2**32
_FULL_BATCH = 512
_SIMULATIONS_PER_LANE = 16  # at least, so that a tree still learns from its earlier simulations


class PlanResult(NamedTuple):
    """What `plan` gives: the search's result for each of n states.

    Attributes:
        actions: [n] best actions.
        values: [n] values of those, which are the paper's Û.
        action_values: [n, actions], with -inf for one that is illegal or was not tried.
        visits: [n, actions] numbers of simulations.
    """

    actions: Array
    values: Array
    action_values: Array
    visits: Array


@dataclass(frozen=True)
class Search:
    """Leaves are valued by `options.rollout` steps of `actor`, and then the discounted `value`."""

    simulator: ValidatedSimulator
    options: UctOptions
    gamma: float
    actor: Actor
    value: Value | None

    def run(self, states: Array, rng: Generator) -> PlanResult:
        """Search from each state, a chunk of them at a time."""
        edges = self.simulator.action_count * kernels.EDGE.itemsize
        tree_bytes = (self.options.simulations + 1) * (
            kernels.NODE.itemsize + edges + states[:1].nbytes
        )
        if tree_bytes > _MAX_TREE_BYTES:
            raise InputError(f"one tree would take {tree_bytes:,} bytes; use fewer simulations")
        size = min(max(_CHUNK_BYTES // tree_bytes, 1), 2 * _FULL_BATCH)
        chunks = np.array_split(states, -(-len(states) // size))
        results = [_Forest(self, chunk, rng).grow() for chunk in chunks]
        return PlanResult._make(map(np.concatenate, zip(*results, strict=True)))

    def evaluate(self, states: Array, steps: int, rng: Generator) -> Array:
        return roll_out(self.simulator, states, self.actor, steps, self.gamma, self.value, rng)


class _Forest:
    """With few roots, several simulations of each are under way at once, to fill the batches."""

    def __init__(self, search: Search, roots: Array, rng: Generator) -> None:
        self._search = search
        self._rng = rng
        self._root_count = len(roots)
        room = len(roots) * (search.options.simulations + 1)
        self._states = np.empty((room, *roots.shape[1:]), roots.dtype)
        self._states[: len(roots)] = roots
        self._used = len(roots)

        most = search.options.simulations // _SIMULATIONS_PER_LANE
        self._width = max(min(_FULL_BATCH // 2 // len(roots), most, _FULL_BATCH // 16), 1)
        lanes = np.zeros(len(roots) * self._width, kernels.LANE)
        lanes["tree"] = np.arange(len(lanes)) % len(roots)
        self._lanes = lanes
        self._asks = np.empty((3, len(lanes)), np.int64)

        self._nodes = np.empty(room, kernels.NODE)
        self._edges = np.empty((room, search.simulator.action_count), kernels.EDGE)
        kernels.plant(self._nodes, self._edges, _writable(search.simulator.full_masks(roots)))
        self._settings = _settings(search, seed=int(rng.integers(2**63)))

    def grow(self) -> PlanResult:
        for left in range(self._search.options.simulations, 0, -self._width):
            self._simulate(self._lanes[: min(left, self._width) * self._root_count])
        edges = self._edges[: self._root_count]
        values = np.full(edges.shape, -np.inf)
        np.divide(edges["total"], edges["samples"], values, where=edges["samples"] > 0)
        visits = edges["entries"].copy()
        return PlanResult(values.argmax(axis=1), values.max(axis=1), values, visits)

    def _simulate(self, lanes: Array) -> None:
        """One simulation in each lane."""
        is_new = True
        while count := kernels.descend(
            self._settings, self._nodes, self._edges, lanes, is_new, self._asks
        ):
            self._sample(lanes, count)
            is_new = False
        values = self._evaluate(lanes["node"])
        kernels.back_up(self._settings, self._nodes, self._edges, lanes, values)

    def _sample(self, lanes: Array, count: int) -> None:
        simulator = self._search.simulator
        _, parents, actions = self._asks[:, :count]
        after = simulator.step(self._states.take(parents, axis=0), actions.copy(), self._rng)
        kinds = np.where(after.terminated, kernels.TERMINATED, after.truncated * kernels.TRUNCATED)
        masks = simulator.full_masks(after.states, kinds == kernels.OPEN)
        answers = simulator.keys(after.states), after.rewards, kinds, after.certain, masks
        outcomes = tuple(map(_writable, answers))
        places = np.empty(count, np.int64)
        self._used = kernels.attach(
            self._settings,
            self._nodes,
            self._edges,
            lanes,
            self._asks,
            self._used,
            outcomes,
            places,
        )
        self._states[places] = after.states

    def _evaluate(self, leaves: Array) -> Array:
        values = np.zeros(len(leaves))
        kinds = self._nodes["kind"][leaves]
        for kind, steps in ((kernels.OPEN, self._search.options.rollout), (kernels.TRUNCATED, 0)):
            if (rows := np.flatnonzero(kinds == kind)).size:
                states = self._states.take(leaves[rows], axis=0)
                values[rows] = self._search.evaluate(states, steps, self._rng)
        return values


def _settings(search: Search, seed: int) -> Array:
    """One UCT record."""
    options = search.options
    settings = np.zeros(1, kernels.UCT)
    settings["rng"]["counter"] = seed
    settings["gamma"] = search.gamma
    settings["exploration"] = options.exploration
    settings["temperature"] = options.temperature if options.selection == "softmax" else 0
    settings["widening"] = options.widening
    settings["depth"] = options.depth
    settings["breadth"] = options.breadth
    return settings


def _writable(array: Array) -> Array:
    """In the one layout that the kernels are compiled for."""
    return array if array.flags.c_contiguous and array.flags.writeable else array.copy()
