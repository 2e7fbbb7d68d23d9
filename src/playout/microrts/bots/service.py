"""One of our bots inside another program's game: the bot's side of microRTS's protocol."""

import itertools
import socket
import time
from contextlib import closing
from dataclasses import replace
from typing import Any

from playout.microrts.bots.external.remote import check_address
from playout.microrts.bots.protocol import end_game, start_game, take_turn
from playout.microrts.bots.registry import BotLike, bot_factory, bot_name, is_built_in
from playout.microrts.bots.warming import load_state_kernels, rehearse
from playout.microrts.engine.position import Order, Position
from playout.microrts.engine.state import State, check_player
from playout.microrts.engine.table import MAX_AMOUNT, UnitTable
from playout.microrts.formats import wire
from playout.runtime.errors import InputError, blame, duration, whole_number
from playout.runtime.rng import check_seed, stream_seed
from playout.runtime.threads import Guarded, exclusive

SILENCE_SECONDS = 300.0
_THINKING_SHARE = 0.9  # of the budget; the rest is for the messages
_SHOWN_LETTERS = 40


class Service(Guarded):
    """A bot for any number of connections. Each game gets a fresh one, with the next seed.

    Args:
        bot: A spec, or a bot to copy.
        seed: The games' seeds follow from it.
        fog: Whether games have fog even before a state shows it.
        silence: The seconds that a game may pause in the middle of a request.
        player: The bot's seat, if it is known. `preGameAnalysis` does not name it, so otherwise a
            bot with a `pregame` is prepared twice, once for each seat.

    Raises:
        InputError: If the bot or an option is wrong.
    """

    def __init__(
        self,
        bot: BotLike,
        seed: int = 0,
        fog: bool = False,
        silence: float = SILENCE_SECONDS,
        player: int | None = None,
    ) -> None:
        self.fog = fog
        self.silence = duration("the silence", silence)
        self.name = bot_name(bot)
        self.make = bot_factory(bot)
        self.seats = (0, 1) if player is None else (check_player(player),)
        self._seed = check_seed(seed)
        self._games = itertools.count()
        load_state_kernels()
        if is_built_in(bot):
            rehearse(self.make())

    @exclusive
    def next_seed(self) -> int:
        """The seed of a game that starts now."""
        return stream_seed(self._seed, next(self._games))

    def connect(self, host: str = wire.HOST, port: int = wire.PORT) -> None:
        """Join a game that runs in its server mode, until it hangs up. Raises `InputError`."""
        with blame(f"{host}:{port}"):
            connection = socket.create_connection(check_address(host, port), self.silence)
            Session(self, connection).attend()


class _Player:
    """A bot in one game, and the state that it was last shown."""

    def __init__(self, bot: Any, seed: int, table: UnitTable) -> None:
        self.bot = bot
        self.traits = start_game(bot, seed)
        self.state: State | None = None
        self._table = table

    def follow(self, position: Position, player: int) -> State:
        if self.state is not None:
            self.state = self.state.followed_by(position)
            return self.state
        self.state = State(position, self._table)
        if self.traits.has_pregame:
            take_turn(self.bot, "pregame", self.state.clone(), player)
        return self.state


