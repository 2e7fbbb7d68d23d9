"""Playing episodes on common random numbers, so that small differences between policies show."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from playout.planning.forest import Problem
from playout.planning.search import search
from playout.runtime.estimates import Estimate, bounded_estimate, estimate, exact, score_estimate
from playout.runtime.memory import Array
from playout.simulators.acting import Actor, choose
from playout.simulators.pairing import step_paired
from playout.simulators.validation import ValidatedSimulator

# Of states, flags of the live ones, and the steps that their episodes have lasted.
type Player = Callable[[Array, Array, int, Generator], Array]

EPISODES_AT_ONCE = 1024
_SIMULATOR_STREAM = 0
_POLICY_STREAM = 1
_ROWS_STREAM = 2


@dataclass(frozen=True, eq=False)
class Episodes:
    """A policy's episodes. Each ends by itself, or is cut at the simulator's time limit.

    Attributes:
        returns: [n] sums of rewards.
        discounted: [n] discounted sums.
        lengths: [n] numbers of steps.
        is_cut: [n] flags: it reached the limit.
        scores: [n] from 0 to 1, if the simulator gives them.
        is_exact: Neither the simulator nor the policy drew a random number and all episodes came
            out alike, so there is no sampling error.
    """

    returns: Array
    discounted: Array
    lengths: Array
    is_cut: Array
    scores: Array | None
    is_exact: bool = False

    def summary(self) -> dict[str, Estimate]:
        """The mean "return", "discounted" return, "length" and any "score", with intervals."""
        found = {
            "return": estimate(self.returns),
            "discounted": estimate(self.discounted),
            "length": estimate(self.lengths),
        }
        if self.is_cut.any():
            found["length"] = bounded_estimate(self.lengths, 1, self.lengths.max())
        if self.scores is not None:
            found["score"] = score_estimate(self.scores)
        return {name: exact(each.mean) for name, each in found.items()} if self.is_exact else found


class _Played(NamedTuple):
    """Arrays with a row for each episode."""

    returns: Array
    discounted: Array
    lengths: Array
    is_cut: Array
    last_states: Array
    used_chance: Array


def acting(simulator: ValidatedSimulator, actor: Actor) -> Player:
    def play(states: Array, is_live: Array, age: int, rng: Generator) -> Array:
        return choose(simulator, actor, states, rng)

    return play


def searching(problem: Problem) -> Player:
    """It searches only from the live states, and reuses its trees from step to step."""
    simulator = problem.simulator
    earlier = None

    def play(states: Array, is_live: Array, age: int, rng: Generator) -> Array:
        nonlocal earlier
        actions = simulator.full_masks(states).argmax(axis=1)
        result = search(problem.at_age(age), states[is_live], rng, earlier)
        earlier = result.forest
        actions[is_live] = result.actions
        return actions

    return play


def play_episodes(
    simulator: ValidatedSimulator,
    player: Player,
    count: int,
    gamma: float,
    seed: list[int],
    at_once: int = EPISODES_AT_ONCE,
) -> Episodes:
    """The episodes depend on how many are played `at_once`."""
    parts = [
        _play_together(simulator, player, min(at_once, count - first), gamma, [*seed, first])
        for first in range(0, count, at_once)
    ]
    played = _Played._make(map(np.concatenate, zip(*parts, strict=True)))
    are_alike = not (np.ptp(played.returns) or np.ptp(played.discounted) or np.ptp(played.lengths))
    return Episodes(
        played.returns,
        played.discounted,
        played.lengths,
        played.is_cut,
        simulator.scores(played.last_states),
        is_exact=are_alike and not played.used_chance.any(),
    )


class _Stream:
    """A generator that knows whether it has been drawn on."""

    def __init__(self, seed: list[int]) -> None:
        self._bits = np.random.PCG64(seed)
        self.rng = np.random.Generator(self._bits)
        self._untouched = self._bits.state
        self._was_used = False

    @property
    def was_used(self) -> bool:
        has_children = getattr(self._bits.seed_seq, "n_children_spawned", 0) > 0
        return self._was_used or has_children or self._bits.state != self._untouched

    def mark(self) -> None:
        """Make this the place from which `go_to_step` counts."""
        self._origin = self._bits.state

    def go_to_step(self, step: int) -> None:
        """Each step has its own numbers, however many the earlier ones took."""
        self._was_used = self.was_used
        self._bits.state = self._origin
        self._bits.advance((step + 1) << 64)
        if not self._was_used:
            self._untouched = self._bits.state


def _play_together(
    simulator: ValidatedSimulator, player: Player, count: int, gamma: float, seed: list[int]
) -> _Played:
    """An ended episode's row goes on with a stand-in, so that the others keep their numbers.

    A simulator of one state at a time needs none, as each row can be given numbers of its own.
    """
    for_simulator = _Stream([*seed, _SIMULATOR_STREAM])
    for_policy = _Stream([*seed, _POLICY_STREAM])
    for_rows = np.random.default_rng([*seed, _ROWS_STREAM])
    is_by_row = simulator.is_unbatched and count > 1
    first = simulator.reset(count, for_simulator.rng)
    for_simulator.mark()
    played = _Played(
        returns=np.zeros(count),
        discounted=np.zeros(count),
        lengths=np.zeros(count, int),
        is_cut=np.ones(count, bool),
        last_states=first.copy(),
        used_chance=np.zeros(count, bool),
    )
    is_live = played.is_cut  # as are those that are left at the end
    rows = np.arange(count)
    states = first.copy()
    for step in range(simulator.episode_limit(gamma)):
        actions = player(states, is_live[rows], step, for_policy.rng)
        if is_by_row:
            after = step_paired(simulator, states, actions, rows, for_rows)
            played.used_chance[rows] |= ~after.certain
        else:
            for_simulator.go_to_step(step)
            after = simulator.step(states, actions, for_simulator.rng)
        played.returns[rows] += after.rewards * is_live[rows]
        played.discounted[rows] += gamma**step * after.rewards * is_live[rows]
        played.lengths[is_live] += 1
        states = after.states
        has_ended = after.terminated | after.truncated
        if has_ended.any():
            is_last = has_ended & is_live[rows]
            played.last_states[rows[is_last]] = states[is_last]
            is_live[rows[is_last]] = False
            states[has_ended] = first[rows[has_ended]]
            if is_by_row:
                states = states[~has_ended]
                rows = rows[~has_ended]
            if not is_live.any():
                break
    played.last_states[is_live] = states[is_live[rows]]
    played.used_chance[:] |= for_simulator.was_used or for_policy.was_used
    return played
