"""Spaces of actions whose `sample` also takes a mask of flags, as the environments give it."""

import copy
from typing import Any

import numpy as np
from gymnasium.spaces import Discrete, MultiDiscrete
from gymnasium.vector.utils import batch_space

from playout.runtime.errors import InputError
from playout.runtime.jit import vector_entry
from playout.runtime.memory import Array, record_at
from playout.runtime.rng import RNG, below


class MaskedDiscrete(Discrete):
    """One action."""

    def sample(self, mask: Any = None, probability: Any = None) -> Any:
        """An action that `mask`, of shape [actions], allows. Another shape is an `InputError`."""
        flags = None if mask is None else _as_flags(mask, (int(self.n),)).view(np.int8)
        return super().sample(flags, probability)


class MaskedMultiDiscrete(MultiDiscrete):
    """An array of actions, each from the same list."""

    def sample(self, mask: Any = None, probability: Any = None) -> Array:
        """Actions that `mask`, of shape [*shape, actions], allows, or 0 where it allows none.

        Another shape is an `InputError`. Gymnasium's tuples of masks or probabilities work too.
        """
        if mask is None or isinstance(mask, tuple) or probability is not None:
            return super().sample(mask, probability)
        count = int(self.nvec.flat[0])
        allowed = _as_flags(mask, (*self.shape, count)).reshape(-1, count)
        actions = np.zeros(self.shape, self.dtype)
        rng = self.np_random.bit_generator.random_raw(1)
        _draw(allowed.view(np.uint8), rng, actions.reshape(-1))
        return actions


@batch_space.register(MaskedDiscrete)
@batch_space.register(MaskedMultiDiscrete)
def _batch(space: MaskedDiscrete | MaskedMultiDiscrete, n: int = 1) -> MaskedMultiDiscrete:
    """So that the spaces of Gymnasium's own vector environments take masks as well."""
    counts = space.n if isinstance(space, Discrete) else space.nvec
    sizes = np.full((n, *np.shape(counts)), counts)
    return MaskedMultiDiscrete(sizes, seed=copy.deepcopy(space.np_random))


def _as_flags(mask: Any, shape: tuple[int, ...]) -> Array:
    flags = np.require(mask, bool, ["C", "W"])
    if flags.shape != shape:
        raise InputError(f"expected a mask of shape {shape}, not {flags.shape}")
    return flags


@vector_entry
def _draw(allowed: Array, rng_state: Array, actions: Array) -> None:
    for cell in range(len(allowed)):
        others = np.uint8(0)
        for action in range(1, allowed.shape[1]):
            others |= allowed[cell, action]
        if others:
            choices = np.flatnonzero(allowed[cell])
            actions[cell] = choices[below(record_at(rng_state, 0, RNG), len(choices))]
