"""A sequential probability ratio test of one bot against another."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from playout.arena.ratings import expected_score
from playout.runtime.errors import InputError

_PAIR_SCORES = np.arange(5) / 4  # of two games, one from each seat
_PSEUDO_PAIRS = 0.2  # of each score, so that a few alike results do not look certain
_MAX_ELO = 1000


class Verdict(NamedTuple):
    accepted: str | None  # "H0", "H1", or None while it is open
    log_likelihood_ratio: float
    bounds: tuple[float, float]
    pairs: int  # that count


@dataclass(frozen=True)
class Sprt:
    """H0: the first bot leads by `elo0`. H1: by `elo1`. `alpha` and `beta` are the error rates."""

    elo0: float = 0.0
    elo1: float = 20.0
    alpha: float = 0.05
    beta: float = 0.05

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not isinstance(value, Real):
                raise InputError(f"the test's {name} must be a number, not {value!r}")
        if not -_MAX_ELO <= self.elo0 < self.elo1 <= _MAX_ELO:
            raise InputError(f"the test needs -{_MAX_ELO} <= elo0 < elo1 <= {_MAX_ELO}")
        if not (0 < self.alpha < 0.5 and 0 < self.beta < 0.5):
            raise InputError("the test's error rates must be between 0 and 0.5")

    def judge(self, results: pa.Table, bot: str, opponent: str) -> Verdict:
        """The normal approximation, over pairs of games. Repeats of a pair count once."""
        counts = _pair_counts(results, bot, opponent)
        weights = counts + _PSEUDO_PAIRS
        mean = np.average(_PAIR_SCORES, weights=weights)
        variance = np.average((_PAIR_SCORES - mean) ** 2, weights=weights)
        low, high = expected_score(self.elo0), expected_score(self.elo1)
        ratio = float(counts.sum() * (high - low) * (2 * mean - low - high) / (2 * variance))
        bounds = math.log(self.beta / (1 - self.alpha)), math.log((1 - self.beta) / self.alpha)
        accepted = "H0" if ratio <= bounds[0] else "H1" if ratio >= bounds[1] else None
        return Verdict(accepted, ratio, bounds, int(counts.sum()))


def _pair_counts(results: pa.Table, bot: str, opponent: str) -> np.ndarray:
    """How many different pairs gave the bot 0, 1, 2, 3 and 4 half-points."""
    seats = []
    for seat, (first, second) in enumerate([(bot, opponent), (opponent, bot)]):
        games = results.filter((pc.field("player0") == first) & (pc.field("player1") == second))
        halves = pc.fill_null(pc.if_else(pc.equal(games["winner"], seat), 2, 0), 1)
        columns = {f"halves{seat}": halves, f"digest{seat}": games["digest"]}
        seats.append(pa.table({"map": games["map"], "game": games["game"], **columns}))
    pairs = seats[0].join(seats[1], ["map", "game"], join_type="inner").drop_columns("game")
    distinct = pairs.group_by(pairs.column_names).aggregate([])
    totals = distinct["halves0"].to_numpy() + distinct["halves1"].to_numpy()
    return np.bincount(totals, minlength=len(_PAIR_SCORES))
