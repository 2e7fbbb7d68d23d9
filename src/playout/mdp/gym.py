"""A Gymnasium environment with discrete actions as a simulator."""

import copy
import inspect
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, ClassVar

import gymnasium
import numpy as np
from gymnasium import spaces, wrappers

from playout.mdp.acting import Rng
from playout.mdp.adapt import DEFAULT_GAMMA
from playout.mdp.finite import FiniteMdp
from playout.mdp.plain import ONE_BY_ONE_DEFAULTS
from playout.mdp.protocol import SimulatorError, Transition
from playout.mdp.snapshots import Snapshots, global_luck
from playout.runtime.errors import InputError, describe_error
from playout.runtime.memory import Array

_IDLE_WRAPPERS = (wrappers.TimeLimit, wrappers.OrderEnforcing, wrappers.PassiveEnvChecker)
_FIXED_TYPES = (gymnasium.Env, spaces.Space, gymnasium.envs.registration.EnvSpec)
_FIXED_NAMES = {
    "metadata",
    "_metadata",
    "_saved_kwargs",
    "_np_random_seed",
    "_ezpickle_args",
    "_ezpickle_kwargs",
}
_STEP_VALUES = 5
_LARGE_BYTES = 4096
_PROBE_EPISODES, _PROBE_STEPS = 8, 60


def from_gymnasium(environment: Any, **options: Any) -> GymSimulator | FiniteMdp:
    """A simulator for an environment's ID, with options for `gymnasium.make`, or for an instance.

    An instance is taken over. Gymnasium's own that publish their transition tables, such as
    FrozenLake, become a FiniteMdp, which is much faster.
    """
    if isinstance(environment, str):
        try:
            environment = gymnasium.make(environment, **options)
        except (gymnasium.error.Error, ImportError, TypeError, ValueError) as error:
            raise InputError(f"gym:{environment}: {error}") from None
    simulator = GymSimulator(environment)
    return _as_finite(simulator) or simulator


