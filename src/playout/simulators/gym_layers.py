"""A private copy of a Gymnasium environment and its wrappers, which leaves the original alone.

`copy.deepcopy` would not do. It makes an `EzPickle` environment anew from its constructor's
arguments, and leaves a wrapper's lambda pointing at the original.
"""

import copy
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import pairwise
from types import BuiltinMethodType, CellType, FunctionType, MethodType
from typing import Any, NamedTuple

import gymnasium
from gymnasium import wrappers

from playout.runtime.errors import describe_error
from playout.simulators.definition import global_names
from playout.simulators.protocol import SimulatorError

# Attributes that play never changes.
FIXED_NAMES = {
    "metadata",
    "_metadata",
    "_saved_kwargs",
    "_np_random_seed",
    "_ezpickle_args",
    "_ezpickle_kwargs",
}
_SPECS = {"spec", "_cached_spec"}
_IDLE_WRAPPERS = (wrappers.TimeLimit, wrappers.OrderEnforcing, wrappers.PassiveEnvChecker)


class Copied(NamedTuple):
    layers: list[Any]  # from the outside in, without those that only count and check
    captured: list[Any]  # the parts of them that functions hold on to directly


def cannot_save(name: str, error: Exception) -> str:
    return (
        f"its attribute {name} cannot be saved ({describe_error(error)}). If it holds a native "
        "engine, give load_simulator functions that save and restore it"
    )


def _layers(environment: Any) -> Iterator[Any]:
    while isinstance(environment, gymnasium.Wrapper):
        yield environment
        environment = environment.env
    yield environment


def time_limit_of(environment: Any) -> int | None:
    limiters = [each for each in _layers(environment) if isinstance(each, wrappers.TimeLimit)]
    return min((each._max_episode_steps for each in limiters), default=None)


def age_of(environment: Any) -> int | None:
    """The steps of its episode so far, if a time limit counts them."""
    limiters = [each for each in _layers(environment) if isinstance(each, wrappers.TimeLimit)]
    return limiters[0]._elapsed_steps if limiters else None


def _active(layers: Iterable[Any]) -> list[Any]:
    return [each for each in layers if type(each) not in _IDLE_WRAPPERS]


def active_layers(environment: Any) -> list[Any]:
    """The original's layers that `copy_layers` keeps."""
    return _active(_layers(environment))


def copy_layers(environment: Any) -> Copied:
    originals = list(_layers(environment))
    layers = [each.__new__(type(each)) for each in originals]
    copier = _Copier(dict(zip(map(id, originals), layers, strict=True)))
    for original, layer in zip(originals, layers, strict=True):
        copier.copy_attributes(original, layer)
    for layer in layers:
        for name, value in vars(layer).items():
            if isinstance(value, FunctionType | BuiltinMethodType):
                vars(layer)[name] = copier.follow(value)
    active = _active(layers)
    for outer, inner in pairwise(active):
        outer.env = inner
    return Copied(active, copier.captured)


class _Copier:
    def __init__(self, copies: dict[int, Any]) -> None:
        self._copies = copies  # by the original's id, as `copy.deepcopy` keeps them
        self.captured: list[Any] = []

    def copy_attributes(self, original: Any, layer: Any) -> None:
        """Spaces that a class holds are copied too, since they have random generators."""
        spaces = {
            name: space
            for name in ("action_space", "observation_space")
            if isinstance(space := getattr(type(original), name, None), gymnasium.Space)
        }
        for name, value in (spaces | vars(original)).items():
            vars(layer)[name] = value if name in FIXED_NAMES | _SPECS else self._copy(name, value)
        if isinstance(state := object.__getstate__(original), tuple):  # which ends with the slots
            for name, value in state[1].items():
                setattr(layer, name, self._copy(name, value))

    def _copy(self, name: str, value: Any) -> Any:
        try:
            return copy.deepcopy(value, self._copies)
        except Exception as error:
            raise SimulatorError(cannot_save(name, error)) from None

    def _redirect(self, function: FunctionType) -> FunctionType:
        """The function, seeing the copies of what it refers to."""
        if id(function) in self._copies:
            return self._copies[id(function)]
        self._copies[id(function)] = function  # in case it refers to itself
        scope = function.__globals__
        copied = {
            name: self.follow(scope[name])
            for name in global_names(function.__code__) & scope.keys()
            if id(scope[name]) in self._copies and not isinstance(scope[name], FunctionType)
        }
        redirected = FunctionType(
            function.__code__,
            scope | copied if copied else scope,
            function.__name__,
            tuple(map(self.follow, function.__defaults__ or ())),
            tuple(map(self._follow_cell, function.__closure__ or ())),
            {name: self.follow(each) for name, each in (function.__kwdefaults__ or {}).items()},
        )
        vars(redirected).update(vars(function))
        self._copies[id(function)] = redirected
        return redirected

    def follow(self, value: Any) -> Any:
        if isinstance(value, FunctionType):
            return self._redirect(value)
        if isinstance(value, MethodType) and id(value.__self__) in self._copies:
            return MethodType(value.__func__, self.follow(value.__self__))
        if isinstance(value, BuiltinMethodType) and id(value.__self__) in self._copies:
            return getattr(self.follow(value.__self__), value.__name__)
        if id(value) not in self._copies:
            return value
        if not isinstance(value, gymnasium.Env | gymnasium.Space):
            self.captured.append(self._copies[id(value)])
        return self._copies[id(value)]

    def _follow_cell(self, cell: CellType) -> CellType:
        with suppress(ValueError):  # it is still empty
            contents = self.follow(cell.cell_contents)
            return cell if contents is cell.cell_contents else CellType(contents)
        return cell
