"""A Gymnasium environment with discrete actions as a simulator."""

import copy
import inspect
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, ClassVar

import gymnasium
import numpy as np
from gymnasium import spaces
from numpy.random import Generator

from playout.runtime.memory import Array
from playout.runtime.threads import Guarded, exclusive
from playout.simulators.definition import Adapter, Definition, definition_of, unchanged
from playout.simulators.gym_layers import (
    FIXED_NAMES,
    cannot_save,
    copy_layers,
    time_limit_of,
)
from playout.simulators.gym_native import Saved, resampler_of
from playout.simulators.gym_spaces import numeric_space, parts_of
from playout.simulators.protocol import Rows, SimulatorError, Transition
from playout.simulators.snapshots import Snapshots, global_rng_state
from playout.simulators.unbatched import UNBATCHED_DEFAULTS

_FIXED_TYPES = (gymnasium.Env, spaces.Space, gymnasium.envs.registration.EnvSpec)
_STEP_VALUES = 5
_LARGE_BYTES = 4096
PROBE_EPISODES = 8
_PROBE_STEPS = 60


class GymSimulator(Adapter, Guarded):
    """A state is a snapshot of the attributes of the environment and its wrappers.

    Snapshots leave out random generators, so each copy gets fresh random numbers. An environment
    that does not come back from a snapshot exactly as it was is refused. All snapshots are restored
    into one private copy of the environment, so threads take turns.
    """

    paper_defaults: ClassVar = UNBATCHED_DEFAULTS

    def __init__(self, environment: Any) -> None:
        spec = environment.unwrapped.spec  # a wrapper would keep its own, once asked for it
        self.name = spec.id if spec else type(environment.unwrapped).__name__
        made_with = spec.kwargs if spec else ""
        self.fingerprint = re.sub(r" at 0x\w+", "", str(made_with))  # without objects' addresses
        if not isinstance(environment.action_space, spaces.Discrete):
            raise SimulatorError(
                f"{self.name} needs Discrete actions, not {environment.action_space}"
            )
        self.time_limit = time_limit_of(environment)
        if isinstance(environment, Saved):
            self.name = spec.id if spec else environment.name
            self.time_limit = environment.time_limit
        try:
            self.layers, captured = copy_layers(environment)
        except SimulatorError as error:
            raise self._unfaithful(str(error)) from None
        self._environment = self.layers[0]
        self._space = environment.observation_space
        self.action_count = int(environment.action_space.n)
        self._first_action = int(environment.action_space.start)
        is_indexed = isinstance(self._space, spaces.Discrete)
        self.observation_count = int(self._space.n) if is_indexed else None
        self._numeric = numeric_space(self._space, self.name)
        self.parts = parts_of(self._numeric)
        self._snapshots = Snapshots(self.layers)
        self._constants: dict[tuple[int, str], bytes] = {}
        before = self._dump("that a function holds", captured)
        self._prepare()
        if self._dump("that a function holds", captured) != before:
            raise self._unfaithful(
                "a function holds on to a part of it that changes; let the function look that up "
                "in the environment"
            )
        self._check_copies()
        self._resampler = resampler_of(self.layers[-1])
        self.resample = self._resample if self._resampler else None

    def __getstate__(self) -> tuple[dict[str, Any], list[dict[str, Any]]]:
        """An `EzPickle` environment is made anew when it is unpickled, so its attributes go too."""
        return vars(self), [dict(vars(layer)) for layer in self.layers]

    def __setstate__(self, state: tuple[dict[str, Any], list[dict[str, Any]]]) -> None:
        own, by_layer = state
        vars(self).update(own)
        for layer, attributes in zip(self.layers, by_layer, strict=True):
            vars(layer).update(attributes)

    @exclusive
    def definition(self) -> Definition:
        """Its classes, and the attributes that are the same after every reset and episode."""
        rng = np.random.default_rng(0)
        self.reset(1, rng)
        steady = self._parts()
        for _ in range(PROBE_EPISODES):
            for _ in self._episode(rng):
                steady = unchanged(steady, self._parts())
        return steady

    def _parts(self) -> Definition:
        return {name: part for layer in self.layers for name, part in definition_of(layer).items()}

    def _unfaithful(self, cause: str) -> SimulatorError:
        return SimulatorError(f"{self.name} cannot be copied faithfully: {cause}")

    def _step(self, action: int) -> Any:
        answer = self._environment.step(action)
        if len(answer) != _STEP_VALUES:
            raise SimulatorError(f"{self.name}.step must return Gymnasium's {_STEP_VALUES} values")
        return answer

    def _prepare(self) -> None:
        """Find what need not be copied: its fixed parts, and large ones that play leaves alone."""
        seen, info = self._environment.reset(seed=0)
        self.layers[-1].np_random = np.random.default_rng(0)  # even if its `reset` makes none
        has_method = self._environment.has_wrapper_attr("action_masks")
        self._masks_of = self._environment.get_wrapper_attr("action_masks") if has_method else None
        has_masks = has_method or "action_mask" in info
        has_masks = has_masks or "action_mask" in self._step(self._first_action)[-1]
        self.masks = (lambda states: states["mask"]) if has_masks else None
        shape = np.shape(self._observation(seen))
        self._dtype = np.dtype(
            [
                ("snapshot", object),
                ("observation", self._observation_type(), shape),
                ("mask", bool, self.action_count * has_masks),
            ]
        )
        for layer, shared in zip(self.layers, self._snapshots.shared, strict=True):
            for name, value in vars(layer).items():
                if (
                    name in FIXED_NAMES
                    or isinstance(value, _FIXED_TYPES)
                    or inspect.isroutine(value)
                ):
                    shared.add(name)
                elif len(saved := self._dump(name, value)) > _LARGE_BYTES:
                    self._constants[self.layers.index(layer), name] = saved
        rng = np.random.default_rng(0)
        for _ in range(PROBE_EPISODES):
            for _ in self._episode(rng):
                self._constants = {
                    key: saved for key, saved in self._constants.items() if self._holds(key)
                }
        for layer_index, name in self._constants:
            self._snapshots.shared[layer_index].add(name)
        self._base = self._snapshots.take()  # what outlasts a reset must not depend on earlier play

    def _observation_type(self) -> type:
        if self.observation_count:
            return np.int64
        is_narrow = isinstance(self._space, spaces.Box) and self._space.dtype.itemsize <= 2
        return np.float32 if is_narrow else np.float64

    def _dump(self, name: str, value: Any) -> bytes:
        try:
            return self._snapshots.dump(value)
        except Exception as error:
            raise self._unfaithful(cannot_save(name, error)) from None

    def _holds(self, key: tuple[int, str]) -> bool:
        return self._dump(key[1], getattr(self.layers[key[0]], key[1])) == self._constants[key]

    def _episode(self, rng: Generator) -> Any:
        """Play the environment itself at random, yielding its first and last observations."""
        seen, info = self._environment.reset(seed=int(rng.integers(2**31)))
        yield seen
        for _ in range(_PROBE_STEPS):
            seen, _, terminated, truncated, info = self._step(self._any_action(info, rng))
            if terminated or truncated:
                break
        yield seen

    def _any_action(self, info: dict[str, Any], rng: Generator) -> int:
        legal = np.flatnonzero(self._mask(info)) if self.masks else range(self.action_count)
        if not len(legal):
            raise SimulatorError(f"{self.name} has no legal action in a state that has not ended")
        return self._first_action + int(rng.choice(legal))

    def _check_copies(self) -> None:
        """An unbroken episode must equal one that is restored, after a detour, before each step."""
        for seed in range(PROBE_EPISODES):
            rng = np.random.default_rng(seed)
            choices = np.random.default_rng(seed)
            again = self.reset(1, copy.deepcopy(rng))
            first = self.reset(1, rng)
            if not np.array_equal(again["observation"], first["observation"], equal_nan=True):
                raise self._unfaithful("two resets with the same seed came out otherwise")
            same_rng = copy.deepcopy(rng)
            taken = []
            self._use(rng)
            self._snapshots.restore(first["snapshot"][0])
            info = {"action_mask": first["mask"][0]}
            for _ in range(_PROBE_STEPS):
                action = self._any_action(info, choices)
                seen, reward, terminated, truncated, info = self._step(action)
                taken.append((action, np.array(self._observation(seen)), reward, terminated))
                if terminated or truncated:
                    break
            self._replay(first["snapshot"][0], taken, same_rng)

    def _replay(self, snapshot: bytes, taken: list[Any], rng: Generator) -> None:
        self._use(rng)
        for number, (action, *expected) in enumerate(taken, 1):
            with self._snapshots.aside():
                self._use(np.random.default_rng(number))
                self._snapshots.restore(snapshot)
                self._step(action)
            self._point_spaces(rng)
            self._snapshots.restore(snapshot)
            seen, *outcome, _, _ = self._step(action)
            found = self._observation(seen), *outcome
            if not all(
                np.array_equal(a, b, equal_nan=True) for a, b in zip(found, expected, strict=True)
            ):
                raise self._unfaithful(
                    f"from the same snapshot and random numbers, step {number} came out "
                    "otherwise. It draws on a global random generator, or keeps state outside its "
                    "attributes. For such state, give load_simulator functions that save and "
                    "restore it"
                )
            snapshot = self._snapshots.take()

    def _use(self, rng: Generator) -> None:
        self._snapshots.use(rng)
        self._point_spaces(rng)

    def _point_spaces(self, rng: Generator) -> None:
        for space in (self.layers[-1].action_space, self.layers[-1].observation_space):
            space._np_random = rng  # `seed` would draw from it, and hide that a step is certain

    def _observation(self, seen: Any) -> Any:
        if self.observation_count:
            return seen - self._space.start
        return seen if isinstance(self._space, spaces.Box) else spaces.flatten(self._numeric, seen)

    def _mask(self, info: dict[str, Any]) -> Any:
        if self.masks is None:
            return ()
        return (
            self._masks_of()
            if self._masks_of
            else info.get("action_mask", [True] * self.action_count)
        )

    def _save(
        self, states: Array, row: int, seen: Any, info: dict[str, Any], goes_on: bool = True
    ) -> None:
        snapshot = self._snapshots.take() if goes_on else None
        try:
            states[row] = snapshot, self._observation(seen), self._mask(info)
        except ValueError as error:
            raise SimulatorError(f"{self.name} returned the wrong shape: {error}") from None

    @exclusive
    def reset(self, count: int, rng: Generator) -> Array:
        for key in self._constants:
            if not self._holds(key):
                raise self._unfaithful(f"its large attribute {key[1]} changes, but only rarely")
        states = np.empty(count, self._dtype)
        with self._drawing_on(rng):
            for row in range(count):
                self._snapshots.restore(self._base)
                self._save(states, row, *self._environment.reset(seed=int(rng.integers(2**31))))
        return states

    @contextmanager
    def _drawing_on(self, rng: Generator) -> Iterator[None]:
        self._use(rng)
        before = global_rng_state()
        yield
        if global_rng_state() != before:
            raise self._unfaithful(
                "it draws on a global random generator, or another thread did meanwhile; "
                "use self.np_random"
            )

    @exclusive
    def step(
        self, states: Array, actions: Array, rng: Generator, rows: Rows | None = None
    ) -> Transition:
        after = np.empty_like(states)
        outcomes = []
        snapshots = states["snapshot"]
        chosen = (self._first_action + actions).tolist()
        before = rng.bit_generator.state
        with self._drawing_on(rng):
            may_be_certain = not (rows or self._snapshots.has_spare_number)
            for row, goes_on in rows or enumerate([True] * len(states)):
                if rows:
                    self._snapshots.start_afresh(rng)
                self._snapshots.restore(snapshots[row])
                seen, *outcome, info = self._step(chosen[row])
                self._save(after, row, seen, info, goes_on)
                outcomes.append(outcome)
        rewards, terminated, truncated = zip(*outcomes, strict=True)
        is_certain = may_be_certain and rng.bit_generator.state == before
        return Transition(after, rewards, terminated, truncated, is_certain)  # type: ignore[arg-type]

    @exclusive
    def _resample(self, states: Array, rng: Generator) -> Array:
        assert self._resampler
        with self._drawing_on(rng):
            for row, snapshot in enumerate(states["snapshot"]):
                self._snapshots.restore(snapshot)
                self._resampler(self.layers[-1], rng)
                states["snapshot"][row] = self._snapshots.take()
        return states

    def observe(self, states: Array) -> Array:
        return states["observation"]

    def keys(self, states: Array) -> list[int]:
        return [hash((each, seen.tobytes(), mask.tobytes())) for each, seen, mask in states]
