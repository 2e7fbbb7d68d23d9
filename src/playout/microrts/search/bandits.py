"""The local bandits. Each fills `scratch.weights` for a unit's arms, and one is drawn by those."""

import math

import numpy as np

from playout.microrts.policies.stochastic import ScratchRecord
from playout.microrts.search.picking import arm_fits
from playout.microrts.search.tree import ArmRecord, GroupRecord
from playout.runtime.bits import select
from playout.runtime.jit import inline, kernel
from playout.runtime.records import Flag, Float64, Int64, Record, Records, layout
from playout.runtime.rng import below

BANDITS = ("greedy", "puct")
_GREEDY, _PUCT = range(len(BANDITS))


class NaiveRecord(Record):
    epsilon0: Float64  # the chance of exploring a node that has children
    epsilon_local: Float64  # the prior's share in a unit's draw
    epsilon_global: Float64  # the chance of a random child when exploiting
    depth: Int64
    tries_all_first: Flag  # Java's ε-greedy rule; else the paper's
    bandit: Int64  # its place in BANDITS
    exploration: Float64  # PUCT's constant


NAIVE = layout(NaiveRecord)


@inline
def weigh_arms(
    arms: Records[ArmRecord], group: GroupRecord, scratch: ScratchRecord, settings: NaiveRecord
) -> None:
    if settings.bandit == _GREEDY:
        _greedy(arms, group, scratch, settings)
    else:
        _puct(arms, group, scratch, settings.exploration)


@inline
def _greedy(
    arms: Records[ArmRecord], group: GroupRecord, scratch: ScratchRecord, settings: NaiveRecord
) -> None:
    """Informed ε-greedy."""
    weights = scratch.weights
    if settings.tries_all_first and group.untried:
        for each in range(group.count):
            arm = arms[group.first + each]
            weights[each] = arm.prior * (arm.visits == 0)
        return
    best = 0
    best_mean = -np.inf
    ties = 1
    for each in range(group.count):
        arm = arms[group.first + each]
        weights[each] = settings.epsilon_local * arm.prior
        is_better = arm.mean > best_mean
        if not settings.tries_all_first:
            ties = select(is_better, 1, ties + (arm.mean == best_mean))
            is_better = arm.mean >= best_mean and below(scratch.rng, ties) == 0
        best = select(is_better, each, best)
        best_mean = max(best_mean, arm.mean)
    weights[best] += 1 - settings.epsilon_local


@kernel
def _puct(
    arms: Records[ArmRecord], group: GroupRecord, scratch: ScratchRecord, exploration: float
) -> None:
    """Of the arms that fit, those with the highest mean + c × prior × sqrt(N + 1) / (1 + n).

    An untried arm has the mean of all the unit's playouts.
    """
    visits = total = 0.0
    for each in range(group.count):
        arm = arms[group.first + each]
        visits = visits + arm.visits
        total = total + arm.visits * arm.mean
    usual = total / max(visits, 1)
    bonus = exploration * math.sqrt(visits + 1)
    best = -np.inf
    for each in range(group.count):
        arm = arms[group.first + each]
        score = select(arm.visits == 0, usual, arm.mean) + bonus * arm.prior / (1 + arm.visits)
        scratch.weights[each] = select(arm_fits(scratch, arm), score, -np.inf)
        best = max(best, scratch.weights[each])
    for each in range(group.count):
        scratch.weights[each] = scratch.weights[each] == best
