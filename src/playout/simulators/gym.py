"""A Gymnasium environment with discrete actions as a simulator."""

import copy
import inspect
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property, partial
from typing import Any, ClassVar

import gymnasium
import numpy as np
from gymnasium import spaces
from numpy.random import Generator

from playout.runtime.errors import InputError
from playout.runtime.memo import notes_on
from playout.runtime.memory import Array
from playout.runtime.threads import Guarded, exclusive
from playout.simulators.definition import Adapter, Definition, definition_of, unchanged
from playout.simulators.finite import FiniteMdp
from playout.simulators.gym_layers import (
    FIXED_NAMES,
    active_layers,
    cannot_save,
    copy_layers,
    time_limit_of,
)
from playout.simulators.gym_likeness import Likeness
from playout.simulators.gym_live import (
    OBSERVERS,
    Restore,
    Save,
    Saved,
    check_has_reset,
    observations_of,
    resampler_of,
)
from playout.simulators.gym_spaces import numeric_space, parts_of
from playout.simulators.gym_tables import as_finite
from playout.simulators.protocol import Rows, SimulatorError, Transition
from playout.simulators.snapshots import Snapshots, global_rng_state
from playout.simulators.unbatched import UNBATCHED_DEFAULTS

_FIXED_TYPES = (gymnasium.Env, spaces.Space, gymnasium.envs.registration.EnvSpec)
_STEP_VALUES = 5
_LARGE_BYTES = 4096
_PROBE_EPISODES = 8
_PROBE_STEPS = 60


def from_gymnasium(environment: Any, **options: Any) -> GymSimulator | FiniteMdp:
    """A simulator for an environment's ID, with options for `gymnasium.make`, or for an instance.

    An instance is copied, and left as it was. Gymnasium's own that publish their transition
    tables, such as FrozenLake, become a FiniteMdp, which is much faster.
    """
    if isinstance(environment, str):
        environment = _make(environment, **options)
    simulator = GymSimulator(environment)
    has_masks = simulator.masks is not None
    return as_finite(simulator.layers, has_masks, simulator.time_limit) or simulator


def _make(name: str, **options: Any) -> Any:
    try:
        return gymnasium.make(name, **options)
    except (gymnasium.error.Error, ImportError, TypeError, ValueError) as error:
        raise InputError(f"gym:{name}: {error}") from None


def from_native(source: Any, save: Save, restore: Restore) -> GymSimulator:
    """For an ID, a function that makes an environment, or one that `gymnasium.make` made."""
    make: Callable[[], Any] = source
    if isinstance(source, str):
        make = partial(_make, source)
    elif isinstance(source, gymnasium.Env) and source.spec:
        make = partial(gymnasium.make, source.spec)
    elif not callable(source):
        raise InputError(
            "playout leaves your environment alone, and cannot make another like it; "
            "give load_simulator a function that makes one"
        )
    return GymSimulator(Saved(make, save, restore))


def live_simulator(environment: Any) -> GymSimulator | FiniteMdp:
    """`from_gymnasium` for an environment in play. It is copied and probed only now and then."""
    notes = notes_on(environment)
    known: Any = notes.get("simulator")
    is_known = isinstance(known, GymSimulator) and known.time_limit == time_limit_of(environment)
    if not (is_known and known.still_fits(environment)):
        notes["simulator"] = from_gymnasium(environment)
    return notes["simulator"]


def present_state(
    simulator: object, environment: Any, seen: Any, info: dict[str, Any] | None
) -> tuple[Array, bool]:
    """An environment's state as a batch of one, and whether its observation is known."""
    check_has_reset(environment)
    if not isinstance(info, Mapping | None):
        raise InputError(f"info must be the dict that the environment last gave, not {info!r}")
    if isinstance(simulator, GymSimulator):
        return simulator.state_of(environment, seen, info or {})
    if isinstance(simulator, FiniteMdp) and hasattr(environment.unwrapped, "s"):
        return np.array([environment.unwrapped.s]), True
    raise InputError("an environment can stand for the states only of its own simulator")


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
        for _ in range(_PROBE_EPISODES):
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
        for _ in range(_PROBE_EPISODES):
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
        for seed in range(_PROBE_EPISODES):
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
        """One of `OBSERVERS` that has given the observation all through some test episodes."""
        right = set(range(len(OBSERVERS)))
        rng = np.random.default_rng(0)
        for _ in range(_PROBE_EPISODES):
            for seen in self._episode(rng):
                found = observations_of(self.layers[-1])
                right &= {index for index, each in found if self._is_same(each, seen)}
        return OBSERVERS[min(right)] if right else None

    def _is_same(self, found: Any, seen: Any) -> bool:
        try:
            own = np.asarray(self._observation(found), np.float32)
        except ValueError, TypeError, KeyError, IndexError:
            return False
        return np.array_equal(own, np.asarray(self._observation(seen), np.float32))

    def observe(self, states: Array) -> Array:
        return states["observation"]

    def keys(self, states: Array) -> list[int]:
        return [hash((each, seen.tobytes(), mask.tobytes())) for each, seen, mask in states]