class GymSimulator:
    """A state is a snapshot of the attributes of the environment and its wrappers.

    Snapshots leave out random generators, so each copy gets fresh luck. An environment that does
    not come back from a snapshot exactly as it was is refused.
    """

    steps_one_by_one: ClassVar = True
    defaults: ClassVar = ONE_BY_ONE_DEFAULTS

    def __init__(self, environment: Any) -> None:
        self.name = (
            environment.spec.id if environment.spec else type(environment.unwrapped).__name__
        )
        made_with = environment.spec.kwargs if environment.spec else ""
        self.fingerprint = re.sub(r" at 0x\w+", "", str(made_with))  # without objects' addresses
        if not isinstance(environment.action_space, spaces.Discrete):
            raise SimulatorError(
                f"{self.name} needs Discrete actions, not {environment.action_space}"
            )
        self.layers, self.time_limit = _unwrap(environment)
        self._environment, self._space = self.layers[0], environment.observation_space
        self.action_count = int(environment.action_space.n)
        self._first_action = int(environment.action_space.start)
        is_indexed = isinstance(self._space, spaces.Discrete)
        self.observation_count = int(self._space.n) if is_indexed else None
        self._snapshots, self._constants = Snapshots(self.layers), {}  # type: ignore[var-annotated]
        self._prepare()
        self._check_copies()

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
                ("observation", np.int64 if self.observation_count else float, shape),
                ("mask", bool, self.action_count * has_masks),
            ]
        )
        for layer, shared in zip(self.layers, self._snapshots.shared, strict=True):
            for name, value in vars(layer).items():
                if (
                    name in _FIXED_NAMES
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

    def _dump(self, name: str, value: Any) -> bytes:
        try:
            return self._snapshots.dump(value)
        except Exception as error:
            cause = f"its attribute {name} cannot be saved ({describe_error(error)})"
            raise self._unfaithful(cause) from None

    def _holds(self, key: tuple[int, str]) -> bool:
        return self._dump(key[1], getattr(self.layers[key[0]], key[1])) == self._constants[key]

    def _episode(self, rng: Rng) -> Any:
        """Play the environment itself at random, yielding at the start and the end."""
        _, info = self._environment.reset(seed=int(rng.integers(2**31)))
        yield
        for _ in range(_PROBE_STEPS):
            *_, terminated, truncated, info = self._step(self._any_action(info, rng))
            if terminated or truncated:
                break
        yield

    def _any_action(self, info: dict[str, Any], rng: Rng) -> int:
        legal = np.flatnonzero(self._mask(info)) if self.masks else range(self.action_count)
        if not len(legal):
            raise SimulatorError(f"{self.name} has no legal action in a state that has not ended")
        return self._first_action + int(rng.choice(legal))

    def _check_copies(self) -> None:
        """An unbroken episode must equal one that is restored, after a detour, before each step."""
        for seed in range(_PROBE_EPISODES):
            rng, choices = np.random.default_rng(seed), np.random.default_rng(seed)
            again, first = self.reset(1, copy.deepcopy(rng)), self.reset(1, rng)
            if not np.array_equal(again["observation"], first["observation"], equal_nan=True):
                raise self._unfaithful("two resets with the same seed came out otherwise")
            luck, taken = copy.deepcopy(rng), []
            self._use(rng)
            self._snapshots.restore(first["snapshot"][0])
            info = {"action_mask": first["mask"][0]}
            for _ in range(_PROBE_STEPS):
                action = self._any_action(info, choices)
                seen, reward, terminated, truncated, info = self._step(action)
                taken.append((action, np.array(self._observation(seen)), reward, terminated))
                if terminated or truncated:
                    break
            self._replay(first["snapshot"][0], taken, luck)

    def _replay(self, snapshot: bytes, taken: list[Any], luck: Rng) -> None:
        self._use(luck)
        for number, (action, *expected) in enumerate(taken, 1):
            with self._snapshots.aside():
                self._use(np.random.default_rng(number))
                self._snapshots.restore(snapshot)
                self._step(action)
            self._point_spaces(luck)
            self._snapshots.restore(snapshot)
            seen, *outcome, _, _ = self._step(action)
            found = self._observation(seen), *outcome
            if not all(
                np.array_equal(a, b, equal_nan=True) for a, b in zip(found, expected, strict=True)
            ):
                raise self._unfaithful(
                    f"from the same snapshot and random numbers, step {number} came out "
                    "otherwise. It keeps state outside its attributes, "
                    "or draws on a global random generator"
                )
            snapshot = self._snapshots.take()

    def _use(self, rng: Rng) -> None:
        self._snapshots.use(rng)
        self._point_spaces(rng)

    def _point_spaces(self, rng: Rng) -> None:
        for space in (self.layers[-1].action_space, self.layers[-1].observation_space):
            space._np_random = rng  # `seed` would draw from it, and hide that a step is certain

    def _observation(self, seen: Any) -> Any:
        if self.observation_count:
            return seen - self._space.start
        return seen if isinstance(self._space, spaces.Box) else spaces.flatten(self._space, seen)

    def _mask(self, info: dict[str, Any]) -> Any:
        if self.masks is None:
            return ()
        return (
            self._masks_of()
            if self._masks_of
            else info.get("action_mask", [True] * self.action_count)
        )

    def _save(self, states: Array, row: int, seen: Any, info: dict[str, Any]) -> None:
        try:
            states[row] = self._snapshots.take(), self._observation(seen), self._mask(info)
        except ValueError as error:
            raise SimulatorError(f"{self.name} returned the wrong shape: {error}") from None

    def reset(self, count: int, rng: Rng) -> Array:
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
    def _drawing_on(self, rng: Rng) -> Iterator[None]:
        self._use(rng)
        before = global_luck()
        yield
        if global_luck() != before:
            raise self._unfaithful("it draws on a global random generator; use self.np_random")

    def step(self, states: Array, actions: Array, rng: Rng) -> Transition:
        after, outcomes, luck = np.empty_like(states), [], rng.bit_generator.state
        with self._drawing_on(rng):
            for row, action in enumerate(actions.tolist()):
                self._snapshots.restore(states["snapshot"][row])
                seen, *outcome, info = self._step(self._first_action + action)
                self._save(after, row, seen, info)
                outcomes.append(outcome)
        rewards, terminated, truncated = zip(*outcomes, strict=True)
        return Transition(after, rewards, terminated, truncated, rng.bit_generator.state == luck)  # type: ignore[arg-type]

    def observe(self, states: Array) -> Array:
        return states["observation"]

    def keys(self, states: Array) -> list[int]:
        return [hash(each) ^ hash(seen.tobytes()) for each, seen, _ in states]


def _unwrap(environment: Any) -> tuple[list[Any], int | None]:
    """The layers from the outside in, with those that only count and check unlinked; the limit."""
    layers, limits = [], []
    while isinstance(environment, gymnasium.Wrapper):
        if isinstance(environment, wrappers.TimeLimit):
            limits.append(environment._max_episode_steps)
        if type(environment) not in _IDLE_WRAPPERS:
            layers.append(copy.copy(environment))  # the user's own stay linked as they are
        environment = environment.env
    layers.append(environment)
    for outer, inner in zip(layers, layers[1:], strict=False):  # noqa: RUF007
        outer.env = inner
    return layers, min(limits, default=None)


def _as_finite(simulator: GymSimulator) -> FiniteMdp | None:
    environment, size = simulator.layers[0], simulator.observation_count
    is_tabled = hasattr(environment, "P") and hasattr(environment, "initial_state_distrib")
    is_plain = len(simulator.layers) == 1 and not getattr(environment, "fickle_passenger", False)
    if not (
        size and is_tabled and is_plain and type(environment).__module__.startswith("gymnasium.")
    ):
        return None
    chances, earned = np.zeros((2, size, simulator.action_count, size))
    terminal = np.zeros(size, bool)
    for state, by_action in environment.P.items():
        for action, outcomes in by_action.items():
            for chance, after, reward, terminated in outcomes:
                chances[state, action, after] += chance
                earned[state, action, after] += chance * reward
                terminal[after] |= terminated
    legal = [environment.action_mask(state) for state in range(size)] if simulator.masks else None
    rewards = np.divide(earned, chances, out=np.zeros_like(earned), where=chances > 0)
    start = environment.initial_state_distrib
    return FiniteMdp(chances, rewards, DEFAULT_GAMMA, start, terminal, legal, simulator.time_limit)
