"""A user's bot in a process of its own, which can be killed and has its own core."""

import enum
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from typing import IO, Any, NamedTuple

from playout.microrts.bots.protocol import BotFailedError, Traits
from playout.microrts.bots.sources import Recorder
from playout.microrts.bots.tracing import Use
from playout.microrts.engine.position import Order
from playout.microrts.engine.setting import Setting
from playout.microrts.engine.state import State
from playout.runtime.errors import SetupError
from playout.runtime.workers import check_not_stopped, stop_test

_START_SECONDS = 300.0  # for imports and compilation
_WATCH_SECONDS = 0.05
_LONGEST_PAUSE_SECONDS = 0.5  # between two looks at the clock; a longer one was a suspension
_EXIT_SECONDS = 0.5


class Reply(enum.Enum):
    """The kinds of message from a bot's process. Each call ends with one of the first three."""

    ANSWER = enum.auto()
    FAULT = enum.auto()
    SETUP_FAULT = enum.auto()
    USE = enum.auto()
    COMPILING = enum.auto()
    COMPILED = enum.auto()


class Guest(NamedTuple):
    """A user's bot, as it is sent to another process."""

    name: str
    factory: bytes  # pickled
    package: str  # that of its class, which is the user's even if it is installed
    entry: str  # differs from run to run, so that no process with older modules is used again
    pregame_seconds: float = 0  # what its options allow for being reached and for its analysis


class _Wait:
    """The wait for an answer. The time for which Ctrl-Z or Slurm suspends us does not count."""

    def __init__(self, patience: float) -> None:
        self.patience = patience
        self._seconds = 0.0
        self.go_on()

    def go_on(self) -> None:
        self._counted = time.monotonic()

    def count(self) -> None:
        self._seconds += min(time.monotonic() - self._counted, _LONGEST_PAUSE_SECONDS)
        self.go_on()

    @property
    def is_over(self) -> bool:
        return self._seconds > self.patience


class HostedBot:
    """The game's side of a `playout.microrts.bots.host` process. Each game gets a fresh bot in it.

    A process that has been killed is replaced when the next game starts. A bot that cannot be
    started, reached or given a module or file raises `SetupError`, and any other fault
    `BotFailedError`. `recorder` has the files that it uses.
    """

    def __init__(self, guest: Guest, patience: float) -> None:
        self._guest = guest
        self._patience = patience
        self.recorder = Recorder()
        self._process: subprocess.Popen[bytes] | None = None
        self._wait: _Wait | None = None
        self._is_stopped = stop_test()
        self._setting: Setting | None = None

    def start_game(self, seed: int) -> Traits:
        if self._process is not None and self._process.poll() is not None:
            self.close()  # it ended between games
        self.recorder.start_game()
        try:
            if self._process is None:
                self._start()
            self._call(self._patience, "make", seed)
        except (BotFailedError, OSError) as error:
            self.close()
            raise SetupError(f"{self._guest.name} could not be started: {error}") from None
        except SetupError:
            self.close()
            raise
        return self._call(self._patience, "reset", seed)

    def turn(
        self, method: str, state: State, player: int, seconds: float | None, patience: float
    ) -> tuple[list[Order], float]:
        """`take_turn`, in the process."""
        if state.setting is not self._setting:
            self._call(self._patience, "show", state.setting)
            self._setting = state.setting
        if method == "pregame":
            patience += self._guest.pregame_seconds
        return self._call(patience, "turn", method, state.pack(), player, seconds)

    def game_over(self, winner: int | None) -> None:
        if self._process is not None:
            with suppress(SetupError):  # the game has been played
                self._call(self._patience, "game_over", winner)

    def close(self) -> None:
        process = self._process
        self._process = None
        self._setting = None
        if process is not None:
            with suppress(OSError, subprocess.TimeoutExpired):
                process.communicate(timeout=_EXIT_SECONDS)  # so that the bot's files are flushed
            process.kill()
            with suppress(OSError), process:
                pass

    def _start(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "playout.microrts.bots.host", str(os.getpid())],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,  # Ctrl-C goes to the tournament, which ends this
        )
        threading.Thread(target=self._watch, args=(self._process,), daemon=True).start()
        patience = max(self._patience, _START_SECONDS)
        self._call(patience, "load", sys.path, self._guest.factory, self._guest.package)

    def _watch(self, process: subprocess.Popen[bytes]) -> None:
        while self._process is process:
            if wait := self._wait:
                wait.count()
                if wait.is_over or self._is_stopped():
                    process.kill()
            time.sleep(_WATCH_SECONDS)

    def _call(self, patience: float, method: str, *arguments: Any) -> Any:
        process = self._process
        assert process and process.stdin and process.stdout  # noqa: PT018
        self._is_stopped = stop_test()
        self._wait = wait = _Wait(patience)
        uses: list[Use] = []
        try:
            process.stdin.write(pickle.dumps((method, arguments)))
            process.stdin.flush()
            kind, answer = self._receive(process.stdout, wait, uses)
        except EOFError, OSError, pickle.UnpicklingError:
            has_hung = self._wait.is_over
            self.close()
            check_not_stopped()
            if process.returncode == -signal.SIGTERM:  # as when Slurm ends a worker's job
                raise SetupError(f"{self._guest.name}: its process was told to end") from None
            ended = f"its process ended with status {process.returncode}"
            hung = f"no answer in {self._wait.patience:g} s"
            raise BotFailedError(hung if has_hung else ended) from None
        finally:
            self._wait = None
            for use in uses:  # only now, so that reading them is not the bot's time
                self.recorder.note(use)
        if kind is Reply.SETUP_FAULT:
            name = self._guest.name
            raise SetupError(answer if answer.startswith(name) else f"{name}: {answer}")
        if kind is Reply.FAULT:
            raise BotFailedError(answer)
        return answer

    def _receive(self, replies: IO[bytes], wait: _Wait, uses: list[Use]) -> tuple[Reply, Any]:
        """The message that ends a call. `wait` stands still while the process compiles."""
        while True:
            kind, content = pickle.load(replies)
            if kind is Reply.USE:
                uses.append(content)
            elif kind is Reply.COMPILING:
                self._wait = _Wait(max(wait.patience, _START_SECONDS))
            elif kind is Reply.COMPILED:
                wait.go_on()
                self._wait = wait
            else:
                return kind, content
