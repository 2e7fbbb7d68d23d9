"""Fitting unit networks in JAX: a policy to orders, and a value to the outcomes of states."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from playout.learning.optimiser import BATCH_SIZE, RULED_OUT, jax, jnp, minimise
from playout.microrts.engine.actions import KINDS, Action
from playout.microrts.engine.table import UnitTable
from playout.microrts.models.dataset import Dataset
from playout.microrts.models.outcomes import Outcomes
from playout.microrts.models.unit_network import WIDTH, UnitNetwork, action_classes, embedding_rows
from playout.runtime.memory import Array

EPOCHS = 4
LEARNING_RATE = 2e-2
_FEWEST_STEPS = 1500
_PRECISION = 10.0  # of a normal prior on a policy's parameters, which matters when orders are few
_FIRST_SPREAD = 0.05
_ROWS_AT_ONCE = 2**12
_UNITS_PER_BLOCK = 1024
_STATES_PER_BLOCK = 128


def new_network(table: UnitTable, is_value: bool, rng: np.random.Generator) -> UnitNetwork:
    """A uniform policy, or a value of 0."""
    types = len(table.types)
    embeddings = rng.normal(0, _FIRST_SPREAD, (embedding_rows(types).max() + 1, WIDTH))
    heads = np.zeros((types, 1 if is_value else KINDS + types, WIDTH), np.float32)
    return UnitNetwork(table.names, table.longest_range, embeddings.astype(np.float32), heads)


def _scores(parameters: Any, tokens: Any, types: Any) -> Any:
    """[unit, direction, class]. Tokens beyond the last one are padding."""
    embeddings, heads = parameters
    table = embeddings[embedding_rows(len(heads))]
    units = jnp.arange(len(tokens))[:, None]
    present = jnp.zeros((len(tokens), len(table))).at[units, tokens].set(1, mode="drop")
    hidden = jax.nn.relu(jnp.einsum("ut,tdh->udh", present, table))
    return jnp.einsum("udh,uch->udc", hidden, heads[types])


@cache
def _policy_loss(actions: tuple[Action, ...]) -> Callable[..., Any]:
    classes, shares = action_classes(actions)

    def loss(parameters: Any, tokens: Any, types: Any, legal: Any, counts: Any, chosen: Any) -> Any:
        logits = jnp.einsum("uda,ad->ua", _scores(parameters, tokens, types)[..., classes], shares)
        is_listed = jnp.arange(legal.shape[1]) < counts[:, None]
        listed = jnp.where(is_listed, jnp.take_along_axis(logits, legal, 1), RULED_OUT)
        return jax.nn.logsumexp(listed, 1) - jnp.take_along_axis(logits, chosen[:, None], 1)[:, 0]

    return jax.jit(loss)


def _rows(data: Dataset) -> tuple[Array, ...]:
    instances = data.instances
    places = instances["legal_start"][:, None] + np.arange(instances["legal_count"].max())
    columns = (instances[field].astype(np.int32) for field in ("type", "legal_count", "action"))
    types, counts, chosen = columns
    return data.values, types, data.legal.take(places, mode="clip"), counts, chosen


def fit_policy(
    network: UnitNetwork, data: Dataset, rng: np.random.Generator, rate: float = LEARNING_RATE
) -> tuple[UnitNetwork, float]:
    """Returns the new network and its last mean loss."""
    steps = max(EPOCHS * len(data) // BATCH_SIZE, _FEWEST_STEPS)
    (embeddings, heads), loss = minimise(
        (network.embeddings, network.heads),
        _policy_loss(network.actions),
        _rows(data),
        steps=steps,
        rate=rate,
        rng=rng,
        penalty=_PRECISION / len(data),
    )
    return replace(network, embeddings=embeddings, heads=heads), loss


def log_likelihood(network: UnitNetwork, data: Dataset) -> float:
    """The sum over a dataset's orders."""
    loss = _policy_loss(network.actions)
    rows = _rows(data)
    total = 0.0
    for first in range(0, len(data), _ROWS_AT_ONCE):
        chosen = np.arange(first, first + _ROWS_AT_ONCE)
        batch = (each.take(chosen, axis=0, mode="clip") for each in rows)
        losses = np.asarray(loss((network.embeddings, network.heads), *batch))
        total -= losses[chosen < len(data)].sum(dtype=float)
    return total


def _value_loss(parameters: Any, *block: Any) -> Any:
    """A batch is one block: its units, and its states, of which the last takes the padding."""
    tokens, types, signs, states, targets = (each[0] for each in block)
    worths = _scores(parameters, tokens, types).mean(axis=1)[:, 0] * signs
    leads, units = (jax.ops.segment_sum(each, states, len(targets)) for each in (worths, signs**2))
    errors = jnp.tanh(leads / jnp.sqrt(jnp.maximum(units, 1))) - targets
    return (errors**2 * (units > 0)).sum(keepdims=True) / (units > 0).sum()


def _blocks(data: Outcomes, rng: np.random.Generator) -> tuple[Array, ...]:
    """The states in a random order, packed whole into blocks of one size."""
    sizes = np.diff(data.starts)
    starts = data.starts[:-1]
    groups: list[list[int]] = [[]]
    room = _UNITS_PER_BLOCK
    for state in rng.permutation(np.flatnonzero(sizes <= _UNITS_PER_BLOCK)).tolist():
        if sizes[state] > room or len(groups[-1]) == _STATES_PER_BLOCK:
            groups.append([])
            room = _UNITS_PER_BLOCK
        groups[-1].append(state)
        room -= sizes[state]
    units = np.zeros((len(groups), _UNITS_PER_BLOCK), np.int64)
    states = np.full(units.shape, _STATES_PER_BLOCK, np.int32)
    targets = np.zeros((len(groups), _STATES_PER_BLOCK + 1), np.float32)
    for block, group in enumerate(groups):
        own = np.repeat(np.arange(len(group)), sizes[group])
        firsts = starts[group] - np.cumsum(sizes[group]) + sizes[group]
        units[block, : len(own)] = firsts[own] + np.arange(len(own))
        states[block, : len(own)] = own
        targets[block, : len(group)] = data.values[group]
    signs = np.where(states < _STATES_PER_BLOCK, 1 - 2.0 * data.owners[units], 0)
    return data.tokens[units], data.types[units], signs.astype(np.float32), states, targets


def fit_value(
    network: UnitNetwork, data: Outcomes, rng: np.random.Generator, rate: float, epochs: int
) -> tuple[UnitNetwork, float]:
    """Returns the new network and its last mean squared error."""
    blocks = _blocks(data, rng)
    (embeddings, heads), loss = minimise(
        (network.embeddings, network.heads),
        _value_loss,
        blocks,
        steps=epochs * len(blocks[0]),
        rate=rate,
        rng=rng,
        batch_size=1,
    )
    return replace(network, embeddings=embeddings, heads=heads), loss
