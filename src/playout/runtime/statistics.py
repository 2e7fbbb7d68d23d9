"""Intervals and likelihoods that know nothing of any game.

SciPy is imported only when it is needed, since commands must start quickly.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

CONFIDENCE = 0.95
_STOPPED_TAIL_SHARE = 1 / 5
_HALVINGS = 40


def confidence_after_test(confidence: float = CONFIDENCE) -> float:
    """The level that an interval needs to cover so often, if a sequential test ended its sample.

    A test stops when the results look extreme, so a plain 95% interval then covers as little as
    89% of the time.
    """
    return 1 - (1 - confidence) * _STOPPED_TAIL_SHARE


def normal_quantile(confidence: float = CONFIDENCE) -> float:
    """How many standard errors a two-sided interval reaches to each side."""
    from scipy.special import ndtri

    return float(ndtri((1 + confidence) / 2))


def student_quantile(freedom: float, confidence: float = CONFIDENCE) -> float:
    """The same, where the standard error is estimated with `freedom` degrees of freedom."""
    from scipy.special import stdtrit

    return float(stdtrit(freedom, (1 + confidence) / 2))


def mean_interval(values: ArrayLike, confidence: float = CONFIDENCE) -> tuple[float, float]:
    """Student's interval for the mean of independent values. Fewer than two set no limits."""
    sample = np.asarray(values, float)
    if sample.size < 2:
        return -math.inf, math.inf
    error = sample.std(ddof=1) / math.sqrt(sample.size)
    margin = student_quantile(sample.size - 1, confidence) * error
    return float(sample.mean() - margin), float(sample.mean() + margin)


def score_interval(
    points: float, games: float, confidence: float = CONFIDENCE
) -> tuple[float, float]:
    """Clopper and Pearson's interval for the mean of independent scores from 0 to 1.

    It covers with few games and near 0 and 1, where Wilson's covers as little as 84% of the time.
    Draws, and games that differ in their odds, only lessen the variance, so it covers there too.
    """
    from scipy.special import betaincinv

    tail = (1 - confidence) / 2
    conceded = games - points
    low = betaincinv(points, conceded + 1, tail) if points > 0 else 0.0
    high = betaincinv(points + 1, conceded, 1 - tail) if conceded > 0 else 1.0
    return float(low), float(high)


def log_likelihood_ratio(scores: ArrayLike, counts: ArrayLike, mean0: float, mean1: float) -> float:
    """The evidence for a mean of `mean1` over `mean0`, from `counts` of `scores` from 0 to 1.

    Each mean is given its likeliest distribution, as in the generalised SPRT. That may put weight
    on scores that have not occurred, so a few alike results do not look certain.
    """
    weights = np.asarray(counts, float)
    seen = np.asarray(scores, float)[weights > 0]
    weights = weights[weights > 0]

    def misfit(mean: float) -> float:
        """How much less likely the counts are under this mean than under their own."""
        gaps = seen - mean
        tilt = boundary(
            lambda tilt: weights @ (gaps / (1 + tilt * gaps)) > 0, -1 / (1 - mean), 1 / mean
        )
        return float(weights @ np.log1p(tilt * gaps))

    return misfit(mean0) - misfit(mean1)


def boundary(holds: Callable[[float], bool], start: float, end: float) -> float:
    """Where a condition stops holding on the way from `start` to `end`. Neither is tried."""
    for _ in range(_HALVINGS):
        middle = (start + end) / 2
        if holds(middle):
            start = middle
        else:
            end = middle
    return (start + end) / 2
