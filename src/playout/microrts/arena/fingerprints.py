"""Fingerprints of bots and maps, which tell when one has changed.

They cover what this process holds. What a Python bot loads in its own is in `bots/sources.py`.
"""

import hashlib
import inspect
import os
import random
import sys
from collections.abc import Iterable, Iterator, Mapping, Set
from contextlib import suppress
from functools import cached_property
from itertools import chain
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any

import msgspec
import numpy as np
from numba.extending import is_jitted

from playout.microrts.bots.champion import Champion
from playout.microrts.bots.compiled import CompiledBot
from playout.microrts.bots.external.java import JavaBot
from playout.microrts.bots.external.remote import SocketBot
from playout.microrts.bots.registry import is_built_in
from playout.microrts.bots.sources import NATIVE_SUFFIXES, file_digest
from playout.microrts.bots.tracing import is_users
from playout.microrts.engine.state import State
from playout.microrts.policies.controller import PASSIVE, RUSHING
from playout.microrts.policies.stochastic import POLICY
from playout.runtime.memory import view

_PLAIN = (bool, int, float, str, bytes, type(None))


def fingerprint(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


# The bots that draw on neither the seed nor the clock. Stored results know them by these.
_SCRIPTS = ("passive", "worker-rush", "light-rush", "heavy-rush", "ranged-rush")
SCRIPT_FINGERPRINTS = frozenset(fingerprint(name, []) for name in _SCRIPTS)


def map_fingerprint(state: State) -> str:
    return fingerprint(state.position(), state.table)


class Description:
    """The numbers, text, arrays and code in a bot or its factory, the same in every process.

    Attributes:
        fingerprint: Of all that.
        files: The digests of files that went into it, by path, to say which one has changed.
        native_files: The paths that it holds of files that libraries read in native code.
    """

    def __init__(self, bot: Any) -> None:
        self.files: dict[str, str] = {}
        self.native_files: list[str] = []
        self._seen: dict[int, Any] = {}
        self._is_in_kernel = False
        found = self._describe(bot)
        self.fingerprint = str(found) if is_built_in(bot) else fingerprint(found)

    def _describe(self, value: Any) -> object:
        if isinstance(value, os.PathLike):
            value = os.fspath(value)
        if isinstance(value, str) and value.endswith(NATIVE_SUFFIXES):
            self.native_files.append(value)
        if isinstance(value, _PLAIN):
            return value
        if isinstance(value, random.Random | np.random.Generator | np.random.RandomState):
            return "generator"  # `reset` is to seed it
        if isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
            return value.shape, str(value.dtype), hashlib.sha256(value.tobytes()).hexdigest()
        if is_built_in(value):
            return self._built_in(value)
        if inspect.ismodule(value):
            return value.__name__
        if self._goes_by_name(value):
            return value.__module__, value.__qualname__
        if id(value) in self._seen:
            return "again"
        self._seen[id(value)] = value  # which also keeps it alive, so that its id stays its own
        parts = [self._describe(each) for each in self._parts(value)]
        return type(value).__name__, sorted(parts, key=repr) if isinstance(value, Set) else parts

    def _built_in(self, bot: Any) -> str:
        """Of what it does, whatever its `name` has been set to."""
        if type(bot) is CompiledBot and bot.program.kind in (PASSIVE, RUSHING):
            soldier = bot.program.soldier
            return fingerprint(f"{soldier.lower()}-rush" if soldier else "passive", [])
        parts: list[object] = [model.digest for each in bot.programs for model in each.models]
        parts += [view(program.policy, POLICY)[0].item() for program in bot.programs]
        parts += [each.plan.tolist() for each in bot.programs if each.plan is not None]
        if isinstance(bot, Champion):
            parts.append(bot.digest)
        for option in msgspec.structs.astuple(bot.options) if hasattr(bot, "options") else ():
            if isinstance(option, _PLAIN):
                parts.append(option)
            elif is_jitted(option):
                self._is_in_kernel = True
                parts.append(self._describe(option))
                self._is_in_kernel = False
        return fingerprint(bot.name, parts)

    def _goes_by_name(self, value: Any) -> bool:
        """Whether it is a class or function that another process imports for itself."""
        if not isinstance(value, type | FunctionType):
            return False
        if self._is_in_kernel and isinstance(value, FunctionType):
            return not _is_users_code(value.__code__)
        is_importable = value.__module__ != "__main__" and value.__module__ in sys.modules
        return is_importable and "<" not in value.__qualname__

    def _parts(self, value: Any) -> Iterable[Any]:
        if isinstance(value, Mapping):
            return chain.from_iterable(value.items())
        if isinstance(value, list | tuple | Set):
            return value
        if type(value) is JavaBot:
            return msgspec.structs.astuple(value.options), *map(self._digest, value.jars)
        if type(value) is SocketBot:
            return msgspec.structs.astuple(value.options)
        if isinstance(value, FunctionType):
            return self._function_parts(value)
        return _code_parts(value) or _pickled_parts(value)

    def _digest(self, file: Path) -> str:
        return self.files.setdefault(str(file), file_digest(file))

    def _function_parts(self, function: FunctionType) -> Iterator[Any]:
        yield from (function.__code__, function.__defaults__, function.__kwdefaults__)
        for cell in function.__closure__ or ():
            with suppress(ValueError):  # it is empty
                yield cell.cell_contents
        if _is_users_code(function.__code__):
            self._digest(Path(function.__code__.co_filename))
            yield from self._globals(function.__globals__, sorted(_names(function.__code__)))

    def _globals(self, scope: dict[str, Any], names: list[str]) -> Iterator[Any]:
        """Those of these names. A kernel also has what it takes from a user's module built in."""
        for value in [scope[name] for name in names if name in scope]:
            yield value
            file = getattr(value, "__file__", None) if inspect.ismodule(value) else None
            if self._is_in_kernel and file and is_users(Path(file)):
                self._digest(Path(file))
                rest = [name for name in names if scope.get(name) is not value]
                yield from self._globals(vars(value), rest)


def _is_users_code(code: CodeType) -> bool:
    return is_users(Path(code.co_filename).absolute())


def _names(code: CodeType) -> set[str]:
    inner = (_names(each) for each in code.co_consts if isinstance(each, CodeType))
    return set(code.co_names).union(*inner)


def _code_parts(value: Any) -> tuple[Any, ...]:
    """Of classes, code, and what wraps a function."""
    if isinstance(value, type):
        members = {
            name: member
            for name, member in sorted(vars(value).items())
            if not name.startswith("__") or (callable(member) and "annotate" not in name)
        }
        return value.__qualname__, value.__bases__, members
    if isinstance(value, CodeType):
        return value.co_code, value.co_consts, value.co_names
    if isinstance(value, property):
        return value.fget, value.fset
    if isinstance(value, cached_property):
        return (value.func,)
    if isinstance(value, staticmethod | classmethod):
        return (value.__func__,)
    return (value.py_func,) if is_jitted(value) else ()


def _pickled_parts(value: Any) -> list[Any]:
    """Its arguments, state and items. What cannot be pickled is refused when it is."""
    with suppress(Exception):
        recipe = value.__reduce_ex__(2)
        if isinstance(recipe, str):
            return [recipe]
        return [*recipe[1:3], *(list(items) for items in recipe[3:5] if items)]
    return []
