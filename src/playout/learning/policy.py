"""A trained policy for a simulator."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from playout.learning.mlp import Approximator, LookupTable, Network, softmax
from playout.runtime.errors import InputError
from playout.runtime.memory import Array
from playout.simulators.acting import Actor

_TINY = 1e-30


@dataclass(frozen=True, eq=False)
class Policy:
    """It takes the legal action with the highest output. Any number of threads may use it at once.

    `train` and `load_policy` make one.

    Attributes:
        function: The network or table that gives each action's logit.
    """

    function: Approximator

    def act(self, observations: ArrayLike, masks: ArrayLike | None = None) -> Array:
        """[n] actions.

        Args:
            observations: [n, features] numbers, or for a table [n] indices.
            masks: [n, actions], true where an action is legal. By default all are.

        Raises:
            InputError: A shape is wrong, a number is not finite, or a row has no legal action.
        """
        seen = self._check(observations)
        return self._logits(seen, self._check_masks(masks, len(seen))).argmax(axis=1)

    def probabilities(self, observations: ArrayLike, masks: ArrayLike | None = None) -> Array:
        """[n, actions]: the softmax of its outputs. The arguments and errors are those of `act`."""
        seen = self._check(observations)
        return softmax(self._logits(seen, self._check_masks(masks, len(seen))))

    def actor(self, temperature: float = 0) -> Actor:
        """`act` for validated input. With a temperature, a network draws from its softmax."""

        def act(observations: Array, masks: Array | None, rng: Generator) -> Array:
            logits = self._logits(observations, masks)
            if temperature and isinstance(self.function, Network):
                noise = rng.standard_exponential(logits.shape, np.float32)
                logits -= temperature * np.log(noise + _TINY)  # which adds Gumbel noise
            return logits.argmax(axis=1)

        return act

    def _logits(self, observations: Array, masks: Array | None) -> Array:
        logits = self.function(observations)
        return logits if masks is None else np.where(masks, logits, -np.inf)

    def _check(self, observations: Any) -> Array:
        seen = np.asarray(observations)
        if isinstance(self.function, LookupTable):
            size = len(self.function.rows)
            is_indices = seen.ndim == 1 and (seen.dtype.kind in "iu" or not seen.size)
            if not is_indices or ((seen < 0) | (seen >= size)).any():
                raise InputError(f"observations must be a list of indices below {size}")
            return seen.astype(np.int64)
        features = len(self.function.shift)
        if not seen.ndim or seen.dtype.kind not in "biuf" or seen.size != len(seen) * features:
            raise InputError(f"observations must be a batch, [n, {features}], not {seen.shape}")
        if not np.isfinite(seen).all():
            raise InputError("the observations hold NaN or infinity")
        return seen.reshape(-1, features).astype(float)

    def _check_masks(self, masks: Any, count: int) -> Array | None:
        if masks is None:
            return None
        masks = np.asarray(masks, bool)
        shape = count, self.function.outputs
        if masks.shape != shape:
            raise InputError(f"masks must have the shape {shape}, not {masks.shape}")
        if not masks.any(axis=1).all():
            raise InputError("a mask leaves no legal action")
        return masks
