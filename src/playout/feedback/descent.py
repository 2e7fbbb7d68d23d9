"""Gradient descent on SELU networks: the only module that needs JAX."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from playout.mdp.acting import Rng
from playout.models.network import Network
from playout.runtime.errors import InputError, missing_extra
from playout.runtime.memory import Array

try:
    import jax
    import jax.numpy as jnp
    import optax
except ImportError:
    raise missing_extra("train", "training networks") from None

BATCH = 256
_STEPS_PER_CALL = 100  # batches have one shape, so nothing compiles twice
_WEIGHT_DECAY = 1e-2
_MAX_GRADIENT = 1.0
_RULED_OUT = -1e9

Loss = Callable[..., Any]  # of the outputs and the targets, for each row


def squared_error(outputs: Any, targets: Any) -> Any:
    return (outputs[:, 0] - targets) ** 2


def absolute_deviation(outputs: Any, targets: Any) -> Any:
    return jnp.abs(outputs[:, 0] - targets)


def negative_log_likelihood(outputs: Any, chances: Any, masks: Any) -> Any:
    return -(chances * jax.nn.log_softmax(jnp.where(masks, outputs, _RULED_OUT))).sum(axis=1)


def expected_cost(outputs: Any, costs: Any, masks: Any) -> Any:
    return (costs * jax.nn.softmax(jnp.where(masks, outputs, _RULED_OUT))).sum(axis=1)


_OPTIMISER = optax.chain(
    optax.clip_by_global_norm(_MAX_GRADIENT),
    optax.scale_by_adam(),
    optax.add_decayed_weights(_WEIGHT_DECAY),
)


def forward(layers: Any, values: Any) -> Any:
    for weights, biases in layers[:-1]:
        values = jax.nn.selu(values @ weights + biases)
    return values @ layers[-1][0] + layers[-1][1]


@partial(jax.jit, static_argnums=0)
def _take_steps(loss: Loss, carried: Any, rates: Any, batches: Any) -> Any:
    def step(carried: Any, given: Any) -> Any:
        (layers, moments), (rate, (inputs, *targets)) = carried, given
        value, slopes = jax.value_and_grad(lambda at: loss(forward(at, inputs), *targets).mean())(
            layers
        )
        updates, moments = _OPTIMISER.update(slopes, moments, layers)
        return (
            jax.tree.map(lambda old, change: old - rate * change, layers, updates),
            moments,
        ), value

    return jax.lax.scan(step, carried, (rates, batches))


def descend(
    network: Network, loss: Loss, data: tuple[Array, ...], steps: int, rate: float, rng: Rng
) -> tuple[Network, float]:
    """AdamW with a falling rate. `data` is standardised inputs, then targets.

    Returns the new network and its mean loss over the last batches.
    """
    layers = list(zip(network.weights, network.biases, strict=True))
    carried, calls = (layers, _OPTIMISER.init(layers)), -(-steps // _STEPS_PER_CALL)
    progress = np.arange(1, calls * _STEPS_PER_CALL + 1) / (calls * _STEPS_PER_CALL)
    rates = rate * np.minimum(20 * progress, 1 - progress)  # up in the first twentieth, then down
    for part in rates.astype(np.float32).reshape(calls, -1):
        rows = rng.integers(len(data[0]), size=(_STEPS_PER_CALL, BATCH))
        carried, losses = _take_steps(
            loss, carried, part, [each.take(rows, axis=0) for each in data]
        )
    weights, biases = (tuple(map(np.array, each)) for each in zip(*carried[0], strict=True))
    if not all(np.isfinite(each).all() for each in weights):
        raise InputError("training diverged; lower learning_rate")
    return replace(network, weights=weights, biases=biases), float(losses.mean())
