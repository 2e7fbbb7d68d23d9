"""Regress and Classify, for networks and for tables.

Features, values and costs are standardised from each round's data, so no scale needs tuning.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from playout.learning.inputs import FLAT, standard_inputs
from playout.learning.networks import Approximator, LookupTable, Network
from playout.learning.options import TrainOptions
from playout.runtime.memory import Array
from playout.simulators.acting import softmax
from playout.simulators.validation import ValidatedSimulator

_VALUE_EPOCHS = 1.3
_FEWEST_VALUE_STEPS = 2000
_POLICY_EPOCHS = 20
_FEWEST_POLICY_STEPS = 500
_MOST_STEPS = 100_000


class Targets(NamedTuple):
    """States with what each action is worth there."""

    observations: Array
    masks: Array  # [n, actions]
    action_values: Array  # [n, actions]: -inf where unknown
    values: Array  # [n]: Û

    @staticmethod
    def join(parts: list[Targets]) -> Targets:
        return Targets._make(map(np.concatenate, zip(*parts, strict=True)))


@dataclass(frozen=True)
class Fitter:
    """Each method takes the last function, or None, and returns the new one and its loss."""

    simulator: ValidatedSimulator
    options: TrainOptions
    rng: Generator

    def regress(
        self, old: Approximator | None, seen: Array, targets: Array, share: float = 1
    ) -> tuple[Approximator, float]:
        """The loss is the mean absolute or squared error. `share` scales the training time."""
        is_absolute = self.options.losses == "theory"
        if size := self.simulator.observation_count:
            rows = np.full((size, 1), targets.mean())
            if isinstance(old, LookupTable):
                rows = old.rows.copy()
            known, centres = (_medians if is_absolute else _means)(seen, targets[:, None])
            rows[known] = centres
            errors = np.abs(rows[seen, 0] - targets) ** (2 - is_absolute)
            return LookupTable(rows), float(errors.mean())
        from playout.learning import descent

        offset = float(targets.mean())
        gain = max(float(targets.std()), FLAT * abs(offset)) or 1.0
        network = self._network(old, seen, self.options.value_layers, 1).with_output(gain, offset)
        loss = descent.absolute_deviation if is_absolute else descent.squared_error
        scaled = ((targets - offset) / gain).astype(np.float32)
        steps = share * max(_VALUE_EPOCHS * len(seen) / descent.BATCH_SIZE, _FEWEST_VALUE_STEPS)
        network, error = self._descend(network, loss, seen, (scaled,), steps)
        return network, error * gain ** (2 - is_absolute)

    def classify(self, old: Approximator | None, targets: Targets) -> tuple[Approximator, float]:
        """The theory's cost is |Û - Q̂|. Otherwise it is how far an action is behind the best."""
        seen = targets.observations
        is_known = np.isfinite(targets.action_values)
        is_theory = self.options.losses == "theory"
        costs = np.abs(targets.values[:, None] - targets.action_values)
        costs -= costs.min(axis=1, keepdims=True)
        if self.simulator.observation_count:
            worst = np.where(is_known, costs, 0).max(axis=1, keepdims=True)
            return self._tabulate(old, seen, -np.where(is_known, costs, 2 * worst))

        costs[~is_known] = 0
        gaps = costs.sum(axis=1) / np.maximum(is_known.sum(axis=1) - 1, 1)
        gaps = gaps[gaps > 0] if gaps.any() else np.ones(1)
        if is_theory:
            return self._fit_policy(None, seen, costs / gaps.mean(), is_known, are_costs=True)
        logits = -costs / (self.options.softness * np.median(gaps))
        if old is not None:
            logits += self.options.inertia * old(seen)
        return self._fit_policy(old, seen, softmax(np.where(is_known, logits, -np.inf)), is_known)

    def imitate(
        self, old: Approximator | None, seen: Array, masks: Array, actions: Array
    ) -> tuple[Approximator, float]:
        """The likeliest policy for some recorded actions."""
        chances = (actions[:, None] == np.arange(self.simulator.action_count)).astype(np.float32)
        if self.simulator.observation_count:
            return self._tabulate(old, seen, chances)
        return self._fit_policy(old, seen, chances, masks)

    def _tabulate(
        self, old: Approximator | None, seen: Array, merits: Array
    ) -> tuple[Approximator, float]:
        """Each state's rows are pooled. The loss is the merit that its one choice gives up."""
        shape = self.simulator.observation_count or 0, self.simulator.action_count
        rows = old.rows.copy() if isinstance(old, LookupTable) else np.zeros(shape)
        known, means = _means(seen, merits)
        rows[known] = means
        chosen = merits[np.arange(len(seen)), rows[seen].argmax(axis=1)]
        return LookupTable(rows), float((merits.max(axis=1) - chosen).mean())

    def _fit_policy(
        self,
        old: Approximator | None,
        seen: Array,
        targets: Array,
        masks: Array,
        are_costs: bool = False,
    ) -> tuple[Approximator, float]:
        """Expected cost has no slope once a softmax is saturated, so it gets no `old` network."""
        from playout.learning import descent

        network = self._network(old, seen, self.options.policy_layers, self.simulator.action_count)
        loss = descent.expected_cost if are_costs else descent.negative_log_likelihood
        steps = max(_POLICY_EPOCHS * len(seen) / descent.BATCH_SIZE, _FEWEST_POLICY_STEPS)
        return self._descend(network, loss, seen, (targets.astype(np.float32), masks), steps)

    def _descend(
        self, network: Network, loss: Any, seen: Array, targets: tuple[Array, ...], steps: float
    ) -> tuple[Network, float]:
        from playout.learning import descent

        data = network.inputs(seen), *targets
        rate = self.options.learning_rate
        return descent.descend(network, loss, data, int(min(steps, _MOST_STEPS)), rate, self.rng)

    def _network(
        self, old: Approximator | None, seen: Array, hidden: int | None, outputs: int
    ) -> Network:
        """The old network, or a new one, in the standard units of `seen`."""
        inputs = standard_inputs(seen)
        if isinstance(old, Network):
            return old.with_inputs(inputs)
        assert self.options.width
        assert hidden is not None
        return Network.new(inputs, [*[self.options.width] * hidden, outputs], "selu", self.rng)


def _means(indices: Array, rows: Array) -> tuple[Array, Array]:
    counts = np.bincount(indices)
    sums = np.stack([np.bincount(indices, column) for column in rows.T], axis=1)
    return np.flatnonzero(counts), sums[counts > 0] / counts[counts > 0, None]


def _medians(indices: Array, rows: Array) -> tuple[Array, Array]:
    order = np.lexsort((rows[:, 0], indices))
    known, starts, counts = np.unique(indices[order], return_index=True, return_counts=True)
    return known, (rows[order[starts + (counts - 1) // 2]] + rows[order[starts + counts // 2]]) / 2
