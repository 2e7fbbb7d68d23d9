"""NaiveMCTS around a user's `@njit` bandit. It is compiled anew in each process."""

from functools import cache
from typing import Any

import numpy as np

from playout.policies.chance import ScratchRecord
from playout.runtime.jit import gateway, kernel, uncached_entry
from playout.runtime.memory import Array, Record, array_at
from playout.runtime.rng import Rng
from playout.search.naive import search
from playout.search.picking import arm_fits
from playout.search.tree import ARM

_ARM_BYTES, _FLOAT = ARM.itemsize, np.dtype(np.float64)
_HEAVIEST = 1e300  # thousands of such weights still sum within a float64


@cache
def search_with(bandit: Any) -> Any:
    """A kernel like `run_naive`, for a function `bandit(arms, weights, rng)`."""

    @gateway
    def call(arms: Array, weights: Array, rng: Rng) -> None:
        bandit(arms, weights, rng)

    @kernel
    def weigh(arms: Array, group: Record, scratch: ScratchRecord, settings: Record) -> None:
        own = array_at(arms, group.first * _ARM_BYTES, ARM, group.count)
        weights = array_at(scratch.weights, 0, _FLOAT, group.count)
        for each in range(group.count):
            weights[each] = arm_fits(scratch, own[each])
        call(own, weights, scratch.rng)
        for each in range(group.count):  # others could make the draw take an arm that does not fit
            weights[each] = min(weights[each], _HEAVIEST) if weights[each] > 0 else 0

    @uncached_entry
    def run(buffers: tuple[Array, ...], playouts: int, can_enlarge: bool) -> int:
        return search(buffers, playouts, can_enlarge, weigh)

    return run
