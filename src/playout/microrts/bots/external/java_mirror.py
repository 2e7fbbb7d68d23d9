"""A Java bot's game: Python's side of java_sources/Contestant.java and Team.java."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from jpype import JArray, JClass, JLong

from playout.microrts.bots.external.java_classpath import BotSource, advice_on_missing
from playout.microrts.bots.external.java_loaders import take_loader
from playout.microrts.bots.external.java_snapshot import (
    as_records,
    snapshot_bytes,
    time_of,
    write_snapshot,
)
from playout.microrts.bots.external.jvm import java_errors
from playout.microrts.engine.state import State
from playout.microrts.formats.wire import encode_table
from playout.runtime.errors import SetupError
from playout.runtime.memory import Array

_DRAW = -1
_OWN_BUDGET = -1


def check_class(source: BotSource) -> None:
    """Raise `SetupError` unless the bot can be made."""
    loader = take_loader(source, game=None)
    with java_errors(SetupError):
        try:
            loader.bots.check(source.class_name)
        except JClass("java.lang.ClassNotFoundException") as error:
            raise SetupError(f"{error.toString()}; {advice_on_missing(source)}") from None


class Mirror:
    """Java's own game, in step with ours from the state `start` on, and a bot that plays in it.

    With `has_fog` it is still given whole states, and Java hides from the bot what Java would.
    """

    def __init__(self, source: BotSource, start: State, player: int, has_fog: bool) -> None:
        self._class_name = source.class_name
        self._setting = setting = start.setting
        self.loader = take_loader(source, self)
        with java_errors(SetupError):
            self._buffer = JClass("java.nio.ByteBuffer").allocateDirect(
                snapshot_bytes(setting.capacity)
            )
            self._memory = np.frombuffer(memoryview(self._buffer), np.uint8)
            self.show(start, player)
            self.contestant = self.loader.contestant(self._buffer, has_fog)
            table = encode_table(start.table, "xml").decode()
            ids = JArray(JLong)([unit.id for unit in start.units()])
            next_id = setting.id_of(int(start.record["next_serial"]))
            self.contestant.setUp(table, start.width, setting.terrain, ids, next_id)

    def enter(self, ms: int | None, is_continuing: bool) -> None:
        """Make the bot, with a time budget or else its own."""
        with java_errors(SetupError):
            self.contestant.enter(
                self._class_name, _OWN_BUDGET if ms is None else ms, is_continuing
            )

    def analyse(self, ms: int, folder: Path | None) -> None:
        with java_errors():
            self.contestant.analyse(ms, str(folder or self.loader.folder_of(self._class_name)))

    def can_follow(self, state: State) -> bool:
        """Whether a state may be a later one of this game."""
        return state.setting is self._setting and state.time >= time_of(self._memory)

    def show(self, state: State, player: int) -> None:
        """Leave a state of this game for Java to read when it is next called."""
        write_snapshot(self._setting.rules, state.buffer, player, self._memory)

    def ask(self) -> Array:
        """The bot's ORDER records for the state last shown."""
        with java_errors():
            return as_records(np.array(self.contestant.call()))

    def end(self, winner: int | None) -> None:
        with java_errors():
            self.contestant.end(_DRAW if winner is None else winner)


class Team:
    """The bots of several games, asked by one call into Java, where each loader's have a thread."""

    def __init__(self, mirrors: Sequence[Mirror]) -> None:
        self._size = len(mirrors)
        members = JArray(JClass("java.util.concurrent.Callable"))
        self._team = mirrors[0].loader.team(members([each.contestant for each in mirrors]))

    def ask(self) -> tuple[Array, Array]:
        """How many orders each bot has for the state last shown to it, and their ORDER records."""
        with java_errors():
            numbers = np.array(self._team.ask())
        return numbers[: self._size], as_records(numbers[self._size :])

    def culprit(self) -> int:
        """Which bot failed, after `ask` has raised."""
        return int(self._team.culprit())
