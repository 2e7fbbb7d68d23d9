import numpy as np
import pytest
from scipy import stats

import playout
from playout.runtime.estimates import difference_estimate, estimate, score_estimate
from playout.runtime.statistics import score_interval
from tests.tasks import TINY

TRIALS = 1500


def coverage(estimator, samples, mean):
    found = [estimator(sample) for sample in samples]
    return np.mean([each.low <= mean <= each.high for each in found])


def test_two_episodes_get_students_quantile():
    assert estimate(np.array([0.0, 2.0])) == pytest.approx((1, 1 - 12.7062, 1 + 12.7062), abs=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize("count", [3, 5, 20, 100])
@pytest.mark.parametrize(
    "returns",
    [
        stats.norm(3),
        stats.expon(),
        stats.lognorm(1),
        stats.poisson(0.3),
        stats.bernoulli(0.02),
        stats.bernoulli(0.1),
        stats.bernoulli(0.97),
        stats.binom(50, 0.999),
    ],
    ids=lambda each: f"{each.dist.name}{each.args}",
)
def test_a_mean_return_is_covered(returns, count):
    samples = returns.rvs((TRIALS, count), random_state=0).astype(float)
    assert coverage(estimate, samples, returns.mean()) >= 0.93


@pytest.mark.parametrize("count", [2, 10, 100])
@pytest.mark.parametrize("chances", [(0.01, 0, 0.99), (0.9, 0.08, 0.02), (0.3, 0.4, 0.3)])
def test_a_score_is_covered(chances, count):
    scores = np.array([0, 0.5, 1])
    samples = np.random.default_rng(0).choice(scores, (TRIALS, count), p=chances)
    assert coverage(score_estimate, samples, scores @ chances) >= 0.93


@pytest.mark.slow
@pytest.mark.parametrize("count", [2, 10, 100])
@pytest.mark.parametrize("chances", [(0, 0.99, 0.01), (0.03, 0.94, 0.03), (0.1, 0.1, 0.8)])
def test_a_lead_is_covered(chances, count):
    leads = np.array([-1.0, 0, 1])
    samples = np.random.default_rng(0).choice(leads, (TRIALS, count), p=chances)

    def lead(sample):
        return difference_estimate(np.maximum(sample, 0), np.maximum(-sample, 0))

    assert coverage(lead, samples, leads @ chances) >= 0.93


def test_the_widening_costs_little_where_it_is_not_needed():
    sample = np.random.default_rng(0).normal(size=1000)
    _, low, high = estimate(sample)
    assert high - low < 1.1 * 2 * 1.96 / 1000**0.5


@pytest.mark.parametrize("wins", [0, 1, 7, 20])
def test_wins_and_losses_get_the_interval_of_a_tournament(wins):
    _, low, high = score_estimate(np.arange(20) < wins)
    assert (low, high) == pytest.approx(score_interval(wins, 20))


class Lottery:
    """One step, which pays 10 unless a rare draw goes wrong."""

    action_count = 2
    observation_count = 1

    def __init__(self, risk):
        self.risk = risk

    def reset(self, count, rng):
        return np.zeros(count, int)

    def step(self, states, actions, rng):
        is_paid = rng.random(len(states)) > self.risk if self.risk else np.ones(len(states))
        return states, 10.0 * is_paid, True

    def observe(self, states):
        return states


def first(observations):
    return observations


def second(observations):
    return observations + 1


def test_equal_returns_are_exact_only_where_nothing_was_drawn():
    lucky = playout.evaluate(first, Lottery(0.01), 10, compare=second)
    assert (lucky.episodes.returns == 10).all()
    assert lucky.mean_return.low < 9.9 < lucky.mean_return.high
    assert lucky.lead_over("other").low < 0 < lucky.lead_over("other").high
    sure = playout.evaluate(first, Lottery(0), 10, compare=second)
    assert (sure.mean_return, sure.lead_over("other")) == ((10, 10, 10), (0, 0, 0))
    assert not playout.evaluate("random", Lottery(0), 10).episodes.is_exact


def test_training_gives_the_same_intervals():
    row = playout.train(Lottery(0.001), **TINY).metrics[-1]
    assert row["return_low"] < 9.99 < row["return"]


def test_a_duel_gives_its_score_with_an_interval():
    mean, low, high = playout.duel(lambda seen: np.zeros(len(seen), int), games=4).mean_score
    assert (mean, low, high) == pytest.approx((0, 0, 1 - 0.025**0.25))
