"""Gradient descent. Only the modules that import this one need JAX."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from playout.runtime.errors import InputError, missing_extra
from playout.runtime.memory import Array

try:
    import jax
    import jax.numpy as jnp
    import optax
except ImportError:
    raise missing_extra("train", "training networks") from None

__all__ = ["BATCH", "RULED_OUT", "jax", "jnp", "minimise"]

BATCH = 256
RULED_OUT = -1e9  # a logit
_STEPS_PER_CALL = 100  # batches have one shape, so nothing compiles twice
_WEIGHT_DECAY = 1e-2
_MAX_GRADIENT = 1.0

_OPTIMISER = optax.chain(
    optax.clip_by_global_norm(_MAX_GRADIENT),
    optax.scale_by_adam(),
    optax.add_decayed_weights(_WEIGHT_DECAY),
)


@partial(jax.jit, static_argnums=0)
def _take_steps(loss: Any, penalty: Any, carried: Any, rates: Any, batches: Any) -> Any:
    def step(carried: Any, given: Any) -> Any:
        (parameters, moments), (rate, batch) = carried, given
        value, slopes = jax.value_and_grad(lambda at: loss(at, *batch).mean())(parameters)
        slopes = jax.tree.map(lambda slope, at: slope + penalty * at, slopes, parameters)
        updates, moments = _OPTIMISER.update(slopes, moments, parameters)
        moved = jax.tree.map(lambda old, change: old - rate * change, parameters, updates)
        return (moved, moments), value

    return jax.lax.scan(step, carried, (rates, batches))


def minimise(
    parameters: Any,
    loss: Callable[..., Any],
    data: tuple[Array, ...],
    steps: int,
    rate: float,
    rng: np.random.Generator,
    batch: int = BATCH,
    penalty: float = 0.0,
) -> tuple[Any, float]:
    """AdamW with a falling rate, on `loss(parameters, *rows of data)`, which compiles once.

    `penalty` times half the parameters' squares is minimised with it.
    Returns the new parameters and their mean loss over the last batches.
    """
    carried, calls = (parameters, _OPTIMISER.init(parameters)), -(-steps // _STEPS_PER_CALL)
    progress = np.arange(1, calls * _STEPS_PER_CALL + 1) / (calls * _STEPS_PER_CALL)
    rates = rate * np.minimum(20 * progress, 1 - progress)  # up in the first twentieth, then down
    for part in rates.astype(np.float32).reshape(calls, -1):
        rows = rng.integers(len(data[0]), size=(_STEPS_PER_CALL, batch))
        carried, losses = _take_steps(
            loss, penalty, carried, part, [each.take(rows, axis=0) for each in data]
        )
        losses.block_until_ready()  # or else all batches would queue up in memory
    parameters = jax.tree.map(np.array, carried[0])
    if not all(np.isfinite(each).all() for each in jax.tree.leaves(parameters)):
        raise InputError("training diverged; lower learning_rate")
    return parameters, float(losses.mean())
