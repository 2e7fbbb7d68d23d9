"""A user's bot in a process of its own, which can be killed and has its own core."""

import math
import pickle
import subprocess
import sys
import threading
import time
from contextlib import suppress
from typing import Any

from playout.bots.protocol import BotFailedError, Traits
from playout.rts.position import Order
from playout.rts.setting import Setting
from playout.rts.state import State
from playout.runtime.workers import check_not_stopped, stop_test

_START_SECONDS = 300.0  # for imports and compilation
_WATCH_SECONDS = 0.05
_EXIT_SECONDS = 0.5


class HostedBot:
    """The game's side of a `playout.bots.host` process. Each game gets a fresh bot in it.

    A process that has been killed is replaced when the next game starts.
    """

    def __init__(self, factory: bytes, patience: float) -> None:
        self._factory, self._patience = factory, patience
        self._process: subprocess.Popen[bytes] | None = None
        self._answer_due = math.inf
        self._is_stopped = stop_test()
        self._setting: Setting | None = None

    def start_game(self, seed: int) -> Traits:
        if self._process is None:
            self._start()
        return self._call(self._patience, "reset", seed)

    def turn(
        self, method: str, state: State, player: int, seconds: float | None, patience: float
    ) -> tuple[list[Order], float]:
        """`take_turn`, in the process."""
        if state.setting is not self._setting:
            self._call(self._patience, "show", state.setting)
            self._setting = state.setting
        return self._call(patience, "turn", method, state.pack(), player, seconds)

    def game_over(self, winner: int | None) -> None:
        if self._process is not None:
            self._call(self._patience, "game_over", winner)

    def close(self) -> None:
        process, self._process, self._setting = self._process, None, None
        if process is not None:
            with suppress(OSError, subprocess.TimeoutExpired):
                process.communicate(timeout=_EXIT_SECONDS)  # so that the bot's files are flushed
            process.kill()
            with suppress(OSError), process:
                pass

    def _start(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "playout.bots.host"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,  # Ctrl-C goes to the tournament, which ends this
        )
        threading.Thread(target=self._watch, args=(self._process,), daemon=True).start()
        try:
            self._call(max(self._patience, _START_SECONDS), "load", sys.path, self._factory)
        except BotFailedError:
            self.close()
            raise

    def _watch(self, process: subprocess.Popen[bytes]) -> None:
        while self._process is process:
            is_called_off = self._answer_due < math.inf and self._is_stopped()
            if time.monotonic() > self._answer_due or is_called_off:
                process.kill()
            time.sleep(_WATCH_SECONDS)

    def _call(self, patience: float, method: str, *arguments: Any) -> Any:
        process = self._process
        assert process and process.stdin and process.stdout  # noqa: PT018
        self._is_stopped = stop_test()
        self._answer_due = due = time.monotonic() + patience
        try:
            process.stdin.write(pickle.dumps((method, arguments)))
            process.stdin.flush()
            succeeded, answer = pickle.load(process.stdout)
        except EOFError, OSError, pickle.UnpicklingError:
            has_hung = time.monotonic() > due
            self.close()
            check_not_stopped()
            ended = f"its process ended with status {process.returncode}"
            raise BotFailedError(f"no answer in {patience:g} s" if has_hung else ended) from None
        finally:
            self._answer_due = math.inf
        if not succeeded:
            raise BotFailedError(answer)
        return answer
