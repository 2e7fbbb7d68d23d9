"""Gradient descent on SELU networks, and its losses."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

from numpy.random import Generator

from playout.learning.mlp import Network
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


def forward(layers: Any, values: Any) -> Any:
    for weights, biases in layers[:-1]:
        values = jax.nn.selu(values @ weights + biases)
    return values @ layers[-1][0] + layers[-1][1]


@cache
def _of_layers(loss: Loss) -> Loss:
    return lambda layers, inputs, *targets: loss(forward(layers, inputs), *targets)


def descend(
    network: Network, loss: Loss, data: tuple[Array, ...], steps: int, rate: float, rng: Generator
) -> tuple[Network, float]:
    """`minimise` for a network. `data` is standardised inputs, then targets."""
    layers = list(zip(network.weights, network.biases, strict=True))
    layers, last = minimise(layers, _of_layers(loss), data, steps=steps, rate=rate, rng=rng)
    weights, biases = zip(*layers, strict=True)
    return replace(network, weights=weights, biases=biases), last
