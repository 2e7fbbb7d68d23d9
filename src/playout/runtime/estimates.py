"""Means of episodes' results, with 95% intervals that hold for few, alike and skewed results."""

from typing import NamedTuple

import numpy as np

from playout.runtime.memory import Array
from playout.runtime.statistics import CONFIDENCE, mean_interval

# An unseen value lies this many times the range, over the count, beyond the range. It is what a few
# exponentially distributed values need to be covered.
_REACH = 12


class Estimate(NamedTuple):
    """A mean, with its 95% interval.

    Attributes:
        mean: That of the sample.
        low: The interval's lower end.
        high: Its upper end. The two ends are equal only where the result is exact.
    """

    mean: float
    low: float
    high: float


def exact(value: float) -> Estimate:
    """For a result in which chance has no part."""
    return Estimate(float(value), float(value), float(value))


def estimate(values: Array) -> Estimate:
    """For independent values of no known range: Student's interval, widened for rare ones.

    A kind of result that comes once in n tries is often missing from n values. It is taken to lie
    just beyond those that were seen, and the farther the fewer they are. Where all are equal, it is
    taken to differ from them by their own size, or from zeros by 1.
    """
    lowest = values.min()
    highest = values.max()
    margin = (highest - lowest) * _REACH / len(values)
    if _are_equal(values):
        margin = abs(highest) or 1
    return _widened(values, lowest - margin, highest + margin)


def difference_estimate(first: Array, second: Array) -> Estimate:
    """For the mean of `first - second`, in pairs. A missing difference could have either sign."""
    differences = first - second
    reach = np.abs(differences).max()
    if _are_equal(differences):
        reach = max(2 * reach, np.ptp(first), np.ptp(second)) or abs(first[0]) or 1
    return _widened(differences, -reach, reach)


def score_estimate(scores: Array) -> Estimate:
    """For scores from 0 to 1. For wins and losses it is Clopper and Pearson's interval."""
    if scores.min() < 0 or scores.max() > 1:
        return estimate(scores)
    return bounded_estimate(scores, 0, 1)


def bounded_estimate(values: Array, lowest: float, highest: float) -> Estimate:
    """For values that cannot lie outside a range."""
    mean = float(values.mean())
    if lowest == highest:
        return exact(mean)
    width = highest - lowest
    shares = (values - lowest) / width
    low = highest - width * _upper_limit(1 - shares)
    high = lowest + width * _upper_limit(shares)
    return Estimate(mean, min(float(low), mean), max(float(high), mean))


def _are_equal(values: Array) -> bool:
    """Sums of the same rewards in another order differ by rounding."""
    return bool(np.allclose(values, values[0], rtol=1e-12, atol=0))


def _widened(values: Array, lowest: float, highest: float) -> Estimate:
    mean, low, high = bounded_estimate(values, lowest, highest)
    student_low, student_high = mean_interval(values)
    return Estimate(mean, min(low, student_low), max(high, student_high))


def _upper_limit(shares: Array) -> float:
    """Gaffke's bound on the mean of values from 0 to 1.

    It is a quantile of their mean under uniform Dirichlet weights, with one more value of 1. That
    is taken from the beta distribution of the same mean and variance, which is exact for 0s and 1s.
    """
    from scipy.special import betaincinv

    points = np.append(shares, 1.0)
    mean = points.mean()
    variance = points.var() / (len(points) + 1)
    if mean >= 1 or not variance:
        return 1.0
    size = mean * (1 - mean) / variance - 1
    return float(betaincinv(mean * size, (1 - mean) * size, (1 + CONFIDENCE) / 2))
