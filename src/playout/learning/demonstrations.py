"""Recorded moves, for supervised learning."""

from collections.abc import Callable

import numpy as np

from playout.runtime.errors import InputError
from playout.runtime.memory import Array
from playout.simulators.acting import Demonstrations
from playout.simulators.validation import ValidatedSimulator

type Recorder = Callable[[int], Demonstrations]  # a game's own way to get them, from a seed


def is_pair_of_arrays(source: object) -> bool:
    is_pair = isinstance(source, tuple) and len(source) == 2
    return is_pair and all(isinstance(each, np.ndarray) for each in source)  # type: ignore[attr-defined]


def read_demonstrations(source: object, simulator: ValidatedSimulator) -> Demonstrations:
    """From a user's (observations, actions)."""
    if not (isinstance(source, tuple) and is_pair_of_arrays(source)):
        raise InputError("sl needs demonstrations: a pair of arrays, (observations, actions)")
    seen, actions = source
    is_actions = actions.ndim == 1 and actions.dtype.kind in "iu" and len(actions) > 0
    if not is_actions or actions.min() < 0 or actions.max() >= simulator.action_count:
        raise InputError(
            f"the demonstrations' actions must be a list of numbers below {simulator.action_count}"
        )
    masks = np.ones((len(actions), simulator.action_count), bool)
    return Demonstrations(_observations(seen, len(actions), simulator), masks, actions)


def _observations(seen: Array, count: int, simulator: ValidatedSimulator) -> Array:
    like = simulator.observe(simulator.reset(1, np.random.default_rng(0)))
    is_finite = seen.dtype.kind in "biuf" and np.isfinite(seen).all()
    if seen.size != count * like.size or not is_finite:
        raise InputError(f"the demonstrations need {like.size} finite features for each action")
    seen = seen.reshape(-1, *like.shape[1:]).astype(like.dtype)
    limit = simulator.observation_count
    if limit and not 0 <= seen.min() <= seen.max() < limit:
        raise InputError(f"the demonstrations' observations must be below {limit}")
    return seen
