"""A sequential probability ratio test of one bot against another."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Real
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from playout.microrts.arena.ratings import expected_score
from playout.microrts.arena.results import exact_bots
from playout.runtime.errors import InputError
from playout.runtime.statistics import log_likelihood_ratio

_PAIR_SCORES = np.arange(5) / 4  # of two games, one from each seat
_MAX_ELO = 1000
_FIRST_LOOK_GAMES = 16  # and as many between looks, until _LOOK_GROWTH gives more
_LOOK_GROWTH = 1.1


class Verdict(NamedTuple):
    accepted: str | None  # "H0", "H1", or None while it is open
    log_likelihood_ratio: float | None  # None for an exact pairing, which needs no test
    bounds: tuple[float, float]
    pairs: int
    bot: str  # whose lead it is about
    exact: bool = False


@dataclass(frozen=True)
class Sprt:
    """A sequential test of the first bot's lead over the second, for `tournament(sprt=…)`.

    Attributes:
        elo0: The lead under H0.
        elo1: The lead under H1, which is larger.
        alpha: The chance of accepting H1 if H0 is true.
        beta: The chance of accepting H0 if H1 is true.

    Raises:
        InputError: The leads are not in order, or an error rate is not between 0 and 0.5.
    """

    elo0: float = 0.0
    elo1: float = 20.0
    alpha: float = 0.05
    beta: float = 0.05

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not isinstance(value, Real):
                raise InputError(f"the test's {name} must be a number, not {value!r}")
            object.__setattr__(self, name, float(value))
        if not -_MAX_ELO <= self.elo0 < self.elo1 <= _MAX_ELO:
            raise InputError(f"the test needs -{_MAX_ELO} <= elo0 < elo1 <= {_MAX_ELO}")
        if not (0 < self.alpha < 0.5 and 0 < self.beta < 0.5):
            raise InputError("the test's error rates must be between 0 and 0.5")

    def judge(self, results: pa.Table, bot: str, opponent: str) -> Verdict:
        """The generalised SPRT, over pairs of games with the same map and number.

        An exact pairing's lead is known, so the nearer hypothesis is accepted at once.
        """
        counts = _pair_counts(results, bot, opponent)
        pairs = int(counts.sum())
        low, high = expected_score(self.elo0), expected_score(self.elo1)
        bounds = math.log(self.beta / (1 - self.alpha)), math.log((1 - self.beta) / self.alpha)
        if pairs and {bot, opponent} <= exact_bots(results):
            is_ahead = counts @ _PAIR_SCORES / pairs > (low + high) / 2
            return Verdict("H1" if is_ahead else "H0", None, bounds, pairs, bot, exact=True)
        ratio = log_likelihood_ratio(_PAIR_SCORES, counts, low, high)
        accepted = "H0" if ratio <= bounds[0] else "H1" if ratio >= bounds[1] else None
        return Verdict(accepted, ratio, bounds, pairs, bot)


@dataclass(frozen=True)
class Trial:
    """A test of two bots on some maps, with at most `games` games for each map and seat."""

    sprt: Sprt
    bots: tuple[str, str]
    maps: tuple[str, ...]
    games: int

    def looks(self) -> Iterator[int]:
        return looks(self.games, len(self.maps))

    def judge(self, results: pa.Table, look: int) -> Verdict:
        """On the first `look` games of each map and seat."""
        so_far = results.filter((pc.field("game") < look) & pc.field("map").isin([*self.maps]))
        return self.sprt.judge(so_far, *self.bots)

    def first_verdict(self, results: pa.Table) -> Verdict:
        """What a run that played these games would have stopped at.

        A look that lacks games accepts nothing, since they are not a fair share of each map's.
        """
        for look in self.looks():
            verdict = self.judge(results, look)
            if verdict.pairs < look * len(self.maps):
                return verdict._replace(accepted=None)
            if verdict.accepted:
                break
        return verdict


def looks(games: int, maps: int) -> Iterator[int]:
    """After how many games of each seating to judge. It depends on nothing that varies by run."""
    least = math.ceil(_FIRST_LOOK_GAMES / (2 * maps))
    played = 0
    while played < games:
        played = min(max(played + least, int(played * _LOOK_GROWTH)), games)
        yield played


def _pair_counts(results: pa.Table, bot: str, opponent: str) -> np.ndarray:
    """How many pairs gave the bot 0, 1, 2, 3 and 4 half-points."""
    seats = []
    for seat, (first, second) in enumerate([(bot, opponent), (opponent, bot)]):
        games = results.filter((pc.field("player0") == first) & (pc.field("player1") == second))
        halves = pc.fill_null(pc.if_else(pc.equal(games["winner"], seat), 2, 0), 1)
        seats.append(games.select(["map", "game"]).append_column(f"halves{seat}", halves))
    pairs = seats[0].join(seats[1], ["map", "game"], join_type="inner")
    totals = pairs["halves0"].to_numpy() + pairs["halves1"].to_numpy()
    return np.bincount(totals, minlength=len(_PAIR_SCORES))
