"""NaiveMCTS (Ontañón 2013). With a model as its prior and its playout policy, it is informed."""

import numpy as np

from playout.policies.chance import PolicyRecord, ScratchRecord, as_policy, as_scratch
from playout.rts.joint import begin_joint
from playout.rts.layout import StateRecord, as_state
from playout.rts.rules import RulesRecord, as_rules
from playout.runtime.bits import select
from playout.runtime.jit import entry, inline, kernel
from playout.runtime.memory import Array, Bytes, Record, layout, record_at
from playout.runtime.rng import Rng, below, shuffle, uniform
from playout.search.picking import pick, pick_by_weight
from playout.search.rollout import sample_value
from playout.search.tree import (
    NOBODY,
    ROOT,
    NodeRecord,
    TreeRecord,
    arms_of,
    as_tree,
    back_up,
    child_for_picks,
    children_of,
    expand,
    groups_of,
    has_room,
    load,
    node_at,
)

NAIVE = layout(
    epsilon0=np.float64,  # the chance of exploring a node that has children
    epsilon_local=np.float64,  # the prior's share in a unit's draw
    epsilon_global=np.float64,  # the chance of a random child when exploiting
    depth=np.int64,
    tries_all_first=np.bool_,  # Java's ε-greedy rule; else the paper's
)


@entry
def run_naive(
    rules_buffer: Bytes,
    state_buffer: Bytes,
    tree_buffer: Bytes,
    rollout_buffer: Bytes,
    scratch_buffer: Bytes,
    prior_buffer: Bytes,
    settings_buffer: Bytes,
    playouts: int,
    can_enlarge: bool,
) -> int:
    """Add up to `playouts` playouts to a planted tree, and return how many.

    When the tree is full it returns early if Python `can_enlarge` it, and else adds no more nodes.
    """
    rules, state, tree = as_rules(rules_buffer), as_state(state_buffer), as_tree(tree_buffer)
    scratch, settings = as_scratch(scratch_buffer), record_at(settings_buffer, 0, NAIVE)
    for done in range(playouts):
        if has_room(rules, tree):
            leaf = _descend(rules, state, tree, as_policy(prior_buffer), scratch, settings)
        elif can_enlarge:
            return done
        else:
            leaf = _descend_full_tree(tree, scratch.rng, settings)
        load(tree, state, leaf)
        value = sample_value(rules, state, as_policy(rollout_buffer), scratch, tree.valuation)
        back_up(tree, leaf, value)
    return playouts


@inline
def _descend(
    rules: RulesRecord,
    state: StateRecord,
    tree: TreeRecord,
    prior: PolicyRecord,
    scratch: ScratchRecord,
    settings: Record,
) -> int:
    """The node to play out from: a finished game, one at the depth limit, or a new child."""
    offset = ROOT
    while True:
        node = node_at(tree, offset)
        if node.mover == NOBODY or node.depth >= settings.depth:
            return offset
        if node.child_count and uniform(scratch.rng) >= settings.epsilon0:
            offset = _exploit(tree, node, scratch.rng, settings.epsilon_global)
            continue
        if node.group_count == 0:
            expand(rules, state, tree, offset, prior, scratch)
        _explore(tree, node, scratch, settings)
        offset = child_for_picks(rules, state, tree, offset, scratch.rng)
        if node_at(tree, offset).visits == 0:
            return offset


@kernel
def _descend_full_tree(tree: TreeRecord, rng: Rng, settings: Record) -> int:
    offset = ROOT
    while node_at(tree, offset).child_count:
        offset = _exploit(tree, node_at(tree, offset), rng, settings.epsilon0)
    return offset


@inline
def _exploit(tree: TreeRecord, node: NodeRecord, rng: Rng, epsilon: float) -> int:
    place = below(rng, node.child_count) if epsilon > 0 and uniform(rng) < epsilon else 0
    return children_of(tree, node)[place].node


@kernel
def _explore(tree: TreeRecord, node: NodeRecord, scratch: ScratchRecord, settings: Record) -> None:
    """Let the local bandits choose, in random order."""
    turns = scratch.slots
    for index in range(node.group_count):
        turns[index] = index
    shuffle(scratch.rng, turns, node.group_count)
    begin_joint(scratch.joint, node.budget)
    for turn in range(node.group_count):
        group = groups_of(tree, node)[turns[turn]]
        if group.count == 1:
            pick(tree, node, turns[turn], group.first, scratch)
        else:
            _weigh_arms(arms_of(tree, node), group, scratch, settings)
            pick_by_weight(tree, node, turns[turn], scratch)


@inline
def _weigh_arms(arms: Array, group: Record, scratch: ScratchRecord, settings: Record) -> None:
    """Informed ε-greedy, as weights."""
    weights = scratch.weights
    if settings.tries_all_first and group.untried:
        for each in range(group.count):
            arm = arms[group.first + each]
            weights[each] = arm.prior * (arm.visits == 0)
        return
    best, best_mean, ties = 0, -np.inf, 1
    for each in range(group.count):
        arm = arms[group.first + each]
        weights[each] = settings.epsilon_local * arm.prior
        is_better = arm.mean > best_mean
        if not settings.tries_all_first:
            ties = select(is_better, 1, ties + (arm.mean == best_mean))
            is_better = arm.mean >= best_mean and below(scratch.rng, ties) == 0
        best, best_mean = select(is_better, each, best), max(best_mean, arm.mean)
    weights[best] += 1 - settings.epsilon_local
