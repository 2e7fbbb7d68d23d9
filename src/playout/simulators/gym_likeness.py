"""Whether our copy of an environment still matches it in the parts that snapshots leave out."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from types import FunctionType, MethodType
from typing import Any

import gymnasium
from gymnasium import spaces

from playout.simulators.definition import global_names


class Likeness:
    """One comparison. `dump` gives the bytes of a value, without its random generators."""

    def __init__(self, dump: Callable[[Any], bytes]) -> None:
        self._dump = dump
        self._met: set[tuple[int, int]] = set()  # functions, which may refer to themselves

    def of_layers(self, ours: Any, theirs: Any) -> bool:
        """By their spaces, their slots, and the attributes that are functions."""
        return (
            _outline(ours.action_space) == _outline(theirs.action_space)
            and _outline(ours.observation_space) == _outline(theirs.observation_space)
            and self._of_members(_routines(ours), _routines(theirs))
            and self._of_members(_slots(ours), _slots(theirs))
        )

    def _of_members(self, ours: dict[Any, Any], theirs: dict[Any, Any]) -> bool:
        return ours.keys() == theirs.keys() and all(
            self._of(each, theirs[key]) for key, each in ours.items()
        )

    def _of(self, ours: Any, theirs: Any) -> bool:
        if ours is theirs:
            return True
        if type(ours) is not type(theirs):
            return False
        if isinstance(ours, gymnasium.Env):
            return True
        if isinstance(ours, spaces.Space):
            return _outline(ours) == _outline(theirs)
        if isinstance(ours, MethodType):
            return self._of(ours.__func__, theirs.__func__) and self._of(
                ours.__self__, theirs.__self__
            )
        if isinstance(ours, FunctionType):
            return self._of_functions(ours, theirs)
        with suppress(Exception):
            return self._dump(ours) == self._dump(theirs)
        return True  # what cannot be saved was not copied either

    def _of_functions(self, ours: FunctionType, theirs: FunctionType) -> bool:
        if (id(ours), id(theirs)) in self._met:
            return True
        self._met.add((id(ours), id(theirs)))
        return ours.__code__ == theirs.__code__ and self._of_members(
            _referents(ours), _referents(theirs)
        )


def _outline(space: Any) -> tuple[object, ...]:
    return (
        (space.n, space.start) if isinstance(space, spaces.Discrete) else (type(space), space.shape)
    )


def _routines(layer: Any) -> dict[str, Any]:
    return {name: each for name, each in vars(layer).items() if inspect.isroutine(each)}


def _slots(layer: Any) -> dict[str, Any]:
    state = object.__getstate__(layer)
    return state[1] if isinstance(state, tuple) else {}


def _referents(function: FunctionType) -> dict[Any, Any]:
    scope = function.__globals__
    found: dict[Any, Any] = {
        name: scope[name] for name in global_names(function.__code__) & scope.keys()
    }
    defaults = dict(enumerate(function.__defaults__ or ())) | (function.__kwdefaults__ or {})
    found |= {("default", key): each for key, each in defaults.items()}
    for index, cell in enumerate(function.__closure__ or ()):
        with suppress(ValueError):  # it is still empty
            found["cell", index] = cell.cell_contents
    return found
