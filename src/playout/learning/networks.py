"""Networks and tables, as they act: in NumPy, with no need of JAX."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Literal, Self

import numpy as np
from numpy.random import Generator

from playout.learning.inputs import Inputs
from playout.runtime.bits import power_of_two
from playout.runtime.jit import vector_entry
from playout.runtime.memory import Array

type Layers = Sequence[tuple[Any, Any]]  # weights [inputs, outputs] and biases, in float32
type Activation = Literal["selu", "relu"]
type Wiring = tuple[Any, Any] | None  # a convolution's patches, and the inputs that pass it by

SELU_SCALE = 1.0507009873554805
SELU_ALPHA = 1.6732632423543772
_VALUES_AT_ONCE = 2**17  # of the widest layer, so that they stay in the processor's cache
_FEWEST_ROWS = 64
_CONVOLUTION_OUTPUTS = 1024  # about, over all patches
_CONVOLUTION_PRODUCTS = 100_000  # likewise
_FEWEST_FILTERS = 16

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


def forward(
    xp: Any, activate: Callable[[Any, Any], Any], layers: Layers, wiring: Wiring, values: Any
) -> Any:
    """[n, outputs] from [n, inputs]. `xp` is NumPy or JAX's, and `activate` adds the biases."""
    if wiring is not None:
        patches, loose = wiring
        (filters, biases), *layers = layers
        gathered = values.take(patches, axis=1, mode="clip").reshape(-1, len(filters))
        found = activate(gathered @ filters, biases).reshape(
            len(values), len(patches) * len(biases)
        )
        values = xp.concatenate([found, values[:, loose]], axis=1) if len(loose) else found
    for weights, biases in layers[:-1]:
        values = activate(values @ weights, biases)
    return values @ layers[-1][0] + layers[-1][1]


@dataclass(frozen=True, eq=False)
class Network:
    """Its outputs are raw × gain + offset. If it has patches, its first layer is a convolution."""

    inputs: Inputs
    layers: Layers
    activation: Activation = "selu"
    gain: float = 1.0
    offset: float = 0.0

    @classmethod
    def new(
        cls, inputs: Inputs, sizes: Sequence[int], activation: Activation, rng: Generator
    ) -> Self:
        """With dense layers of these sizes, and outputs of 0."""
        shapes = list(pairwise([inputs.size, *sizes]))
        if inputs.patches is not None:
            count, size = inputs.patches.shape
            filters = min(_CONVOLUTION_OUTPUTS // count, _CONVOLUTION_PRODUCTS // (count * size))
            filters = max(filters, _FEWEST_FILTERS)
            shapes[:1] = [(size, filters), (count * filters + len(inputs.loose), sizes[0])]
        spread = 2**0.5 if activation == "relu" else 1
        weights = [rng.normal(0, spread * rows**-0.5, (rows, columns)) for rows, columns in shapes]
        weights[-1] *= 0
        layers = [(each.astype(_F), np.zeros(each.shape[1], _F)) for each in weights]
        return cls(inputs, layers, activation)

    @property
    def outputs(self) -> int:
        return len(self.layers[-1][1])

    @property
    def wiring(self) -> Wiring:
        return None if self.inputs.patches is None else (self.inputs.patches, self.inputs.loose)

    def __call__(self, observations: Array) -> Array:
        """[n, outputs] from [n, features]."""
        values = self.raw_outputs(observations)
        if (self.gain, self.offset) == (1, 0):
            return values
        return values.astype(float) * self.gain + self.offset

    def raw_outputs(self, observations: Array) -> Array:
        widest = max(len(weights) for weights, _ in self.layers)
        most = max(_VALUES_AT_ONCE // widest, _FEWEST_ROWS)
        if len(observations) > most:
            parts = np.array_split(observations, -(-len(observations) // most))
            return np.concatenate([self.raw_outputs(part) for part in parts])
        activate = _ACTIVATIONS[self.activation]
        return forward(np, activate, self.layers, self.wiring, self.inputs(observations))

    def with_inputs(self, new: Inputs) -> Self:
        """The same function of plain inputs, in other units. A feature of scale 0 drops out."""
        old = self.inputs
        (weights, biases), *rest = self.layers
        ratio = np.divide(old.scale, new.scale, out=np.zeros_like(new.scale), where=new.scale > 0)
        biases = biases + ((new.shift - old.shift) * old.scale) @ weights
        layers = [((weights * ratio[:, None]).astype(_F), biases.astype(_F)), *rest]
        return replace(self, inputs=new, layers=layers)

    def with_output(self, gain: float, offset: float) -> Self:
        """The same function, in other units; or `offset`, if it has yet to be trained."""
        weights, biases = self.layers[-1]
        if weights.any():
            weights = weights * (self.gain / gain)
            biases = ((biases.astype(float) * self.gain + self.offset - offset) / gain).astype(_F)
        layers = [*self.layers[:-1], (weights, biases)]
        return replace(self, layers=layers, gain=gain, offset=offset)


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
def _add_and_rectify(values: Array, biases: Array) -> None:
    for row in range(len(values)):
        for column in range(len(biases)):
            values[row, column] = max(values[row, column] + biases[column], _ZERO)


@vector_entry
def _add_and_selu(values: Array, biases: Array) -> None:
    """`math.exp` would be a call for each number, and take most of the time."""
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


def _in_place(kernel: Callable[[Array, Array], None]) -> Callable[[Array, Array], Array]:
    def activate(values: Array, biases: Array) -> Array:
        kernel(values, biases)
        return values

    return activate


_ACTIVATIONS = {"selu": _in_place(_add_and_selu), "relu": _in_place(_add_and_rectify)}
