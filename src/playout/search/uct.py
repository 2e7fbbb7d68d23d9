"""Depth-limited UCT from many states at once.

Kernels walk the trees. Between them the simulator and the leaf evaluator are each called for the
whole batch, so they can be written in NumPy, Numba or JAX.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from msgspec import Meta, Struct

from playout.mdp.acting import Actor, Rng, Value, as_actor, roll_out
from playout.mdp.adapt import as_simulator, discount_of
from playout.mdp.checked import Checked
from playout.runtime.errors import InputError
from playout.runtime.memory import Array
from playout.runtime.options import read_options
from playout.runtime.rng import check_seed
from playout.search import uct_kernels as kernels

_CHUNK_BYTES = 2**28
_MAX_TREE_BYTES = 2**32
_FULL_BATCH = 512
_SIMULATIONS_PER_LANE = 16  # at least, so that a tree still learns from its earlier simulations


class UctOptions(Struct, frozen=True, kw_only=True):
    simulations: Annotated[int, Meta(ge=1, le=10**7)] = 400
    depth: Annotated[int, Meta(ge=1, le=10**4)] = 7
    rollout: Annotated[int, Meta(ge=0, le=10**6)] = (
        5  # policy steps before the value, the paper's h
    )
    selection: Literal["argmax", "softmax"] = "argmax"
    exploration: Annotated[float, Meta(ge=0, le=1000)] = 2.0
    temperature: Annotated[float, Meta(gt=0, le=1000)] = 0.1  # of the softmax
    # An action may have as many different successors as its visits to this power.
    widening: Annotated[float, Meta(gt=0, le=1)] = 0.5
    # Above 0, a node below the root tries only this many actions times the square root of its
    # visits, starting with the action that led to it. Trees get deeper where actions are many.
    breadth: Annotated[float, Meta(ge=0, le=1000)] = 0.0


class Plan(NamedTuple):
    """The search's result for each state."""

    actions: Array  # [n]
    values: Array  # [n]: the chosen action's value, which is the paper's Û
    action_values: Array  # [n, actions]: -inf for one that is illegal or was not tried
    visits: Array  # [n, actions]


