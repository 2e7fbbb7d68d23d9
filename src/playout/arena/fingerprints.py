"""Fingerprints of bots and maps, which tell when one has changed."""

import hashlib
import inspect
import os
import random
from collections.abc import Iterable, Mapping, Set
from contextlib import suppress
from itertools import chain, islice
from typing import Any

import numpy as np

from playout.bots.champion import Champion
from playout.bots.compiled import CompiledBot
from playout.bots.java import JavaBot
from playout.bots.registry import (
    bot_name,
    is_built_in,
)
from playout.bots.remote import SocketBot
from playout.bots.searching import NaiveMcts
from playout.policies.chance import POLICY
from playout.policies.mind import BY_RUSH, PASSIVE
from playout.rts.state import State
from playout.runtime.files import read_bytes
from playout.runtime.memory import view

_PLAIN = (bool, int, float, str, bytes, type(None))


def fingerprint(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


# The bots that draw on neither the seed nor the clock. Stored results know them by these.
_SCRIPTS = ("passive", "worker-rush", "light-rush", "heavy-rush", "ranged-rush")
SCRIPT_FINGERPRINTS = frozenset(fingerprint(name, []) for name in _SCRIPTS)


def map_fingerprint(state: State) -> str:
    return fingerprint(state.position(), state.table)


def built_in_fingerprint(bot: Any) -> str:
    """Of what it does, whatever its `name` has been set to."""
    if type(bot) is CompiledBot and bot.program.kind in (PASSIVE, BY_RUSH):
        soldier = bot.program.soldier
        return fingerprint(f"{soldier.lower()}-rush" if soldier else "passive", [])
    models = [model.digest for program in bot.programs for model in program.models]
    if isinstance(bot, NaiveMcts) and not isinstance(bot.options.bandit, str):
        models.append(_source(bot.options.bandit.py_func))
    if isinstance(bot, Champion):
        models.append(bot.digest)
    policies = [view(program.policy, POLICY)[0].item() for program in bot.programs]
    return fingerprint(bot.name, models, policies)


def outsider_fingerprint(bot: Any, make: Any) -> str:
    """Of all that an outside bot's play depends on, as far as can be told."""
    kind = make.func if isinstance(bot, str) else type(bot)
    if kind is JavaBot:
        jars = [hashlib.sha256(read_bytes(jar)).hexdigest() for jar in make().jars]
        return fingerprint(bot_name(bot), jars)
    if kind is SocketBot:
        return fingerprint(bot_name(bot))
    return fingerprint(_source(kind), bot_name(bot) if isinstance(bot, str) else _settings(bot, {}))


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
        return built_in_fingerprint(value)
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
