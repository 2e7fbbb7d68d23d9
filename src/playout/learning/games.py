"""Noisy games, many at once, that restart as they end: where training gets its states."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from playout.runtime.jit import entry
from playout.runtime.memory import Array
from playout.simulators.acting import Actor, Value, random_actions
from playout.simulators.protocol import Transition
from playout.simulators.validation import ValidatedSimulator, horizon_of

type Sampler = Callable[[int, Generator], Array]

_RUN_LENGTHS = np.array([1, 1, 2, 4, 8, 16])  # of a random action: long runs reach far-off states
_OPENING_SHARE = 0.5  # of games, that start with random actions
_OPENING_WEIGHT = 0.1  # an opening lasts at most until the discount falls to this
_SAMPLED_GAME_WEIGHT = 0.1  # likewise
_LONGEST_GAMMA = 0.999  # counts for both in place of any higher one
_SHORTEST_GAME = 10
_MOST_GAMES = 1024


class Lineup(NamedTuple):
    """What kind of game each one is."""

    limits: Array  # [games] steps
    noise: Array  # [games] shares of random actions
    is_sampled: Array  # [games] flags: it starts from the sampler's states


class Standing(NamedTuple):
    """Where each game is. It can be sent to another process."""

    states: Array
    ages: Array
    openings: Array  # the age up to which all its actions are random
    run_left: Array
    run_action: Array


class Games:
    """A noisy game may start with random actions for a random time. Later ones come in runs."""

    def __init__(
        self,
        simulator: ValidatedSimulator,
        sampler: Sampler | None,
        lineup: Lineup,
        gamma: float,
        rng: Generator,
        standing: Standing | None = None,
    ) -> None:
        self._simulator = simulator
        self._sampler = sampler
        self._lineup = lineup
        self._rng = rng
        self._longest_opening = horizon_of(min(gamma, _LONGEST_GAMMA), _OPENING_WEIGHT)
        self.finished = 0
        if standing:
            self.standing = standing
        else:
            count = len(lineup.limits)
            states = simulator.reset(1, rng).repeat(count, axis=0)
            self.standing = Standing(states, *np.zeros((4, count), int))
            self._restart(np.arange(count))
        self.states = self.standing.states

    def _restart(self, rows: Array) -> None:
        standing = self.standing
        is_sampled = self._lineup.is_sampled[rows]
        for start, own in ((self._sampler, is_sampled), (self._simulator.reset, ~is_sampled)):
            if start and own.any():
                standing.states[rows[own]] = start(int(own.sum()), self._rng)
        standing.ages[rows] = 0
        standing.run_left[rows] = 0
        longest = np.minimum(self._longest_opening, self._lineup.limits[rows] // 4)
        has_opening = self._rng.random(len(rows)) < _OPENING_SHARE * (self._lineup.noise[rows] > 0)
        standing.openings[rows] = self._rng.integers(longest + 1) * has_opening

    def add_noise(self, rows: Array, actions: Array, masks: Array | None) -> Array:
        """Replace some actions in place, and return which."""
        rng = self._rng
        _, ages, openings, run_left, run_action = self.standing
        is_due = rng.random(len(rows)) < self._lineup.noise[rows] / _RUN_LENGTHS.mean()
        is_due |= ages[rows] < openings[rows]
        if (begins := np.flatnonzero(is_due & (run_left[rows] == 0))).size:
            legal = None if masks is None else masks[begins]
            action_count = self._simulator.action_count
            run_action[rows[begins]] = random_actions(legal, len(begins), action_count, rng)
            run_left[rows[begins]] = rng.choice(_RUN_LENGTHS, len(begins))
        is_random = run_left[rows] > 0
        run_left[rows] -= is_random
        if masks is not None:
            is_random &= masks[np.arange(len(rows)), run_action[rows]]
        is_random &= actions != run_action[rows]
        actions[is_random] = run_action[rows[is_random]]
        return is_random

    def is_last_step(self, rows: Array) -> Array:
        """Whether the time limit of the task itself will cut these games after their next step."""
        is_due = self.standing.ages[rows] + 1 >= self._lineup.limits[rows]
        return is_due & ~self._lineup.is_sampled[rows]

    def advance(self, rows: Array, after: Transition) -> Array:
        """Move some games on to `after`, and restart those that end. Returns which were cut."""
        self.states[rows] = after.states
        self.standing.ages[rows] += 1
        is_old = self.standing.ages[rows] >= self._lineup.limits[rows]
        is_cut = (after.truncated | is_old) & ~after.terminated
        if (ended := rows[after.terminated | is_cut]).size:
            self._restart(ended)
            self.finished += len(ended)
        return is_cut

    def step(self, rows: Array, actions: Array, masks: Array | None) -> Step:
        """Step some of the games, with noise added to the actions."""
        is_random = self.add_noise(rows, actions, masks)
        after = self._simulator.step(self.states.take(rows, axis=0), actions, self._rng)
        is_cut = self.advance(rows, after)
        return Step(after.rewards, after.terminated, is_cut, is_random, after.states[is_cut])

    def follow(self, actor: Actor, steps: Array) -> None:
        """Let a policy play each game for its own number of steps."""
        for step in range(steps.max()):
            rows = np.flatnonzero(steps > step)
            states = self.states.take(rows, axis=0)
            masks = self._simulator.masks(states)
            self.step(rows, actor(self._simulator.observe(states), masks, self._rng), masks)


def sampled_game_limit(gamma: float) -> int:
    """Games from sampled states are kept short, so that the sampler decides what is seen."""
    return max(horizon_of(min(gamma, _LONGEST_GAMMA), _SAMPLED_GAME_WEIGHT), _SHORTEST_GAME)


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
