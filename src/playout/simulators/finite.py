"""Finite MDPs, given as tables, which can also be solved exactly."""

import hashlib
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from playout.runtime.errors import InputError
from playout.runtime.jit import entry
from playout.runtime.memory import Array
from playout.simulators.protocol import Transition

_SUM_TOLERANCE = 1e-4
_IMPROVEMENT = 1e-12
_ROOTS_PER_STATE = 8
_FEWEST_ROOTS = 1024
_MOST_ROOTS = 16_384
_DEFAULTS: dict[str, Any] = {
    "states": "samples",
    "rollout": 1,
    "simulations": 1000,
    "value_steps": 30_000_000,
    "episodes": 1000,
}


class FiniteMdp:
    """A `Simulator` given by tables, which it copies. States and observations are indices.

    Args:
        P: [s, a, s'] chances of each next state.
        R: [s, a] or [s, a, s'] rewards.
        gamma: The discount, at least 0 and below 1.
        initial: [s] chances of each first state; uniform by default.
        terminal: [s] flags. Entering such a state ends an episode.
        legal: [s, a] flags; by default every action is legal.
        time_limit: The steps after which an episode is cut off.

    Raises:
        InputError: A table has the wrong shape or holds NaN, chances do not sum to 1, or a state
            has no legal action.
    """

    def __init__(
        self,
        P: ArrayLike,  # noqa: N803
        R: ArrayLike,  # noqa: N803
        gamma: float,
        initial: ArrayLike | None = None,
        terminal: ArrayLike | None = None,
        legal: ArrayLike | None = None,
        time_limit: int | None = None,
    ) -> None:
        chances = _numbers("P", P)
        if chances.ndim != 3 or chances.shape[0] != chances.shape[2] or not chances.size:
            raise InputError(
                f"P must have the shape [states, actions, states], not {chances.shape}"
            )
        size, self.action_count = chances.shape[:2]
        self.observation_count = size
        self.time_limit = time_limit
        self.gamma = float(_numbers("gamma", _numbers("gamma", gamma).squeeze(), ()))
        if not 0 <= self.gamma < 1:
            raise InputError(f"gamma must be at least 0 and below 1, not {self.gamma}")
        self.terminal = (
            _numbers("terminal", np.zeros(size) if terminal is None else terminal, (size,)) > 0
        )
        legal = np.ones(chances.shape[:2]) if legal is None else legal
        self.legal = (_numbers("legal", legal, chances.shape[:2]) > 0) | self.terminal[:, None]
        if not self.legal.any(axis=1).all():
            raise InputError(f"state {self.legal.any(axis=1).argmin()} has no legal action")
        is_unused = ~self.legal | self.terminal[:, None]
        self.P = _distributions("P", np.where(is_unused[..., None], np.eye(size)[:, None], chances))
        rewards = _numbers("R", R)
        rewards = _numbers("R", rewards, chances.shape[: max(rewards.ndim, 2)]).copy()
        self._rewards = np.broadcast_to(rewards.reshape(size, self.action_count, -1), chances.shape)
        self.R = (self.P * self._rewards).sum(axis=2) * ~is_unused
        starts = (
            ~self.terminal / max(int(np.sum(~self.terminal)), 1) if initial is None else initial
        )
        self.initial = _distributions(
            "initial", _numbers("initial", starts, (size,)) * ~self.terminal
        )
        self._cumulative = np.cumsum(self.P, axis=2)
        self._cumulative /= self._cumulative[..., -1:]
        self._is_certain = self.P.max(axis=2) == 1
        self.masks = None if self.legal.all() else self.legal.__getitem__

    @property
    def paper_defaults(self) -> dict[str, Any]:
        """The options of the paper's algorithms that suit its size."""
        roots = np.clip(_ROOTS_PER_STATE * self.observation_count, _FEWEST_ROOTS, _MOST_ROOTS)
        return _DEFAULTS | {"roots": int(roots)}

    @property
    def fingerprint(self) -> str:
        """A hash of its tables."""
        tables = self.P, self.R, self.initial, self.terminal, self.legal
        return hashlib.sha256(b"".join(table.tobytes() for table in tables)).hexdigest()

    def reset(self, count: int, rng: Generator) -> Array:
        """[count] first states, drawn by `initial`."""
        return rng.choice(self.observation_count, count, p=self.initial)

    def sample_states(self, count: int, rng: Generator) -> Array:
        """Every state that is not terminal, equally often."""
        return np.resize(rng.permutation(np.flatnonzero(~self.terminal)), count)

    def check_states(self, states: Array) -> None:
        """Raise `InputError` unless all of these [n] indices are states."""
        if states.min() < 0 or states.max() >= self.observation_count:
            raise InputError(f"they must be from 0 to {self.observation_count - 1}")

    def step(self, states: Array, actions: Array, rng: Generator) -> Transition:
        """Sample what follows [n] states and [n] actions. One out of range is a ValueError."""
        cells = np.ravel_multi_index((states, actions), self.legal.shape)  # which checks them
        after = np.empty(len(cells), np.int64)
        _sample(
            self._cumulative.reshape(-1, self.observation_count),
            cells,
            rng.random(len(cells)),
            after,
        )
        rewards = self._rewards[states, actions, after]
        certain = self._is_certain.take(cells)
        return Transition(after, rewards, self.terminal.take(after), False, certain)

    def observe(self, states: Array) -> Array:
        """The states themselves."""
        return states

    def keys(self, states: Array) -> Array:
        """The states themselves, by which the search tells them apart."""
        return states

    def action_values(self, values: Array) -> Array:
        """[s, a]: the reward plus the discounted value of what follows; -inf if illegal."""
        return np.where(self.legal, self.R + self.gamma * self.P @ values, -np.inf)

    def values(self, policy: Any = None) -> Array:
        """[s]: the exact values of a trained policy, of [s] actions or of [s, a] chances.

        None is the uniform policy. Any other shape raises `InputError`.
        """
        chances = self._chances(policy)
        moves = np.einsum("sa,sat->st", chances, self.P)
        return np.linalg.solve(
            np.eye(len(moves)) - self.gamma * moves, (chances * self.R).sum(axis=1)
        )

    def _chances(self, policy: Any) -> Array:
        if policy is None:
            return self.legal / self.legal.sum(axis=1, keepdims=True)
        if hasattr(policy, "act"):
            policy = policy.act(np.arange(self.observation_count), self.legal)
        chances = _numbers("the policy", policy)
        if chances.shape == (self.observation_count,):
            chances = chances[:, None] == np.arange(self.action_count)
            if not chances.any(axis=1).all():
                raise InputError(f"the policy's actions must be from 0 to {self.action_count - 1}")
        return _numbers("the policy", chances, self.legal.shape)

    def optimal_values(self) -> Array:
        """[s]: the values of the best policy, by policy iteration."""
        values = self.values()
        while True:
            better = self.values(self.action_values(values).argmax(axis=1))
            if (better - values).max() <= _IMPROVEMENT * np.abs(values).max():
                return better
            values = better

    def gap(self, policy: Any, start: Any = None) -> float:
        """(V* - V^policy) / (V* - V^start), each summed over the states.

        Both policies are given as for `values`.
        """
        best = self.optimal_values()
        return float((best - self.values(policy)).sum() / (best - self.values(start)).sum())


