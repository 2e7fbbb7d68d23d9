"""The process in which a user's bot plays tournament games: `python -m playout.bots.host`.

It answers pickled requests from the `HostedBot` that started it, over its standard streams.
"""

import os
import pickle
import sys
from typing import IO, Any

from playout.bots.protocol import Traits, end_game, start_game, take_turn
from playout.bots.warming import load_state_kernels
from playout.rts.state import State
from playout.runtime.errors import describe_error
from playout.runtime.workers import end_with_parent


class _Host:
    def load(self, paths: list[str], factory: bytes) -> None:
        sys.path[:] = [*sys.path, *(path for path in paths if path not in sys.path)]
        load_state_kernels()
        self._make = pickle.loads(factory)

    def reset(self, seed: int) -> Traits:
        """Make a fresh bot."""
        self._bot = self._make()
        return start_game(self._bot, seed)

    def show(self, setting: Any) -> None:
        self._setting = setting

    def turn(self, method: str, packed: bytes, player: int, seconds: float | None) -> Any:
        return take_turn(self._bot, method, State.unpack(self._setting, packed), player, seconds)

    def game_over(self, winner: int | None) -> None:
        end_game(self._bot, winner)


def _serve(requests: IO[bytes], answers: IO[bytes]) -> None:
    host = _Host()
    while True:
        try:
            method, arguments = pickle.load(requests)
        except EOFError:
            return
        try:
            answer = pickle.dumps((True, getattr(host, method)(*arguments)))
        except BaseException as error:
            answer = pickle.dumps((False, describe_error(error)))
        answers.write(answer)
        answers.flush()


def main() -> None:
    end_with_parent()
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # what the bot prints goes to standard error
    _serve(requests, answers)


if __name__ == "__main__":
    main()
