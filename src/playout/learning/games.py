"""Noisy games, many at once, that restart as they end: where training gets its states."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from playout.runtime.jit import entry
from playout.runtime.memory import Array
from playout.simulators.acting import Actor, Value, draw
from playout.simulators.validation import ValidatedSimulator, horizon_of

type Sampler = Callable[[int, Generator], Array]

_RUN_LENGTHS = np.array([1, 1, 2, 4, 8, 16])  # of a random action: long runs reach far-off states
_OPENING_SHARE = 0.5  # of games, that start with random actions
_MOST_GAMES = 1024


class Games:
    """A game starts with random actions for a random time. Later ones come in runs."""

    def __init__(
        self,
        simulator: ValidatedSimulator,
        start: Sampler,
        count: int,
        limit: int,
        gamma: float,
        noise: float,
        rng: Generator,
    ) -> None:
        self._simulator = simulator
        self._start = start
        self._rng = rng
        self._run_chance = noise / _RUN_LENGTHS.mean()
        self._limit = limit
        self._longest_opening = min(horizon_of(gamma, 0.1), limit // 4) if noise else 0
        self.states = start(count, rng)
        self._ages = np.zeros(count, int)
        self._opening = self._openings(count)
        self._run_left = np.zeros(count, int)
        self._run_action = np.zeros(count, int)
        self.finished = 0

    def _openings(self, count: int) -> Array:
        lengths = self._rng.integers(self._longest_opening + 1, size=count)
        return lengths * (self._rng.random(count) < _OPENING_SHARE)

    def _add_noise(self, rows: Array, actions: Array, masks: Array | None) -> Array:
        """Replace some actions in place, and return which."""
        rng = self._rng
        is_opening = self._ages[rows] < self._opening[rows]
        is_due = is_opening | (rng.random(len(rows)) < self._run_chance)
        if (begins := np.flatnonzero(is_due & (self._run_left[rows] == 0))).size:
            legal = (
                np.ones((len(begins), self._simulator.action_count))
                if masks is None
                else masks[begins]
            )
            self._run_action[rows[begins]] = draw(legal, rng)
            self._run_left[rows[begins]] = rng.choice(_RUN_LENGTHS, len(begins))
        is_random = self._run_left[rows] > 0
        self._run_left[rows] -= is_random
        if masks is not None:
            is_random &= masks[np.arange(len(rows)), self._run_action[rows]]
        is_random &= actions != self._run_action[rows]
        actions[is_random] = self._run_action[rows[is_random]]
        return is_random

    def step(self, rows: Array, actions: Array, masks: Array | None) -> Step:
        """Step some of the games, with noise added to the actions."""
        is_random = self._add_noise(rows, actions, masks)
        after = self._simulator.step(self.states.take(rows, axis=0), actions, self._rng)
        self.states[rows] = after.states
        self._ages[rows] += 1
        is_cut = (after.truncated | (self._ages[rows] >= self._limit)) & ~after.terminated
        last_states = after.states[is_cut]
        if (ended := rows[after.terminated | is_cut]).size:
            self.states[ended] = self._start(len(ended), self._rng)
            self._ages[ended] = 0
            self._run_left[ended] = 0
            self._opening[ended] = self._openings(len(ended))
            self.finished += len(ended)
        return Step(after.rewards, after.terminated, is_cut, is_random, last_states)

    def follow(self, actor: Actor, steps: Array) -> None:
        """Let a policy play each game for its own number of steps."""
        for step in range(steps.max()):
            rows = np.flatnonzero(steps > step)
            states = self.states.take(rows, axis=0)
            masks = self._simulator.masks(states)
            self.step(rows, actor(self._simulator.observe(states), masks, self._rng), masks)


@dataclass(frozen=True, eq=False)
class Step:
    rewards: Array
    terminated: Array
    is_cut: Array  # by a time limit
    is_random: Array  # the policy's action was replaced
    last_states: Array  # of the games that were cut


@dataclass(frozen=True, eq=False)
class Experience:
    """Games of a policy. Arrays are [steps, games]."""

    observations: Array  # of each step's state, flattened; then of those where games were cut
    following: Array  # each step's successor among the observations, or -1 if it terminated
    rewards: Array
    continues: Array  # the game's next step is the next row
    is_random: Array
    mean_length: float  # of a game, in steps

    def returns(self, value: Value | None, gamma: float, trace: float) -> tuple[Array, Array]:
        """The states in which the policy acted, and their λ-returns under it.

        A return stops at a random action, and takes the state's value in its place. With no
        `value` yet, it runs on through random actions, and a cut game is worth its mean reward.
        """
        if value is None:
            guess = self.rewards.mean() / (1 - gamma * (self.following >= 0).mean())
            values = np.full(len(self.observations), guess)
            weights = self.continues * 1.0
        else:
            values = value(self.observations)
            weights = self.continues * trace
            weights[:-1] *= ~self.is_random[1:]
        returns = np.empty_like(self.rewards)
        _look_back(
            self.rewards,
            np.where(self.following < 0, 0, values[self.following]),
            weights,
            gamma,
            returns,
        )
        rows = (
            np.flatnonzero(~self.is_random)
            if value and not self.is_random.all()
            else np.arange(returns.size)
        )
        return self.observations.take(rows, axis=0), returns.take(rows)


@entry
def _look_back(rewards: Array, values: Array, weights: Array, gamma: float, returns: Array) -> None:
    for step in range(len(rewards) - 1, -1, -1):
        for game in range(rewards.shape[1]):
            later = values[step, game]
            if weights[step, game]:
                later += weights[step, game] * (returns[step + 1, game] - later)
            returns[step, game] = rewards[step, game] + gamma * later


def game_count(steps: int, limit: int) -> int:
    """As many games as can each run to the limit within `steps`."""
    return int(np.clip(steps // limit, 1, _MOST_GAMES))


def gather(
    simulator: ValidatedSimulator, games: Games, actor: Actor, steps: int, rng: Generator
) -> Experience:
    count = len(games.states)
    rows = np.arange(count)
    length = max(steps // count, 1)
    seen = []
    extra = []
    played = []
    for _ in range(length):
        seen.append(simulator.observe(games.states))
        masks = simulator.masks(games.states)
        played.append(step := games.step(rows, actor(seen[-1], masks, rng), masks))
        if len(step.last_states):
            extra.append(simulator.observe(step.last_states))
    rewards, terminated, is_cut, is_random = (
        np.array([getattr(step, name) for step in played])
        for name in ("rewards", "terminated", "is_cut", "is_random")
    )
    following = np.arange(count, (length + 1) * count).reshape(length, count)
    following[is_cut] = (length + 1) * count + np.arange(is_cut.sum())
    following[terminated] = -1
    continues = ~(terminated | is_cut)
    continues[-1] = False
    observations = np.concatenate([*seen, simulator.observe(games.states), *extra])
    mean_length = min(length * count / max(games.finished, 1), length)
    return Experience(observations, following, rewards, continues, is_random, mean_length)
