"""What a bot is, and how one is called."""

import inspect
import time
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from playout.microrts.engine.orders import as_orders
from playout.microrts.engine.position import Order
from playout.microrts.engine.state import State
from playout.runtime.errors import InputError


class Decider(Protocol):
    """The least that a bot has."""

    def decide(self, state: State, player: int, /) -> Iterable[Order]:
        """This cycle's orders. It is called whenever the player has a free unit.

        Under a time limit, a `decide` with a parameter `deadline` gets the `time.monotonic()` by
        which to answer.
        """
        raise NotImplementedError


class Bot(Decider, Protocol):
    """Anything with `decide` can play. The other methods are called if it has them.

    A bot may also have:

    - `observe(state, player)`, called in every cycle in which `decide` is not;
    - `pregame(state, player)`, called before its first turn, with no time limit;
    - `always_decides = True`, to have `decide` called in every cycle.

    The state that it gets is a copy, which the bot may change, and whose random numbers are not the
    game's. Under fog it is the player's view.
    """

    def reset(self, seed: int) -> None:
        """A game is about to start."""
        return

    def game_over(self, winner: int | None) -> None:
        """The game has ended; `winner` is None for a draw."""
        return


class AnyBot(Bot, Protocol):
    """What `make_bot` gives for a spec whose kind of bot a type checker cannot tell.

    It may have more than these methods. A search has all that a `SearchBot` has.
    """

    def decide(self, state: State, player: int, deadline: float | None = None) -> list[Order]:
        """The orders for a player's free units, by the `time.monotonic()` given if it searches."""
        raise NotImplementedError

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...


class BotFailedError(InputError):
    """A bot in another program raised, hung, broke off or talked nonsense."""


class Traits(NamedTuple):
    """How a bot wants to be called."""

    observes: bool = False
    always_decides: bool = False
    has_pregame: bool = False
    is_java: bool = False  # and so given whole states, from which Java's own game draws any fog

    @property
    def in_every_cycle(self) -> bool:
        return self.observes or self.always_decides

    def method_for(self, state: State, player: int) -> str | None:
        """What to call in this cycle."""
        if self.always_decides or state.has_free_unit(player):
            return "decide"
        return "observe" if self.observes else None


def start_game(bot: Bot, seed: int) -> Traits:
    if reset := getattr(bot, "reset", None):
        reset(seed)
    always_decides = bool(getattr(bot, "always_decides", False))
    is_java = "_IS_JAVA" in vars(type(bot))  # not inherited: a subclass could look through the fog
    return Traits(hasattr(bot, "observe"), always_decides, hasattr(bot, "pregame"), is_java)


def take_turn(
    bot: Bot, method: str, state: State, player: int, seconds: float | None = None
) -> tuple[list[Order], float]:
    """Call a method such as `decide`. Returns the orders, and the time that the bot took."""
    is_timed = seconds and method == "decide" and _takes_deadline(bot)
    started = time.monotonic()
    timed = {"deadline": started + seconds} if seconds and is_timed else {}
    answer = getattr(bot, method)(state, player, **timed)
    return as_orders(answer) if method == "decide" else [], time.monotonic() - started


def end_game(bot: Bot, winner: int | None) -> None:
    if game_over := getattr(bot, "game_over", None):
        game_over(winner)


def _takes_deadline(bot: Bot) -> bool:
    try:
        inspect.signature(bot.decide).bind(None, 0, deadline=None)
    except TypeError:
        return False
    return True
