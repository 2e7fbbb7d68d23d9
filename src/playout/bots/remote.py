"""Anyone's socket bot as a player: the game's side of microRTS's protocol."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from playout.bots.options import MAX_PORT, SocketOptions
from playout.bots.protocol import Bot, BotFailedError
from playout.formats import wire
from playout.rts.position import Order
from playout.rts.state import State, check_player
from playout.runtime.errors import InputError, blame, whole_number

_DRAW, _NO_LIMIT = -1, -1


def check_address(host: str, port: int) -> tuple[str, int]:
    if not host:  # which would mean every interface
        raise InputError("the host is empty")
    try:
        host.encode("idna")
    except UnicodeError:
        raise InputError("the host is not a valid name or address") from None
    return host, whole_number("the port", port, 0, MAX_PORT)


class SocketBot(Bot):
    """Each game has a connection of its own. A copy of the bot starts without one."""

    always_decides = True

    def __init__(self, options: SocketOptions, name: str) -> None:
        self.options, self.name = options, name
        self._channel: wire.Channel | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.options, self.name)

    def __del__(self) -> None:
        self._hang_up()

    def reset(self, seed: int) -> None:
        self._hang_up()

    def pregame(self, state: State, player: int) -> None:
        options = self.options
        self._hang_up()
        with self._talking():
            self._channel = wire.Channel(self._connect(), options.timeout)
            self._channel.receive()  # its greeting
            self._ask(f"budget {options.ms} {_NO_LIMIT}")
            self._ask("utt", wire.encode_table(state.table, options.format))
            if options.pregame_ms:
                self._ask(f"preGameAnalysis {options.pregame_ms}", self._encode(state))

    def decide(self, state: State, player: int, deadline: float | None = None) -> list[Order]:
        if self._channel is None:
            self.pregame(state, player)
        with self._talking():
            answer = self._ask(f"getAction {check_player(player)}", self._encode(state))
            orders = wire.decode_orders(answer)
        ordered = {order.unit for order in orders}
        idle = (unit for unit in state.free_units(player) if unit.id not in ordered)
        return [*orders, *map(Order.wait, idle)]

    def game_over(self, winner: int | None) -> None:
        if self._channel is not None:
            with suppress(InputError, OSError):  # many bots just hang up
                self._ask(f"gameOver {_DRAW if winner is None else winner}")
        self._hang_up()

    def _connect(self) -> socket.socket:
        address = check_address(self.options.host, self.options.port)
        if not self.options.listen:
            return socket.create_connection(address, self.options.timeout)
        with socket.create_server(address) as server:
            server.settimeout(self.options.timeout)
            return server.accept()[0]

    def _encode(self, state: State) -> bytes:
        return wire.encode_state(state.position(), self.options.format)

    def _ask(self, request: str, *payload: bytes) -> bytes:
        assert self._channel is not None
        self._channel.send(request.encode(), *payload)
        return self._channel.receive()

    def _hang_up(self) -> None:
        channel, self._channel = self._channel, None
        if channel is not None:
            channel.close()

    @contextmanager
    def _talking(self) -> Iterator[None]:
        try:
            with blame(f"{self.options.host}:{self.options.port}"):
                yield
        except InputError as error:
            self._hang_up()
            raise BotFailedError(str(error)) from error
