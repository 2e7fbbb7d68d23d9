"""Bots written for Java's microRTS, as players. They run in a JVM inside this process."""

import importlib.util
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from playout.bots.options import JavaOptions
from playout.bots.protocol import Bot, BotFailedError
from playout.formats.archive import fetched_file
from playout.rts.position import Order
from playout.rts.state import State, check_player
from playout.runtime.errors import InputError, choose_name, missing_extra
from playout.runtime.files import as_path

# The class, and its jar under lib/bots in MicroRTS-Py's archive.
JAVA_BOTS = {
    "coac": ("ai.coac.CoacAI", "Coac"),
    "mayari": ("mayariBot.mayari", "mayariBot"),
    "tiamat": ("ai.competition.tiamat.Tiamat", "TiamatBot"),
    "droplet": ("GNS.Droplet", "Droplet"),
    "izanagi": ("ai.competition.IzanagiBot.Izanagi", "Izanagi"),
    "mixed-bot": ("ai.JZ.MixedBot", "MixedBot"),
    "guided-rojo": ("ai.competition.GRojoA3N.GuidedRojoA3N", "GRojoA3N"),
    "rojo": ("ai.competition.rojobot.Rojo", "GRojoA3N"),
}
ENGINE_JAR = "microrts.jar"


class JavaBot(Bot):
    """Each game has a Java object of its own. A copy of the bot starts without one."""

    always_decides = True

    def __init__(self, options: JavaOptions, name: str) -> None:
        if importlib.util.find_spec("jpype") is None:
            raise missing_extra("java", "a Java bot")
        self.options, self.name, self._class = options, name, str(options.bot)
        self.jars: tuple[Path, ...] = (fetched_file(ENGINE_JAR),)
        if options.jar is not None:
            self.jars += (as_path(options.jar).absolute(),)
            if not self.jars[1].is_file():
                raise InputError(f"{options.jar}: no such file")
        elif "." not in self._class:
            self._class, own = JAVA_BOTS[choose_name("Java bot", self._class, JAVA_BOTS)]
            # Some take classes from the others' jars, as MicroRTS-Py has them all on one path.
            jars = dict.fromkeys([own, *(jar for _, jar in JAVA_BOTS.values())])
            self.jars += tuple(fetched_file(f"lib/bots/{jar}.jar") for jar in jars)
        self.reset(0)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.options, self.name)

    def reset(self, seed: int) -> None:
        self._ai: Any = None

    def load_class(self) -> Any:
        from playout.bots import jvm

        jvm.start()
        return jvm.load_classes(self.jars).bot(self._class)

    def pregame(self, state: State, player: int) -> None:
        from playout.bots import java_mirror, jvm

        kind = self.load_class()
        with _java_errors():
            self._mirror = java_mirror.Mirror(state, jvm.load_classes(self.jars))
            self._ai = jvm.construct(kind, self._mirror.table)
            self._ai.reset()
            if self.options.ms is not None and hasattr(self._ai, "setTimeBudget"):
                self._ai.setTimeBudget(self.options.ms)
            if self.options.pregame_ms:
                self._ai.preGameAnalysis(self._mirror.show(state), self.options.pregame_ms)

    def decide(self, state: State, player: int, deadline: float | None = None) -> list[Order]:
        player = check_player(player)
        if self._ai is None or not self._mirror.follows(state):
            self.pregame(state, player)
        with _java_errors():
            answer = self._ai.getAction(player, self._mirror.show(state))
            return self._mirror.orders(answer, player)

    def game_over(self, winner: int | None) -> None:
        ai, self._ai = self._ai, None
        if ai is not None:
            with _java_errors():
                ai.gameOver(-1 if winner is None else winner)


@contextmanager
def _java_errors() -> Iterator[None]:
    import jpype

    try:
        yield
    except jpype.JException as error:
        place = "".join(f" at {frame}" for frame in error.getStackTrace()[:1])
        raise BotFailedError(f"{error.toString()}{place}") from error
