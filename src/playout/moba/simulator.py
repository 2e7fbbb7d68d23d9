"""The MOBA as a Simulator: one hero against a scripted one."""

from typing import Any, ClassVar

import numpy as np

from playout.mdp.acting import Rng, draw
from playout.mdp.protocol import Transition
from playout.moba import batch, data
from playout.runtime.memory import Array

HERO = data.HERO_NAMES[0]
UNSEEN_HEROES = data.HERO_NAMES[1:]

# The paper's π_0: move 0.5, more often forward; attack 0.2; use a skill 0.3.
_MOVE_WEIGHTS = np.array([4, 2, 1, 1, 1, 1, 1, 2])
_FIRST_WEIGHTS = np.concatenate(
    [[1e-9], 0.5 * _MOVE_WEIGHTS / _MOVE_WEIGHTS.sum(), [0.2 / 3] * 3, [0.3 / 10] * 10]
)


def initial_policy(observations: Array, masks: Array, rng: Rng) -> Array:
    return draw(_FIRST_WEIGHTS * masks, rng)


class Moba:
    action_count = data.ACTIONS
    time_limit = data.MAX_STEPS
    gamma = 0.99
    initial_policy = staticmethod(initial_policy)
    observe = staticmethod(batch.observe)
    masks = staticmethod(batch.masks)
    scores = staticmethod(batch.scores)
    defaults: ClassVar[dict[str, Any]] = {
        "rounds": 7,
        "depth": 7,
        "rollout": 5,
        "simulations": 400,
        "selection": "softmax",
        "roots": 6144,
        "value_steps": 2_000_000,
        "policy_layers": 5,
        "episodes": 100,
    }

    def __init__(self, hero: str = HERO, opponent: str = HERO) -> None:
        first, second = (data.HERO_NAMES[batch.hero_index(name)] for name in (hero, opponent))
        self.heroes = first, second
        self.fingerprint = f"version {data.VERSION}, {first} against {second}"

    def reset(self, count: int, rng: Rng) -> Array:
        return batch.new_games(count, self.heroes)

    def step(self, states: Array, actions: Array, rng: Rng) -> Transition:
        both = np.full((len(states), 2), data.SCRIPTED)
        both[:, 0] = actions
        rewards, ended, certain = batch.step(states, both, rng.bit_generator.random_raw(both.shape))
        return Transition(states, rewards, ended, False, certain)
