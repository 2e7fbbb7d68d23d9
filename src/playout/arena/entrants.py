"""A tournament's bots and maps: their names, and fingerprints that tell when one has changed."""

import hashlib
import inspect
import os
import random
from collections.abc import Iterable, Mapping, Set
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import Any

import cloudpickle
import numpy as np

from playout.bots.champion import Champion
from playout.bots.compiled import CompiledBot, Program
from playout.bots.java import JavaBot
from playout.bots.registry import (
    PAPER_OPPONENTS,
    BotLike,
    Factory,
    bot_factory,
    bot_name,
    is_built_in,
)
from playout.bots.remote import SocketBot
from playout.bots.searching import NaiveMcts
from playout.formats.files import read_bytes
from playout.formats.maps import PAPER_MAPS, MapLike, TableLike, load_state, map_name
from playout.rts.state import State
from playout.runtime.errors import InputError, describe_error

PAPER = "paper"
_PLAIN = (bool, int, float, str, bytes, type(None))


@dataclass(frozen=True, eq=False)
class Entrant:
    """A built-in bot has `make`. Any other has `pickled`: its factory, for another process."""

    name: str
    fingerprint: str
    make: Factory | None = None
    pickled: bytes | None = None
    programs: tuple[Program, ...] = ()
    is_compiled: bool = False


def fingerprint(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


def enter(bot: BotLike, name: str) -> Entrant:
    make = bot_factory(bot)
    if not is_built_in(bot):
        return _enter_outsider(name, make, _identity(bot, make))
    made: Any = make()
    models = [model.digest for program in made.programs for model in program.models]
    if isinstance(made, NaiveMcts) and not isinstance(made.options.bandit, str):
        models.append(_source(made.options.bandit.py_func))
    if isinstance(made, Champion):
        models.append(made.digest)
    return Entrant(
        name, fingerprint(made.name, models), make, None, made.programs, type(made) is CompiledBot
    )


def _identity(bot: Any, make: Any) -> tuple[object, ...]:
    """What an outside bot does depends on this, as far as can be told."""
    kind = make.func if isinstance(bot, str) else type(bot)
    if kind is JavaBot:
        return bot_name(bot), [hashlib.sha256(read_bytes(jar)).hexdigest() for jar in make().jars]
    if kind is SocketBot:
        return (bot_name(bot),)
    return _source(kind), bot_name(bot) if isinstance(bot, str) else _settings(bot, {})


def _enter_outsider(name: str, make: Factory, identity: tuple[object, ...]) -> Entrant:
    try:
        return Entrant(name, fingerprint(*identity), pickled=cloudpickle.dumps(make))
    except Exception as error:
        raise InputError(
            f"{name} cannot be sent to another process: {describe_error(error)}"
        ) from error


def _source(thing: Any) -> str:
    """The text of the module that defines a thing; in a script or notebook, of its functions."""
    with suppress(OSError, TypeError):
        if thing.__module__ != "__main__":
            return inspect.getsource(inspect.getmodule(thing))  # type: ignore[arg-type]
    with suppress(OSError, TypeError):
        if inspect.isfunction(thing):
            return inspect.getsource(thing)
    texts = []
    for _, method in inspect.getmembers(thing, inspect.isfunction):
        with suppress(OSError):
            texts.append(inspect.getsource(method))
    return "".join(texts)


def _settings(value: Any, seen: dict[int, Any]) -> object:
    """The numbers, text, arrays and code in an object, the same in every process."""
    if isinstance(value, _PLAIN):
        return value
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, random.Random | np.random.Generator | np.random.RandomState):
        return "generator"  # `reset` is to seed it
    if isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
        return hashlib.sha256(value.tobytes()).hexdigest()
    if is_built_in(value):
        return enter(value, "").fingerprint
    if inspect.isclass(value) or inspect.ismodule(value):
        return value.__name__
    if id(value) in seen:
        return "again"
    seen[id(value)] = value  # which also keeps it alive, so that its id stays its own
    parts = [_settings(each, seen) for each in _parts(value)]
    return type(value).__name__, sorted(parts, key=repr) if isinstance(value, Set) else parts


def _parts(value: Any) -> Iterable[Any]:
    if isinstance(value, Mapping):
        return chain.from_iterable(value.items())
    if isinstance(value, list | tuple | Set):
        return value
    if inspect.isfunction(value):
        captured = inspect.getclosurevars(value).nonlocals
        return value.__code__.co_code, value.__code__.co_consts, value.__defaults__, captured
    with suppress(Exception):  # what cannot be pickled is refused when it is
        return islice(value.__reduce_ex__(2), 1, 3)  # its arguments and its state
    return ()


def name_bots(*groups: Iterable[BotLike] | Mapping[str, BotLike]) -> list[list[Entrant]]:
    """The entrants of each group, where "paper" stands for the paper's eight opponents.

    A mapping gives its bots names. Different bots of the same name are told apart by #2, #3, ….
    """
    known: dict[str, Entrant] = {}
    entered: list[list[Entrant]] = []
    for group in groups:
        entered.append([])
        for name, bot in _named(group):
            entrant, number = enter(bot, name), 1
            while known.setdefault(entrant.name, entrant).fingerprint != entrant.fingerprint:
                number += 1
                entrant = replace(entrant, name=f"{name} #{number}")
            entered[-1].append(known[entrant.name])
    return entered


def _named(group: Any) -> Iterable[tuple[str, BotLike]]:
    if isinstance(group, Mapping):
        return [(str(name), bot) for name, bot in group.items()]
    listed = [group] if isinstance(group, str) or not isinstance(group, Iterable) else group
    bots = [each for bot in listed for each in (PAPER_OPPONENTS if _is_paper(bot) else [bot])]
    return [(bot_name(bot), bot) for bot in bots]


def _is_paper(item: object) -> bool:
    return isinstance(item, str) and item.lower() == PAPER


def load_maps(maps: Any, table: TableLike | None, conflicts: int | None) -> list[tuple[str, State]]:
    """One map, a list or a dict of them, with names. "paper" stands for the paper's eight."""
    if isinstance(maps, Mapping):
        named: list[tuple[str, MapLike]] = [(str(name), each) for name, each in maps.items()]
    else:
        listed = [maps] if isinstance(maps, str) or not isinstance(maps, Iterable) else maps
        sources = [each for item in listed for each in (PAPER_MAPS if _is_paper(item) else [item])]
        named = [(map_name(source), source) for source in sources]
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


def map_fingerprint(state: State) -> str:
    return fingerprint(state.position(), state.table)