@dataclass(frozen=True)
class Search:
    """Leaves are valued by `options.rollout` steps of `actor`, and then the discounted `value`."""

    simulator: Checked
    options: UctOptions
    gamma: float
    actor: Actor
    value: Value | None

    def run(self, states: Array, rng: Rng) -> Plan:
        """Search from each state, a chunk of them at a time."""
        edges = self.simulator.action_count * kernels.EDGE.itemsize
        tree_bytes = (self.options.simulations + 1) * (
            kernels.NODE.itemsize + edges + states[:1].nbytes
        )
        if tree_bytes > _MAX_TREE_BYTES:
            raise InputError(f"one tree would take {tree_bytes:,} bytes; use fewer simulations")
        size = min(max(_CHUNK_BYTES // tree_bytes, 1), 2 * _FULL_BATCH)
        chunks = np.array_split(states, -(-len(states) // size))
        plans = [_Forest(self, chunk, rng).grow() for chunk in chunks]
        return Plan(*map(np.concatenate, zip(*plans, strict=True)))

    def evaluate(self, states: Array, steps: int, rng: Rng) -> Array:
        return roll_out(self.simulator, states, self.actor, steps, self.gamma, self.value, rng)


class _Forest:
    """With few roots, several simulations of each are under way at once, to fill the batches."""

    def __init__(self, search: Search, roots: Array, rng: Rng) -> None:
        self._search, self._rng, self._trees = search, rng, len(roots)
        options, room = search.options, len(roots) * (search.options.simulations + 1)
        self._states = np.empty((room, *roots.shape[1:]), roots.dtype)
        self._states[: len(roots)], self._used = roots, len(roots)
        self._nodes = np.empty(room, kernels.NODE)
        self._edges = np.empty((room, search.simulator.action_count), kernels.EDGE)
        kernels.plant(self._nodes, self._edges, _writable(search.simulator.full_masks(roots)))

        temperature = options.temperature if options.selection == "softmax" else 0
        numbers = search.gamma, options.exploration, temperature, options.widening
        row = (rng.integers(2**63),), *numbers, options.depth, options.breadth
        self._settings = np.array([row], kernels.UCT)
        most = options.simulations // _SIMULATIONS_PER_LANE
        self._width = max(min(_FULL_BATCH // 2 // len(roots), most, _FULL_BATCH // 16), 1)
        self._lanes = np.zeros(len(roots) * self._width, kernels.LANE)
        self._lanes["tree"] = np.arange(len(self._lanes)) % len(roots)
        self._asks = np.empty((3, len(self._lanes)), np.int64)

    def grow(self) -> Plan:
        for left in range(self._search.options.simulations, 0, -self._width):
            lanes = self._lanes[: min(left, self._width) * self._trees]
            trees, is_new = (self._settings, self._nodes, self._edges, lanes), True
            while count := kernels.descend(*trees, is_new, self._asks):
                self._sample(trees, count)
                is_new = False
            kernels.back_up(*trees, self._evaluate(lanes["node"]))
        edges = self._edges[: self._trees]
        values = np.full(edges.shape, -np.inf)
        np.divide(edges["total"], edges["samples"], values, where=edges["samples"] > 0)
        return Plan(values.argmax(axis=1), values.max(axis=1), values, edges["entries"].copy())

    def _sample(self, trees: tuple[Array, Array, Array, Array], count: int) -> None:
        simulator, (_, parents, actions) = self._search.simulator, self._asks[:, :count]
        after = simulator.step(self._states.take(parents, axis=0), actions.copy(), self._rng)
        kinds = np.where(after.terminated, kernels.TERMINATED, after.truncated * kernels.TRUNCATED)
        masks = simulator.full_masks(after.states, kinds == kernels.OPEN)
        answers = simulator.keys(after.states), after.rewards, kinds, after.certain, masks
        outcomes = tuple(map(_writable, answers))
        places = np.empty(count, np.int64)
        self._used = kernels.attach(*trees, self._asks, self._used, outcomes, places)
        self._states[places] = after.states

    def _evaluate(self, leaves: Array) -> Array:
        values, kinds = np.zeros(len(leaves)), self._nodes["kind"][leaves]
        for kind, steps in ((kernels.OPEN, self._search.options.rollout), (kernels.TRUNCATED, 0)):
            if (rows := np.flatnonzero(kinds == kind)).size:
                states = self._states.take(leaves[rows], axis=0)
                values[rows] = self._search.evaluate(states, steps, self._rng)
        return values


def _writable(array: Array) -> Array:
    """In the one layout that the kernels are compiled for."""
    return array if array.flags.c_contiguous and array.flags.writeable else array.copy()


def plan(
    simulator: Any,
    states: Any,
    *,
    policy: Any = None,
    value: Callable[[Array], Array] | None = None,
    gamma: float | None = None,
    seed: int = 0,
    **options: Any,
) -> Plan:
    """Search from a batch of a simulator's states, with no training.

    Leaves are valued by `rollout` steps of `policy` (uniform by default), plus the discounted
    `value` of the observations then (0 by default). The other options are those of `UctOptions`.
    """
    checked = Checked(as_simulator(simulator))
    chosen, actor = read_options(UctOptions, options), as_actor(policy, checked.action_count)
    leaf_value = None if value is None else _checked(value)
    search = Search(checked, chosen, discount_of(checked, gamma, 1), actor, leaf_value)
    rng = np.random.default_rng(check_seed(seed))
    return search.run(checked.adopt(states, rng), rng)


def _checked(value: Value) -> Value:
    if not callable(value):
        raise InputError("value must be a function of observations")

    def checked(seen: Array) -> Array:
        values = np.asarray(value(seen), float)
        if values.shape != (len(seen),) or not np.isfinite(values).all():
            raise InputError(f"the value function must return {len(seen)} finite numbers")
        return values

    return checked
