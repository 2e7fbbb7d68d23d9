"""How a policy's table and a value's learn from lessons. It needs no JAX."""

import numpy as np

from playout.learning.lessons import AdvantageScale, Lessons, Pace
from playout.learning.networks import LookupTable
from playout.runtime.memory import Array

_HALF_STEP_SAMPLES = 4  # an entry with this many samples moves half as far as one with very many
_IMITATED_LOGIT = 3.0
_SHARPNESS = 3  # a table has no errors of approximation to smooth over


class TableLearner:
    """Each entry is a moving mean: of returns, or of advantages over the temperature."""

    def __init__(self, policy: LookupTable, value: LookupTable) -> None:
        self.policy = LookupTable(policy.rows.astype(float))
        self.value = LookupTable(value.rows.astype(float))
        self.losses: dict[str, float] = {}
        self._scale = AdvantageScale()

    def learn(self, lessons: Lessons, pace: Pace) -> None:
        states, places = np.unique(lessons.observations, return_inverse=True)
        rate = pace.rate_share**2  # late in a round, the means are of very many samples
        errors = lessons.returns - self.value.rows[lessons.observations, 0]
        self.losses["value_loss"] = float((errors**2).mean())
        self.value.rows[states, 0] += rate * _pooled(places, errors, len(states))

        targets = _IMITATED_LOGIT * lessons.chances
        if not pace.imitates:
            targets = lessons.advantages * (_SHARPNESS / pace.temperature / self._scale.of(lessons))
        rows, actions = np.nonzero(lessons.is_tried)
        errors = targets[rows, actions] - self.policy.rows[lessons.observations[rows], actions]
        shape = len(states), self.policy.outputs
        steps = _pooled(places[rows] * shape[1] + actions, errors, shape[0] * shape[1])
        self.policy.rows[states] += rate * steps.reshape(shape)
        self.losses["policy_loss"] = lessons.regret()


def _pooled(entries: Array, errors: Array, count: int) -> Array:
    """[count]: each entry's mean error, shrunk where it has few."""
    samples = np.bincount(entries, minlength=count)
    return np.bincount(entries, errors, count) / (samples + _HALF_STEP_SAMPLES)
