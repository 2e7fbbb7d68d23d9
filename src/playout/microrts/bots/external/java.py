"""Bots written for Java's microRTS, as players. They run in a JVM inside this process."""

import importlib.util
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from playout.microrts.bots.external.java_classpath import files_of, find_bot
from playout.microrts.bots.options import JavaOptions
from playout.microrts.bots.protocol import Bot
from playout.microrts.engine.position import Order
from playout.microrts.engine.state import State, check_player
from playout.runtime.errors import SetupError, missing_extra
from playout.runtime.files import as_path
from playout.runtime.threads import Guarded, exclusive

if TYPE_CHECKING:
    from playout.microrts.bots.external.java_mirror import Mirror

PREGAME_MS = 1000  # what Java's tournament gives unless it is told otherwise


class JavaBot(Bot, Guarded):
    """A Java bot, treated as Java's tournament treats it.

    Each game has a Java object of its own, and a copy of the bot starts without one.

    Raises:
        SetupError: If Java, a jar or the class is missing, or the bot cannot be made.
    """

    always_decides = True
    _IS_JAVA = True

    def __init__(self, options: JavaOptions, name: str) -> None:
        if importlib.util.find_spec("jpype") is None:
            raise SetupError(str(missing_extra("java", "a Java bot")))
        self.options = options
        self.name = name
        self._source = find_bot(options)
        self._mirror: Mirror | None = None
        self._has_fog = False

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.options, self.name), {"_has_fog": self._has_fog}

    @property
    def jars(self) -> tuple[Path, ...]:
        """Every jar and class file that it may load."""
        return files_of(self._source.classpath)

    def check_class(self) -> None:
        """Start Java, and raise `SetupError` unless the class is a bot."""
        from playout.microrts.bots.external.java_mirror import check_class

        check_class(self._source)
        self._folder()

    @exclusive
    def reset(self, seed: int) -> None:
        self._mirror = None
        self._has_fog = False

    @exclusive
    def use_fog(self, state: State, player: int) -> None:
        """Until the next reset, states are whole, and Java is to show the bot only its view."""
        self._has_fog = True

    @exclusive
    def pregame(self, state: State, player: int) -> None:
        with state.lock:
            self._begin(state, check_player(player))

    @exclusive
    def mirror_for(self, state: State, player: int) -> Mirror:
        """Java's side of the game that a state is from. A new game begins, if need be."""
        if self._mirror is not None and self._mirror.can_follow(state):
            return self._mirror
        return self._begin(state, player)

    @exclusive
    def decide(self, state: State, player: int, deadline: float | None = None) -> list[Order]:
        player = check_player(player)
        with state.lock:
            mirror = self.mirror_for(state, player)
            mirror.show(state, player)
        return state.setting.decode(mirror.ask())

    @exclusive
    def show_end(self, state: State, player: int) -> None:
        """The last state, which the bot's own is to have reached when it hears the result."""
        if self._mirror is not None and self._mirror.can_follow(state):
            self._mirror.show(state, player)

    @exclusive
    def game_over(self, winner: int | None) -> None:
        mirror = self._mirror
        self._mirror = None
        if mirror is not None:
            mirror.end(winner)

    def _begin(self, state: State, player: int) -> Mirror:
        from playout.microrts.bots.external.java_mirror import Mirror

        options = self.options
        self._mirror = None  # which frees its loader
        mirror = Mirror(self._source, state, player, self._has_fog)
        mirror.enter(options.ms, options.continuing is not False)
        if pregame_ms := PREGAME_MS if options.pregame_ms is None else options.pregame_ms:
            mirror.analyse(pregame_ms, self._folder())
        self._mirror = mirror
        return mirror

    def _folder(self) -> Path | None:
        """The one that the user has named for the bot's files."""
        if self.options.folder is None:
            return None
        folder = as_path(self.options.folder).absolute()
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise SetupError(f"{folder}: {error.strerror}") from None
        return folder


def as_in_microrts_py(bot: Bot) -> Bot:
    """There a Java bot has no analysis and is not continued, so here only its options can ask."""
    if type(bot) is not JavaBot:
        return bot
    given = bot.options
    options = replace(given, pregame_ms=given.pregame_ms or 0, continuing=bool(given.continuing))
    return JavaBot(options, bot.name)
