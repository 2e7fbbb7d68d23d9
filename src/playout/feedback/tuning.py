"""Tuning the champion's plans by self-play.

Each map has a league of lineages, which start from different rushes. A lineage climbs, by an
evolution strategy, against its league's present and past plans. The styles are common to all.
At the end, the plans that together do best on all maps are kept.

Numbers here are in spans: 0 is the lowest that a plan may have, and 1 the highest.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from playout.arena.entrants import name_maps
from playout.formats.maps import COMPETITION_MAPS, TableLike
from playout.rts.state import State
from playout.runtime.errors import whole_number
from playout.runtime.files import PathLike
from playout.runtime.memory import Array
from playout.runtime.outputs import check_writable
from playout.runtime.rng import check_seed
from playout.runtime.workers import Pool, open_pool
from playout.strategy.plans import HIGH, LOW, STYLES_START, as_records, plain_plan, roughen
from playout.strategy.portfolio import MAX_PLANS, save_portfolio
from playout.strategy.sandbox import Sandbox, draw_seed

MAPS = (*COMPETITION_MAPS, "generated12x12-101", "generated24x24-102")
MAX_GENERATIONS = 10**5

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
_FIRST_RATE, _RATE_FALL = 0.035, 0.7  # of climbing, and the share of that lost by the end
_MOMENTUM, _SIZE_MEMORY, _LEAST_SIZE = 0.7, 0.95, 1e-9
_MENACE, _MENACE_RATE = 2.0, 0.1  # how much more often an opponent is drawn for being strong
_FINAL_OPPONENTS = 32  # for each plan and map
_COVER_SHARPNESS = 5.0


def _in_spans(numbers: Array) -> Array:
    return (numbers - LOW) / (HIGH - LOW)


def _in_numbers(spans: Array) -> Array:
    return LOW + np.clip(spans, 0, 1) * (HIGH - LOW)


@dataclass
class _Climber:
    """Adam, with one step size for each row."""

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


class _League:
    def __init__(self, start: State, rng: np.random.Generator, founders: Array) -> None:
        self._start, self._rng, self._sandbox = start, rng, Sandbox(start)
        self.lineages = _Climber(founders[:, :STYLES_START])
        self._history: list[Array] = []  # [generation, lineage, number]
        self._strengths = np.zeros(len(founders))

    def plans(self, styles: Array) -> Array:
        return np.hstack([self.lineages.place, np.tile(styles, (len(self._strengths), 1))])

    def slopes(self, styles: Array) -> Array:
        """[lineage, number]: which way each does better."""
        self._history.append(plans := self.plans(styles))
        centres = plans.repeat(_PAIRS, 0)
        nudges = self._rng.normal(size=centres.shape)
        up, down = self._values(np.stack([centres + _SPREAD * nudges, centres - _SPREAD * nudges]))
        strengths = (up + down).reshape(-1, _PAIRS).mean(1) / 2
        self._strengths += _MENACE_RATE * (strengths - self._strengths)
        return ((up - down)[:, None] * nudges).reshape(len(plans), _PAIRS, -1).mean(1)

    def judge(self, plans: Array) -> Array:
        """[plan]: each one's mean value against this league."""
        return self._values(plans[:, None].repeat(_FINAL_OPPONENTS, 1)).mean(1)

    def _values(self, trials: Array) -> Array:
        """[row, column] for [row, column, number] plans. A column has one opponent and seed."""
        rows, columns, _ = trials.shape
        own = _in_numbers(trials.reshape(rows * columns, -1))
        plans = as_records(np.vstack([self._opponents(columns), own]))
        seeds = [draw_seed(self._rng) for _ in range(columns)]
        values = [
            self._sandbox.duel(self._start, plans, columns + at, at % columns, seeds[at % columns])
            for at in range(len(own))
        ]
        return np.reshape(values, (rows, columns))

    def _opponents(self, count: int) -> Array:
        """Mostly strong and recent ones, each a little changed; not in spans."""
        weights, rng = np.exp(_MENACE * self._strengths), self._rng
        lineages = rng.choice(len(weights), count, p=weights / weights.sum())
        ages = (np.sqrt(rng.random(count)) * len(self._history)).astype(int)
        drawn = np.array([self._history[age][one] for age, one in zip(ages, lineages, strict=True)])
        return roughen(_in_numbers(drawn + rng.normal(0, _SPREAD / 2, drawn.shape)), rng)


def tune(
    out: PathLike,
    maps: Any = None,
    *,
    generations: int = 100,
    plans: int = 16,
    table: TableLike | None = None,
    seed: int = 0,
    workers: int | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> dict[str, dict[str, float]]:
    """Write a file of plans. Returns, by plan and map, the mean value against that map's league."""
    generations = whole_number("the number of generations", generations, 1, MAX_GENERATIONS)
    count = whole_number("the number of plans", plans, 1, MAX_PLANS)
    states = name_maps(MAPS if maps is None else maps, table, None)
    rngs = np.random.default_rng(check_seed(seed)).spawn(len(states))
    check_writable(out)
    founders = _in_spans(np.array([*FOUNDERS.values()]))
    leagues = [_League(*each, founders) for each in zip(states.values(), rngs, strict=True)]
    styles = _Climber(founders[0, STYLES_START:])
    with open_pool(workers) as pool:
        for generation in range(generations):
            progress(generation, generations)
            slopes = _in_each(pool, leagues, partial(_League.slopes, styles=styles.place))
            rate = _FIRST_RATE * (1 - _RATE_FALL * generation / generations)
            styles.climb(slopes[:, :, STYLES_START:].mean((0, 1)), rate)
            for league, slope in zip(leagues, slopes, strict=True):
                league.lineages.climb(slope[:, :STYLES_START], rate)
        found = np.vstack([league.plans(styles.place) for league in leagues])
        values = _in_each(pool, leagues, partial(_League.judge, plans=found))
    names = [f"{founder} on {name}" for name in states for founder in FOUNDERS]
    chosen = {names[index]: index for index in _cover(values, count)}
    save_portfolio(out, {name: _in_numbers(found[index]) for name, index in chosen.items()})
    return {
        name: dict(zip(states, values[:, index].tolist(), strict=True))
        for name, index in chosen.items()
    }


def _in_each(pool: Pool, leagues: list[_League], work: Callable[[_League], Array]) -> Array:
    futures = [pool.submit(work, league) for league in leagues]
    return np.array([future.result() for future in futures])


def _cover(values: Array, count: int) -> list[int]:
    """Given [map, plan] values, choose plans one by one so that each map has good ones."""
    merits, chosen = np.exp(_COVER_SHARPNESS * values), list[int]()
    for _ in range(min(count, values.shape[1])):
        totals = np.log(merits[:, chosen].sum(1, keepdims=True) + merits).sum(0)
        totals[chosen] = -np.inf
        chosen.append(int(totals.argmax()))
    return chosen
