"""Anyone's socket bot as a player: the game's side of microRTS's protocol."""

import socket
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from tempfile import TemporaryDirectory
from typing import Any

from playout.microrts.bots.options import MAX_PORT, SocketOptions
from playout.microrts.bots.protocol import Bot, BotFailedError
from playout.microrts.engine.position import Order
from playout.microrts.engine.state import State, check_player
from playout.microrts.formats import wire
from playout.runtime.errors import InputError, SetupError, blame, whole_number
from playout.runtime.threads import Guarded, exclusive

_DRAW = -1
_NO_LIMIT = -1
_MOST_STRAY_LINES = 100
# Of the timeout. By default a tournament's own limit is as long, and passing that is a forfeit.
_REACHING_SHARE = 0.9


def check_address(host: str, port: int) -> tuple[str, int]:
    if not host:  # which would mean every interface
        raise InputError("the host is empty")
    try:
        host.encode("idna")
    except UnicodeError:
        raise InputError("the host is not a valid name or address") from None
    return host, whole_number("the port", port, 0, MAX_PORT)


def listen(host: str, port: int, backlog: int | None = None) -> socket.socket:
    """A listening socket. It can follow a closed one on a port at once, but never shares a port."""
    address = check_address(host, port)
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    return socket.create_server(address, family=family, backlog=backlog)


class SocketBot(Bot, Guarded):
    """A bot in another program. Each game has a connection of its own; a copy starts without one.

    It raises `SetupError` if the bot cannot be reached or does not greet, and `BotFailedError` if
    it then breaks off, is silent or talks nonsense.
    """

    always_decides = True

    def __init__(self, options: SocketOptions, name: str) -> None:
        self.options = options
        self.name = name
        self._channel: wire.Channel | None = None
        self._game = ExitStack()  # closes the channel, and removes the folder
        self._has_answered = False

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.options, self.name)

    def __del__(self) -> None:
        self._hang_up()

    @exclusive
    def reset(self, seed: int) -> None:
        """Hang up on any game under way. The protocol has no seeds."""
        self._hang_up()

    @exclusive
    def pregame(self, state: State, player: int) -> None:
        """Connect, and send the budget, the unit table and `preGameAnalysis`."""
        options = self.options
        self._hang_up()
        with self._talking(SetupError):
            self._connect()
        with self._talking(BotFailedError):
            self._tell(f"budget {options.ms} {_NO_LIMIT}")
            self._tell("utt", wire.encode_table(state.table, options.format))
            # This is Java's spelling, with two spaces. Its own wrappers fail without a folder.
            folder = self._game.enter_context(TemporaryDirectory(ignore_cleanup_errors=True))
            request = f'preGameAnalysis {options.pregame_ms}  "{folder}"'
            self._tell(request, self._encode(state), extra_seconds=options.pregame_ms / 1000)

    @exclusive
    def decide(self, state: State, player: int, deadline: float | None = None) -> list[Order]:
        """The bot's orders, and as in Java a wait for each other free unit."""
        request = f"getAction {check_player(player)}"
        if self._channel is None:
            self.pregame(state, player)
        assert self._channel is not None
        with self._talking(BotFailedError):
            self._channel.send(request.encode(), self._encode(state))
            answer = self._channel.receive() if self._has_answered else _first_answer(self._channel)
            orders = wire.decode_orders(answer)
        self._has_answered = True
        ordered = {order.unit for order in orders}
        idle = (unit for unit in state.free_units(player) if unit.id not in ordered)
        return [*orders, *map(Order.wait, idle)]

    @exclusive
    def game_over(self, winner: int | None) -> None:
        """Tell the bot who won, and hang up."""
        if self._channel is not None:
            with suppress(InputError, OSError):  # many bots just hang up
                self._tell(f"gameOver {_DRAW if winner is None else winner}")
        self._hang_up()

    def _connect(self) -> None:
        options = self.options
        seconds = options.timeout * _REACHING_SHARE
        if options.listen:
            with listen(options.host, options.port) as server:
                server.settimeout(seconds)
                connection, _ = server.accept()
        else:
            address = check_address(options.host, options.port)
            connection = socket.create_connection(address, seconds)
        self._channel = self._game.enter_context(closing(wire.Channel(connection, options.timeout)))
        self._channel.receive(seconds)  # the first line of its greeting
        self._has_answered = False

    def _encode(self, state: State) -> bytes:
        return wire.encode_state(state.position(), self.options.format)

    def _tell(self, request: str, *payload: bytes, extra_seconds: float = 0) -> None:
        """Wait for an acknowledgement. As in Java, any line will do, and spare ones are dropped."""
        assert self._channel is not None
        self._channel.discard_lines()
        self._channel.send(request.encode(), *payload)
        self._channel.receive(self.options.timeout + extra_seconds)

    def _hang_up(self) -> None:
        self._channel = None
        self._game.close()

    @contextmanager
    def _talking(self, failure: type[InputError]) -> Iterator[None]:
        try:
            with blame(f"{self.options.host}:{self.options.port}"):
                yield
        except InputError as error:
            self._hang_up()
            raise failure(str(error)) from error


def _first_answer(channel: wire.Channel) -> bytes:
    """The first line that looks like orders, or else the last one.

    If some of a greeting came late and was taken for acknowledgements, the true ones come first.
    """
    line = channel.receive()
    for _ in range(_MOST_STRAY_LINES):
        if line.startswith((b"[", b"<")):
            break
        try:
            line = channel.receive()
        except InputError:
            if line in (b"", wire.ACK):
                raise
            break
    return line
