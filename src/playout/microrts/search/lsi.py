"""The three stages of LSI (Shleyfman, Komenda and Domshlak 2014), on the arms of a tree's root."""

import math

import numpy as np

from playout.microrts.engine.joint import begin_joint
from playout.microrts.engine.layout import as_state
from playout.microrts.engine.rules import as_rules
from playout.microrts.policies.odds_cache import as_odds_cache
from playout.microrts.policies.stochastic import ScratchRecord, as_policy, as_scratch
from playout.microrts.search.picking import arm_fits, pick, pick_by_weight
from playout.microrts.search.rollout import sample_value
from playout.microrts.search.tree import (
    PICK,
    ROOT,
    TreeRecord,
    arms_of,
    as_tree,
    credit,
    groups_of,
    node_at,
    play_picks,
)
from playout.microrts.search.workspace import SearchBuffers
from playout.runtime.jit import entry, kernel
from playout.runtime.memory import Array, Bytes, array_at

LOWEST_WEIGHT = 0.01  # of a unit's worst action


@entry
def run_lsi(
    buffers: SearchBuffers,
    candidates: Array,
    totals: Array,
    visits: Array,
    first: int,
    playouts: int,
) -> None:
    """Run playouts from an expanded root, numbered from `first`.

    With `candidates` ([k, groups] picks) they take turns, and `totals` and `visits` ([k]) grow.
    With none, the arms take turns and are credited: that is the estimating stage.
    """
    rules = as_rules(buffers.rules)
    state = as_state(buffers.state)
    tree = as_tree(buffers.tree)
    root = node_at(tree, ROOT)
    odds_cache = as_odds_cache(buffers.odds_cache)
    for turn in range(first, first + playouts):
        if len(candidates):
            picks = candidates[turn % len(candidates)]
        else:
            _pick_around(tree, turn % root.arm_count, odds_cache.scratch)
            picks = array_at(tree.picks, 0, PICK, root.group_count)
        play_picks(rules, state, tree, ROOT, picks)
        value = sample_value(rules, state, as_policy(buffers.rollout), odds_cache, tree.valuation)
        if len(candidates):
            totals[turn % len(candidates)] += value
            visits[turn % len(candidates)] += 1
        else:
            credit(tree, root, picks, value)
    tree.playouts += playouts


@kernel
def _pick_around(tree: TreeRecord, wanted: int, scratch: ScratchRecord) -> None:
    """A uniformly random joint action that holds the arm `wanted`, if that still fits."""
    root = node_at(tree, ROOT)
    begin_joint(scratch.joint, root.budget)
    for index in range(root.group_count):
        group = groups_of(tree, root)[index]
        if 0 <= wanted - group.first < group.count and arm_fits(
            scratch, arms_of(tree, root)[wanted]
        ):
            pick(tree, root, index, wanted, scratch)
        else:
            for each in range(group.count):
                scratch.weights[each] = 1
            pick_by_weight(tree, root, index, scratch)


@entry
def weigh_estimates(tree_buffer: Bytes, entropies: Array) -> None:
    """Turn the arms' means into their priors, and fill in each group's entropy."""
    tree = as_tree(tree_buffer)
    root = node_at(tree, ROOT)
    arms = arms_of(tree, root)
    for index, group in enumerate(groups_of(tree, root)):
        lowest = np.inf
        total = 0.0
        entropy = 0.0
        for each in range(group.count):
            lowest = min(lowest, arms[group.first + each].mean)
        for each in range(group.count):
            total += arms[group.first + each].mean - lowest + LOWEST_WEIGHT
        for each in range(group.count):
            arm = arms[group.first + each]
            arm.prior = (arm.mean - lowest + LOWEST_WEIGHT) / total
            entropy -= arm.prior * math.log(arm.prior)
        entropies[index] = entropy


@entry
def generate(tree_buffer: Bytes, scratch_buffer: Bytes, turns: Array, candidates: Array) -> None:
    """Fill `candidates` ([k, groups]) by the priors, the groups choosing in the order `turns`."""
    tree = as_tree(tree_buffer)
    scratch = as_scratch(scratch_buffer)
    root = node_at(tree, ROOT)
    for row in range(len(candidates)):
        begin_joint(scratch.joint, root.budget)
        for index in turns:
            group = groups_of(tree, root)[index]
            for each in range(group.count):
                scratch.weights[each] = arms_of(tree, root)[group.first + each].prior
            pick_by_weight(tree, root, index, scratch)
            candidates[row, index] = tree.picks[index]


def candidate_count(playouts: int) -> int:
    """The fewest candidates, from 2 up, that leave each at most one playout in the first round."""
    count = 2
    while playouts // count // (count - 1).bit_length() > 1:
        count += 1
    return count


def halving_plan(playouts: int, candidates: int) -> list[tuple[int, int]]:
    """For each round: the candidates in it, and the playouts that each of them gets."""
    rounds = candidates.bit_length() - 1
    sizes = [candidates >> halvings for halvings in range(rounds)]
    spare = playouts - sum(playouts // rounds // size * size for size in sizes)
    plan = []
    for size in sizes:
        extra, spare = divmod(spare, size)
        plan.append((size, playouts // rounds // size + extra))
    return plan
