"""Scores with intervals. A win counts 1 and a draw a half."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product
from statistics import NormalDist
from typing import Any, NamedTuple

import pyarrow as pa

CONFIDENCE = 0.95


@dataclass(frozen=True)
class Tally:
    """Some games, from one bot's side."""

    wins: int = 0
    draws: int = 0
    losses: int = 0
    repeats: int = 0  # the sum, over different games, of the square of how often each was played

    def __add__(self, other: Tally) -> Tally:
        return Tally(
            *(a + b for a, b in zip(vars(self).values(), vars(other).values(), strict=True))
        )

    def reversed(self) -> Tally:
        return Tally(self.losses, self.draws, self.wins, self.repeats)

    @property
    def games(self) -> int:
        return self.wins + self.draws + self.losses

    @property
    def score(self) -> float:
        return (self.wins + self.draws / 2) / self.games

    @property
    def effective_games(self) -> float:
        """Kish's effective sample size: playing the very same game again adds nothing to it."""
        return self.games**2 / self.repeats

    def interval(self, confidence: float = CONFIDENCE) -> tuple[float, float]:
        """Wilson's interval over the effective games. Draws make it a little wider than need be."""
        z, count, score = (
            NormalDist().inv_cdf((1 + confidence) / 2),
            self.effective_games,
            self.score,
        )
        centre = (score + z * z / (2 * count)) / (1 + z * z / count)
        spread = (
            z * (score * (1 - score) / count + (z / (2 * count)) ** 2) ** 0.5 / (1 + z * z / count)
        )
        return max(min(centre - spread, score), 0.0), min(max(centre + spread, score), 1.0)

    def as_dict(self, confidence: float = CONFIDENCE) -> dict[str, float]:
        low, high = self.interval(confidence)
        counts = {
            "games": self.games,
            "wins": self.wins,
            "draws": self.draws,
            "losses": self.losses,
        }
        return {"score": self.score, "low": low, "high": high, **counts}


class Pairing(NamedTuple):
    map: str
    bot: str
    opponent: str


class Standings:
    """Tallies of a table of results, by bot, opponent and map."""

    def __init__(self, results: pa.Table) -> None:
        keys = ["map", "player0", "player1", "winner"]
        distinct = results.group_by([*keys, "digest", "cycles"]).aggregate([([], "count_all")])
        squares = pa.array(distinct["count_all"].to_numpy() ** 2, pa.int64())
        groups = distinct.append_column("square", squares).group_by(keys)
        self.tallies: dict[Pairing, Tally] = defaultdict(Tally)
        for row in groups.aggregate([("count_all", "sum"), ("square", "sum")]).to_pylist():
            self._add(row)
        self.tallies = dict(sorted(self.tallies.items()))
        # By bot, opponent and map, where None stands for all.
        self._totals: dict[tuple[str, str | None, str | None], Tally] = defaultdict(Tally)
        for pairing, tally in self.tallies.items():
            for opponent, where in product((pairing.opponent, None), (pairing.map, None)):
                self._totals[pairing.bot, opponent, where] += tally
        self.maps = sorted({pairing.map for pairing in self.tallies})
        bots = {pairing.bot for pairing in self.tallies}
        self.bots = sorted(bots, key=lambda bot: (-self.tally(bot).score, bot))

    def _add(self, row: dict[str, Any]) -> None:
        count, winner = row["count_all_sum"], row["winner"]
        wins, draws, losses = (count * (winner == each) for each in (0, None, 1))
        tally = Tally(wins, draws, losses, row["square_sum"])
        first, second, where = row["player0"], row["player1"], row["map"]
        if first == second:  # it both won and lost
            self.tallies[Pairing(where, first, first)] += Tally(0, tally.games, 0, tally.repeats)
        else:
            self.tallies[Pairing(where, first, second)] += tally
            self.tallies[Pairing(where, second, first)] += tally.reversed()

    def tally(
        self, bot: str, opponents: str | Iterable[str] | None = None, map: str | None = None
    ) -> Tally:
        """A bot's games from both seats: all, or those against some opponents or on one map."""
        wanted = {opponents} if isinstance(opponents, str) else set(opponents or ())
        totals = (self._totals.get((bot, each, map), Tally()) for each in wanted or [None])
        return sum(totals, Tally())
