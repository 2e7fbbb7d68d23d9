"""A simulator as playout uses it: every answer checked, the optional parts filled in."""

import pickle
from typing import Any

import numpy as np

from playout.runtime.bits import folded_product
from playout.runtime.errors import blame, whole_number
from playout.runtime.jit import entry
from playout.runtime.memory import Array
from playout.simulators.definition import Adapter, Definition, definition_of
from playout.simulators.protocol import SimulatorError, Transition

MAX_ACTIONS = 10_000
MAX_OBSERVATIONS = 10**7
MAX_TIME_LIMIT = 10**8
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_WORD_BYTES = 8
_NEGLIGIBLE_WEIGHT = 1e-3
_SHORTEST_LIMIT = 1000


def horizon_of(gamma: float, weight: float = _NEGLIGIBLE_WEIGHT) -> int:
    """The steps after which the discount has fallen to `weight`."""
    return max(int(np.ceil(np.log(weight) / np.log(gamma))), 1) if gamma else 1


def _fits(states: Array, dtype: np.dtype[Any]) -> bool:
    """Whether a cast would at most round them."""
    is_like = np.can_cast(states.dtype, dtype, "same_kind")
    return is_like and not (dtype.kind in "iu" and (states.astype(dtype) != states).any())


class ValidatedSimulator:
    """It serves one call of `train`, `plan` or `evaluate`. `steps` counts its transitions."""

    def __init__(self, simulator: Any) -> None:
        self.inner = simulator
        self.steps = 0
        self.name = getattr(simulator, "name", None) or type(simulator).__name__
        for needed in ("action_count", "reset", "step", "observe"):
            if not hasattr(simulator, needed):
                raise SimulatorError(f"{self.name} is no simulator: it has no {needed}")
        self.action_count = whole_number("action_count", simulator.action_count, 1, MAX_ACTIONS)
        self.observation_count = self._optional_count("observation_count", MAX_OBSERVATIONS)
        self.time_limit = self._optional_count("time_limit", MAX_TIME_LIMIT)
        self.has_masks = getattr(simulator, "masks", None) is not None
        self._features: tuple[int, ...] | None = None

    def _optional_count(self, name: str, highest: int) -> int | None:
        value = getattr(self.inner, name, None)
        return None if value is None else whole_number(name, value, 1, highest)

    def _fault(self, method: str, what: str) -> SimulatorError:
        return SimulatorError(f"{self.name}.{method} returned {what}")

    def _numbers(self, method: str, what: str, value: Any) -> Array:
        try:
            array = np.asarray(value)
        except ValueError:
            raise self._fault(method, f"{what} of the wrong shape: their lengths differ") from None
        if array.dtype.kind not in "biuf" and what != "states":
            raise self._fault(method, f"{what} that are not numbers")
        return array

    def _array(self, method: str, what: str, value: Any, dtype: Any, *shape: int) -> Array:
        """A copy, as the simulator may write to its own array again."""
        array = np.array(self._numbers(method, what, value), dtype)
        if array.shape != shape:
            raise self._fault(method, f"{what} of the wrong shape: {array.shape}, not {shape}")
        if array.dtype.kind == "f" and not np.isfinite(array).all():
            raise self._fault(
                method, f"{'NaN' if np.isnan(array).any() else 'infinity'} in its {what}"
            )
        return array

    def states(self, method: str, states: Any, count: int) -> Array:
        """What `method` returned, if it is `count` states."""
        states = self._numbers(method, "states", states)
        if states.shape[:1] != (count,):
            raise self._fault(method, f"states of the wrong shape: {states.shape} for {count} rows")
        if states.dtype.kind == "f" and np.isnan(states).any():
            raise self._fault(method, "NaN in its states")
        return states if states.flags.writeable else states.copy()

    def adopt(self, states: Any, rng: np.random.Generator, source: str = "the states") -> Array:
        """A user's own states, in the form that `reset` gives."""
        like = self.reset(1, rng)
        if not np.iterable(states):
            raise SimulatorError(f"{source} must be a batch, not {states!r}")
        if hasattr(self.inner, "pack") and not all(isinstance(each, bytes) for each in states):
            states = self.inner.pack(states)
        try:
            states = np.asarray(states)
        except ValueError:
            raise SimulatorError(f"{source} have the wrong shape: their lengths differ") from None
        if states.ndim != like.ndim or states.shape[1:] != like.shape[1:] or not len(states):
            raise SimulatorError(
                f"{source} have the wrong shape: {states.shape}, not (n, *{like.shape[1:]})"
            )
        if not _fits(states, like.dtype):
            raise SimulatorError(
                f"{source} are of type {states.dtype}, and do not fit reset's {like.dtype}"
            )
        states = states.astype(like.dtype, order="C")
        if hasattr(self.inner, "check_states"):
            with blame(source):
                self.inner.check_states(states)
        return states

    def reset(self, count: int, rng: np.random.Generator) -> Array:
        return self.states("reset", self.inner.reset(count, rng), count).copy()

    def step(self, states: Array, actions: Array, rng: np.random.Generator) -> Transition:
        """`states` is used up."""
        count = len(states)
        shape = states.shape
        dtype = states.dtype
        answer = self.inner.step(states, actions, rng)
        if not isinstance(answer, tuple) or not 3 <= len(answer) <= len(Transition._fields):
            raise self._fault("step", "something other than (states, rewards, terminated)")
        after, rewards, terminated, truncated, certain = Transition(*answer)
        after = self.states("step", after, count)
        if after.shape != shape:
            raise self._fault("step", f"states of the wrong shape: {after.shape}, not {shape}")
        if after.dtype != dtype:
            if not _fits(after, dtype):
                raise self._fault("step", f"{after.dtype} states that do not fit reset's {dtype}")
            after = after.astype(dtype)
        self.steps += count
        return Transition(
            after,
            self._array("step", "rewards", rewards, float, count),
            self._flags("terminated", terminated, count),
            self._flags("truncated", truncated, count),
            self._flags("certain", certain, count),
        )

    def _flags(self, what: str, value: Any, count: int) -> Array:
        if isinstance(value, bool):
            return np.full(count, value)
        return self._array("step", f"{what} flags", value, bool, count)

    def observe(self, states: Array) -> Array:
        """[n, features] floats, or [n] indices."""
        seen = self._numbers("observe", "observations", self.inner.observe(states))
        count = len(states)
        if self.observation_count:
            indices = self._array("observe", "observations", seen, None, count)
            is_whole = indices.dtype.kind in "iu"
            if not is_whole or indices.min() < 0 or indices.max() >= self.observation_count:
                raise self._fault("observe", f"other than indices below {self.observation_count}")
            return indices.astype(np.int64)
        if self._features is None:
            self._features = seen.shape[1:]
        dtype = np.float32 if seen.dtype == np.float32 else float
        seen = self._array("observe", "observations", seen, dtype, count, *self._features)
        return seen.reshape(count, -1)

    def masks(self, states: Array) -> Array | None:
        """None if every action is always legal."""
        if not self.has_masks:
            return None
        masks = self._array(
            "masks", "masks", self.inner.masks(states), bool, len(states), self.action_count
        )
        if not masks.any(axis=1).all():
            raise self._fault("masks", "no legal action for a state that has not terminated")
        return masks

    def scores(self, states: Array) -> Array | None:
        own = getattr(self.inner, "scores", None)
        return own and self._array("scores", "scores", own(states), float, len(states))

    def definition(self) -> Definition:
        """What the user's own object is made of. An adapter knows where to find that."""
        if isinstance(self.inner, Adapter):
            return self.inner.definition()
        return definition_of(self.inner)

    def episode_limit(self, gamma: float) -> int:
        """The time limit; with none, where the discount falls to a thousandth, but not soon."""
        return self.time_limit or max(horizon_of(gamma), _SHORTEST_LIMIT)

    def full_masks(self, states: Array, is_live: Array | None = None) -> Array:
        """The simulator is not asked about states that are not live."""
        if self.has_masks and (is_live is None or is_live.all()):
            return self.masks(states)  # type: ignore[return-value]
        masks = np.ones((len(states), self.action_count), bool)
        if self.has_masks and is_live is not None and is_live.any():
            masks[is_live] = self.masks(states[is_live])
        return masks

    def keys(self, states: Array) -> Array:
        """[n] hashes, by which the search finds a state that it has reached before."""
        if own := getattr(self.inner, "keys", None):
            return self._array("keys", "keys", own(states), np.int64, len(states))
        if states.dtype.hasobject:
            return np.array([hash(pickle.dumps(row)) for row in states.tolist()], np.int64)
        rows = np.ascontiguousarray(states).reshape(len(states), -1).view(np.uint8)
        if rows.shape[1] % _WORD_BYTES:
            padded = np.zeros((len(rows), -(-rows.shape[1] // _WORD_BYTES) * _WORD_BYTES), np.uint8)
            padded[:, : rows.shape[1]] = rows
            rows = padded
        keys = np.empty(len(states), np.int64)
        _hash_rows(rows.view(np.uint64), keys)
        return keys


@entry
def _hash_rows(words: Array, keys: Array) -> None:
    for row in range(len(words)):
        key = _HASH_MULTIPLIER
        for column in range(words.shape[1]):
            key = folded_product(key ^ words[row, column], _HASH_MULTIPLIER)
        keys[row] = key
