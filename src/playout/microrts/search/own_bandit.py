"""NaiveMCTS around a user's `@njit` bandit. It is compiled anew in each process."""

from functools import cache
from typing import Any

import numba
import numpy as np
from numba.core.errors import NumbaError

from playout.microrts.policies.stochastic import ScratchRecord
from playout.microrts.search.bandits import NaiveRecord
from playout.microrts.search.naive import search
from playout.microrts.search.picking import arm_fits
from playout.microrts.search.tree import ARM, ArmRecord, GroupRecord
from playout.microrts.search.workspace import SearchBuffers
from playout.runtime.errors import InputError
from playout.runtime.jit import gateway, kernel, uncached_entry
from playout.runtime.memory import Array, Bytes, array_at
from playout.runtime.records import Records
from playout.runtime.rng import RNG, RngRecord

_ARM_BYTES = ARM.itemsize
_FLOAT = np.dtype(np.float64)
_ARGUMENTS = numba.from_dtype(ARM)[::1], numba.float64[::1], numba.from_dtype(RNG)
_HEAVIEST = 1e300  # thousands of such weights still sum within a float64


@cache
def search_with(bandit: Any) -> Any:
    """A kernel like `run_naive`, for a function `bandit(arms, weights, rng)`."""

    @gateway
    def call(arms: Records[ArmRecord], weights: Array, rng: RngRecord) -> None:
        bandit(arms, weights, rng)

    try:
        call.compile(_ARGUMENTS)  # type: ignore[attr-defined]
    except KeyError as error:  # Numba's error for a field that a record lacks
        raise InputError(f"{bandit.__name__}: an arm has no field {error}") from error
    except NumbaError as error:
        raise InputError(f"Numba cannot compile {bandit.__name__}: {_cause(error)}") from error

    @kernel
    def weigh(
        arms: Records[ArmRecord], group: GroupRecord, scratch: ScratchRecord, settings: NaiveRecord
    ) -> None:
        own = array_at(arms, group.first * _ARM_BYTES, ARM, group.count)
        weights = array_at(scratch.weights, 0, _FLOAT, group.count)
        for each in range(group.count):
            weights[each] = arm_fits(scratch, own[each])
        call(own, weights, scratch.rng)
        for each in range(group.count):  # others could make the draw take an arm that does not fit
            weights[each] = min(weights[each], _HEAVIEST) if weights[each] > 0 else 0

    @uncached_entry
    def run(
        buffers: SearchBuffers, prior: Bytes, settings: Bytes, playouts: int, can_enlarge: bool
    ) -> int:
        return search(buffers, prior, settings, playouts, can_enlarge, weigh)

    return run


def _cause(error: Exception) -> str:
    """What Numba says first, and the first place that it names."""
    lines = [line.strip() for line in str(error).splitlines() if line.strip()]
    said = [line for line in lines if not line.startswith("Failed in nopython mode")]
    places = [line.rstrip(":") for line in said if line.startswith("File ")]
    return " ".join([said[0], *places[:1]])
