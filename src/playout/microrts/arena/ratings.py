"""Bradley-Terry ratings on the Elo scale. A draw is half a win."""

import math
from typing import NamedTuple

import numpy as np

from playout.microrts.arena.scores import Standings
from playout.runtime.memory import Array
from playout.runtime.statistics import CONFIDENCE, boundary, confidence_after_test, normal_quantile

ELO_PER_LOGIT = 400 / math.log(10)
PRIOR_ELO = 1000  # the deviation of a normal prior, which keeps an unbeaten bot's rating finite
_PRIOR_PRECISION = (ELO_PER_LOGIT / PRIOR_ELO) ** 2
_EXACT_WEIGHT = 1000  # in games for each pairing, so that playing them again changes no rating
_FARTHEST_LOGITS = 64  # from a rating to an end of its interval
_NEWTON_STEPS = 200
_TOLERANCE = 1e-9


class Rating(NamedTuple):
    """A rating and its interval. It can be compared only with those of its own group."""

    elo: float  # the group's mean is 0
    low: float
    high: float
    group: int  # from 1; a group is the bots that games connect
    is_exact: bool  # no game of the group depends on its seed

    @property
    def margin(self) -> float:
        """The distance to the farther end of its interval."""
        return max(self.elo - self.low, self.high - self.elo)


def expected_score(elo_lead: float) -> float:
    return 1 / (1 + 10 ** (-elo_lead / 400))


def rate(standings: Standings, confidence: float = CONFIDENCE) -> dict[str, Rating]:
    """Each bot's likeliest rating. Larger groups come first, and in each the strongest."""
    opponents: dict[str, set[str]] = {bot: set() for bot in sorted(standings.bots)}
    for pairing in standings.tallies:
        opponents[pairing.bot].add(pairing.opponent)
    ratings = {}
    for number, bots in enumerate(_groups(opponents), 1):
        fit = _Fit(standings, bots, opponents)
        is_tested = any(standings.tally(bot).tested_games for bot in bots)
        level = confidence_after_test(confidence) if is_tested else confidence
        for place in np.argsort(-fit.strength.round(6), kind="stable").tolist():
            elo = float(fit.strength[place] * ELO_PER_LOGIT)
            below, above = (fit.reach(place, side, level) * ELO_PER_LOGIT for side in (-1, 1))
            ratings[bots[place]] = Rating(elo, elo - below, elo + above, number, fit.is_exact)
    return ratings


def _groups(opponents: dict[str, set[str]]) -> list[list[str]]:
    groups = []
    seen: set[str] = set()
    for founder in opponents:
        if founder not in seen:
            seen.add(founder)
            group = [founder]
            for bot in group:  # which grows meanwhile
                group += opponents[bot] - seen
                seen |= opponents[bot]
            groups.append(sorted(group))
    return sorted(groups, key=len, reverse=True)


class _Fit:
    """One group's strengths, in logits. The private arrays have an entry for each pairing."""

    def __init__(
        self, standings: Standings, bots: list[str], opponents: dict[str, set[str]]
    ) -> None:
        places = {bot: place for place, bot in enumerate(bots)}
        pairs = [(bot, other) for bot in bots for other in sorted(opponents[bot]) if bot < other]
        tallies = [standings.tally(bot, other) for bot, other in pairs]
        self._first = np.array([places[bot] for bot, _ in pairs], int)
        self._second = np.array([places[other] for _, other in pairs], int)
        self._scores = np.array([tally.score for tally in tallies], float)
        self._games = np.array([tally.games for tally in tallies], float)
        self._sampled = np.array([tally.sampled_games for tally in tallies], float)
        self.is_exact = all(standings.tally(bot).is_exact for bot in bots)
        if self.is_exact and pairs:
            self._games *= _EXACT_WEIGHT / self._games.mean()
        self.strength = np.zeros(len(bots))
        self._climb()
        self._covariance = np.linalg.inv(self._curvature())

    def _leads(self, by_bot: Array) -> Array:
        return by_bot[self._first] - by_bot[self._second]

    def _curvature(self) -> Array:
        chances = _logistic(self._leads(self.strength))
        weights = np.zeros((len(self.strength), len(self.strength)))
        weights[self._first, self._second] = self._games * _variance(chances)
        weights += weights.T
        return np.diag(weights.sum(axis=1) + _PRIOR_PRECISION) - weights

    def _climb(self) -> None:
        """Newton's method. The prior keeps the mean at 0."""
        for _ in range(_NEWTON_STEPS):
            surplus = self._games * (self._scores - _logistic(self._leads(self.strength)))
            slope = -_PRIOR_PRECISION * self.strength
            np.add.at(slope, self._first, surplus)
            np.subtract.at(slope, self._second, surplus)
            step = np.linalg.solve(self._curvature(), slope)
            longest = np.abs(step).max()
            self.strength += step / max(longest, 1)
            if longest < _TOLERANCE:
                break

    def reach(self, place: int, side: int, confidence: float) -> float:
        """How far a strength can move up (1) or down (-1) before a score test rejects it.

        The others move along as the fit's covariance says. For two bots, this is Wilson's interval
        with a continuity correction. Where results go in circles the model is wrong, so a pairing's
        variance is the larger of the model's and that of its own score.
        """
        if not self._sampled.any():
            return 0.0
        influence = self._covariance[place] - self._covariance[place].mean()
        direction = side * influence / influence[place]
        shifts = self._leads(direction)
        leads = self._leads(self.strength)
        misfits = self._scores - _logistic(leads)
        half_point = np.abs(shifts[self._sampled > 0]).max() / 2
        prior_variance = _PRIOR_PRECISION * direction @ direction
        quantile = normal_quantile(confidence)

        def is_plausible(distance: float) -> bool:
            chances = _logistic(leads + distance * shifts)
            shortfall = (self._games * shifts) @ (chances - self._scores)
            shortfall -= min(max(shortfall, 0), half_point)
            pull = _PRIOR_PRECISION * direction @ (self.strength + distance * direction)
            spreads = np.maximum(_variance(chances), _variance(chances + misfits))
            variance = (self._sampled * shifts**2) @ spreads + prior_variance
            return bool(shortfall + pull < quantile * math.sqrt(variance))

        return boundary(is_plausible, 0, _FARTHEST_LOGITS)


def _logistic(leads: Array) -> Array:
    return (1 + np.tanh(leads / 2)) / 2


def _variance(chances: Array) -> Array:
    return chances * (1 - chances)
