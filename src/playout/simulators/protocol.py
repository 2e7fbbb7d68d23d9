"""What a simulator is."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, Protocol

import numpy as np

from playout.runtime.errors import InputError
from playout.runtime.memory import Array

# For an adapter's step: each row in turn, and whether its next state may be stepped in its turn.
type Rows = Iterable[tuple[int, bool]]

DEFAULT_GAMMA = 0.99


class SimulatorError(InputError):
    """A simulator or a policy broke its contract. The message says how."""


class Transition(NamedTuple):
    """What `step` returns, with a row for each state. A plain tuple of the first three will do.

    Attributes:
        states: The next states, of the shape and type of those that were stepped.
        rewards: [n] finite numbers.
        terminated: [n] flags: nothing follows, and the future is worth 0.
        truncated: [n] flags, or one for all: the simulator cannot go on, though the task would.
        certain: Likewise: no chance was involved, so the search need not sample this step again.
    """

    states: Array
    rewards: Array
    terminated: Array
    truncated: Any = False
    certain: Any = False


class Simulator(Protocol):
    """A task that steps many states at once. States are any array with one row for each.

    All randomness must come from `rng`. `step` may overwrite the array that it is given, but not
    objects inside it.

    It may also have:

    - `masks(states)`: [n, action_count], true where an action is legal.
    - `time_limit`: the steps after which an episode is cut off. That is no termination.
    - `gamma`: its discount, which may be 1 if its episodes end.
    - `resample(states, rng)`: the states with all that their observations hide drawn anew. A search
      needs it wherever a state stores luck, such as a card that lies face down.
    - `observation_count`: observations are indices below this, and learners keep tables.
    - `sample_states(count, rng)`: states to learn from, other than the first ones.
    - `initial_policy`: where learning starts, in place of uniform choice.
    - `scores(states)`: from 0 to 1, for the last states of episodes.
    - `keys(states)`: whole numbers that are equal just for equal states.
    - `check_states(states)`: raises for any that it cannot step, among those that a user gives.
    - `defaults`: a dict of training options that suit it.
    - `fingerprint`: text that changes whenever the task does. A resumed run then compares this,
      in place of the simulator's code and attributes.

    An answer of the wrong shape or type, NaN, or a state with no legal action raises
    `SimulatorError`.
    """

    action_count: int

    def reset(self, count: int, rng: np.random.Generator) -> Array:
        """The first states of `count` episodes."""

    def step(self, states: Array, actions: Array, rng: np.random.Generator) -> tuple[Any, ...]:
        """A `Transition`, from n states and [n] legal actions."""

    def observe(self, states: Array) -> Array | Mapping[str, Array]:
        """What a policy sees: [n, ...] numbers, a dict of such arrays, or [n] indices."""
