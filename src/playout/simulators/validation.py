"""A simulator as playout uses it: every answer checked, the optional parts filled in."""

import pickle
from collections.abc import Mapping
from typing import Any

import numpy as np

from playout.runtime.bits import folded_product
from playout.runtime.errors import InputError, blame, whole_number
from playout.runtime.jit import entry
from playout.runtime.memory import Array
from playout.simulators.definition import Adapter, Definition, definition_of
from playout.simulators.observations import Part, Parts, flatten, is_keyed
from playout.simulators.protocol import Rows, SimulatorError, Transition

MAX_ACTIONS = 10_000
MAX_OBSERVATIONS = 10**7
MAX_TIME_LIMIT = 10**8
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_WORD_BYTES = 8
_NEGLIGIBLE_WEIGHT = 1e-3
_SHORTEST_LIMIT = 1000
_UNDISCOUNTED_LIMIT = 100_000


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
        self.can_resample = getattr(simulator, "resample", None) is not None
        self.source = (
            getattr(simulator, "task", simulator) if isinstance(simulator, Adapter) else simulator
        )
        self.is_unbatched = isinstance(simulator, Adapter)
        self.has_drawn = False  # whether `step_paired` has seen it use a random number
        self.parts: Parts = getattr(simulator, "parts", ()) if self.is_unbatched else ()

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
        return self._transition(states.shape, states.dtype, self.inner.step(states, actions, rng))

    def step_rows(
        self, states: Array, actions: Array, rng: np.random.Generator, rows: Rows
    ) -> Transition:
        """`step` for an adapter, which takes each row as it is yielded."""
        answer = self.inner.step(states, actions, rng, rows)
        return self._transition(states.shape, states.dtype, answer)

    def _transition(self, shape: tuple[int, ...], dtype: np.dtype[Any], answer: Any) -> Transition:
        count = shape[0]
        if not isinstance(answer, tuple) or not 3 <= len(answer) <= len(Transition._fields):
            raise self._fault("step", "something other than (states, rewards, terminated)")
        after, rewards, terminated, truncated, certain = Transition(*answer)
        self.steps += count
        return Transition(
            self._like("step", after, shape, dtype),
            self._array("step", "rewards", rewards, float, count),
            self._flags("terminated", terminated, count),
            self._flags("truncated", truncated, count),
            self._flags("certain", certain, count),
        )

    def _like(
        self, method: str, states: Any, shape: tuple[int, ...], dtype: np.dtype[Any]
    ) -> Array:
        states = self.states(method, states, shape[0])
        if states.shape != shape:
            raise self._fault(method, f"states of the wrong shape: {states.shape}, not {shape}")
        if states.dtype != dtype and not _fits(states, dtype):
            raise self._fault(method, f"{states.dtype} states that do not fit reset's {dtype}")
        return states.astype(dtype, copy=False)

    def resample(self, states: Array, rng: np.random.Generator) -> Array:
        """`states` is used up."""
        return self._like("resample", self.inner.resample(states, rng), states.shape, states.dtype)

    def _flags(self, what: str, value: Any, count: int) -> Array:
        if isinstance(value, bool):
            return np.full(count, value)
        return self._array("step", f"{what} flags", value, bool, count)

    def observe(self, states: Array) -> Array:
        """[n, features] floats, or [n] indices."""
        seen = self.inner.observe(states)
        count = len(states)
        if isinstance(seen, Mapping):
            return self._flatten(seen, count)
        seen = self._numbers("observe", "observations", seen)
        if self.observation_count:
            indices = self._array("observe", "observations", seen, None, count)
            is_whole = indices.dtype.kind in "iu"
            if not is_whole or indices.min() < 0 or indices.max() >= self.observation_count:
                raise self._fault("observe", f"other than indices below {self.observation_count}")
            return indices.astype(np.int64)
        self.parts = self.parts or (Part(None, seen.shape[1:]),)
        shape = seen.shape[1:] if is_keyed(self.parts) else self.parts[0].shape
        dtype = np.float32 if seen.dtype == np.float32 else float
        return self._array("observe", "observations", seen, dtype, count, *shape).reshape(count, -1)

    def _flatten(self, seen: Mapping[str, Any], count: int) -> Array:
        self.parts = self.parts or tuple(
            Part(key, self._numbers("observe", "observations", seen[key]).shape[1:])
            for key in sorted(seen)
        )
        try:
            flat = flatten(self.parts, seen)
        except InputError as error:
            raise self._fault("observe", f"a dict that does not fit: {error}") from None
        return self._array("observe", "observations", flat, float, count, flat.shape[1])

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

    def is_like(self, other: ValidatedSimulator) -> bool:
        """Whether both stand for one object, or for objects that are made of the same."""
        return self.source is other.source or self.definition() == other.definition()

    def episode_limit(self, gamma: float) -> int:
        """The time limit; with none, where the discount falls to a thousandth, but not soon."""
        if gamma == 1:
            return self.time_limit or _UNDISCOUNTED_LIMIT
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
        return hash_rows(states)


def hash_rows(array: Array) -> Array:
    """[n] hashes of an array of numbers."""
    rows = np.ascontiguousarray(array).reshape(len(array), -1).view(np.uint8)
    if rows.shape[1] % _WORD_BYTES:
        padded = np.zeros((len(rows), -(-rows.shape[1] // _WORD_BYTES) * _WORD_BYTES), np.uint8)
        padded[:, : rows.shape[1]] = rows
        rows = padded
    keys = np.empty(len(array), np.int64)
    _hash_rows(rows.view(np.uint64), keys)
    return keys


@entry
def _hash_rows(words: Array, keys: Array) -> None:
    for row in range(len(words)):
        key = _HASH_MULTIPLIER
        for column in range(words.shape[1]):
            key = folded_product(key ^ words[row, column], _HASH_MULTIPLIER)
        keys[row] = key