def _numbers(name: str, value: Any, shape: tuple[int, ...] | None = None) -> Array:
    try:
        if np.iscomplexobj(value):
            raise TypeError  # NumPy would drop the imaginary parts
        array = np.asarray(value, float)
    except TypeError, ValueError, OverflowError:
        raise InputError(f"{name} must be an array of numbers") from None
    if shape is not None and array.shape != shape:
        raise InputError(f"{name} must have the shape {shape}, not {array.shape}")
    if not np.isfinite(array).all():
        raise InputError(f"{name} holds NaN or infinity")
    return array


def _distributions(name: str, chances: Array) -> Array:
    sums = chances.sum(axis=-1)
    is_wrong = (np.abs(sums - 1) > _SUM_TOLERANCE) | (chances < 0).any(axis=-1)
    if is_wrong.any():
        where = tuple(np.argwhere(is_wrong)[0].tolist())
        found = f"{name}{list(where) or ''} sums to {sums[where]:g}"
        raise InputError(f"{found}; chances must not be negative, and must sum to 1")
    return chances / sums[..., None]


@entry
def _sample(cumulative: Array, rows: Array, points: Array, chosen: Array) -> None:
    """For each of some rows, the first column that is above its point."""
    for index in range(len(rows)):
        first = 0
        size = cumulative.shape[1]
        while size > 1:
            half = size >> 1
            first += half * (cumulative[rows[index], first + half - 1] <= points[index])
            size -= half
        chosen[index] = first
