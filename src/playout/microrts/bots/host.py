"""The process in which a user's bot plays tournament games. Its argument is its parent's ID.

It answers pickled requests from the `HostedBot` that started it, over its standard streams.
"""

import os
import pickle
import sys
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import IO, Any

from numba.core import event

from playout.microrts.bots.external.hosted import Reply
from playout.microrts.bots.generators import Generators
from playout.microrts.bots.protocol import BotFailedError, Traits, end_game, start_game, take_turn
from playout.microrts.bots.tracing import Tracer
from playout.microrts.bots.warming import load_state_kernels
from playout.microrts.engine.state import State
from playout.runtime.errors import SetupError, describe_error
from playout.runtime.workers import end_with_parent

# What a bot gets from the system when it is too slow, or when a program that it runs has failed.
_ERRORS_OF_PLAY = (TimeoutError, BrokenPipeError, ConnectionResetError, ChildProcessError)


def _is_fault_of_setup(error: BaseException) -> bool:
    """Whether it, or what it was raised from, is for want of a module, file, server or resource."""
    seen = []
    cause: BaseException | None = error
    while cause and cause not in seen and not isinstance(cause, (BotFailedError, *_ERRORS_OF_PLAY)):
        if isinstance(cause, SetupError | ImportError | OSError):
            return True
        seen.append(cause)
        cause = cause.__cause__
    return False


class _CompilerClock(event.Listener):  # type: ignore[misc]
    """It times Numba's compiling and loading of kernels, which is not the bot's thinking."""

    def __init__(self, send: Callable[[Reply, None], None]) -> None:
        self.seconds = 0.0
        self._send = send
        self._depth = 0
        self._lock = threading.Lock()

    def on_start(self, _: event.Event) -> None:
        with self._lock:
            self._depth += 1
            if self._depth == 1:
                self._started = time.monotonic()
                self._send(Reply.COMPILING, None)

    def on_end(self, _: event.Event) -> None:
        with self._lock:
            self._depth -= 1
            if self._depth == 0:
                self._send(Reply.COMPILED, None)
                self.seconds += time.monotonic() - self._started


class _Host:
    def __init__(self, replies: IO[bytes]) -> None:
        self._replies = replies
        self._writing = threading.RLock()  # a bot's threads open files too
        self._compiler = _CompilerClock(self._send)
        event.register("numba:compiler_lock", self._compiler)

    def serve(self, requests: IO[bytes]) -> None:
        while True:
            try:
                method, arguments = pickle.load(requests)
            except EOFError:
                return
            try:
                self._send(Reply.ANSWER, getattr(self, method)(*arguments))
            except SetupError as error:
                self._send(Reply.SETUP_FAULT, str(error))
            except BaseException as error:
                kind = Reply.SETUP_FAULT if _is_fault_of_setup(error) else Reply.FAULT
                self._send(kind, describe_error(error))

    def _send(self, kind: Reply, content: Any) -> None:
        message = pickle.dumps((kind, content))
        with self._writing:
            self._replies.write(message)
            self._replies.flush()

    def load(self, paths: list[str], factory: bytes, package: str) -> None:
        sys.path[:] = [*sys.path, *(path for path in paths if path not in sys.path)]
        load_state_kernels()
        self._tracer = Tracer(partial(self._send, Reply.USE), package)
        self._tracer.start()
        self._make = pickle.loads(factory)
        self._generators = Generators()

    def make(self, seed: int) -> None:
        self._generators.seed(seed)
        self._tracer.forget()
        self._bot = self._make()

    def reset(self, seed: int) -> Traits:
        return start_game(self._bot, seed)

    def show(self, setting: Any) -> None:
        self._setting = setting

    def turn(self, method: str, packed: bytes, player: int, seconds: float | None) -> Any:
        state = State.unpack(self._setting, packed)
        compiled = self._compiler.seconds
        orders, taken = take_turn(self._bot, method, state, player, seconds)
        return orders, max(taken - (self._compiler.seconds - compiled), 0)

    def game_over(self, winner: int | None) -> None:
        end_game(self._bot, winner)


def main() -> None:
    end_with_parent(int(sys.argv.pop()))
    requests = os.fdopen(os.dup(0), "rb")
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # what the bot prints goes to standard error
    _Host(replies).serve(requests)


if __name__ == "__main__":
    main()
