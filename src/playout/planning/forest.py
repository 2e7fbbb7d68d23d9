"""Many trees that grow together.

Kernels walk the trees. Between them the simulator and the guide are each called for the whole
batch, so they can be written in NumPy, Numba or JAX.
"""

import math
import pickle
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from playout.planning import tree
from playout.planning.guide import Guide
from playout.planning.options import SearchOptions
from playout.runtime.memory import Array
from playout.simulators.acting import choose, roll_out
from playout.simulators.pairing import step_paired
from playout.simulators.protocol import Transition
from playout.simulators.validation import ValidatedSimulator, hash_rows


class Problem(NamedTuple):
    simulator: ValidatedSimulator
    options: SearchOptions
    gamma: float
    guide: Guide
    steps_left: float = math.inf  # from the roots, after which nothing counts

    @property
    def has_prior(self) -> bool:
        return self.options.selection == "prior"

    @property
    def resamples(self) -> bool:
        """Whether each simulation draws anew what its root's observation hides."""
        return self.simulator.can_resample and not self.options.peek

    def at_age(self, steps: int) -> Problem:
        """For roots so many steps into episodes. With no discount, a time limit ends those."""
        limit = self.simulator.time_limit
        return (
            self._replace(steps_left=max(limit - steps, 1)) if limit and self.gamma == 1 else self
        )

    def node_bytes(self, states: Array) -> int:
        """With the objects that a state refers to, such as an environment's snapshot."""
        edges = self.simulator.action_count * tree.EDGE.itemsize
        held = len(pickle.dumps(states[:1].tolist())) if states.dtype.hasobject else 0
        return tree.NODE.itemsize + edges + states[:1].nbytes + held


