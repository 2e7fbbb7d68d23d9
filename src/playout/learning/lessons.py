"""From the steps that were tried to what a policy and a value are to learn from them.

Each tried action is worth its reward plus the discounted value of what followed. That gives the
policy a comparison of actions with little noise, and the value a target that leans on all of them.
The steps can be assessed again by later networks, so a slow simulator's are used many times.
"""

from typing import NamedTuple

import numpy as np

from playout.learning.networks import Approximator
from playout.learning.novelty import Novelty
from playout.runtime.jit import entry
from playout.runtime.memory import Array
from playout.simulators.acting import softmax

_EVEN_SHARE = 0.1  # of the weights by which advantages are averaged
_SCALE_MEMORY = 0.9
_TINY = 1e-30


class Trials(NamedTuple):
    """Some games' steps. The n rows are the first step of each game, then the second, and so on."""

    observations: Array
    is_tried: Array  # [n, actions]
    rewards: Array  # [n, actions]
    has_future: Array  # [n, actions]
    successors: Array  # an observation for each flag of `has_future`, in order
    taken: Array  # [n] actions
    odds: (
        Array  # [n]: the chance that it had among those tried; infinity if the game went no further
    )


class Lessons(NamedTuple):
    """Arrays with a row for each state that was played."""

    observations: Array
    is_tried: Array  # [n, actions]
    advantages: Array  # [n, actions]: each tried action's value less the policy's mean
    chances: Array  # [n, actions]: the policy's among those, or the action that is imitated
    returns: Array  # [n]: targets for the value

    @staticmethod
    def join(parts: list[Lessons]) -> Lessons:
        return Lessons._make(map(np.concatenate, zip(*parts, strict=True)))

    def entropy(self) -> float:
        """The policy's among the tried actions, on average."""
        return float(-(self.chances * np.log(np.maximum(self.chances, _TINY))).sum(axis=1).mean())

    def regret(self) -> float:
        """How much more the best tried action seemed to be worth than the policy's, on average."""
        return float(self.advantages.max(axis=1).mean())


class Assessor(NamedTuple):
    policy: Approximator
    value: Approximator
    novelty: Novelty | None
    gamma: float
    trace: float
    steps: int  # of each game in some trials

    def assess(self, trials: Trials, chances: Array | None = None) -> Lessons:
        """`chances` are the policy's among the tried actions, if they are known already."""
        if chances is None:
            chances = softmax(np.where(trials.is_tried, self.policy(trials.observations), -np.inf))
        later = np.zeros(trials.rewards.shape)
        values = trials.rewards.copy()
        if len(trials.successors):
            later[trials.has_future] = self.value(trials.successors)[:, 0]
            if self.novelty:
                before = trials.observations[np.nonzero(trials.has_future)[0]]
                values[trials.has_future] += self.novelty.of(before, trials.successors)
        values += self.gamma * later
        returns = (chances * values).sum(axis=1)
        advantages = np.where(trials.is_tried, values - returns[:, None], 0)
        path = np.arange(len(returns)), trials.taken
        weights = self.gamma * self.trace * np.minimum(chances[path] / trials.odds, 1)
        _add_traces(*(each.reshape(self.steps, -1) for each in (returns, later[path], weights)))
        chances = chances.astype(np.float32)
        return Lessons(trials.observations, trials.is_tried, advantages, chances, returns)


@entry
def _add_traces(returns: Array, later_values: Array, weights: Array) -> None:
    """Turn one-step targets into those of Retrace(λ). Arrays are [steps, games]."""
    for step in range(len(returns) - 2, -1, -1):
        for game in range(returns.shape[1]):
            surprise = returns[step + 1, game] - later_values[step, game]
            returns[step, game] += weights[step, game] * surprise


class Pace(NamedTuple):
    """How some lessons are to be learned."""

    age: int  # how many lots of lessons came before
    rate_share: float  # of the learning rate, by the place in the round
    rate_decay: float  # and by the age
    temperature: float  # the weight of the policy's entropy, in typical advantages
    certainty: float  # from 0 to 1: how free of noise the advantages are
    imitates: bool


class AdvantageScale:
    """The typical gap between actions, which makes the scale of rewards of no account."""

    def __init__(self) -> None:
        self._scale = 0.0

    def of(self, lessons: Lessons) -> float:
        even = lessons.is_tried / lessons.is_tried.sum(axis=1, keepdims=True)
        weights = (1 - _EVEN_SHARE) * lessons.chances + _EVEN_SHARE * even
        gap = float(np.sqrt((weights * lessons.advantages**2).sum(axis=1).mean()))
        smoothed = _SCALE_MEMORY * self._scale + (1 - _SCALE_MEMORY) * gap
        self._scale = max(smoothed, gap / 2) if self._scale else gap
        return self._scale or 1.0
