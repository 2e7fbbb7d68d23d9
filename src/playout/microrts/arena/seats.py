"""The players that Python asks: calling them, timing them, and noting their faults."""

from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from typing import Any

from playout.microrts.arena.limits import DEADLINE_SHARE, Limits
from playout.microrts.bots.external.hosted import HostedBot
from playout.microrts.bots.protocol import BotFailedError, Traits, end_game, start_game, take_turn
from playout.microrts.engine.fog_view import FogView
from playout.microrts.engine.position import Order
from playout.microrts.engine.state import State
from playout.runtime.errors import InputError, SetupError, describe_error
from playout.runtime.memory import Array, Bytes
from playout.runtime.rng import stream_seed

_KILL_GRACE_SECONDS = 1.0  # beyond a time limit, for the messages to and from a bot's process


class Seat:
    """A bot as one player. Unless `is_refereed`, what it raises reaches the caller.

    With a referee, `fault` says why it forfeits the game, and it is asked no more.
    """

    def __init__(self, bot: Any, name: str, player: int, limits: Limits, is_refereed: bool) -> None:
        self.bot = bot
        self.name = name
        self.player = player
        self._is_refereed = is_refereed
        self._limit = limits.time_limit_ms / 1000 if limits.time_limit_ms else None
        self._allowed = self._limit * DEADLINE_SHARE if self._limit else None
        self._patience = self._limit + _KILL_GRACE_SECONDS if self._limit else limits.hang_seconds
        self._limits = limits
        self._fog_view: FogView | None = None
        self.traits = Traits()
        self.seconds = 0.0
        self.fault: str | None = None

    def begin(self, game_seed: int, start: State, sight: Bytes) -> None:
        """`sight` is the player's SIGHT record, if there is fog."""
        self.traits = Traits()
        self.seconds = 0.0
        self.fault = None
        self._seed = stream_seed(game_seed, self.player)
        self._is_first_turn = True
        with self.judged():
            if isinstance(self.bot, HostedBot):
                self.traits = self.bot.start_game(self._seed)
            else:
                self.traits = start_game(self.bot, self._seed)
        self.move_to(start, sight)

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_fog_view": None}

    def move_to(self, state: State, sight: Bytes) -> None:
        """Look at a game through this SIGHT record. A copy of a seat needs one of its own."""
        needs_view = self._limits.fog and not self.traits.is_java
        self._fog_view = FogView(state, self.player, sight) if needs_view else None

    def end(self, last: State, winner: int | None) -> None:
        """The result stands, whatever the bot does with it."""
        fault = self.fault
        with self.judged():
            if self.traits.is_java and not self._is_first_turn and not fault:
                self._turn("show_end", last, self._limits.hang_seconds)
            end_game(self.bot, winner)
        self.fault = fault

    def ask(self, state: State) -> Array | None:
        """Its ORDER records in this cycle, if it has any."""
        method = self.traits.method_for(state, self.player)
        if method is None:
            return None
        shown = self._fog_view.look(state) if self._fog_view else state
        with self.judged(state):
            self.prepare(shown)
            orders, seconds = self._turn(method, shown, self._patience)
            self.seconds += seconds * (method == "decide")
            if self._limit and seconds > self._limit:
                raise BotFailedError(f"took {seconds * 1000:.0f} ms, over {self._limit * 1000:g}")
            if self._fog_view:
                return self._fog_view.encode(orders)
            return state.encode(self.player, orders)
        return None

    def prepare(self, shown: State) -> None:
        """What comes before the bot's first turn. Later it does nothing."""
        if self._is_first_turn and self.traits.is_java and self._limits.fog:
            self._turn("use_fog", shown, self._limits.hang_seconds)
        if self._is_first_turn and self.traits.has_pregame:
            self._turn("pregame", shown, self._limits.hang_seconds)
        self._is_first_turn = False

    def _turn(self, method: str, shown: State, patience: float) -> tuple[list[Order], float]:
        own = shown.clone(stream_seed(self._seed, shown.time))
        if isinstance(self.bot, HostedBot):
            return self.bot.turn(method, own, self.player, self._allowed, patience)
        return take_turn(self.bot, method, own, self.player, self._allowed)

    @contextmanager
    def judged(self, state: State | None = None) -> Iterator[None]:
        """Lay what is raised inside to this bot, in the cycle of `state`."""
        try:
            yield
        except CancelledError, MemoryError, SetupError:
            raise
        except Exception as error:
            if not self._is_refereed and isinstance(error, InputError):
                when = "" if state is None else f" in cycle {state.time}"
                raise type(error)(f"{self.name}, as player {self.player}{when}: {error}") from error
            if not self._is_refereed:
                raise
            self.fault = str(error) if isinstance(error, BotFailedError) else describe_error(error)
