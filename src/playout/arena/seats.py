"""The players that Python asks: calling them, timing them, and noting their faults."""

import time
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from typing import Any

from playout.arena.limits import DEADLINE_SHARE, Limits
from playout.bots.hosted import BotFailedError, HostedBot
from playout.bots.protocol import takes_deadline
from playout.rts.state import State
from playout.runtime.errors import blame, describe_error
from playout.runtime.memory import Array
from playout.runtime.rng import stream_seed

_KILL_GRACE_SECONDS = 1.0  # beyond a time limit, for the messages to and from a bot's process


class Seat:
    """A bot as one player. Unless `is_refereed`, what it raises reaches the caller.

    With a referee, `fault` says why it forfeits the game, and it is asked no more.
    """

    def __init__(self, bot: Any, name: str, player: int, limits: Limits, is_refereed: bool) -> None:
        self.bot, self.name, self.player, self._is_refereed = bot, name, player, is_refereed
        self._limit = limits.time_limit_ms / 1000 if limits.time_limit_ms else None
        self._allowed = self._limit * DEADLINE_SHARE if self._limit else None
        self._patience = self._limit + _KILL_GRACE_SECONDS if self._limit else limits.hang_seconds
        self.seconds = 0.0
        self.fault: str | None = None

    @property
    def observes(self) -> bool:
        return (
            self.bot.observes if isinstance(self.bot, HostedBot) else hasattr(self.bot, "observe")
        )

    def begin(self, game_seed: int) -> None:
        self.seconds, self.fault = 0.0, None
        self._seed = stream_seed(game_seed, self.player)
        with self._judged():
            if reset := getattr(self.bot, "reset", None):
                reset(self._seed)

    def end(self, winner: int | None) -> None:
        """The result stands, whatever the bot does with it."""
        fault = self.fault
        with self._judged():
            if game_over := getattr(self.bot, "game_over", None):
                game_over(winner)
        self.fault = fault

    def ask(self, state: State) -> Array | None:
        """Its ORDER records in this cycle, if it has any."""
        decides = state.has_free_unit(self.player)
        if not (decides or self.observes):
            return None
        with self._judged():
            shown = state.clone(stream_seed(self._seed, state.time))
            orders, seconds = self._turn("decide" if decides else "observe", shown)
            self.seconds += seconds * decides
            if self._limit and seconds > self._limit:
                raise BotFailedError(f"took {seconds * 1000:.0f} ms, over {self._limit * 1000:g}")
            if decides:
                with blame(f"{self.name}, as player {self.player} in cycle {state.time}"):
                    return state.encode(self.player, orders)
        return None

    def _turn(self, method: str, state: State) -> tuple[Any, float]:
        if isinstance(self.bot, HostedBot):
            return self.bot.turn(method, state, self.player, self._allowed, self._patience)
        started, timed = time.monotonic(), {}
        if self._allowed and method == "decide" and takes_deadline(self.bot):
            timed["deadline"] = started + self._allowed
        return getattr(self.bot, method)(state, self.player, **timed), time.monotonic() - started

    @contextmanager
    def _judged(self) -> Iterator[None]:
        try:
            yield
        except (CancelledError, MemoryError):
            raise
        except Exception as error:
            if not self._is_refereed:
                raise
            self.fault = str(error) if isinstance(error, BotFailedError) else describe_error(error)