class Session:
    """One connection, on which any number of games are played in turn.

    Between requests, `idle_since` is a `time.monotonic()`, and `is_over` says whether the last one
    ended a game.
    """

    def __init__(self, service: Service, connection: socket.socket) -> None:
        self.channel = wire.Channel(connection, service.silence)
        self.idle_since: float | None = None
        self.is_over = False
        self._service = service
        self._table: UnitTable | None = None
        self._seconds: float | None = None
        self._unused_bot: Any = None  # made before the clock runs
        self._forget_game()

    def attend(self) -> None:
        """Answer until the other side closes. It may be idle for ever, as when others analyse."""
        with closing(self.channel) as channel:
            channel.send(f"playout plays {self._service.name!a}".encode())
            self.idle_since = time.monotonic()
            while channel.await_line():
                self.idle_since = None
                if request := channel.receive():
                    channel.send(self._answer(request))
                    self.is_over = request.startswith(b"gameOver")
                self.idle_since = time.monotonic()

    def _forget_game(self) -> None:
        self._prepared: dict[int, _Player] = {}  # by seat, until the first turn shows which it is
        self._players: dict[int, _Player] = {}  # by seat
        self._position: Position | None = None
        self._has_fog = self._service.fog

    def _answer(self, request: bytes) -> bytes:
        match request.split(maxsplit=2):
            case [b"budget", ms, _]:
                budget = _number("the budget", ms, -MAX_AMOUNT, MAX_AMOUNT)
                self._seconds = budget * _THINKING_SHARE / 1000 if budget > 0 else None
                self._forget_game()
            case [b"utt"]:
                self._table = wire.decode_table(self.channel.receive())
                self._forget_game()
                self._unused_bot = self._take_bot()
            case [b"preGameAnalysis", *_]:
                self._prepare(self._read_position(self.channel.receive()))
            case [b"getAction", player]:
                return self._act(_number("the player", player, 0, 1), time.monotonic())
            case [b"gameOver", winner]:
                number = _number("the winner", winner, -1, 1)
                for each in self._players.values():
                    end_game(each.bot, None if number < 0 else number)
                self._forget_game()
            case _:
                raise InputError(f"unknown request {request[:_SHOWN_LETTERS]!r}")
        return wire.ACK

    def _read_position(self, payload: bytes) -> Position:
        self._position, has_fog = wire.decode_state(payload, self._position)
        self._has_fog |= has_fog
        return self._position

    def _take_bot(self) -> Any:
        bot = self._service.make() if self._unused_bot is None else self._unused_bot
        self._unused_bot = None
        return bot

    def _new_player(self, seed: int) -> _Player:
        if self._table is None:
            raise InputError("a state came before utt")
        return _Player(self._take_bot(), seed, self._table)

    def _prepare(self, position: Position) -> None:
        seed = self._service.next_seed()
        first = self._new_player(seed)
        self._players = {}
        self._prepared = dict.fromkeys(self._service.seats, first)
        if not first.traits.has_pregame:
            return
        for seat in self._service.seats[1:]:
            self._prepared[seat] = self._new_player(seed)
        for seat, each in self._prepared.items():
            each.follow(self._shown(position, seat), seat)

    def _shown(self, position: Position, player: int) -> Position:
        has_fog = self._has_fog or all(unit.player != 1 - player for unit in position.units)
        return replace(position, viewer=player if has_fog else None)

    def _seated(self, player: int, cycle: int) -> _Player:
        """The player of the game so far, or else the first of a new one."""
        seated = self._players.get(player) or self._prepared.get(player)
        if seated is None or (seated.state and cycle < seated.state.time):
            seated = self._new_player(self._service.next_seed())
        self._prepared = {}
        self._players[player] = seated
        return seated

    def _act(self, player: int, asked: float) -> bytes:
        payload = self.channel.receive()
        position = self._shown(self._read_position(payload), player)
        self._has_fog = position.viewer is not None
        seated = self._seated(player, position.time)
        state = seated.follow(position, player)
        orders: list[Order] = []
        if method := seated.traits.method_for(state, player):
            left = self._seconds and asked + self._seconds - time.monotonic()
            orders, _ = take_turn(seated.bot, method, state.clone(), player, left)
        orders = state.setting.decode(state.encode(player, orders))
        ordered = {order.unit for order in orders}
        # Java would hold a unit without an order for 10 cycles, where our games leave it free.
        orders += [
            Order.wait(unit, 1) for unit in state.free_units(player) if unit.id not in ordered
        ]
        return wire.encode_orders(orders, wire.form_of(payload))


def _number(what: str, text: bytes, lowest: int, highest: int) -> int:
    try:
        number = int(text[:_SHOWN_LETTERS])
    except ValueError:
        raise InputError(f"{what} is not a whole number: {text[:_SHOWN_LETTERS]!r}") from None
    return whole_number(what, number, lowest, highest)
