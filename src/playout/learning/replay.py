"""A slow simulator's recent trials, which are learned from again."""

from collections import deque

from numpy.random import Generator

from playout.learning.lessons import Trials

_MOST_BYTES = 2**29
_MOST_TRIALS = 512
_MOST_RARE = 32
_RARE_SHARE = 0.25  # of draws


class Replay:
    """Trials that met one of the first few rewards are kept apart too, and drawn more often."""

    def __init__(self) -> None:
        self._recent: deque[Trials] = deque()
        self._rare: deque[Trials] = deque(maxlen=_MOST_RARE)
        self._bytes = 0

    def add(self, trials: Trials, is_rare: bool) -> None:
        self._recent.append(trials)
        self._bytes += _size(trials)
        if is_rare:
            self._rare.append(trials)
        while self._bytes > _MOST_BYTES or len(self._recent) > _MOST_TRIALS:
            self._bytes -= _size(self._recent.popleft())

    def draw(self, count: int, rng: Generator, favours_rare: bool) -> list[Trials]:
        """That many, unless it is empty."""
        if not self._recent:
            return []
        are_rare = rng.random(count) < _RARE_SHARE * (favours_rare and bool(self._rare))
        stores = [self._rare if each else self._recent for each in are_rare]
        return [store[rng.integers(len(store))] for store in stores]


def _size(trials: Trials) -> int:
    return sum(each.nbytes for each in trials)
