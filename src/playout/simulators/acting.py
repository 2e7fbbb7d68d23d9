"""Policies, whoever wrote them, and following them through a simulator."""

import inspect
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.random import Generator

from playout.runtime.errors import InputError
from playout.runtime.memory import Array
from playout.simulators.pairing import step_paired
from playout.simulators.protocol import SimulatorError
from playout.simulators.validation import ValidatedSimulator

type Actor = Callable[[Array, Array | None, Generator], Array]  # of observations and masks
type Value = Callable[[Array], Array]  # of observations


class HasAct(Protocol):
    """An object whose method `act` is a policy."""

    @property
    def act(self) -> Callable[..., Any]: ...


# From a batch of observations to [n] actions. It also gets `masks` and `rng` if it names them.
type PolicyLike = Callable[..., Any] | HasAct


class Demonstrations(NamedTuple):
    """Recorded moves to imitate, with a row for each."""

    observations: Array
    masks: Array  # [n, actions]
    actions: Array  # [n]
    steps: int = 0  # that were simulated to record them


def softmax(logits: Array) -> Array:
    weights = np.exp(logits - logits.max(axis=1, keepdims=True), dtype=float)
    return weights / weights.sum(axis=1, keepdims=True)


def draw(weights: Array, rng: Generator) -> Array:
    """For each row of [n, actions] weights, an action drawn by them."""
    totals = np.cumsum(weights, axis=1)
    return (totals <= rng.random((len(totals), 1)) * totals[:, -1:]).sum(axis=1)


def random_actions(masks: Array | None, count: int, action_count: int, rng: Generator) -> Array:
    return rng.integers(action_count, size=count) if masks is None else draw(masks, rng)


def as_actor(policy: object, action_count: int) -> Actor:
    """An actor whose answers are validated. None acts uniformly.

    `policy` is a function of a batch of observations, or an object with such a method `act`. It is
    also given `masks` and `rng` if it has parameters of those names.
    """
    if policy is None:
        return lambda seen, masks, rng: random_actions(masks, len(seen), action_count, rng)
    act = getattr(policy, "act", policy)
    if not callable(act):
        raise SimulatorError(
            f"a policy is a function of observations, or has act(); not {policy!r}"
        )
    wanted = inspect.signature(act).parameters.keys() & {"masks", "rng"}

    def actor(seen: Array, masks: Array | None, rng: Generator) -> Array:
        extras = {"masks": masks, "rng": rng}
        actions = np.asarray(act(seen, **{name: extras[name] for name in wanted}))
        if actions.shape != (len(seen),) or actions.dtype.kind not in "iub":
            found = f"{actions.dtype} of shape {actions.shape}"
            raise SimulatorError(f"the policy returned {found}, not {len(seen)} whole numbers")
        actions = actions.astype(np.int64)
        if actions.min() < 0 or actions.max() >= action_count:
            raise SimulatorError(f"the policy returned an action outside 0 to {action_count - 1}")
        if masks is not None and not masks[np.arange(len(seen)), actions].all():
            raise SimulatorError("the policy returned an action that the masks rule out")
        return actions

    return actor


def as_validated_value(value: Callable[[Array], Any]) -> Value:
    """A user's function of observations, whose answers are validated."""
    if not callable(value):
        raise InputError("value must be a function of observations")

    def validated(seen: Array) -> Array:
        values = np.asarray(value(seen), float)
        if values.shape != (len(seen),) or not np.isfinite(values).all():
            raise InputError(f"the value function must return {len(seen)} finite numbers")
        return values

    return validated


def choose(simulator: ValidatedSimulator, actor: Actor, states: Array, rng: Generator) -> Array:
    return actor(simulator.observe(states), simulator.masks(states), rng)


def roll_out(
    simulator: ValidatedSimulator,
    states: Array,
    actor: Actor,
    steps: int,
    gamma: float,
    value: Value | None,
    rng: Generator,
    worlds: Array | None = None,
) -> Array:
    """From each state: the discounted rewards of `steps` steps, plus the discounted value then.

    `states` is used up. With no `value`, what comes later counts as 0. States in the same one of
    the [n] `worlds` meet the same random numbers.
    """
    totals = np.zeros(len(states))
    rows = np.arange(len(states))
    weight = 1.0
    for _ in range(steps):
        if not len(rows):
            break
        actions = choose(simulator, actor, states, rng)
        if worlds is None:
            after = simulator.step(states, actions, rng)
        else:
            after = step_paired(simulator, states, actions, worlds[rows], rng)
        totals[rows] += weight * after.rewards
        states = after.states
        weight *= gamma
        has_ended = after.terminated | after.truncated
        if has_ended.any():
            if value and (is_cut := has_ended & ~after.terminated).any():
                totals[rows[is_cut]] += weight * value(simulator.observe(states[is_cut]))
            states = states[~has_ended]
            rows = rows[~has_ended]
    if value and len(rows):
        totals[rows] += weight * value(simulator.observe(states))
    return totals
