"""NaiveMCTS (Ontañón 2013). With a model as its prior and its playout policy, it is informed."""

from typing import Any

from playout.microrts.engine.joint import begin_joint
from playout.microrts.engine.layout import StateRecord, as_state
from playout.microrts.engine.rules import RulesRecord, as_rules
from playout.microrts.policies.odds_cache import as_odds_cache
from playout.microrts.policies.stochastic import PolicyRecord, ScratchRecord, as_policy
from playout.microrts.search.bandits import NAIVE, NaiveRecord, weigh_arms
from playout.microrts.search.picking import pick, pick_by_weight
from playout.microrts.search.rollout import sample_value
from playout.microrts.search.tree import (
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
from playout.microrts.search.workspace import SearchBuffers
from playout.runtime.jit import entry, inline, kernel
from playout.runtime.memory import Bytes, record_at
from playout.runtime.rng import RngRecord, below, shuffle, uniform


@entry
def run_naive(
    buffers: SearchBuffers, prior: Bytes, settings: Bytes, playouts: int, can_enlarge: bool
) -> int:
    return search(buffers, prior, settings, playouts, can_enlarge, weigh_arms)


@inline
def search(
    buffers: SearchBuffers,
    prior_buffer: Bytes,
    settings_buffer: Bytes,
    playouts: int,
    can_enlarge: bool,
    bandit: Any,
) -> int:
    """Add up to `playouts` playouts to a planted tree, and return how many.

    `bandit` is a kernel like `weigh_arms`; since it is only passed to inlined functions, the disk
    cache works. When the tree is full it returns early if Python `can_enlarge` it, and else adds no
    more nodes.
    """
    rules = as_rules(buffers.rules)
    state = as_state(buffers.state)
    tree = as_tree(buffers.tree)
    rollout = as_policy(buffers.rollout)
    odds_cache = as_odds_cache(buffers.odds_cache)
    scratch = odds_cache.scratch
    prior = as_policy(prior_buffer)
    settings = record_at(settings_buffer, 0, NAIVE)
    for done in range(playouts):
        if has_room(rules, tree):
            leaf = _descend(rules, state, tree, prior, scratch, settings, bandit)
        elif can_enlarge:
            return done
        else:
            leaf = _descend_full_tree(tree, scratch.rng, settings)
        load(tree, state, leaf)
        value = sample_value(rules, state, rollout, odds_cache, tree.valuation)
        back_up(tree, leaf, value)
    return playouts


@inline
def _descend(
    rules: RulesRecord,
    state: StateRecord,
    tree: TreeRecord,
    prior: PolicyRecord,
    scratch: ScratchRecord,
    settings: NaiveRecord,
    bandit: Any,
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
        _explore(tree, node, scratch, settings, bandit)
        offset = child_for_picks(rules, state, tree, offset, scratch.rng)
        if node_at(tree, offset).visits == 0:
            return offset


@kernel
def _descend_full_tree(tree: TreeRecord, rng: RngRecord, settings: NaiveRecord) -> int:
    offset = ROOT
    while node_at(tree, offset).child_count:
        offset = _exploit(tree, node_at(tree, offset), rng, settings.epsilon0)
    return offset


@inline
def _exploit(tree: TreeRecord, node: NodeRecord, rng: RngRecord, epsilon: float) -> int:
    place = below(rng, node.child_count) if epsilon > 0 and uniform(rng) < epsilon else 0
    return children_of(tree, node)[place].node


@inline
def _explore(
    tree: TreeRecord, node: NodeRecord, scratch: ScratchRecord, settings: NaiveRecord, bandit: Any
) -> None:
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
            bandit(arms_of(tree, node), group, scratch, settings)
            pick_by_weight(tree, node, turns[turn], scratch)
