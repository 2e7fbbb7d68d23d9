"""Gradient descent. Only the modules that import this one need JAX."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from playout.runtime.errors import InputError, missing_extra
from playout.runtime.memory import Array

try:
    import jax
    import jax.numpy as jnp
    import optax
except ImportError:
    raise missing_extra("train", "training networks") from None

__all__ = ["BATCH_SIZE", "RULED_OUT", "Descent", "jax", "jnp", "minimise"]

BATCH_SIZE = 256
RULED_OUT = -1e9  # a logit
_STEPS_PER_CALL = 100  # batches have one shape, so nothing compiles twice
_WEIGHT_DECAY = 1e-2
_MAX_GRADIENT = 1.0

# The learning rate rises for one part of a fit, and then falls to 0. Counting in parts and not in
# steps lets one compiled function serve fits of every length.
_PARTS = 21
_PEAK = 1 - 1 / _PARTS
_SCHEDULE = optax.join_schedules(
    [optax.linear_schedule(0, _PEAK, 1), optax.linear_schedule(_PEAK, 0, _PARTS - 1)], [1]
)


class _Fit(NamedTuple):
    steps: int
    rate: float
    penalty: float


def _adamw(rate: Any) -> Any:
    return optax.chain(
        optax.clip_by_global_norm(_MAX_GRADIENT), optax.adamw(rate, weight_decay=_WEIGHT_DECAY)
    )


def _optimiser(fit: _Fit) -> Any:
    return _adamw(lambda step: fit.rate * _SCHEDULE(_PARTS * ((step + 1) / fit.steps)))


def _take_step(loss: Any, optimiser: Any, penalty: Any, carried: Any, batch: Any) -> Any:
    parameters, moments = carried
    value, slopes = jax.value_and_grad(lambda at: loss(at, *batch).mean())(parameters)
    slopes = jax.tree.map(lambda slope, at: slope + penalty * at, slopes, parameters)
    updates, moments = optimiser.update(slopes, moments, parameters)
    return (optax.apply_updates(parameters, updates), moments), value


@partial(jax.jit, static_argnums=0)
def _take_steps(loss: Any, fit: _Fit, carried: Any, batches: Any) -> Any:
    return jax.lax.scan(partial(_take_step, loss, _optimiser(fit), fit.penalty), carried, batches)


def minimise(
    parameters: Any,
    loss: Callable[..., Any],
    data: tuple[Array, ...],
    *,
    steps: int,
    rate: float,
    rng: np.random.Generator,
    batch_size: int = BATCH_SIZE,
    penalty: float = 0.0,
) -> tuple[Any, float]:
    """AdamW on `loss(parameters, *rows of data)`, which compiles once.

    `penalty` times half the parameters' squares is minimised with it.
    Returns the new parameters and their mean loss over the last batches.
    """
    calls = -(-steps // _STEPS_PER_CALL)
    fit = _Fit(calls * _STEPS_PER_CALL, rate, penalty)
    carried = parameters, _optimiser(fit).init(parameters)
    for _ in range(calls):
        rows = rng.integers(len(data[0]), size=(_STEPS_PER_CALL, batch_size))
        carried, losses = _take_steps(loss, fit, carried, [each.take(rows, 0) for each in data])
        losses.block_until_ready()  # or else all batches would queue up in memory
    return _finite(carried[0]), float(losses.mean())


def _finite(parameters: Any) -> Any:
    """As NumPy's arrays."""
    parameters = jax.tree.map(np.array, parameters)
    if not all(np.isfinite(each).all() for each in jax.tree.leaves(parameters)):
        raise InputError("training diverged; lower learning_rate")
    return parameters


class Descent:
    """AdamW that keeps its moments while the data keep changing."""

    def __init__(self, parameters: Any) -> None:
        self._moments = _adamw(0.0).init(parameters)

    def step(
        self,
        parameters: Any,
        loss: Callable[..., Any],
        constants: Any,
        data: tuple[Any, ...],
        batches: Array,
        rate: float,
    ) -> tuple[Any, float]:
        """A step on `loss(parameters, constants, *rows of data)` for each row of `batches`.

        Returns the new parameters and their mean loss.
        """
        carried = parameters, self._moments
        carried, losses = _go_through(loss, rate, carried, constants, data, batches)
        parameters, self._moments = carried
        return _finite(parameters), float(np.mean(losses))


@partial(jax.jit, static_argnums=0)
def _go_through(loss: Any, rate: Any, carried: Any, constants: Any, data: Any, batches: Any) -> Any:
    def step(carried: Any, rows: Any) -> Any:
        batch = constants, *(each[rows] for each in data)
        return _take_step(loss, _adamw(rate), 0.0, carried, batch)

    return jax.lax.scan(step, carried, batches)
