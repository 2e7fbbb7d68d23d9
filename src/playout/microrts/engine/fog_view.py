"""Python's side of the fog in a game: a bot's views, and its orders for the true state."""

from collections.abc import Iterable

import numpy as np

from playout.microrts.engine import fog
from playout.microrts.engine.position import Order
from playout.microrts.engine.state import State
from playout.runtime.memory import Array, Bytes, view


class FogView:
    """One player's eyes in games on a state's map. The game loop resets `sight` for each game."""

    def __init__(self, start: State, player: int, sight: Bytes) -> None:
        self._player = player
        self._sight = sight
        buffer = sight[fog.VIEW_OFFSET :][: len(start.buffer)]
        self._view = State.over(start.setting.without_ids, buffer, np.zeros(1, np.uint64))

    def look(self, state: State) -> State:
        """The view, which the next call overwrites."""
        fog.look(state.setting.rules, state.buffer, self._player, self._sight, False)
        self._view.changed()
        return self._view

    def encode(self, orders: Iterable[Order]) -> Array:
        """Orders for units of the last view, as ORDER records for the true state."""
        records = self._view.encode(self._player, orders)
        _, known = names_of(self._sight)
        records["serial"] = known["serial"][np.searchsorted(known["name"], records["serial"])]
        return records


def names_of(sight: Bytes) -> tuple[int, Array]:
    """A copy of what a SIGHT record remembers of a game."""
    record = view(sight, fog.SIGHT)[0]
    return int(record["next_name"]), record["known"][: record["count"]].copy()


def restore_names(sight: Bytes, saved: tuple[int, Array]) -> None:
    record = view(sight, fog.SIGHT)[0]
    next_name, known = saved
    record["next_name"] = next_name
    record["count"] = len(known)
    record["known"][: len(known)] = known
