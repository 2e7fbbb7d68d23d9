"""SELU networks and tables, as they act: in NumPy, with no need of JAX."""

from dataclasses import dataclass

import numpy as np

from playout.runtime.bits import power_of_two
from playout.runtime.errors import InputError
from playout.runtime.jit import vector_entry
from playout.runtime.memory import Array

SELU_SCALE = 1.0507009873554805
SELU_ALPHA = 1.6732632423543772
_ROWS_AT_ONCE = 1024  # a layer's values stay in the processor's cache

_F = np.float32
_SCALE = _F(SELU_SCALE)
_DEPTH = _F(SELU_SCALE * SELU_ALPHA)
_LOG2_E = _F(np.log2(np.e))
_FLOOR = _F(-30)
_ZERO = _F(0)
_HALF = _F(0.5)
_ONE = _F(1)
# 2^x from -1/2 to 1/2 as a polynomial, highest power first: within 3e-7.
_EXP2 = tuple(
    np.polynomial.Chebyshev.interpolate(np.exp2, 5, (-0.5, 0.5))
    .convert(kind=np.polynomial.Polynomial)
    .coef[::-1]
    .astype(_F)
)


def softmax(logits: Array) -> Array:
    weights = np.exp(logits - logits.max(axis=1, keepdims=True), dtype=float)
    return weights / weights.sum(axis=1, keepdims=True)


@dataclass(frozen=True, eq=False)
class Network:
    """Inputs are standardised as (x - shift) × scale. Outputs are raw × gain + offset."""

    shift: Array  # [features], float64
    scale: Array
    weights: tuple[Array, ...]  # by layer: [inputs, outputs], float32
    biases: tuple[Array, ...]
    gain: float = 1.0
    offset: float = 0.0

    @property
    def outputs(self) -> int:
        return len(self.biases[-1])

    def standardise(self, observations: Array) -> Array:
        if observations.shape[1:] != self.shift.shape:
            raise InputError(f"the network takes [n, {len(self.shift)}], not {observations.shape}")
        inputs = np.empty(observations.shape, np.float32)
        _standardise(np.ascontiguousarray(observations), self.shift, self.scale, inputs)
        return inputs

    def __call__(self, observations: Array) -> Array:
        """[n, outputs] from [n, features]."""
        if len(observations) > _ROWS_AT_ONCE:
            parts = np.array_split(observations, -(-len(observations) // _ROWS_AT_ONCE))
            return np.concatenate([self(part) for part in parts])
        values = self.standardise(observations)
        for weights, biases in zip(self.weights[:-1], self.biases[:-1], strict=True):
            values = values @ weights
            _add_and_activate(values, biases)
        values = values @ self.weights[-1] + self.biases[-1]
        return (
            values
            if (self.gain, self.offset) == (1, 0)
            else values.astype(float) * self.gain + self.offset
        )


@dataclass(frozen=True, eq=False)
class LookupTable:
    """A row of outputs for each observation, which is an index."""

    rows: Array

    @property
    def outputs(self) -> int:
        return self.rows.shape[1]

    def __call__(self, observations: Array) -> Array:
        return self.rows.take(observations, axis=0)


type Approximator = Network | LookupTable  # of a policy's logits, or of a value


@vector_entry
def _standardise(observations: Array, shift: Array, scale: Array, inputs: Array) -> None:
    for row in range(len(inputs)):
        for column in range(len(shift)):
            inputs[row, column] = (observations[row, column] - shift[column]) * scale[column]


@vector_entry
def _add_and_activate(values: Array, biases: Array) -> None:
    """SELU in place. `math.exp` would be a call for each number, and take most of the time."""
    for row in range(len(values)):
        for column in range(len(biases)):
            x = values[row, column] + biases[column]
            power = max(min(x, _ZERO), _FLOOR) * _LOG2_E
            whole = np.int32(power - _HALF)
            part = power - _F(whole)
            series = _ZERO
            for coefficient in _EXP2:
                series = series * part + coefficient
            below = _DEPTH * (series * power_of_two(whole) - _ONE)
            values[row, column] = _SCALE * x if x > _ZERO else below
