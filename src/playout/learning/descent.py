"""Gradient descent on networks, and its losses."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Any

from numpy.random import Generator

from playout.learning.networks import Activation, Network, forward
from playout.learning.optimiser import BATCH_SIZE as BATCH_SIZE
from playout.learning.optimiser import RULED_OUT, jax, jnp, minimise
from playout.runtime.memory import Array

type Loss = Callable[..., Any]  # of the outputs and the targets, for each row


def squared_error(outputs: Any, targets: Any) -> Any:
    return (outputs[:, 0] - targets) ** 2


def absolute_deviation(outputs: Any, targets: Any) -> Any:
    return jnp.abs(outputs[:, 0] - targets)


def negative_log_likelihood(outputs: Any, chances: Any, masks: Any) -> Any:
    return -(chances * jax.nn.log_softmax(jnp.where(masks, outputs, RULED_OUT))).sum(axis=1)


def expected_cost(outputs: Any, costs: Any, masks: Any) -> Any:
    return (costs * jax.nn.softmax(jnp.where(masks, outputs, RULED_OUT))).sum(axis=1)


@cache
def outputs_of(activation: Activation) -> Callable[..., Any]:
    """`networks.forward` in JAX: a function of the layers, the wiring and the inputs."""
    activate = getattr(jax.nn, activation)
    return partial(forward, jnp, lambda values, biases: activate(values + biases))


@cache
def _of_layers(loss: Loss) -> Loss:
    outputs = outputs_of("selu")
    return lambda layers, inputs, *targets: loss(outputs(layers, None, inputs), *targets)


def descend(
    network: Network, loss: Loss, data: tuple[Array, ...], steps: int, rate: float, rng: Generator
) -> tuple[Network, float]:
    """`minimise` for a dense SELU network. `data` is its inputs, then targets."""
    layers = list(network.layers)
    layers, last = minimise(layers, _of_layers(loss), data, steps=steps, rate=rate, rng=rng)
    return replace(network, layers=layers), last
