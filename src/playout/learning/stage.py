"""The task as training meets it, and a hash of how it behaves."""

import hashlib
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from playout.learning.games import Sampler
from playout.runtime.memory import Array
from playout.simulators.acting import Actor, choose
from playout.simulators.validation import ValidatedSimulator

_PROBE_SEED = 3
_PROBE_STATES = 8
_PROBE_STEPS = 8


class Stage(NamedTuple):
    """What stays the same all through a run."""

    simulator: ValidatedSimulator
    sampler: Sampler | None
    first_actor: Actor
    gamma: float

    def behaviour(self) -> str:
        """A hash of a few steps, which changes with the simulator, sampler or starting policy."""
        simulator = self.simulator
        steps = simulator.steps
        rng = np.random.default_rng(_PROBE_SEED)
        states = (self.sampler or simulator.reset)(_PROBE_STATES, rng)
        seen = []
        for _ in range(_PROBE_STEPS):
            if len(states):
                actions = choose(simulator, self.first_actor, states, rng)
                seen += [simulator.observe(states), actions]
                after = simulator.step(states, actions, rng)
                seen.append(after.rewards)
                states = after.states[~(after.terminated | after.truncated)]
        simulator.steps = steps
        return digest_of(each.astype(np.float32) for each in seen)


def digest_of(arrays: Iterable[Array]) -> str:
    return hashlib.sha256(b"".join(each.tobytes() for each in arrays)).hexdigest()[:16]
