"""Tuning the champion's plans by self-play.

Each map has a league of lineages, which start from different rushes. A lineage climbs, by an
evolution strategy, against its league's present and past plans. The styles are common to all.
At the end, the plans that together do best on all maps are kept.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from playout.arena.entrants import name_maps
from playout.formats.files import PathLike
from playout.rts.state import State
from playout.runtime.errors import whole_number
from playout.runtime.memory import Array
from playout.runtime.rng import MAX_SEED, check_seed
from playout.runtime.workers import open_pool
from playout.strategy.plans import HIGH, LOW, PLAIN, STRATEGY, as_records, plain_plan
from playout.strategy.portfolio import MAX_PLANS, save_portfolio
from playout.strategy.sandbox import Sandbox

COMPETITION_MAPS = (
    *("basesWorkers8x8A", "FourBasesWorkers8x8", "NoWhereToRun9x8", "basesWorkers16x16A"),
    *("TwoBasesBarracks16x16", "DoubleGame24x24", "BWDistantResources32x32", "(4)BloodBath.scmB"),
)
MAPS = (*COMPETITION_MAPS, "generated12x12-101", "generated24x24-102")
GENERATIONS, KEPT = 150, 16

_SENSIBLE = {
    **{"gatherers": 2.5, "gatherers_per_step": 0.3, "workers_first": 3, "barracks": 2.5},
    **{"surplus": 1, "levy": 1, "alarm": 2, "tidiness": 2, "caution": 0.7, "expand_below": 5},
    **{"light": -0.3, "heavy": -0.3, "ranged": -0.3, "forward": -0.5},
}
_FOUNDERS = {
    "worker": plain_plan(**_SENSIBLE | {"gatherers": 1.5, "militia": 5, "barracks": 0.5}),
    **{kind: plain_plan(**_SENSIBLE | {kind: 0.7}) for kind in ("light", "heavy", "ranged")},
}
_SPLIT = len(STRATEGY)  # a plan's styles start here
_SPAN = HIGH - LOW
_PAIRS = 16  # of opposite trials, for each lineage and generation; each plays both seats
_SPREAD = 0.1  # of a trial around its lineage, in spans
_RATE = 0.025  # of climbing at first, in spans
_MOMENTUM, _SIZE_MEMORY = 0.7, 0.95
_PLAIN_SHARE = 0.25  # of opponents, that have plain styles
_MENACE = 2.0  # how much more often an opponent is drawn for being strong
_FINAL_GAMES = 96  # for each plan and map


@dataclass
class _Climber:
    """Adam, on numbers measured in spans."""

    place: Array
    drift: Array | float = 0.0
    size: Array | float = 0.0
    steps: int = 0

    def climb(self, slope: Array, rate: float) -> None:
        self.steps += 1
        self.drift += (1 - _MOMENTUM) * (slope - self.drift)
        self.size += (1 - _SIZE_MEMORY) * (slope**2 - self.size)
        scale = np.sqrt(np.mean(self.size, -1, keepdims=True) / (1 - _SIZE_MEMORY**self.steps))
        self.place = np.clip(self.place + rate * self.drift / (scale + 1e-9), 0, 1)


@dataclass
class _League:
    start: State
    rng: np.random.Generator
    lineages: _Climber  # [lineage, number of the strategy]
    sandbox: Sandbox
    history: list[Array] = field(default_factory=list)
    strengths: Array = field(default_factory=lambda: np.zeros(len(_FOUNDERS)))

    def plans(self, styles: Array) -> Array:
        return np.hstack([self.lineages.place, np.tile(styles, (len(_FOUNDERS), 1))])

    def opponents(self, count: int) -> Array:
        """Mostly strong and recent ones, each a little changed."""
        weights, rng = np.exp(_MENACE * self.strengths), self.rng
        lineages = rng.choice(len(weights), count, p=weights / weights.sum())
        ages = (np.sqrt(rng.random(count)) * len(self.history)).astype(int)
        drawn = np.array([self.history[age][each] for age, each in zip(ages, lineages, strict=True)])
        drawn += rng.normal(0, _SPREAD / 2, drawn.shape)
        drawn[rng.random(count) < _PLAIN_SHARE, _SPLIT:] = _in_spans(PLAIN)[_SPLIT:]
        return drawn

    def scores(self, trials: Array, opponents: Array) -> Array:
        """[trial, opponent] for [trial, opponent, number] plans: a mean over both seats."""
        shape, rivals = trials.shape[:2], np.arange(len(opponents))
        plans = np.vstack([opponents, trials.reshape(-1, trials.shape[2])])
        pairs = np.stack([np.arange(len(rivals), len(plans)), np.tile(rivals, shape[0])], 1)
        seeds = np.tile(self.rng.integers(MAX_SEED, size=len(rivals)), shape[0])
        records = as_records(_in_numbers(plans))
        first = self.sandbox.duels(self.start, records, pairs, seeds)
        second = self.sandbox.duels(self.start, records, pairs[:, ::-1].copy(), seeds)
        return (first - second).reshape(shape) / 2

    def slopes(self, styles: Array) -> Array:
        """[lineage, number]: which way each does better."""
        plans = self.plans(styles)
        self.history.append(plans)
        count = len(plans) * _PAIRS
        nudges, centres = self.rng.normal(size=(count, plans.shape[1])), plans.repeat(_PAIRS, 0)
        trials = np.stack([centres + _SPREAD * nudges, centres - _SPREAD * nudges])
        up, down = self.scores(trials, self.opponents(count))
        self.strengths += 0.1 * ((up + down).reshape(-1, _PAIRS).mean(1) / 2 - self.strengths)
        return ((up - down)[:, None] * nudges).reshape(len(plans), _PAIRS, -1).mean(1)


def _in_spans(numbers: Array) -> Array:
    return (numbers - LOW) / _SPAN


def _in_numbers(spans: Array) -> Array:
    return LOW + np.clip(spans, 0, 1) * _SPAN


def tune(
    out: PathLike,
    maps: Any = MAPS,
    *,
    generations: int = GENERATIONS,
    kept: int = KEPT,
    seed: int = 0,
    table: Any = None,
    workers: int | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> dict[str, dict[str, float]]:
    """Write a file of plans. Returns, by plan and map, the mean value against that map's league."""
    generations = whole_number("the number of generations", generations, 1, 10**6)
    kept = whole_number("the number of plans", kept, 1, MAX_PLANS)
    states, founders = name_maps(maps, table, None), _in_spans(np.array([*_FOUNDERS.values()]))
    rngs = np.random.default_rng(check_seed(seed)).spawn(len(states))
    leagues = [
        _League(state, rng, _Climber(founders[:, :_SPLIT]), Sandbox(state))
        for state, rng in zip(states.values(), rngs, strict=True)
    ]
    styles = _Climber(founders[0, _SPLIT:])
    with open_pool(workers) as pool:

        def in_all(work: Callable[[_League], Array]) -> Array:
            return np.array([each.result() for each in [pool.submit(work, each) for each in leagues]])

        for generation in range(generations):
            progress(generation, generations)
            slopes, rate = in_all(lambda league: league.slopes(styles.place)), _RATE * (1 - 0.7 * generation / generations)
            styles.climb(slopes[:, :, _SPLIT:].mean((0, 1)), rate)
            for league, slope in zip(leagues, slopes, strict=True):
                league.lineages.climb(slope[:, :_SPLIT], rate)
        plans = np.vstack([league.plans(styles.place) for league in leagues])
        trials = plans[:, None].repeat(_FINAL_GAMES // 2, 1)
        values = in_all(lambda league: league.scores(trials, league.opponents(_FINAL_GAMES // 2)).mean(1))
    names = [f"{founder} on {name}" for name in states for founder in _FOUNDERS]
    chosen = _cover(values, kept)
    save_portfolio(out, {names[index]: _in_numbers(plans[index]) for index in chosen})
    return {names[index]: dict(zip(states, values[:, index].tolist(), strict=True)) for index in chosen}


def _cover(values: Array, count: int) -> list[int]:
    """Given [map, plan] values, choose plans one by one so that each map has good ones."""
    chosen: list[int] = []
    merits = np.exp(_COVER_SHARPNESS * values)
    covered = np.zeros((len(values), 1))
    for _ in range(min(count, values.shape[1])):
        totals = np.log(covered + merits).sum(0)
        totals[chosen] = -np.inf
        chosen.append(int(totals.argmax()))
        covered += merits[:, chosen[-1:]]
    return chosen


_COVER_SHARPNESS = 5.0
