"""Small tasks whose answers are known."""

import numpy as np

from playout import FiniteMdp

TINY = {"rounds": 2, "simulations": 12, "roots": 64, "value_steps": 3000, "episodes": 10}


def random_mdp(seed, states=12, actions=3, gamma=0.9):
    rng = np.random.default_rng(seed)
    moves = rng.dirichlet(np.full(states, 0.2), (states, actions))
    return FiniteMdp(moves, rng.random((states, actions)), gamma)


class Gamble:
    """Take 0.5 and stop, or see a normal number and then win 1 by naming its sign.

    A plan that cannot react to the number expects 0 from playing, and one that can expects 1.
    """

    action_count, gamma = 2, 0.99

    def reset(self, count, rng):
        return np.zeros((count, 2))  # the stage, and the number

    def step(self, states, actions, rng):
        is_first = states[:, 0] == 0
        guess = np.where((states[:, 1] > 0) == (actions == 1), 1.0, -1.0)
        after = np.stack([states[:, 0] + 1, rng.normal(size=len(states))], axis=1)
        return after, np.where(is_first, 0.5 * (actions == 0), guess), ~is_first | (actions == 0)

    def observe(self, states):
        return states


class Corridor:
    """Keep near the middle of a noisy line, for ever. Rewards and features can be scaled."""

    action_count, gamma = 3, 0.9

    def __init__(self, reward_scale=1.0, feature_scale=1.0, shift=0.0):
        self.reward_scale, self.feature_scale, self.shift = reward_scale, feature_scale, shift

    def reset(self, count, rng):
        return rng.uniform(-4, 4, count)

    def step(self, states, actions, rng):
        after = np.clip(states + (actions - 1) + rng.normal(0, 0.3, len(states)), -6, 6)
        return after, (self.shift - np.abs(after)) * self.reward_scale, np.zeros(len(states), bool)

    def observe(self, states):
        return np.stack([(states + self.shift) * self.feature_scale, np.ones(len(states))], axis=1)


def toward_the_middle(observations):
    return 1 - np.round(observations[:, 0]).clip(-1, 1).astype(int)
