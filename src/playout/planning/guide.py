"""What a search knows beside the simulator's rules."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from playout.runtime.memory import Array
from playout.simulators.acting import Actor, Value

type Prior = Callable[
    [Array, Array | None], Array
]  # [n, actions] chances, of observations and masks

_TRUST = 0.75  # the chance that a policy's own action is best, if it gives no chances itself


class Guide(NamedTuple):
    """Leaves are valued by some steps of `actor`, and then the discounted `value`."""

    actor: Actor
    value: Value | None = None
    prior: Prior | None = None

    def chances(self, seen: Array, masks: Array, rng: Generator, has_masks: bool) -> Array:
        """[n, actions]: how likely each action is to be the best."""
        given = masks if has_masks else None
        if self.prior:
            return self.prior(seen, given)
        chances = masks * ((1 - _TRUST) / masks.sum(axis=1, keepdims=True))
        chances[np.arange(len(seen)), self.actor(seen, given, rng)] += _TRUST
        return chances
