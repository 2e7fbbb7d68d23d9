"""The process in which a user's bot plays tournament games. Its argument is its parent's ID.

It answers pickled requests from the `HostedBot` that started it, over its standard streams.
"""

import os
import pickle
import sys
import threading
from functools import partial
from typing import IO, Any

from playout.microrts.bots.external.hosted import Reply
from playout.microrts.bots.protocol import Traits, end_game, start_game, take_turn
from playout.microrts.bots.tracing import Tracer
from playout.microrts.bots.warming import load_state_kernels
from playout.microrts.engine.state import State
from playout.runtime.errors import SetupError, describe_error
from playout.runtime.workers import end_with_parent


class _Host:
    def __init__(self, replies: IO[bytes]) -> None:
        self._replies = replies
        self._writing = threading.RLock()  # a bot's threads open files too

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
            except (ImportError, FileNotFoundError) as error:
                self._send(Reply.SETUP_FAULT, describe_error(error))
            except BaseException as error:
                self._send(Reply.FAULT, describe_error(error))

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

    def make(self) -> None:
        self._tracer.forget()
        self._bot = self._make()

    def reset(self, seed: int) -> Traits:
        return start_game(self._bot, seed)

    def show(self, setting: Any) -> None:
        self._setting = setting

    def turn(self, method: str, packed: bytes, player: int, seconds: float | None) -> Any:
        return take_turn(self._bot, method, State.unpack(self._setting, packed), player, seconds)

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
