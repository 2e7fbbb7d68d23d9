"""Environments whose engine only a user's functions can save, and drawing hidden luck anew."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import gymnasium
from gymnasium.envs.toy_text import blackjack
from numpy.random import Generator

from playout.runtime.errors import InputError
from playout.simulators.gym_layers import time_limit_of

type Save = Callable[[Any], Any]  # from an environment to anything that pickles
type Restore = Callable[[Any, Any], object]  # of an environment, and what was saved


def resampler_of(environment: Any) -> Callable[[Any, Generator], object] | None:
    """A function that draws anew, in place, what an environment's observation hides."""
    if isinstance(environment, Saved):
        return Saved.resample_engine if environment.can_resample else None
    if callable(own := getattr(type(environment), "resample", None)):
        return own
    return _deal_hole_card if isinstance(environment, blackjack.BlackjackEnv) else None


def _deal_hole_card(environment: Any, rng: Generator) -> None:
    environment.dealer[1] = blackjack.draw_card(rng)  # type: ignore[no-untyped-call]


class _Engine:
    """A private environment. A copy of this makes one of its own."""

    def __init__(self, make: Callable[[], Any]) -> None:
        self._make = make

    def __reduce__(self) -> tuple[Any, ...]:
        return _Engine, (self._make,)

    @cached_property
    def _environment(self) -> Any:
        return self._make()

    def get(self) -> Any:
        return self._environment


class Saved(gymnasium.Env[Any, Any]):
    """An environment whose whole state is what `save` gives, so that it can be copied."""

    def __init__(self, make: Callable[[], Any], save: Save, restore: Restore) -> None:
        # Snapshots leave out attributes that are functions or methods.
        self._engine = _Engine(make).get
        self.save: Save = lambda environment: save(environment)
        self._restore: Restore = lambda environment, saved: restore(environment, saved)
        engine = self._engine()
        if not isinstance(engine, gymnasium.Env):
            raise InputError(f"save and restore are for a Gymnasium environment, not {engine!r}")
        self.action_space = engine.action_space
        self.observation_space = engine.observation_space
        self.spec = engine.unwrapped.spec
        self.name = type(engine.unwrapped).__name__
        self.time_limit = time_limit_of(engine)
        self.can_resample = resampler_of(engine.unwrapped) is not None
        self.saved = None

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        super().reset(seed=seed)
        seen, info = self._engine().reset(seed=seed, options=options)
        return seen, self._keep(info)

    def step(self, action: Any) -> Any:
        """The engine's own count of steps is no part of a state, so it cuts no episode."""
        engine = self._engine()
        self._restore(engine, self.saved)
        engine.unwrapped.np_random = self.np_random
        seen, reward, terminated, truncated, info = engine.step(action)
        return seen, reward, terminated, truncated and not self.time_limit, self._keep(info)

    def resample_engine(self, rng: Generator) -> None:
        engine = self._engine()
        self._restore(engine, self.saved)
        engine.unwrapped.np_random = rng
        if resample := resampler_of(engine.unwrapped):
            resample(engine.unwrapped, rng)
        self.saved = self.save(engine)

    def _keep(self, info: dict[str, Any]) -> dict[str, Any]:
        engine = self._engine()
        self.saved = self.save(engine)
        if engine.has_wrapper_attr("action_masks"):
            return info | {"action_mask": engine.get_wrapper_attr("action_masks")()}
        return info
