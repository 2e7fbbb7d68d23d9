import numpy as np
import pytest
from scipy import optimize, stats

from playout.runtime.statistics import log_likelihood_ratio, mean_interval, score_interval


@pytest.mark.parametrize("count", [2, 3, 30])
def test_a_means_interval_is_students(count):
    values = np.random.default_rng(count).normal(size=count)
    assert mean_interval(values) == pytest.approx(
        stats.ttest_1samp(values, 0).confidence_interval()
    )


def test_one_value_sets_no_limits():
    assert mean_interval([3]) == (-np.inf, np.inf)


@pytest.mark.parametrize("games", [1, 2, 5, 16, 100])
@pytest.mark.parametrize("draws", [0, 0.02, 0.3])
def test_a_scores_interval_covers_at_any_odds(games, draws):
    halves = np.arange(2 * games + 1)
    low, high = np.transpose([score_interval(each / 2, games) for each in halves])
    for wins in np.linspace(0, 1 - draws, 301):
        one_game = np.polynomial.Polynomial([1 - draws - wins, draws, wins])
        chances = (one_game**games).coef
        is_covered = (low <= wins + draws / 2) & (wins + draws / 2 <= high)
        assert chances @ is_covered[: len(chances)] >= 0.95


@pytest.mark.parametrize("counts", [[3, 9, 20, 14, 6], [0, 0, 12, 0, 0], [0, 0, 0, 1, 7]])
def test_the_likelihood_ratio_is_that_of_the_likeliest_distributions(counts):
    scores = np.arange(5) / 4

    def likeliest(mean):
        return -optimize.minimize(
            lambda chances: -np.dot(counts, np.log(chances)),
            np.full(5, 0.2),
            bounds=[(1e-9, 1)] * 5,
            constraints=optimize.LinearConstraint([np.ones(5), scores], [1, mean], [1, mean]),
        ).fun

    expected = likeliest(0.6) - likeliest(0.5)
    assert log_likelihood_ratio(scores, counts, 0.5, 0.6) == pytest.approx(expected, abs=1e-3)
