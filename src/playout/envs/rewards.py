"""The kinds of reward in microRTS, and their weights."""

from typing import Any

import numpy as np

from playout.runtime.errors import InputError
from playout.runtime.memory import Array

REWARDS = ("win", "gather", "worker", "building", "attack", "soldier")


def reward_weights(weights: Any) -> Array:
    try:
        numbers = np.array(weights, float)
    except TypeError, ValueError, OverflowError:
        numbers = np.empty(0)
    if numbers.shape != (len(REWARDS),) or not np.isfinite(numbers).all():
        raise InputError(f"expected a reward weight for each of {REWARDS}, not {weights!r}")
    return numbers