class Forest:
    """The first nodes are the roots.

    Where something is hidden, a node stands for all the states that look alike from its parent.
    Each lane then carries a state of its own, so that no choice can depend on what is hidden.
    """

    def __init__(self, problem: Problem, roots: Array, room: int, rng: Generator) -> None:
        self._problem = problem
        self._simulator = simulator = problem.simulator
        self._rng = rng
        self.count = self._used = len(roots)
        self._states = np.empty((room, *roots.shape[1:]), roots.dtype)
        self._states[: self.count] = roots
        self._node_bytes = problem.node_bytes(roots)
        self._nodes: Array = np.empty(room, tree.NODE)
        self._edges: Array = np.empty((room, simulator.action_count), tree.EDGE)
        masks = simulator.full_masks(roots)
        tree.plant(self._nodes, self._edges, _writable(masks))
        self._settings = _settings(problem, seed=int(rng.integers(2**63)))
        self._set_priors(np.arange(self.count), roots, masks)

    @property
    def root_edges(self) -> Array:
        return self._edges[: self.count]

    def noisy_actions(self) -> Array:
        """[trees, actions] flags: chance has had a part in what came of it."""
        edges = self.root_edges
        return ~edges["is_certain"] | self._nodes["is_noisy"][np.maximum(edges["first_child"], 0)]

    @property
    def nbytes(self) -> int:
        return self._used * self._node_bytes

    def is_for(self, problem: Problem) -> bool:
        """Whether its trees could have been grown for another problem."""

        def traits(each: Problem) -> tuple[object, ...]:
            simulator = each.simulator
            return (
                simulator.name,
                simulator.action_count,
                each.gamma,
                each.has_prior,
                each.resamples,
            )

        return traits(problem) == traits(self._problem)

    def inherit(self, old: Forest) -> None:
        """Take over the subtrees of those children of `old`'s roots that are our roots."""
        if self._problem.resamples or not self._follows(old):
            return
        nodes = old._nodes[: old._used]
        children = np.flatnonzero((nodes["depth"] == 1) & (nodes["kind"] == tree.OPEN))
        children = children[np.argsort(nodes["entries"][children], kind="stable")]
        by_key = dict(zip(nodes["key"][children].tolist(), children.tolist(), strict=True))
        keys = self._simulator.keys(self._states[: self.count]).tolist()
        tops = np.array([by_key.pop(key, tree.NO_NODE) for key in keys], np.int64)
        self._make_room(old._used)
        places = np.empty(old._used, np.int64)
        self._used = tree.graft(old._nodes, old._edges, tops, self._nodes, self._edges, places)
        is_below = places >= self.count
        self._states[places[is_below]] = old._states[: old._used][is_below]

    def _follows(self, old: Forest) -> bool:
        """Whether its trees end where ours do, and came of the same rules."""
        ends_alike = old._problem.steps_left - 1 == self._problem.steps_left
        return ends_alike and self._simulator.is_like(old._simulator)

    def lines(self, actions: Array) -> list[list[int]]:
        """Each tree's principal variation, which starts with the given action."""
        lines = np.full((self.count, self._nodes["depth"][: self._used].max() + 1), tree.ANY_ACTION)
        lines[:, 0] = actions
        tree.trace_lines(self._nodes, self._edges, lines)
        return [line[line != tree.ANY_ACTION].tolist() for line in lines]

    def simulate(self, trees: Array) -> None:
        """One simulation in each of these trees, on random numbers of its own."""
        lanes = self._start(trees, tree.ANY_ACTION, np.arange(len(trees)))
        while (asks := self._descend(lanes)).size:
            after = self._simulator.step(self._asked_states(asks), asks[2].copy(), self._rng)
            self._attach(lanes, asks, after)
        kinds = self._nodes["kind"][lanes["node"]]
        left = self._steps_left(lanes["node"])
        for kind, steps in ((tree.OPEN, self._problem.options.rollout), (tree.TRUNCATED, 0)):
            lengths = np.minimum(left, steps + 1)  # that one more is the value's
            for length in np.unique(lengths[kinds == kind]):
                rows = np.flatnonzero((kinds == kind) & (lengths == length))
                states = self._leaf_states(lanes, rows)
                lanes["value"][rows] = self._roll_out(
                    states, min(int(length), steps), length > steps
                )
        tree.back_up(self._settings, self._nodes, self._edges, lanes)

    def compare(self, trees: Array, actions: Array, worlds: Array) -> Array:
        """One simulation from each of these trees and first actions. Returns what each was worth.

        Those in the same world meet the same random numbers, step by step, in the tree and after
        it. So they all go on for as long as the longest of them.
        """
        lanes = self._start(trees, actions, worlds)
        rollouts = _Rollouts(self._problem, self._lane_states, worlds)
        while True:
            asks = self._descend(lanes)
            if (rows := rollouts.arrivals(lanes["is_at_leaf"])).size:
                leaves = lanes["node"][rows]
                states = self._leaf_states(lanes, rows)
                rollouts.begin(rows, states, self._nodes["kind"][leaves], self._steps_left(leaves))
            rolling = rollouts.due(descending=asks[0])
            if not (asks.size or rolling.size):
                break
            states = np.concatenate([self._asked_states(asks), self._lane_states[rolling]])
            chosen = np.concatenate([asks[2], rollouts.choose(rolling, self._rng)])
            paired = worlds[np.concatenate([asks[0], rolling])]
            after = step_paired(self._simulator, states, chosen, paired, self._rng)
            count = asks.shape[1]
            if count:
                self._attach(lanes, asks, Transition._make(each[:count] for each in after))
            rollouts.advance(rolling, Transition._make(each[count:] for each in after))
        lanes["value"] = rollouts.values()
        lanes["is_noisy"] = rollouts.is_noisy
        tree.back_up(self._settings, self._nodes, self._edges, lanes)
        return lanes["value"] + lanes["luck"]

    def _start(self, trees: Array, actions: Array | int, worlds: Array) -> Array:
        self._make_room(len(trees))
        lanes = np.zeros(len(trees), tree.LANE)
        lanes["tree"] = trees
        lanes["first_action"] = actions
        self._asks = np.empty((3, len(lanes)), np.int64)
        self._is_new = True
        if self._problem.resamples:
            _, firsts, places = np.unique(worlds, return_index=True, return_inverse=True)
            drawn = self._simulator.resample(self._states.take(trees[firsts], axis=0), self._rng)
            self._lane_states = drawn.take(places, axis=0)
        else:
            self._lane_states = np.empty((len(lanes), *self._states.shape[1:]), self._states.dtype)
        return lanes

    def _make_room(self, extra: int) -> None:
        if self._used + extra > len(self._nodes):
            room = max(self._used + extra, 2 * len(self._nodes))
            self._nodes = _grown(self._nodes, self._used, room)
            self._edges = _grown(self._edges, self._used, room)
            self._states = _grown(self._states, self._used, room)

    def _descend(self, lanes: Array) -> Array:
        """[3, asks]: the lane, node and action of each step that the simulator must make."""
        count = tree.descend(
            self._settings, self._nodes, self._edges, lanes, self._is_new, self._asks
        )
        self._is_new = False
        return self._asks[:, :count]

    def _steps_left(self, nodes: Array) -> Array:
        return self._problem.steps_left - self._nodes["depth"][nodes]

    def _asked_states(self, asks: Array) -> Array:
        if self._problem.resamples:
            return self._lane_states.take(asks[0], axis=0)
        return self._states.take(asks[1], axis=0)

    def _leaf_states(self, lanes: Array, rows: Array) -> Array:
        if self._problem.resamples:
            return self._lane_states.take(rows, axis=0)
        return self._states.take(lanes["node"][rows], axis=0)

    def _attach(self, lanes: Array, asks: Array, after: Transition) -> None:
        simulator = self._simulator
        kinds = _kinds_of(after, self._steps_left(asks[1]) - 1)
        masks = simulator.full_masks(after.states, kinds == tree.OPEN)
        if self._problem.resamples:
            self._lane_states[asks[0]] = after.states
            keys = self._appearances(after, masks)
            certain = np.zeros_like(after.certain)
        else:
            keys = simulator.keys(after.states)
            certain = after.certain
        outcomes = tuple(map(_writable, (keys, after.rewards, kinds, certain, masks)))
        places = np.empty(len(keys), np.int64)
        first_new = self._used
        self._used = tree.attach(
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
        if self._problem.has_prior:
            is_new = (places >= first_new) & (kinds == tree.OPEN)
            self._set_priors(places[is_new], after.states[is_new], masks[is_new])

    def _appearances(self, after: Transition, masks: Array) -> Array:
        """[n] hashes of all that a player learns from each step."""
        keys = hash_rows(np.column_stack([after.rewards, masks]))
        if (is_live := ~after.terminated).any():
            keys[is_live] ^= hash_rows(self._simulator.observe(after.states[is_live]))
        return keys

    def _set_priors(self, places: Array, states: Array, masks: Array) -> None:
        if self._problem.has_prior and len(places):
            seen = self._simulator.observe(states)
            chances = self._problem.guide.chances(seen, masks, self._rng, self._simulator.has_masks)
            self._edges["prior"][places] = chances

    def _roll_out(self, states: Array, steps: int, has_future: bool) -> Array:
        simulator, _, gamma, guide, _ = self._problem
        value = guide.value if has_future else None
        return roll_out(simulator, states, guide.actor, steps, gamma, value, self._rng)


class _Rollouts:
    """The lanes that have left their trees, and follow the policy. Arrays are [lanes]."""

    def __init__(self, problem: Problem, states: Array, worlds: Array) -> None:
        self._problem = problem
        self._states = states
        self._worlds = worlds
        self._steps_left = np.zeros(worlds.max() + 1, int)  # by world
        self._has_begun = np.zeros(len(worlds), bool)
        self._kinds = np.full(len(worlds), tree.TERMINATED)
        self._in_episode = np.zeros(len(worlds))  # the steps that are left of it
        self._totals = np.zeros(len(worlds))
        self._weights = np.ones(len(worlds))
        self.is_noisy = np.zeros(len(worlds), bool)

    def arrivals(self, is_at_leaf: Array) -> Array:
        return np.flatnonzero(is_at_leaf & ~self._has_begun)

    def begin(self, rows: Array, states: Array, kinds: Array, in_episode: Array) -> None:
        self._has_begun[rows] = True
        self._in_episode[rows] = in_episode
        self._states[rows] = states
        self._kinds[rows] = kinds
        self._steps_left[self._worlds[rows[kinds == tree.OPEN]]] = self._problem.options.rollout

    def due(self, descending: Array) -> Array:
        """The lanes that take a step now."""
        is_going = self._steps_left > 0
        is_going[self._worlds[descending]] = True
        self._steps_left -= 1
        return np.flatnonzero(is_going[self._worlds] & (self._kinds == tree.OPEN))

    def choose(self, rows: Array, rng: Generator) -> Array:
        if not rows.size:
            return rows
        before = rng.bit_generator.state
        actions = choose(
            self._problem.simulator, self._problem.guide.actor, self._states[rows], rng
        )
        self.is_noisy[rows] |= rng.bit_generator.state != before
        return actions

    def advance(self, rows: Array, after: Transition) -> None:
        self._states[rows] = after.states
        self._totals[rows] += self._weights[rows] * after.rewards
        self._weights[rows] *= self._problem.gamma
        self._in_episode[rows] -= 1
        self._kinds[rows] = _kinds_of(after, self._in_episode[rows])
        self.is_noisy[rows] |= ~after.certain

    def values(self) -> Array:
        value = self._problem.guide.value
        if value and (rows := np.flatnonzero(self._kinds != tree.TERMINATED)).size:
            seen = self._problem.simulator.observe(self._states[rows])
            self._totals[rows] += self._weights[rows] * value(seen)
        return self._totals


def _kinds_of(after: Transition, steps_left: Array) -> Array:
    has_ended = after.terminated | (steps_left <= 0)
    return np.where(has_ended, tree.TERMINATED, after.truncated * tree.TRUNCATED)


def _settings(problem: Problem, seed: int) -> Array:
    """One RULES record."""
    options = problem.options
    settings = np.zeros(1, tree.RULES)
    settings["rng"]["counter"] = seed
    settings["gamma"] = problem.gamma
    settings["exploration"] = options.exploration
    settings["temperature"] = options.temperature if options.selection == "softmax" else 0
    settings["widening"] = 1 if problem.has_prior or problem.resamples else options.widening
    settings["depth"] = options.depth
    settings["breadth"] = options.breadth
    settings["has_prior"] = problem.has_prior
    return settings


def _grown(array: Array, used: int, room: int) -> Array:
    grown = np.empty((room, *array.shape[1:]), array.dtype)
    grown[:used] = array[:used]
    return grown


def _writable(array: Array) -> Array:
    """In the one layout that the kernels are compiled for."""
    return array if array.flags.c_contiguous and array.flags.writeable else array.copy()
