"""Scores with intervals. A win counts 1 and a draw a half.

Games with different seeds are independent samples, however alike they are. An exact game is one in
which nothing draws on the seed or the clock: it counts towards a score, but adds no error to it.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, NamedTuple

import pyarrow as pa

from playout.microrts.arena.results import exact_bots, tested_pairs
from playout.runtime.statistics import CONFIDENCE, confidence_after_test, score_interval


@dataclass(frozen=True)
class Tally:
    """Some games, from one bot's side. `exact_games` and `exact_points` are a part of them."""

    wins: int = 0
    draws: int = 0
    losses: int = 0
    exact_games: int = 0
    exact_points: float = 0.0
    tested_games: int = 0  # those of pairings in which a sequential test chose when to stop

    def __add__(self, other: Tally) -> Tally:
        return Tally(**{name: count + vars(other)[name] for name, count in vars(self).items()})

    def reversed(self) -> Tally:
        """The same games, from the opponents' side."""
        conceded = self.exact_games - self.exact_points
        return replace(self, wins=self.losses, losses=self.wins, exact_points=conceded)

    @property
    def games(self) -> int:
        return self.wins + self.draws + self.losses

    @property
    def points(self) -> float:
        return self.wins + self.draws / 2

    @property
    def score(self) -> float:
        return self.points / self.games

    @property
    def sampled_games(self) -> int:
        return self.games - self.exact_games

    @property
    def is_exact(self) -> bool:
        """Whether other seeds would give the very same score."""
        return self.games > 0 and self.sampled_games == 0

    def interval(self, confidence: float = CONFIDENCE) -> tuple[float, float]:
        """For the score over all seeds, against these opponents on these maps."""
        sampled = self.sampled_games
        if self.tested_games:
            confidence = confidence_after_test(confidence)
        low, high = score_interval(self.points - self.exact_points, sampled, confidence)
        return (
            (self.exact_points + low * sampled) / self.games,
            (self.exact_points + high * sampled) / self.games,
        )

    def as_dict(self, confidence: float = CONFIDENCE) -> dict[str, float]:
        low, high = self.interval(confidence)
        return {
            "score": self.score,
            "low": low,
            "high": high,
            "exact": self.is_exact,
            "games": self.games,
            "wins": self.wins,
            "draws": self.draws,
            "losses": self.losses,
        }


class Pairing(NamedTuple):
    map: str
    bot: str
    opponent: str


class Standings:
    """Tallies of a table of results, by bot, opponent and map."""

    def __init__(self, results: pa.Table) -> None:
        groups = results.group_by(["map", "player0", "player1", "winner"])
        self._exact_bots = exact_bots(results)
        self._tested_pairs = [set(pair) for pair in tested_pairs(results)]
        self.tallies: dict[Pairing, Tally] = defaultdict(Tally)
        for row in groups.aggregate([([], "count_all")]).to_pylist():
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
        first, second = row["player0"], row["player1"]
        count = row["count_all"]
        winner = None if first == second else row["winner"]  # against itself, it both won and lost
        wins, draws, losses = (count * (winner == each) for each in (0, None, 1))
        tally = Tally(wins, draws, losses)
        if {first, second} <= self._exact_bots:
            tally = Tally(wins, draws, losses, count, tally.points)
        elif {first, second} in self._tested_pairs:
            tally = Tally(wins, draws, losses, tested_games=count)
        self.tallies[Pairing(row["map"], first, second)] += tally
        if first != second:
            self.tallies[Pairing(row["map"], second, first)] += tally.reversed()

    def tally(
        self, bot: str, opponents: str | Iterable[str] | None = None, map: str | None = None
    ) -> Tally:
        """A bot's games from both seats: all, or those against some opponents or on one map."""
        wanted = {opponents} if isinstance(opponents, str) else set(opponents or ())
        totals = (self._totals.get((bot, each, map), Tally()) for each in wanted or [None])
        return sum(totals, Tally())
