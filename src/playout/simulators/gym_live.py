"""Reading the state of an environment that is in play."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from operator import attrgetter, methodcaller
from typing import Any

import gymnasium
import numpy as np

from playout.runtime.errors import InputError
from playout.runtime.memory import Array
from playout.runtime.threads import exclusive
from playout.simulators.finite import FiniteMdp
from playout.simulators.gym import PROBE_EPISODES, GymSimulator
from playout.simulators.gym_layers import (
    active_layers,
)
from playout.simulators.gym_likeness import Likeness
from playout.simulators.gym_native import Saved

# Gymnasium has no way to ask for the present observation, but most environments have one of these.
_OBSERVERS: tuple[Callable[[Any], Any], ...] = (
    *map(methodcaller, ("_get_obs", "_get_ob", "gen_obs", "_get_observation", "get_obs")),
    *map(attrgetter, ("state", "s", "obs", "observation")),
)


def _observations_of(environment: Any) -> Iterator[tuple[int, Any]]:
    """What each of `_OBSERVERS` that it has gives, with that one's index."""
    for index, observer in enumerate(_OBSERVERS):
        with suppress(AttributeError, TypeError):
            yield index, observer(environment)


def _check_has_reset(environment: Any) -> None:
    while isinstance(environment, gymnasium.Wrapper):
        if isinstance(environment, gymnasium.wrappers.OrderEnforcing) and not environment.has_reset:
            raise InputError("reset the environment before planning from it")
        environment = environment.env


def present_state(
    simulator: object, environment: Any, seen: Any, info: dict[str, Any] | None
) -> tuple[Array, bool]:
    """An environment's state as a batch of one, and whether its observation is known."""
    _check_has_reset(environment)
    if not isinstance(info, Mapping | None):
        raise InputError(f"info must be the dict that the environment last gave, not {info!r}")
    if isinstance(simulator, LiveSimulator):
        return simulator.state_of(environment, seen, info or {})
    if isinstance(simulator, FiniteMdp) and hasattr(environment.unwrapped, "s"):
        return np.array([environment.unwrapped.s]), True
    raise InputError("an environment can stand for the states only of its own simulator")


class LiveSimulator(GymSimulator):
    """It can also take its state from another environment like its own."""

    @exclusive
    def still_fits(self, environment: Any) -> bool:
        """Whether an environment has our layers, and the attributes that snapshots leave out."""
        layers = active_layers(environment)
        return (
            list(map(type, layers)) == list(map(type, self.layers))
            and all(map(Likeness(self._snapshots.dump).of_layers, self.layers, layers, strict=True))
            and all(
                self._dump(name, getattr(layers[index], name, None)) == saved
                for (index, name), saved in self._constants.items()
            )
        )

    @exclusive
    def state_of(self, environment: Any, seen: Any, info: dict[str, Any]) -> tuple[Array, bool]:
        """As `present_state`. The environment is only read."""
        observer = self._observer
        states = self.reset(1, np.random.default_rng(0))
        if isinstance(own := self.layers[-1], Saved):
            own.saved = own.save(environment)
            if environment.has_wrapper_attr("action_masks"):
                info = info | {"action_mask": environment.get_wrapper_attr("action_masks")()}
        elif self.still_fits(environment):
            self._snapshots.restore(self._snapshot_of(active_layers(environment)))
        else:
            raise InputError(f"the environment is not like the {self.name} of this simulator")
        if self.masks and not (self._masks_of or "action_mask" in info):
            raise InputError(f"{self.name}'s masks are in its info; pass the last one as info=")
        if seen is None and observer is not None:
            seen = observer(self.layers[-1])
        states[0]["snapshot"] = self._snapshots.take()
        states[0]["mask"] = self._mask(info)
        if seen is not None:
            states[0]["observation"] = self._given_observation(seen)
        return states, seen is not None

    def _snapshot_of(self, layers: list[Any]) -> bytes:
        """Where that fails, it names the attribute."""
        try:
            return self._snapshots.take(layers)
        except Exception:
            for layer, shared in zip(layers, self._snapshots.shared, strict=True):
                for name in vars(layer).keys() - shared:
                    self._dump(name, vars(layer)[name])
            raise

    def _given_observation(self, seen: Any) -> Array:
        wanted = self._dtype["observation"].shape
        try:
            numbers = np.asarray(self._observation(seen), float)
        except (ValueError, TypeError, KeyError, IndexError) as error:
            raise InputError(f"that is no observation of {self.name}: {error}") from None
        if numbers.shape != wanted or not np.isfinite(numbers).all():
            raise InputError(
                f"that is no observation of {self.name}: it must be finite, of the shape {wanted}"
            )
        return numbers

    @cached_property
    def _observer(self) -> Callable[[Any], Any] | None:
        """One of `_OBSERVERS` that has given the observation all through some test episodes."""
        right = set(range(len(_OBSERVERS)))
        rng = np.random.default_rng(0)
        for _ in range(PROBE_EPISODES):
            for seen in self._episode(rng):
                found = _observations_of(self.layers[-1])
                right &= {index for index, each in found if self._is_same(each, seen)}
        return _OBSERVERS[min(right)] if right else None

    def _is_same(self, found: Any, seen: Any) -> bool:
        try:
            own = np.asarray(self._observation(found), np.float32)
        except ValueError, TypeError, KeyError, IndexError:
            return False
        return np.array_equal(own, np.asarray(self._observation(seen), np.float32))
