"""The process in which a user's bot plays tournament games: `python -m playout.bots.host`.

It answers pickled requests from the `HostedBot` that started it, over its standard streams.
"""

import os
import pickle
import sys
import time
from typing import IO, Any

from playout.bots.protocol import takes_deadline
from playout.formats.maps import PAPER_MAPS, load_state
from playout.rts.orders import as_orders
from playout.rts.state import State
from playout.runtime.errors import describe_error
from playout.runtime.workers import end_with_parent


def _load_state_kernels() -> None:
    """Use a state once, so that loading its kernels is not counted as the bot's time."""
    state = load_state(PAPER_MAPS[0])
    state = State.unpack(state.setting, state.pack())
    orders = state.legal_orders(state.free_units(0)[0])[:1]
    state.fits(orders[0])
    state.issue(0, orders)
    state.step()
    state.has_free_unit(0)
    state.running_orders()


class _Host:
    def load(self, paths: list[str], factory: bytes) -> None:
        sys.path[:] = [*sys.path, *(path for path in paths if path not in sys.path)]
        _load_state_kernels()
        self._make = pickle.loads(factory)

    def reset(self, seed: int) -> bool:
        """Make a fresh bot, and return whether it observes."""
        self._bot = self._make()
        self._takes_deadline = takes_deadline(self._bot)
        if reset := getattr(self._bot, "reset", None):
            reset(seed)
        return hasattr(self._bot, "observe")

    def show(self, setting: Any) -> None:
        self._setting = setting

    def turn(self, method: str, packed: bytes, player: int, seconds: float | None) -> Any:
        """The orders from `decide` or `observe`, and the time that the bot took."""
        state, started = State.unpack(self._setting, packed), time.monotonic()
        if method == "observe":
            self._bot.observe(state, player)
            return [], time.monotonic() - started
        timed = {"deadline": started + seconds} if seconds and self._takes_deadline else {}
        orders = as_orders(self._bot.decide(state, player, **timed))
        return orders, time.monotonic() - started

    def game_over(self, winner: int | None) -> None:
        if game_over := getattr(self._bot, "game_over", None):
            game_over(winner)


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
