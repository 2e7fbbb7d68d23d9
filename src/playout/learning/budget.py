"""A run's minutes, which count its earlier calls too."""

import math
import time

from playout.learning.run_folder import Metrics

_SPENT_SHARE = 0.05  # a run with less of its time left is over
_NEXT_ROUND_SHARE = 0.7  # of its length, that must be left for the next round to be worth starting
_RESERVE = 1.5  # times the last measurement's seconds, for the next one
_SHORTEST = 1e-3


class Budget:
    def __init__(self, minutes: float | None) -> None:
        self.seconds = math.inf if minutes is None else 60 * minutes
        self._started = time.monotonic()
        self.measuring = 0.0  # the seconds that the last measurement of a policy took

    def count_earlier(self, metrics: Metrics) -> None:
        self._started -= metrics[-1]["seconds"]

    @property
    def used(self) -> float:
        return time.monotonic() - self._started

    @property
    def for_learning(self) -> float:
        """The seconds that are left, less those that the last policy will take to measure."""
        return max(self.seconds - self.used - _RESERVE * self.measuring, _SHORTEST)

    def is_spent(self, next_round: float = 0) -> bool:
        """Whether too little is left, or less than a round of this many seconds needs."""
        is_limited = self.seconds < math.inf
        return is_limited and self.for_learning < max(_SPENT_SHARE * self.seconds, next_round)

    def is_last_round(self, this_round: float, next_round: float) -> bool:
        """Whether a round had better take all that is left, by its and the next one's seconds."""
        return self.for_learning < this_round + _NEXT_ROUND_SHARE * next_round


def last_round_seconds(metrics: Metrics) -> float:
    return float(metrics[-1]["seconds"] - metrics[-2]["seconds"])
