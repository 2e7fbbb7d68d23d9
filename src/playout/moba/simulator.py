"""The MOBA as a Simulator: one hero against a scripted one."""

from functools import cache
from typing import Any, ClassVar

import numpy as np
from numpy.random import Generator

from playout.moba import batch, data
from playout.runtime.memory import Array
from playout.simulators.acting import draw
from playout.simulators.protocol import Transition

HERO = data.HERO_NAMES[0]
UNSEEN_HEROES = data.HERO_NAMES[1:]
_SAMPLED_GAMES = 256
_SAMPLED_SHARE = 0.05

# The paper's π_0: move 0.5, more often forward; attack 0.2; use a skill 0.3.
_MOVE_WEIGHTS = np.array([4, 2, 1, 1, 1, 1, 1, 2])
_FIRST_WEIGHTS = np.concatenate(
    [[1e-9], 0.5 * _MOVE_WEIGHTS / _MOVE_WEIGHTS.sum(), [0.2 / 3] * 3, [0.3 / 10] * 10]
)


def initial_policy(observations: Array, masks: Array, rng: Generator) -> Array:
    return draw(_FIRST_WEIGHTS * masks, rng)


class Moba:
    """The MOBA as a `Simulator`, in which the learner's hero meets a scripted one.

    A state is a row of bytes. `observe` gives [n, 41] features, `masks` [n, 22] flags, and `scores`
    [n] results of 1, 0 or a half. It keeps no state of its own, so threads may share it.

    Args:
        hero: The learner's hero.
        opponent: The scripted one.

    Raises:
        InputError: There is no hero of that name.
    """

    action_count = data.ACTIONS
    time_limit = data.MAX_STEPS
    gamma = 0.99
    initial_policy = staticmethod(initial_policy)
    observe = staticmethod(batch.observe)
    masks = staticmethod(batch.masks)
    check_states = staticmethod(batch.check)
    scores = staticmethod(batch.scores)
    paper_defaults: ClassVar[dict[str, Any]] = {
        "rounds": 7,
        "depth": 7,
        "rollout": 5,
        "simulations": 400,
        "selection": "softmax",
        "exploration": 0.75,
        "breadth": 0.5,
        "roots": 16_000,
        "value_steps": 6_000_000,
        "transitions": 2,
        "inertia": 0.7,
        "play_temperature": 1.0,
        "policy_layers": 5,
        "episodes": 100,
    }

    def __init__(self, hero: str = HERO, opponent: str = HERO) -> None:
        self.heroes = first, second = batch.hero_names((hero, opponent))
        self.fingerprint = f"version {data.VERSION}, {first} against {second}"

    def reset(self, count: int, rng: Generator) -> Array:
        """`count` games at their opening, which is always the same."""
        return batch.new_games(count, self.heroes)

    def sample_states(self, count: int, rng: Generator) -> Array:
        """Moments from both sides of scripted games, so that a learner sees winning ones too."""
        moments = _moments(self.heroes)
        return moments[rng.integers(len(moments), size=count)]

    def step(self, states: Array, actions: Array, rng: Generator) -> Transition:
        """What follows n states and [n] actions. A wrong shape or action raises `InputError`."""
        states = states.copy()  # the kernel must be alone in writing to them
        both = np.full((len(states), 2), data.SCRIPTED)
        both[:, 0] = actions
        rewards, ended, certain = batch.step(states, both, rng.bit_generator.random_raw(both.shape))
        return Transition(states, rewards, ended, False, certain)


@cache
def _moments(heroes: tuple[str, str]) -> Array:
    rng = np.random.default_rng(0)
    found = []
    games = batch.new_games(_SAMPLED_GAMES, heroes)
    for _ in range(data.MAX_STEPS):
        found.append(games[rng.random(len(games)) < _SAMPLED_SHARE])
        actions = np.full((len(games), 2), data.SCRIPTED)
        games = games[~batch.step(games, actions, rng.bit_generator.random_raw(actions.shape))[1]]
        if not len(games):
            break
    moments = np.concatenate(found)
    sides = batch.records(moments)["sides"]
    sides[::2] = sides[::2, ::-1].copy()
    sides["hero"] = [batch.hero_index(name) for name in heroes]
    return moments
