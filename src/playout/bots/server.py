"""Any of our bots inside another program's game: the bot's side of microRTS's protocol."""

import itertools
import logging
import socket
import socketserver
import threading
import time
from contextlib import closing
from dataclasses import replace
from typing import Any

from playout.bots.protocol import end_game, start_game, take_turn
from playout.bots.registry import BotLike, bot_factory, bot_name, is_built_in
from playout.bots.remote import check_address
from playout.bots.warming import load_state_kernels, rehearse
from playout.formats import wire
from playout.rts.position import Order, Position
from playout.rts.state import State, check_player
from playout.rts.table import MAX_AMOUNT, UnitTable
from playout.runtime.errors import InputError, blame, describe_error, duration, whole_number
from playout.runtime.rng import check_seed, stream_seed

SILENCE_SECONDS = 300.0
MAX_CONNECTIONS = 64
_THINKING_SHARE = 0.9  # of the budget; the rest is for the messages
_SHOWN_LETTERS = 40

_log = logging.getLogger(__name__)


class Service:
    """A bot for any number of connections. Each game gets a fresh one, with the next seed.

    `preGameAnalysis` does not say which player it will be, so its `pregame` runs then only if
    `player` does, and otherwise within its first turn.
    """

    def __init__(
        self,
        bot: BotLike,
        seed: int = 0,
        fog: bool = False,
        silence: float = SILENCE_SECONDS,
        player: int | None = None,
    ) -> None:
        self.fog, self._silence = fog, duration("the silence", silence)
        self.name, self.make = bot_name(bot), bot_factory(bot)
        self.player = None if player is None else check_player(player)
        self._seed, self._games = check_seed(seed), itertools.count()
        load_state_kernels()
        if is_built_in(bot):
            rehearse(self.make())

    def next_seed(self) -> int:
        return stream_seed(self._seed, next(self._games))

    def attend(self, connection: socket.socket) -> None:
        """Answer a game until it closes the connection."""
        with closing(wire.Channel(connection, self._silence)) as channel:
            channel.send(f"playout plays {self.name!a}".encode())
            session = _Session(self, channel)
            while (request := channel.next_line()) is not None:
                if request:
                    channel.send(session.answer(request))

    def connect(self, host: str = wire.HOST, port: int = wire.PORT) -> None:
        """Join a game that runs in its server mode."""
        with blame(f"{host}:{port}"):
            self.attend(socket.create_connection(check_address(host, port), self._silence))


class Server(socketserver.ThreadingTCPServer):
    """It listens once it is made. A connection that fails is logged and closed; the rest go on."""

    allow_reuse_address = daemon_threads = True
    request_queue_size = MAX_CONNECTIONS

    def __init__(self, service: Service, host: str = wire.HOST, port: int = wire.PORT) -> None:
        self._service, self._room = service, threading.Semaphore(MAX_CONNECTIONS)
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        with blame(f"{host}:{port}"):
            super().__init__(check_address(host, port), socketserver.BaseRequestHandler)

    def verify_request(self, request: Any, client: Any) -> bool:
        return self._room.acquire(blocking=False)

    def finish_request(self, request: Any, client: Any) -> None:
        try:
            self._service.attend(request)
        except Exception as error:
            cause = error if isinstance(error, InputError | OSError) else describe_error(error)
            _log.warning("Closed the connection from %s: %s", client[0], cause)
        finally:
            self._room.release()


class _Session:
    def __init__(self, service: Service, channel: wire.Channel) -> None:
        self._service, self._channel = service, channel
        self._table: UnitTable | None = None
        self._seconds: float | None = None
        self._forget_game()

    def _forget_game(self) -> None:
        self._bot: Any = None
        self._position: Position | None = None
        self._state: State | None = None
        self._has_fog = self._service.fog

    def answer(self, request: bytes) -> bytes:
        match request.split(maxsplit=2):
            case [b"budget", ms, _]:
                budget = _number("the budget", ms, -MAX_AMOUNT, MAX_AMOUNT)
                self._seconds = budget * _THINKING_SHARE / 1000 if budget > 0 else None
                self._forget_game()
            case [b"utt"]:
                self._table = wire.decode_table(self._channel.receive())
                self._forget_game()
            case [b"preGameAnalysis", *_]:
                self._prepare(self._read_position(self._channel.receive()))
            case [b"getAction", player]:
                return self._act(_number("the player", player, 0, 1), time.monotonic())
            case [b"gameOver", winner]:
                number = _number("the winner", winner, -1, 1)
                end_game(self._bot, None if number < 0 else number)
                self._forget_game()
            case _:
                raise InputError(f"unknown request {request[:_SHOWN_LETTERS]!r}")
        return wire.ACK

    def _read_position(self, payload: bytes) -> Position:
        self._position, has_fog = wire.decode_state(payload, self._position)
        self._has_fog |= has_fog
        return self._position

    def _prepare(self, position: Position) -> None:
        self._make_bot()
        if self._service.player is not None:
            self._follow(position, self._service.player)

    def _make_bot(self) -> None:
        self._bot, self._state = self._service.make(), None
        self._traits = start_game(self._bot, self._service.next_seed())

    def _act(self, player: int, asked: float) -> bytes:
        payload = self._channel.receive()
        state = self._follow(self._read_position(payload), player)
        orders: list[Order] = []
        if method := self._traits.method_for(state, player):
            left = self._seconds and asked + self._seconds - time.monotonic()
            orders, _ = take_turn(self._bot, method, state.clone(), player, left)
        orders = state.setting.decode(state.encode(player, orders))
        ordered = {order.unit for order in orders}
        # Java would hold a unit without an order for 10 cycles, where our games leave it free.
        orders += [
            Order.wait(unit, 1) for unit in state.free_units(player) if unit.id not in ordered
        ]
        return wire.encode_orders(orders, wire.form_of(payload))

    def _follow(self, position: Position, player: int) -> State:
        """A position as a state of the game so far, or else as the first of a new one."""
        if self._table is None:
            raise InputError("a state came before utt")
        self._has_fog |= all(unit.player != 1 - player for unit in position.units)
        position = replace(position, viewer=player if self._has_fog else None)
        if self._bot is None or (self._state and position.time < self._state.time):
            self._make_bot()
        if self._state is not None:
            self._state = self._state.followed_by(position)
            return self._state
        self._state = State(position, self._table)
        if self._traits.has_pregame:
            take_turn(self._bot, "pregame", self._state.clone(), player)
        return self._state


def _number(what: str, text: bytes, lowest: int, highest: int) -> int:
    try:
        number = int(text[:_SHOWN_LETTERS])
    except ValueError:
        raise InputError(f"{what} is not a whole number: {text[:_SHOWN_LETTERS]!r}") from None
    return whole_number(what, number, lowest, highest)
