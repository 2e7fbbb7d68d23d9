"""How a policy's network and a value's learn from lessons, a few steps at a time."""

from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from playout.learning.descent import Loss, negative_log_likelihood, outputs_of, squared_error
from playout.learning.inputs import FLAT, drawn_toward
from playout.learning.lessons import AdvantageScale, Lessons, Pace
from playout.learning.networks import Network
from playout.learning.optimiser import RULED_OUT, Descent, jax, jnp
from playout.learning.own_network import OwnNetwork
from playout.runtime.memory import Array

_SAMPLE_ROWS = 512  # that show the units of inputs, and the value's bias
_CENTRING = 0.5  # the share of that bias that is taken out at once
_UNITS_MEMORY = 4  # units are means over about the last one in this many of all lessons
_DRIFT_COST = 0.3
_DOUBT = 0.2  # the share of an imitated choice that goes to all actions, so that they are tried


def _value_loss(outputs: Any, weights: None, returns: Any) -> Any:
    return squared_error(outputs, returns)


def _imitation_loss(outputs: Any, weights: Any, is_legal: Any, chances: Any, _: Any) -> Any:
    even = is_legal / is_legal.sum(axis=1, keepdims=True)
    return negative_log_likelihood(outputs, (1 - _DOUBT) * chances + _DOUBT * even, is_legal)


def _policy_loss(outputs: Any, weights: Any, is_tried: Any, chances: Any, advantages: Any) -> Any:
    """The expected loss of value, less a bonus for entropy, plus a cost for moving far at once.

    That is linear in the advantages, so their noise averages out. But it has no slope where the
    policy is sure and wrong. So as far as there is no noise, the policy is drawn to their softmax
    too. Under noise that would favour the action that most often looks best, over the one that is
    best on average.
    """
    temperature, certainty = weights
    logs = jax.nn.log_softmax(jnp.where(is_tried, outputs, RULED_OUT))
    costs = jnp.exp(logs) * (temperature * logs - advantages)
    best = jax.nn.softmax(jnp.where(is_tried, advantages / temperature, RULED_OUT))
    return (costs - (_DRIFT_COST * chances + certainty * best) * logs).sum(axis=1)


def _of_layers(loss: Loss, outputs: Any) -> Loss:
    def of_layers(layers: Any, constants: Any, inputs: Any, *targets: Any) -> Any:
        wiring, weights = constants
        return loss(outputs(layers, wiring, inputs), weights, *targets)

    return of_layers


_of_built_in_layers = cache(_of_layers)


class Schooling(NamedTuple):
    learning_rate: float
    batch_size: int


class NetworkLearner:
    """It serves one round. `losses` has the latest."""

    def __init__(
        self, policy: Network, value: Network, schooling: Schooling, rng: Generator
    ) -> None:
        self.policy = policy
        self.value = value
        self.losses: dict[str, float] = {}
        self._schooling = schooling
        self._rng = rng
        self._policy_descent = Descent(policy.layers)
        self._value_descent = Descent(value.layers)
        self._scale = AdvantageScale()

    def learn(self, lessons: Lessons, pace: Pace) -> None:
        sample = self._rng.integers(len(lessons.returns), size=_SAMPLE_ROWS)
        self._follow_units(lessons, sample, _UNITS_MEMORY / (_UNITS_MEMORY + pace.age))
        inputs = jnp.asarray(self.policy.inputs(lessons.observations))
        batches = self._batches(len(lessons.returns))
        rate = self._schooling.learning_rate * pace.rate_share * pace.rate_decay

        returns = ((lessons.returns - self.value.offset) / self.value.gain).astype(np.float32)
        layers, loss = self._value_descent.step(
            self.value.layers,
            self._loss(_value_loss),
            (self.value.wiring, None),
            (inputs, returns),
            batches,
            rate,
        )
        self.value = replace(self.value, layers=layers)
        self.losses["value_loss"] = loss * self.value.gain**2

        advantages = (lessons.advantages / self._scale.of(lessons)).astype(np.float32)
        layers, _ = self._policy_descent.step(
            self.policy.layers,
            self._loss(_imitation_loss if pace.imitates else _policy_loss),
            (self.policy.wiring, (pace.temperature, pace.certainty)),
            (inputs, lessons.is_tried, lessons.chances, advantages),
            batches,
            rate,
        )
        self.policy = replace(self.policy, layers=layers)
        self.losses["policy_loss"] = lessons.regret()

    def _loss(self, of_outputs: Loss) -> Loss:
        """The same object each time, so that JAX compiles it once."""
        if isinstance(self.policy, OwnNetwork):
            body = self.policy.body
            return body.losses.setdefault(of_outputs, _of_layers(of_outputs, body.outputs))
        return _of_built_in_layers(of_outputs, outputs_of(self.policy.activation))

    def _batches(self, count: int) -> Array:
        """[steps, batch size] rows."""
        order = self._rng.permutation(count)
        size = min(self._schooling.batch_size, count)
        return order[: len(order) // size * size].reshape(-1, size)

    def _follow_units(self, lessons: Lessons, sample: Array, share: float) -> None:
        """Move the standard units of inputs and values a `share` of the way to these lessons'.

        The weights are left as they are. Changing them to make up for it would keep what was
        learned of the first, wild games, at a scale that later steps could not undo.
        """
        seen = lessons.observations[sample]
        returns = lessons.returns
        if not isinstance(self.policy, OwnNetwork):
            inputs = drawn_toward(self.policy.inputs, seen, share)
            self.policy = replace(self.policy, inputs=inputs)
            self.value = replace(self.value, inputs=inputs)
        spread = max(float(returns.std()), FLAT * abs(float(returns.mean())))
        is_new = not self.value.layers[-1][0].any()
        gain = spread if is_new else self.value.gain + share * (spread - self.value.gain)
        self.value = replace(self.value, gain=gain or 1.0)
        bias = float((returns[sample] - self.value(seen)[:, 0]).mean())
        self.value = replace(
            self.value, offset=self.value.offset + bias * (1 if is_new else _CENTRING)
        )
