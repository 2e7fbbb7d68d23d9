"""A plan: the numbers that make one script of the family. Each has a span, for tuning."""

from typing import Any, NamedTuple

import numpy as np

from playout.runtime.memory import Array
from playout.runtime.records import Float32, Record, Records, array, layout


class Span(NamedTuple):
    low: float
    high: float
    plain: float  # in the simplest script, which is a rush


def _span(low: float, high: float, plain: float) -> Any:
    return Span(low, high, plain)


def _spans(kind: type[Record]) -> dict[str, Span]:
    return {name: span for name, span in vars(kind).items() if isinstance(span, Span)}


class StyleRecord(Record):
    """How a unit near enemies scores its choices.

    Harm is the share of its hit points that a blow takes. Gain is the same share of the enemy's,
    times their ratio of force.
    """

    onward: Float32 = _span(0.6, 3, 1)  # the step toward its goal
    stay: Float32 = _span(-1.5, 0.4, 0)
    work: Float32 = _span(-2, 4, 1)  # a gatherer's errand
    strike: Float32 = _span(0, 6, 5)
    trapped: Float32 = _span(
        -6, 1, 0
    )  # × the harm of those that it could escape now, but not after a blow
    caught: Float32 = _span(-4, 1, 0)  # × the harm of those that can hit it while it is busy
    exposed: Float32 = _span(-3, 1, 0)  # × the harm of those in range there that it cannot hit back
    contact: Float32 = _span(-3, 1, 0)  # × the harm of those that it can
    verge: Float32 = _span(-2, 2, 0)  # × the harm of those a step from having it in range
    outranged: Float32 = _span(-2, 2, 0)  # the same, of those with a longer range
    reach: Float32 = _span(-1, 3, 0)  # × the best gain in its range there
    free_blow: Float32 = _span(-1, 4, 0)  # the same, of an enemy that is busy until the blow lands
    feint: Float32 = _span(
        -1, 4, 0
    )  # the same, of one that is lost if it moves just before the unit comes
    support: Float32 = _span(-1, 3, 0)  # × the friends beside an enemy in its range there
    press: Float32 = _span(
        -1, 3, 0
    )  # × its side's lead nearby, for a step toward the nearest enemy


STYLE = layout(StyleRecord)
STYLES = ("gatherer", "militia", "melee", "ranged")
GATHERER, MILITIA, MELEE, RANGED = range(len(STYLES))


class PlanRecord(Record):
    gatherers: Float32 = _span(0.25, 6, 1)  # for each base that has piles
    gatherers_per_step: Float32 = _span(0, 0.8, 0)  # more, for each step between the two
    militia: Float32 = _span(-2, 6, 0)  # its square is the number of workers kept for fighting
    levy: Float32 = _span(
        0, 2, 0
    )  # workers are trained until the force at home is this × the intruders'
    workers_first: Float32 = _span(1, 9, 1)  # before the first barracks
    barracks: Float32 = _span(0, 5, 1)  # at most
    surplus: Float32 = _span(
        -5, 6, 3
    )  # the stock beyond its cost at which another barracks is wanted
    light: Float32 = _span(-1, 1, 0)  # the shares of the army
    heavy: Float32 = _span(-1, 1, 0)
    ranged: Float32 = _span(-1, 1, 0)
    expand_below: Float32 = _span(
        -30, 60, 0
    )  # with less in the piles at home, a base is built at others
    forward: Float32 = _span(-2, 1, 0)  # a site's merit for each step toward the enemy
    tidiness: Float32 = _span(0, 4, 0)  # the steps that it is worth to keep new units off the lanes
    # These two choose among piles while those wall the enemy off.
    spread: Float32 = _span(-0.5, 1, 0)  # the steps that each resource in a pile is worth
    dig: Float32 = _span(-1, 4, 1)  # and each step nearer to the enemy
    muster: Float32 = _span(-10, 40, 0)  # the force that an attack waits for
    odds: Float32 = _span(-0.5, 1.5, 0)  # and its least ratio to that of the enemy's soldiers
    caution: Float32 = _span(
        -0.5, 2, 0
    )  # the least ratio at which a unit closes with those near it
    boldness: Float32 = _span(-0.5, 2.5, 0)  # added to each style's `onward`, `work` and `strike`
    guard: Float32 = _span(2, 16, 8)  # an enemy this close to a base is an intruder
    rally: Float32 = _span(2, 12, 3)  # how far from home the army waits
    alarm: Float32 = _span(0, 4, 0)  # a gatherer heeds an enemy with this many steps to go
    spare_buildings: Float32 = _span(-4, 12, 0)  # steps added to such a target's distance
    spare_workers: Float32 = _span(-4, 6, 0)
    # Above a half, units fight as the rushes do: they wait long, and ignore where enemies go.
    naivety: Float32 = _span(0, 1, 0)
    styles: Records[StyleRecord] = array(STYLE, len(STYLES))


PLAN = layout(PlanRecord)
SPANS = _spans(PlanRecord) | {
    f"{style}.{name}": span for style in STYLES for name, span in _spans(StyleRecord).items()
}
LOW, HIGH, PLAIN = np.array(list(SPANS.values()), np.float32).T
STYLES_START = list(SPANS).index("naivety")  # the numbers before it are the strategy
_MIX = np.array([list(SPANS).index(name) for name in ("light", "heavy", "ranged")])
_FURTHER_CHANGES = 1  # in a variant, on average
# Shares of opponents.
_PLAIN_SHARE = 0.5
_NAIVE_SHARE = 0.3
_REMIXED_SHARE = 0.4


def plain_plan(**changes: float) -> Array:
    """[number]: a plan, in the order of SPANS."""
    return np.array([changes.get(name, span.plain) for name, span in SPANS.items()], np.float32)


def roughen(plans: Array, rng: np.random.Generator) -> Array:
    """[plan, number]: opponents like these, of whom some fight plainly or train another army."""
    rough = plans.copy()
    draws = rng.random(len(plans))
    rough[draws < _PLAIN_SHARE, STYLES_START:] = PLAIN[STYLES_START:]
    rough[draws < _NAIVE_SHARE, STYLES_START] = 1
    remixed = np.flatnonzero(rng.random(len(plans)) < _REMIXED_SHARE)
    rough[np.ix_(remixed, _MIX)] = rng.uniform(LOW[_MIX], HIGH[_MIX], (len(remixed), len(_MIX)))
    return rough


def vary(plan: Array, count: int, rng: np.random.Generator) -> Array:
    """[variant, number]: a plan, with one or more numbers of its strategy drawn afresh."""
    variants = np.tile(plan, (count, 1))
    shape = (count, STYLES_START)
    is_changed = rng.random(shape) < _FURTHER_CHANGES / STYLES_START
    is_changed[np.arange(count), rng.integers(STYLES_START, size=count)] = True
    drawn = rng.uniform(LOW[:STYLES_START], HIGH[:STYLES_START], shape)
    np.copyto(variants[:, :STYLES_START], drawn, where=is_changed)
    return variants


def as_records(plans: Array) -> Array:
    """[plan, number] as PLAN records."""
    return np.ascontiguousarray(plans, np.float32).view(PLAN).reshape(-1)
