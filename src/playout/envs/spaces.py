"""The space of microRTS actions."""

from typing import Any

import numpy as np
from gymnasium.spaces import MultiDiscrete

from playout.runtime.errors import InputError
from playout.runtime.jit import vector_entry
from playout.runtime.memory import Array, record_at
from playout.runtime.rng import RNG, below


class CellActions(MultiDiscrete):
    """One action for each cell. `sample` also takes a mask as the environments give it."""

    def sample(self, mask: Any = None, probability: Any = None) -> Array:
        if mask is None or isinstance(mask, tuple):
            return super().sample(mask, probability)
        allowed, shape = np.require(mask, bool, ["C", "W"]), (*self.shape, int(self.nvec.flat[0]))
        if allowed.shape != shape:
            raise InputError(f"expected a mask of shape {shape}, not {allowed.shape}")
        actions, rng = np.zeros(self.shape, self.dtype), self.np_random.bit_generator.random_raw(1)
        _draw(allowed.reshape(-1, shape[-1]).view(np.uint8), rng, actions.reshape(-1))
        return actions


@vector_entry
def _draw(allowed: Array, rng_state: Array, actions: Array) -> None:
    for cell in range(len(allowed)):
        others = np.uint8(0)
        for action in range(1, allowed.shape[1]):
            others |= allowed[cell, action]
        if others:
            choices = np.flatnonzero(allowed[cell])
            actions[cell] = choices[below(record_at(rng_state, 0, RNG), len(choices))]
