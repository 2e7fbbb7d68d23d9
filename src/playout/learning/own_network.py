"""A user's own Flax module as the body of a policy's network and of a value's."""

import pickle
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cloudpickle
import numpy as np

from playout.learning.inputs import Inputs
from playout.learning.networks import Network
from playout.learning.optimiser import jax, jnp
from playout.runtime.errors import InputError, describe_error
from playout.runtime.memory import Array
from playout.simulators.observations import Parts, is_keyed

_SMALLEST_BATCH = 16


class Body:
    """A module as a pure function of a flat list of parameters and of [n, features] inputs."""

    def __init__(self, module: Any, parts: Parts) -> None:
        self._module = module
        self._parts = parts
        self.losses: dict[object, Any] = {}  # what JAX has compiled around it
        self._name = uuid.uuid4().hex
        if not any(each.__module__.startswith("flax.") for each in type(module).__mro__):
            raise InputError(f"network must be an instance of a Flax module, not {module!r}")
        example = self._shaped(jnp.zeros((1, sum(part.size for part in parts))))
        try:
            parameters, self._apply = _split(module, example)
            self.leaves, self._tree = jax.tree.flatten(parameters)
            self.width = self._apply(parameters, example).size
        except Exception as error:
            shapes = jax.tree.map(lambda each: str(each.shape), example)
            cause = describe_error(error)
            raise InputError(f"the network fails on a batch of shape {shapes}: {cause}") from None

    def __reduce__(self) -> tuple[Any, ...]:
        return _body_named, (self._name, cloudpickle.dumps(self._module), self._parts)

    def _shaped(self, inputs: Any) -> Any:
        """As the simulator gives them."""
        ends = np.cumsum([part.size for part in self._parts])
        shaped = {
            part.key: inputs[:, end - part.size : end].reshape(len(inputs), *part.shape or (1,))
            for part, end in zip(self._parts, ends, strict=True)
        }
        return shaped if is_keyed(self._parts) else shaped[None]

    def outputs(self, layers: Any, wiring: None, inputs: Any) -> Any:
        """`layers` has the module's parameters, and then the weights and biases of a last layer."""
        leaves, (weights, biases) = layers
        features = self._apply(jax.tree.unflatten(self._tree, leaves), self._shaped(inputs))
        return features.reshape(len(inputs), -1) @ weights + biases

    @cached_property
    def compiled(self) -> Callable[..., Any]:
        return jax.jit(self.outputs)


_last_body: dict[str, Body] = {}


def _body_named(name: str, module: bytes, parts: Parts) -> Body:
    """A worker is sent the same body again and again, and compiles it only once."""
    if (body := _last_body.get(name)) is None:
        body = Body(pickle.loads(module), parts)
        _last_body.clear()
        _last_body[name] = body
    return body


def _split(module: Any, example: Any) -> tuple[Any, Callable[[Any, Any], Any]]:
    """Its parameters, and the function of them and a batch."""
    from flax import linen, nnx

    if isinstance(module, linen.Module):
        return module.init(jax.random.key(0), example), module.apply
    graph, parameters, rest = nnx.split(module, nnx.Param, ...)
    return parameters, lambda own, batch: nnx.merge(graph, own, rest, copy=True)(batch)


@dataclass(frozen=True, eq=False, kw_only=True)
class OwnNetwork(Network):
    """Its inputs are the observations as they are."""

    body: Body

    @staticmethod
    def around(body: Body, features: int, outputs: int) -> OwnNetwork:
        last = np.zeros((body.width, outputs), np.float32), np.zeros(outputs, np.float32)
        layers: Any = [[np.array(leaf) for leaf in body.leaves], last]
        return OwnNetwork(Inputs(np.zeros(features), np.ones(features)), layers, body=body)

    def raw_outputs(self, observations: Array) -> Array:
        """Batches are padded to a power of two, so that few sizes compile."""
        count = len(observations)
        inputs = self.inputs(observations)
        size = max(1 << (count - 1).bit_length(), _SMALLEST_BATCH)
        padded = np.pad(inputs, ((0, size - count), (0, 0)))
        return np.array(self.body.compiled(self.layers, None, padded))[:count]
