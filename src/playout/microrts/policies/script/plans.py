"""A plan: the numbers that make one script of the family. Each has a span, for tuning."""

from typing import NamedTuple

import numpy as np

from playout.runtime.memory import Array, layout


class Span(NamedTuple):
    low: float
    high: float
    plain: float  # in the simplest script, which is a rush


STRATEGY = {
    "gatherers": Span(0.25, 6, 1),  # for each base that has piles
    "gatherers_per_step": Span(0, 0.8, 0),  # more, for each step between the two
    "militia": Span(-2, 6, 0),  # its square is the number of workers kept for fighting
    "levy": Span(0, 2, 0),  # workers are trained until the force at home is this × the intruders'
    "workers_first": Span(1, 9, 1),  # before the first barracks
    "barracks": Span(0, 5, 1),  # at most
    "surplus": Span(-5, 6, 3),  # the stock beyond its cost at which another barracks is wanted
    "light": Span(-1, 1, 0),  # the shares of the army
    "heavy": Span(-1, 1, 0),
    "ranged": Span(-1, 1, 0),
    "expand_below": Span(-30, 60, 0),  # with less in the piles at home, a base is built at others
    "forward": Span(-2, 1, 0),  # a site's merit for each step toward the enemy
    "tidiness": Span(0, 4, 0),  # the steps that it is worth to keep new units off the lanes
    # These two choose among piles while those wall the enemy off.
    "spread": Span(-0.5, 1, 0),  # the steps that each resource in a pile is worth
    "dig": Span(-1, 4, 1),  # and each step nearer to the enemy
    "muster": Span(-10, 40, 0),  # the force that an attack waits for
    "odds": Span(-0.5, 1.5, 0),  # and its least ratio to that of the enemy's soldiers
    "caution": Span(-0.5, 2, 0),  # the least ratio at which a unit closes with those near it
    "boldness": Span(-0.5, 2.5, 0),  # added to each style's `onward`, `work` and `strike`
    "guard": Span(2, 16, 8),  # an enemy this close to a base is an intruder
    "rally": Span(2, 12, 3),  # how far from home the army waits
    "alarm": Span(0, 4, 0),  # a gatherer heeds an enemy with this many steps to go
    "spare_buildings": Span(-4, 12, 0),  # steps added to such a target's distance
    "spare_workers": Span(-4, 6, 0),
}
# How a unit near enemies scores its choices. Harm is the share of its hit points that a blow takes;
# gain is the same share of the enemy's, times their ratio of force.
STYLE_SPANS = {
    "onward": Span(0.6, 3, 1),  # the step toward its goal
    "stay": Span(-1.5, 0.4, 0),
    "work": Span(-2, 4, 1),  # a gatherer's errand
    "strike": Span(0, 6, 5),
    "trapped": Span(-6, 1, 0),  # × the harm of those that it could escape now, but not after a blow
    "caught": Span(-4, 1, 0),  # × the harm of those that can hit it while it is busy
    "exposed": Span(-3, 1, 0),  # × the harm of those in range there that it cannot hit back
    "contact": Span(-3, 1, 0),  # × the harm of those that it can
    "verge": Span(-2, 2, 0),  # × the harm of those a step from having it in range
    "outranged": Span(-2, 2, 0),  # the same, of those with a longer range
    "reach": Span(-1, 3, 0),  # × the best gain in its range there
    "free_blow": Span(-1, 4, 0),  # the same, of an enemy that is busy until the blow lands
    "feint": Span(-1, 4, 0),  # the same, of one that is lost if it moves just before the unit comes
    "support": Span(-1, 3, 0),  # × the friends beside an enemy in its range there
    "press": Span(-1, 3, 0),  # × its side's lead nearby, for a step toward the nearest enemy
}
STYLES = ("gatherer", "militia", "melee", "ranged")
GATHERER, MILITIA, MELEE, RANGED = range(len(STYLES))

# Above a half, units fight as the rushes do: they ignore where an enemy is going, and wait long.
_NAIVETY = {"naivety": Span(0, 1, 0)}
SPANS = (
    STRATEGY
    | _NAIVETY
    | {f"{style}.{name}": span for style in STYLES for name, span in STYLE_SPANS.items()}
)
LOW, HIGH, PLAIN = np.array(list(SPANS.values()), np.float32).T
STYLES_START = len(STRATEGY)  # at the naivety
_MIX = np.array([list(SPANS).index(name) for name in ("light", "heavy", "ranged")])
_FURTHER_CHANGES = 1  # in a variant, on average
_PLAIN_SHARE, _NAIVE_SHARE, _REMIXED_SHARE = 0.5, 0.3, 0.4  # of opponents

STYLE = layout(**dict.fromkeys(STYLE_SPANS, np.float32))
PLAN = layout(**dict.fromkeys(STRATEGY | _NAIVETY, np.float32), styles=(STYLE, len(STYLES)))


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
    variants, shape = np.tile(plan, (count, 1)), (count, STYLES_START)
    is_changed = rng.random(shape) < _FURTHER_CHANGES / STYLES_START
    is_changed[np.arange(count), rng.integers(STYLES_START, size=count)] = True
    drawn = rng.uniform(LOW[:STYLES_START], HIGH[:STYLES_START], shape)
    np.copyto(variants[:, :STYLES_START], drawn, where=is_changed)
    return variants


def as_records(plans: Array) -> Array:
    """[plan, number] as PLAN records."""
    return np.ascontiguousarray(plans, np.float32).view(PLAN).reshape(-1)
