"""What a user's simulator is made of, so that a resumed run can tell that it has changed.

A *definition* has a hash for each part, by name: the simulator's attributes, its class's members,
and the globals that their code uses, through all of the user's own modules. The rest of a file is
no part of it, so a script may be edited to ask for more rounds.
"""

import hashlib
import inspect
import sys
import sysconfig
from abc import ABC, abstractmethod
from collections.abc import Mapping, Set
from contextlib import suppress
from functools import cache, cached_property, partial
from itertools import islice
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

type Definition = dict[str, str]

_PLAIN = (bool, int, float, complex, str, bytes, range, type(None))
# A run's settings have those `defaults` that matter. The others are Gymnasium's own records.
_IGNORED = {"defaults", "_np_random", "_np_random_seed", "_cached_spec"}
_OURS = {"playout", "gymnasium"}
_MOST_ITEMS = 100_000  # of a container
_DEEPEST = 16
_DIGEST_BYTES = 8


class Adapter(ABC):
    """A simulator that stands for an object of the user's."""

    @abstractmethod
    def definition(self) -> Definition:
        """That object's."""


def definition_of(thing: Any, name: str | None = None) -> Definition:
    """The parts of an object or function. An object's own `fingerprint` stands for them all."""
    name = name or type(thing).__name__
    walk = _Walk(getattr(thing, "__module__", None))
    if (fingerprint := getattr(thing, "fingerprint", None)) is not None:
        walk.add(f"{name}.fingerprint", fingerprint)
    elif inspect.isroutine(thing) or isinstance(thing, partial):
        walk.add(name, thing)
    else:
        walk.visited[id(thing)] = thing
        for attribute, value in _attributes(thing).items():
            walk.add(f"{name}.{attribute}", value)
        walk.add_class(type(thing))
    return walk.parts


def unchanged(before: Definition, after: Definition) -> Definition:
    """Without the parts that change in use, such as counters and caches."""
    return {name: digest for name, digest in before.items() if after.get(name) == digest}


def global_names(code: CodeType) -> set[str]:
    """The globals and attributes that some code may use, in its inner functions too."""
    inner = (global_names(each) for each in code.co_consts if isinstance(each, CodeType))
    return set(code.co_names).union(*inner)


def _attributes(thing: Any) -> dict[str, Any]:
    state: Any = object.__getstate__(thing)  # with slots, a pair of dicts
    own, slots = state if isinstance(state, tuple) else (state, None)
    found = {**(own or {}), **(slots or {})}
    return {name: value for name, value in found.items() if name not in _IGNORED}


@cache
def _is_installed(module: str) -> bool:
    file = getattr(sys.modules.get(module), "__file__", None)
    if file is None:
        return module.partition(".")[0] in sys.stdlib_module_names
    folders = set(Path(file).parts) & {"site-packages", "dist-packages"}
    return bool(folders) or Path(file).is_relative_to(sysconfig.get_path("stdlib"))


class _Walk:
    """It follows the code of the package that it starts in, and of all that is not installed."""

    def __init__(self, home: str | None) -> None:
        self.parts: Definition = {}
        self.visited: dict[int, Any] = {}  # which keeps them alive, so that ids stay their own
        self._home = str(home)

    def _is_users(self, module: Any) -> bool:
        package = str(module).partition(".")[0]
        is_home = package == self._home.partition(".")[0]
        return package not in _OURS and (is_home or not _is_installed(str(module)))

    def add(self, name: str, value: Any) -> None:
        if isinstance(inspect.unwrap(value) if callable(value) else value, FunctionType):
            name += f" (Python {sys.version_info.major}.{sys.version_info.minor})"  # as bytecode is
        if name not in self.parts:
            self.parts[name] = ""
            text = repr(self._describe(value, 0)).encode()
            self.parts[name] = hashlib.blake2b(text, digest_size=_DIGEST_BYTES).hexdigest()

    def add_class(self, kind: type) -> None:
        for base in kind.__mro__:
            if self._is_users(base.__module__):
                for name, member in list(vars(base).items()):
                    if name == "__call__" or not (name.startswith("__") or name in _IGNORED):
                        self.add(f"{base.__name__}.{name}", _function_of(member))

    def _add_globals(self, scope: dict[str, Any], names: set[str]) -> None:
        module = scope.get("__name__")
        for name in sorted(names & scope.keys()):
            value = scope[name]
            if not isinstance(value, ModuleType):
                self.add(name if module == self._home else f"{module}.{name}", value)
            elif self._is_users(value.__name__) and value.__name__ != module:
                self._add_globals(vars(value), names - {name})

    def _describe(self, value: Any, depth: int) -> object:
        """Plain values that are the same in every process."""
        if isinstance(value, _PLAIN):
            return value
        if isinstance(value, type):
            self.add_class(value)
            return value.__name__
        if hasattr(type(value), "__array__"):
            with suppress(Exception):  # a library's array may refuse to be converted
                return self._describe_array(np.asarray(value), depth)
        if depth > _DEEPEST:
            return None
        return [self._describe(each, depth + 1) for each in self._contents(value, depth)]

    def _describe_array(self, array: Any, depth: int) -> object:
        if array.dtype.hasobject:
            return self._describe(array.tolist(), depth + 1)
        return array.shape, hashlib.blake2b(array.tobytes()).hexdigest()

    def _contents(self, value: Any, depth: int) -> list[Any]:
        """Of a library's objects, such as random generators and files, only the type counts."""
        if not isinstance(value, tuple | frozenset | CodeType):
            if id(value) in self.visited:
                return []
            self.visited[id(value)] = value
        if isinstance(value, list | tuple):
            return list(value[:_MOST_ITEMS])
        if isinstance(value, Mapping | Set):
            items = islice(value.items() if isinstance(value, Mapping) else value, _MOST_ITEMS)
            return sorted(repr(self._describe(each, depth + 1)) for each in items)
        if isinstance(value, CodeType):
            has_docstring = bool(value.co_flags & inspect.CO_HAS_DOCSTRING)
            return [value.co_code, value.co_names, value.co_consts[has_docstring:]]
        if isinstance(value, MethodType):
            return [value.__func__, value.__self__]
        if isinstance(value, partial):
            return [value.func, value.args, value.keywords]
        if callable(value) and isinstance(function := inspect.unwrap(value), FunctionType):
            return self._function_contents(function)
        is_users = self._is_users(type(value).__module__)
        return [type(value), _attributes(value) if is_users else getattr(value, "__name__", None)]

    def _function_contents(self, function: FunctionType) -> list[Any]:
        if not self._is_users(function.__module__):
            return [function.__qualname__]
        code = function.__code__
        self._add_globals(function.__globals__, global_names(code))
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # it is still empty
                self.add(f"{name} in {function.__name__}", cell.cell_contents)
        return [code, function.__defaults__, function.__kwdefaults__]


def _function_of(member: Any) -> Any:
    """What a property, static method or class method wraps. Any other member is as it is."""
    if isinstance(member, staticmethod | classmethod):
        return member.__func__
    if isinstance(member, cached_property):
        return member.func
    return member.fget if isinstance(member, property) else member
