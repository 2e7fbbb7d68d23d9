"""A trained policy for a simulator, with its value."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from playout.learning.networks import Approximator, LookupTable
from playout.planning.guide import Guide
from playout.runtime.blas import one_blas_thread
from playout.runtime.errors import InputError
from playout.runtime.memory import Array
from playout.simulators.acting import Actor, Value, softmax
from playout.simulators.observations import Parts, flatten, is_keyed
from playout.simulators.validation import ValidatedSimulator

type Observations = ArrayLike | Mapping[str, ArrayLike] | Sequence[Mapping[str, Any]]

_TINY = 1e-30


def as_value(function: Approximator | None) -> Value | None:
    return None if function is None else lambda seen: function(seen)[:, 0]


@dataclass(frozen=True, eq=False)
class Policy:
    """It takes the legal action with the highest output. Any number of threads may use it at once.

    `train` and `load_policy` make one. Given to `plan` or `evaluate`, it guides their search.
    NumPy's BLAS is held to one thread while it answers, as other counts round differently.

    Attributes:
        function: The network or table that gives each action's logit.
        value_function: The one that gives a state's value, unless its algorithm learns none.
        gamma: The discount of that value.
        parts: The parts of the observations that it was trained on.
    """

    function: Approximator
    _: KW_ONLY
    value_function: Approximator | None = None
    gamma: float | None = None
    parts: Parts = ()

    def act(self, observations: Observations, masks: ArrayLike | None = None) -> Array:
        """[n] actions.

        Args:
            observations: [n, ...] numbers, or for a table [n] indices. If it was trained on dicts,
                also a list of n dicts, or a dict of such arrays.
            masks: [n, actions], true where an action is legal. By default all are.

        Raises:
            InputError: A shape is wrong, a number is not finite, or a row has no legal action.
        """
        seen = self._check(observations)
        with one_blas_thread():
            return self._logits(seen, self._check_masks(masks, len(seen))).argmax(axis=1)

    def probabilities(self, observations: Observations, masks: ArrayLike | None = None) -> Array:
        """[n, actions]: the softmax of its outputs. The arguments and errors are those of `act`."""
        seen = self._check(observations)
        with one_blas_thread():
            return self._chances(seen, self._check_masks(masks, len(seen)))

    def value(self, observations: Observations) -> Array:
        """[n]: the discounted return that it expects from each observation.

        Raises:
            InputError: As for `act`; or it has no value, as after the algorithms "sl" and "dpi".
        """
        if self.value_function is None:
            raise InputError("this policy was trained without a value")
        with one_blas_thread():
            return self.value_function(self._check(observations))[:, 0].astype(float)

    def actor(self, temperature: float = 0) -> Actor:
        """`act` for validated input. With a temperature, a network draws from its softmax."""

        def act(observations: Array, masks: Array | None, rng: Generator) -> Array:
            logits = self._logits(observations, masks)
            if temperature and not isinstance(self.function, LookupTable):
                noise = rng.standard_exponential(logits.shape, np.float32)
                logits -= temperature * np.log(noise + _TINY)  # which adds Gumbel noise
            return logits.argmax(axis=1)

        return act

    def guide(self, simulator: ValidatedSimulator) -> Guide:
        """What a search of this simulator gets of it.

        Raises:
            InputError: It was trained on other observations or actions.
        """
        self._check(simulator.observe(simulator.reset(1, np.random.default_rng(0))))
        if self.function.outputs != simulator.action_count:
            raise InputError(
                f"the policy has {self.function.outputs} actions, "
                f"and {simulator.name} has {simulator.action_count}"
            )
        if isinstance(self.function, LookupTable) and simulator.observation_count:
            self._check([simulator.observation_count - 1])
        return Guide(self.actor(), as_value(self.value_function), self._chances)

    def _chances(self, observations: Array, masks: Array | None) -> Array:
        return softmax(self._logits(observations, masks))

    def _logits(self, observations: Array, masks: Array | None) -> Array:
        logits = self.function(observations)
        return logits if masks is None else np.where(masks, logits, -np.inf)

    def _check(self, observations: Any) -> Array:
        has_dicts = isinstance(observations, Mapping) or (
            isinstance(observations, Sequence)
            and any(isinstance(x, Mapping) for x in observations[:1])
        )
        if has_dicts and is_keyed(self.parts):
            observations = flatten(self.parts, observations)
        seen = np.asarray(observations)
        if isinstance(self.function, LookupTable):
            size = len(self.function.rows)
            is_indices = seen.ndim == 1 and (seen.dtype.kind in "iu" or not seen.size)
            if not is_indices or ((seen < 0) | (seen >= size)).any():
                raise InputError(f"observations must be a list of indices below {size}")
            return seen.astype(np.int64)
        features = len(self.function.inputs.shift)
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
