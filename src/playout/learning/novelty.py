"""A bonus for unusual observations, which leads games to a first reward where rewards are rare."""

from typing import NamedTuple

import numpy as np

from playout.runtime.memory import Array

_MEMORY = 0.95  # of the moments, from one lot of observations to the next
_LEAST_SPREAD = 0.03  # of a feature's largest size, so that one that has never varied still counts
_TINY = 1e-6


class Novelty(NamedTuple):
    """The moments of recent observations. Arrays are [features]."""

    means: Array
    variances: Array
    sizes: Array  # the largest
    weight: float = 0.0

    def of(self, before: Array, seen: Array) -> Array:
        """[n] bonuses for steps, by the squared distance from the mean, in standard units.

        A step that changes nothing gets the least, or games would stand still in an unusual place.
        """
        spreads = np.sqrt(self.variances) + _LEAST_SPREAD * np.where(self.sizes, self.sizes, 1)
        distances = (((seen - self.means) / spreads) ** 2).sum(axis=1) * (seen != before).any(
            axis=1
        )
        usual = (self.variances / spreads**2).sum()
        return self.weight * np.log((distances + _TINY) / (usual + _TINY) / 2 + 0.5)


def updated(last: Novelty | None, seen: Array) -> Novelty:
    means = seen.mean(axis=0, dtype=float)
    sizes = np.abs(seen).max(axis=0)
    if last is None:
        return Novelty(means, seen.var(axis=0, dtype=float), sizes)
    variances = ((seen - last.means) ** 2).mean(axis=0)
    return Novelty(
        _MEMORY * last.means + (1 - _MEMORY) * means,
        _MEMORY * last.variances + (1 - _MEMORY) * variances,
        np.maximum(last.sizes, sizes),
    )
