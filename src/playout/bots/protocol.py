"""What a bot is."""

import inspect
from collections.abc import Iterable
from typing import Protocol

from playout.rts.position import Order
from playout.rts.state import State


class Bot(Protocol):
    """Anything with `decide` can play. The other methods are called if it has them.

    A bot may also have `observe(state, player)`, which is called in every cycle in which `decide`
    is not. The state that either gets is a copy, which the bot may change, and whose random numbers
    are not the game's.
    """

    def reset(self, seed: int) -> None:
        """A game is about to start."""
        return

    def decide(self, state: State, player: int, deadline: float | None = None) -> Iterable[Order]:
        """This cycle's orders. It is called whenever the player has a free unit.

        `deadline` is a `time.monotonic()` by which to answer. It is passed only if there is one.
        """
        raise NotImplementedError

    def game_over(self, winner: int | None) -> None:
        """The game has ended; `winner` is None for a draw."""
        return


def takes_deadline(bot: Bot) -> bool:
    """Whether a bot's `decide` can be given one."""
    try:
        inspect.signature(bot.decide).bind(None, 0, deadline=None)
    except TypeError:
        return False
    return True
