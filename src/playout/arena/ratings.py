"""Bradley-Terry ratings on the Elo scale."""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from playout.arena.scores import CONFIDENCE, Standings

ELO_PER_LOGIT = 400 / math.log(10)
PRIOR_ELO = 1000  # the deviation of a normal prior, which keeps an unbeaten bot's rating finite
_NEWTON_STEPS = 200
_TOLERANCE = 1e-9


class Rating(NamedTuple):
    elo: float  # the bots' mean is 0
    margin: float  # half the width of its interval


def expected_score(elo_lead: float) -> float:
    return 1 / (1 + 10 ** (-elo_lead / 400))


def rate(standings: Standings, confidence: float = CONFIDENCE) -> dict[str, Rating]:
    """The likeliest ratings, with intervals from the curvature there. A draw is half a win."""
    places = {bot: place for place, bot in enumerate(standings.bots)}
    games, points = np.zeros((2, len(places), len(places)))
    for bot, opponent in {(each.bot, each.opponent) for each in standings.tallies}:
        if bot != opponent:
            tally, cell = standings.tally(bot, opponent), (places[bot], places[opponent])
            games[cell], points[cell] = tally.effective_games, tally.effective_games * tally.score

    precision, identity = (ELO_PER_LOGIT / PRIOR_ELO) ** 2, np.eye(len(places))
    strength, curvature = np.zeros(len(places)), identity
    for _ in range(_NEWTON_STEPS if places else 0):
        chance = 1 / (1 + np.exp(strength - strength[:, None]))
        weights = games * chance * (1 - chance)
        curvature = np.diag(weights.sum(axis=1)) - weights + precision * identity
        step = np.linalg.solve(
            curvature, (points - games * chance).sum(axis=1) - precision * strength
        )
        longest = np.abs(step).max()
        strength += step / max(longest, 1)
        if longest < _TOLERANCE:
            break

    centring = identity - 1 / max(len(places), 1)
    deviations = np.sqrt(np.abs(np.diag(centring @ np.linalg.inv(curvature) @ centring)))
    margins = NormalDist().inv_cdf((1 + confidence) / 2) * deviations * ELO_PER_LOGIT
    elos = centring @ strength * ELO_PER_LOGIT
    return {bot: Rating(float(elos[place]), float(margins[place])) for bot, place in places.items()}
