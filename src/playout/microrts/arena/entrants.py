"""A tournament's bots and maps, each under a name of its own."""

import os
import uuid
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import cloudpickle

from playout.microrts.arena.fingerprints import Description, map_fingerprint
from playout.microrts.bots.compiled import CompiledBot
from playout.microrts.bots.external.hosted import Guest
from playout.microrts.bots.external.java import JavaBot
from playout.microrts.bots.external.remote import SocketBot
from playout.microrts.bots.registry import (
    PAPER_OPPONENTS,
    BotLike,
    Factory,
    bot_factory,
    bot_name,
    is_built_in,
    parse_spec,
)
from playout.microrts.bots.sources import file_digest
from playout.microrts.engine.state import State
from playout.microrts.formats.maps import PAPER_MAPS, MapLike, TableLike, load_state, map_name
from playout.microrts.policies.program import Program
from playout.runtime.errors import InputError, describe_error
from playout.runtime.files import as_list, as_path, exists

PAPER = "paper"


@dataclass(frozen=True, eq=False)
class Entrant:
    """A built-in bot has `make`. Any other is a `guest` of another process."""

    name: str
    fingerprint: str
    make: Factory | None = None
    guest: Guest | None = None
    programs: tuple[Program, ...] = ()
    is_compiled: bool = False
    files: dict[str, str] = field(default_factory=dict)  # the digests of those behind `fingerprint`
    paths: tuple[str, ...] = ()  # what may name files, in a Python bot's options or attributes
    is_remote: bool = False  # another program, whose changes cannot be seen


def enter(bot: BotLike, name: str) -> Entrant:
    make = bot_factory(bot)
    if not is_built_in(bot):
        return _enter_guest(bot, name, make)
    made: Any = make()
    about = Description(made)
    return Entrant(
        name,
        about.fingerprint,
        make=make,
        programs=made.programs,
        is_compiled=type(made) is CompiledBot,
        files=about.files | {str(file): file_digest(file) for file in named_files(bot)},
    )


def _enter_guest(bot: Any, name: str, make: Any) -> Entrant:
    if not isinstance(bot, str):
        held = getattr(bot, "__dict__", {}).values()
        paths = [os.fspath(each) for each in held if _is_file(each)]
        subject = bot
        code = type(bot)
    elif parse_spec(bot)[0] == "python":
        paths = [value for key, value in parse_spec(bot)[1].items() if key.lower() != "bot"]
        subject = make
        code = make.func
    else:
        paths = []
        subject = make()
        code = make
    package = str(getattr(code, "__module__", None)).partition(".")[0]
    guest = Guest(name, _pickle(name, make), package, uuid.uuid4().hex, _pregame_seconds(subject))
    about = Description(subject)
    paths += filter(_is_file, about.native_files)
    return Entrant(
        name,
        about.fingerprint,
        guest=guest,
        files=about.files,
        paths=tuple(paths),
        is_remote=isinstance(subject, SocketBot),
    )


def _pregame_seconds(bot: Any) -> float:
    if isinstance(bot, SocketBot):
        return 2 * bot.options.timeout + bot.options.pregame_ms / 1000  # to connect, and to greet
    return (bot.options.pregame_ms or 0) / 1000 if isinstance(bot, JavaBot) else 0


def _is_file(value: object) -> bool:
    return isinstance(value, str | os.PathLike) and exists(value) and as_path(value).is_file()


def named_files(bot: BotLike) -> list[Path]:
    """The files that a spec's options name."""
    options = parse_spec(bot)[1].values() if isinstance(bot, str) else ()
    return [as_path(value) for value in options if _is_file(value)]


def rule_files(maps: Any, table: Any) -> dict[str | None, Path]:
    """The files of those maps that have one, by name, and under None the unit table's."""
    named: list[tuple[str | None, Any]] = [*_named_maps(maps), (None, table)]
    return {name: as_path(source) for name, source in named if _is_file(source)}


def input_files(bots: Any, against: Any, maps: Any, table: TableLike | None) -> list[object]:
    """What a tournament's arguments name, for the rule that no output replaces an input."""
    entered = [bot for group in (bots, against or ()) for _, bot in _named(group)]
    sources = maps.values() if isinstance(maps, Mapping) else as_list(maps)
    return [*(file for bot in entered for file in named_files(bot)), *sources, table]


def _pickle(name: str, make: Factory) -> bytes:
    try:
        return cloudpickle.dumps(make)
    except Exception as error:
        raise InputError(
            f"{name} cannot be sent to another process: {describe_error(error)}"
        ) from error


def name_bots(*groups: Iterable[BotLike] | Mapping[str, BotLike]) -> list[list[Entrant]]:
    """The entrants of each group, where "paper" stands for the paper's eight opponents.

    A mapping gives its bots names. Different bots of the same name are told apart by #2, #3, ….
    """
    known: dict[str, Entrant] = {}
    entered: list[list[Entrant]] = []
    for group in groups:
        entered.append([])
        for name, bot in _named(group):
            entrant = enter(bot, name)
            number = 1
            while known.setdefault(entrant.name, entrant).fingerprint != entrant.fingerprint:
                number += 1
                entrant = replace(entrant, name=f"{name} #{number}")
            entered[-1].append(known[entrant.name])
    return entered


def _named(group: Any) -> Iterable[tuple[str, BotLike]]:
    if isinstance(group, Mapping):
        return [(str(name), bot) for name, bot in group.items()]
    bots = [
        each for bot in as_list(group) for each in (PAPER_OPPONENTS if _is_paper(bot) else [bot])
    ]
    return [(bot_name(bot, [PAPER]), bot) for bot in bots]


def _is_paper(item: object) -> bool:
    return isinstance(item, str) and item.lower() == PAPER


def _named_maps(maps: Any) -> list[tuple[str, MapLike]]:
    if isinstance(maps, Mapping):
        return [(str(name), each) for name, each in maps.items()]
    listed = as_list(maps)
    sources = [each for item in listed for each in (PAPER_MAPS if _is_paper(item) else [item])]
    return [(map_name(source, [PAPER]), source) for source in sources]


def load_maps(maps: Any, table: TableLike | None, conflicts: int | None) -> list[tuple[str, State]]:
    """One map, a list or a dict of them, with names. "paper" stands for the paper's eight."""
    named = _named_maps(maps)
    if not named:
        raise InputError("there must be a map")
    return [(name, load_state(source, table, conflicts)) for name, source in named]


def name_maps(maps: Any, table: TableLike | None, conflicts: int | None) -> dict[str, State]:
    """Each map once. Different maps of the same name are told apart by #2, #3, …."""
    by_name: dict[str, dict[str, State]] = {}
    for name, state in load_maps(maps, table, conflicts):
        by_name.setdefault(name, {}).setdefault(map_fingerprint(state), state)
    return {
        f"{name} #{number}" if number > 1 else name: state
        for name, states in by_name.items()
        for number, state in enumerate(states.values(), 1)
    }
