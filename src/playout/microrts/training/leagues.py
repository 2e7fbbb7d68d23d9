"""A league of plans on one map, whose lineages climb by an evolution strategy.

Numbers here are in spans: 0 is the lowest that a plan may have, and 1 the highest.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from playout.microrts.engine.state import State
from playout.microrts.policies.script.plans import (
    HIGH,
    LOW,
    STYLES_START,
    as_records,
    plain_plan,
    roughen,
)
from playout.microrts.search.sandbox import Sandbox, draw_seed
from playout.runtime.memory import Array

_SENSIBLE = {
    "gatherers": 2.5,
    "gatherers_per_step": 0.3,
    "workers_first": 3,
    "barracks": 2.5,
    "surplus": 1,
    "levy": 1,
    "alarm": 2,
    "tidiness": 2,
    "caution": 0.7,
    "expand_below": 5,
    "light": -0.3,
    "heavy": -0.3,
    "ranged": -0.3,
    "forward": -0.5,
}
FOUNDERS = {
    "worker": plain_plan(**_SENSIBLE | {"gatherers": 1.5, "militia": 5, "barracks": 0.5}),
    **{kind: plain_plan(**_SENSIBLE | {kind: 0.7}) for kind in ("light", "heavy", "ranged")},
}
_PAIRS = 16  # of opposite trials, for each lineage and generation; each plays both seats
_SPREAD = 0.1  # of a trial around its lineage
_MOMENTUM = 0.7
_SIZE_MEMORY = 0.95
_LEAST_SIZE = 1e-9
_DIFFICULTY = 2.0  # how much more often an opponent is drawn for being strong
_DIFFICULTY_RATE = 0.1
_FINAL_OPPONENTS = 32  # for each plan and map


def in_spans(numbers: Array) -> Array:
    return (numbers - LOW) / (HIGH - LOW)


def in_numbers(spans: Array) -> Array:
    return LOW + np.clip(spans, 0, 1) * (HIGH - LOW)


@dataclass
class Climber:
    """Adam, with one step size for each row. It is in NumPy, since tuning needs no JAX."""

    place: Array
    drift: Array | float = 0.0
    size: Array | float = 0.0
    steps: int = 0

    def climb(self, slope: Array, rate: float) -> None:
        self.steps += 1
        self.drift += (1 - _MOMENTUM) * (slope - self.drift)
        self.size += (1 - _SIZE_MEMORY) * (slope**2 - self.size)
        scale = np.sqrt(np.mean(self.size, -1, keepdims=True) / (1 - _SIZE_MEMORY**self.steps))
        self.place = np.clip(self.place + rate * self.drift / (scale + _LEAST_SIZE), 0, 1)

    def save(self, name: str) -> dict[str, Array]:
        return {f"{name}/{field}": np.array(value) for field, value in vars(self).items()}

    def restore(self, name: str, arrays: Mapping[str, Array]) -> None:
        self.place = arrays[f"{name}/place"]
        self.drift = arrays[f"{name}/drift"].copy()
        self.size = arrays[f"{name}/size"].copy()
        self.steps = int(arrays[f"{name}/steps"])


class League:
    """`rng` is all its chance. `history` is [generation, lineage, number]."""

    def __init__(self, start: State, rng: np.random.Generator, founders: Array) -> None:
        self._start = start
        self.rng = rng
        self._sandbox = Sandbox(start)
        self.lineages = Climber(founders[:, :STYLES_START])
        self.history: list[Array] = []
        self.strengths = np.zeros(len(founders))

    @property
    def cycles(self) -> int:
        """That it has simulated."""
        return self._sandbox.cycles

    def plans(self, styles: Array) -> Array:
        return np.hstack([self.lineages.place, np.tile(styles, (len(self.strengths), 1))])

    def slopes(self, styles: Array) -> Array:
        """[lineage, number]: which way each does better."""
        self.history.append(plans := self.plans(styles))
        centres = plans.repeat(_PAIRS, 0)
        nudges = self.rng.normal(size=centres.shape)
        up, down = self._values(np.stack([centres + _SPREAD * nudges, centres - _SPREAD * nudges]))
        strengths = (up + down).reshape(-1, _PAIRS).mean(1) / 2
        self.strengths += _DIFFICULTY_RATE * (strengths - self.strengths)
        return ((up - down)[:, None] * nudges).reshape(len(plans), _PAIRS, -1).mean(1)

    def judge(self, plans: Array) -> Array:
        """[plan]: each one's mean value against this league."""
        return self._values(plans[:, None].repeat(_FINAL_OPPONENTS, 1)).mean(1)

    def _values(self, trials: Array) -> Array:
        """[row, column] for [row, column, number] plans. A column has one opponent and seed."""
        rows, columns, _ = trials.shape
        own = in_numbers(trials.reshape(rows * columns, -1))
        plans = as_records(np.vstack([self._opponents(columns), own]))
        seeds = [draw_seed(self.rng) for _ in range(columns)]
        values = [
            self._sandbox.duel(self._start, plans, columns + at, at % columns, seeds[at % columns])
            for at in range(len(own))
        ]
        return np.reshape(values, (rows, columns))

    def _opponents(self, count: int) -> Array:
        """Mostly strong and recent ones, each a little changed; not in spans."""
        weights = np.exp(_DIFFICULTY * self.strengths)
        rng = self.rng
        lineages = rng.choice(len(weights), count, p=weights / weights.sum())
        ages = (np.sqrt(rng.random(count)) * len(self.history)).astype(int)
        drawn = np.array([self.history[age][one] for age, one in zip(ages, lineages, strict=True)])
        return roughen(in_numbers(drawn + rng.normal(0, _SPREAD / 2, drawn.shape)), rng)
