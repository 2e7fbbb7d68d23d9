"""A simulator that handles one state at a time."""

import pickle
from typing import Any, ClassVar

import numpy as np
from numpy.random import Generator

from playout.runtime.memory import Array
from playout.simulators.definition import Adapter, Definition, definition_of
from playout.simulators.protocol import Rows, SimulatorError, Transition

# Each step costs a Python call, so these spend about three million of them.
UNBATCHED_DEFAULTS = {
    "rounds": 10,
    "depth": 4,
    "rollout": 3,
    "simulations": 24,
    "roots": 2048,
    "value_steps": 100_000,
    "episodes": 30,
}
_PASSED_ON = ("time_limit", "gamma", "observation_count", "initial_policy")


class UnbatchedSimulator(Adapter):
    """Makes a `Simulator` of an object with `action_count` and these methods:

    - `reset(rng)`: a state, which is anything that can be pickled.
    - `step(state, action, rng)`: `(state, reward, terminated)`. It may change the state it gets.
    - `observe(state)`, unless states are numbers or lists of numbers already.
    - `legal_actions(state)`, unless all always are.
    - `score(state)`, `resample(state, rng)` and `sample_states(count, rng)`, if it likes.

    Its `time_limit`, `gamma`, `observation_count`, `initial_policy`, `fingerprint` and `defaults`
    count too.
    """

    paper_defaults: ClassVar = UNBATCHED_DEFAULTS

    def __init__(self, task: Any) -> None:
        for needed in ("action_count", "reset", "step"):
            if not hasattr(task, needed):
                raise SimulatorError(f"{type(task).__name__} is no simulator: it has no {needed}")
        self.task = task
        self.action_count = task.action_count
        self.name = type(task).__name__
        vars(self).update({name: getattr(task, name, None) for name in _PASSED_ON})
        self.defaults = getattr(task, "defaults", {})
        self.masks = self._masks if hasattr(task, "legal_actions") else None
        self.sample_states = getattr(task, "sample_states", None)
        self.resample = self._resample if hasattr(task, "resample") else None
        self.scores = self._scores if hasattr(task, "score") else None

    def definition(self) -> Definition:
        return definition_of(self.task)

    def pack(self, states: Any) -> Array:
        """The task's own states as a batch. Pickles cannot be changed, and equal ones merge."""
        packed = np.empty(len(states), object)
        packed[:] = [pickle.dumps(state) for state in states]
        return packed

    def reset(self, count: int, rng: Generator) -> Array:
        return self.pack([self.task.reset(rng) for _ in range(count)])

    def step(
        self, states: Array, actions: Array, rng: Generator, rows: Rows | None = None
    ) -> Transition:
        chosen = actions.tolist()
        answers = [
            self.task.step(pickle.loads(states[row]), chosen[row], rng)
            for row, _ in rows or enumerate(chosen)
        ]
        if not all(isinstance(each, tuple) and len(each) == 3 for each in answers):
            raise SimulatorError(f"{self.name}.step must return (state, reward, terminated)")
        after, rewards, terminated = zip(*answers, strict=True)
        return Transition(self.pack(after), rewards, terminated)  # type: ignore[arg-type]

    def observe(self, states: Array) -> Array | dict[str, Array]:
        observe = getattr(self.task, "observe", lambda state: state)
        seen = [observe(pickle.loads(state)) for state in states]
        try:
            if seen and all(isinstance(each, dict) for each in seen):
                return {key: np.array([each.get(key) for each in seen]) for key in seen[0]}
            return np.array(seen)
        except ValueError:
            raise SimulatorError(
                f"{self.name}'s observations have the wrong shape: it varies"
            ) from None

    def keys(self, states: Array) -> list[int]:
        return [hash(state) for state in states]

    def _resample(self, states: Array, rng: Generator) -> Array:
        return self.pack([self.task.resample(pickle.loads(state), rng) for state in states])

    def _scores(self, states: Array) -> list[float]:
        return [self.task.score(pickle.loads(state)) for state in states]

    def _masks(self, states: Array) -> Array:
        masks = np.zeros((len(states), self.action_count), bool)
        for mask, state in zip(masks, states, strict=True):
            legal = list(self.task.legal_actions(pickle.loads(state)))
            if any(
                isinstance(each, bool | np.bool_) or not 0 <= each < len(mask) for each in legal
            ):
                raise SimulatorError(f"legal_actions must list numbers below {len(mask)}: {legal}")
            mask[legal] = True
        return masks
