"""Many search trees in shared arrays: going down, adding what the simulator returned, backing up.

A *node* is a state. An *edge* is one of its actions, and is a chance node: its children are the
different successors that have been sampled, each weighted by how often. A *lane* is one simulation
under way. Arrays: `nodes` [n], `edges` [n, actions] and `lanes` [simulations under way].

The rules are data. With no prior, actions are chosen by upper confidence bounds, and a node is
worth its best action. With one, they are chosen by PUCT, and a node is worth its best action only
where no chance lies below it. Elsewhere the best of noisy means would favour the noisiest, so it is
worth the mean of its returns.
"""

import math

import numpy as np

from playout.runtime.jit import entry, inline, kernel
from playout.runtime.memory import Array
from playout.runtime.records import (
    Flag,
    Float32,
    Float64,
    Int32,
    Int64,
    Record,
    UInt8,
    UInt16,
    layout,
)
from playout.runtime.rng import RngRecord, below, uniform

NO_NODE = -1
ANY_ACTION = -1
OPEN, TERMINATED, TRUNCATED = range(3)  # kinds of node


class NodeRecord(Record):
    key: Int64
    value: Float64
    estimate: Float64  # the mean of its own leaf evaluations
    counted: Float64  # its share of its edge's total, as last added
    reward: Float64  # the mean on the way to it
    return_mean: Float64  # of the simulations through it, and
    return_squares: Float64  # the sum of their squared deviations
    parent: Int32
    action: Int32
    sibling: Int32
    depth: Int32
    samples: Int32  # how often the simulator gave it
    counted_samples: Int32  # of those, how many its edge has counted
    entries: Int32  # how many simulations have come to it, those under way included
    returns: Int32  # how many have come back
    evaluations: Int32
    kind: Int32
    is_noisy: Flag  # some simulation met chance after it


NODE = layout(NodeRecord)


class EdgeRecord(Record):
    total: Float64  # the sum over children of samples × (reward + γ × value)
    prior: Float32
    samples: Int32  # those in `total`
    entries: Int32
    first_child: Int32
    children: UInt16
    asked: UInt8  # the samples that the simulator is making now
    is_legal: Flag
    is_certain: Flag
    is_solved: Flag  # it is sure to end the episode, so another visit would teach nothing


EDGE = layout(EdgeRecord)


class LaneRecord(Record):
    node: Int64
    tree: Int64
    first_action: Int64  # or ANY_ACTION
    value: Float64  # of its leaf; and once that is backed up, of its first action
    luck: Float64  # its own discounted rewards in the tree; after backing up, less the mean ones
    is_at_leaf: Flag
    is_noisy: Flag  # chance had a part in its leaf's value


LANE = layout(LaneRecord)


class RulesRecord(Record):
    rng: RngRecord
    gamma: Float64
    exploration: Float64
    temperature: Float64  # 0 takes the highest score
    widening: Float64
    depth: Int64
    breadth: Float64
    has_prior: Flag


RULES = layout(RulesRecord)
_MOST_CHILDREN = 2**16 - 1
_SOLVED_SCORE = -1e6  # below that of any other action
_SPREAD_DEVIATIONS = 2  # of a node's returns: the least that its values' spread counts as
_TINY = 1e-300
# The share of a prior that is spread evenly. Trying a poor action spoils a mean, but not a maximum.
_EVEN_IF_NOISY = 0.02
_EVEN_IF_CERTAIN = 0.4


@kernel
def _init_node(nodes: Array, edges: Array, index: int, mask: Array, kind: int) -> NodeRecord:
    node = nodes[index]
    node.value = node.estimate = node.counted = node.reward = 0.0
    node.return_mean = node.return_squares = 0.0
    node.samples = node.counted_samples = 0
    node.entries = node.returns = node.evaluations = 0
    node.depth = 0
    node.is_noisy = False
    node.parent = NO_NODE
    node.kind = kind
    for action in range(len(mask)):
        edge = edges[index, action]
        edge.total = 0.0
        edge.prior = 0.0
        edge.samples = 0
        edge.entries = 0
        edge.children = 0
        edge.asked = 0
        edge.is_solved = False
        edge.first_child = NO_NODE
        edge.is_legal = mask[action]
        edge.is_certain = False
    return node


@entry
def plant(nodes: Array, edges: Array, masks: Array) -> None:
    """The roots are the first nodes."""
    for tree in range(len(masks)):
        _init_node(nodes, edges, tree, masks[tree], OPEN)


@entry
def descend(
    settings: Array, nodes: Array, edges: Array, lanes: Array, is_new: bool, asks: Array
) -> int:
    """Take each lane down to a leaf, or to a step that the simulator must make.

    Those steps go to `asks` ([3, lanes]: lane, node and action). Returns how many there are.
    """
    rules = settings[0]
    count = 0
    for index in range(len(lanes)):
        lane = lanes[index]
        if is_new:
            lane.node = lane.tree
            lane.is_at_leaf = False
            nodes[lane.node].entries += 1
        while not lane.is_at_leaf:
            action = _select(rules, lane, nodes[lane.node], edges[lane.node])
            edge = edges[lane.node, action]
            edge.entries += 1
            if _wants_sample(rules, edge):
                asks[0, count] = index
                asks[1, count] = lane.node
                asks[2, count] = action
                count = count + 1
                edge.asked = edge.asked + 1
                break
            child = _neediest_child(nodes, edge)
            _enter(rules, nodes, lane, child, nodes[child].reward)
    return count


@inline
def _enter(rules: RulesRecord, nodes: Array, lane: LaneRecord, child: int, reward: float) -> None:
    node = nodes[child]
    lane.luck += rules.gamma ** (node.depth - 1) * reward
    lane.node = child
    lane.is_at_leaf = node.entries == 0 or node.kind != OPEN or node.depth >= rules.depth
    node.entries += 1


@inline
def _wants_sample(rules: RulesRecord, edge: EdgeRecord) -> bool:
    """Progressive widening: the different successors may grow as a power of the visits."""
    if edge.children == 0 or (rules.widening == 1 and not edge.is_certain):
        return True
    is_full = edge.is_certain or edge.children == _MOST_CHILDREN
    return not is_full and edge.children + edge.asked < edge.entries**rules.widening


@inline
def _neediest_child(nodes: Array, edge: EdgeRecord) -> int:
    """The child with the fewest visits for its weight."""
    best = child = edge.first_child
    while child != NO_NODE:
        node = nodes[child]
        other = nodes[best]
        if node.entries * other.samples < other.entries * node.samples:
            best = child
        child = node.sibling
    return best


@inline
def _select(rules: RulesRecord, lane: LaneRecord, node: NodeRecord, edges: Array) -> int:
    if lane.node == lane.tree and lane.first_action != ANY_ACTION:
        return lane.first_action
    return (
        _select_by_prior(rules, node, edges)
        if rules.has_prior
        else _select_by_bound(rules, node, edges)
    )


@inline
def _spread(node: NodeRecord, lowest: float, highest: float) -> float:
    """The unit in which a node's values are compared, so that rewards need no scaling."""
    deviation = math.sqrt(node.return_squares / max(node.returns, 1))
    return max(highest - lowest, _SPREAD_DEVIATIONS * deviation, _TINY)


@kernel
def _select_by_prior(rules: RulesRecord, node: NodeRecord, edges: Array) -> int:
    """PUCT. An action with no value yet is taken to be worth the node's."""
    legal = 0
    lowest = highest = node.value
    for edge in edges:
        legal += edge.is_legal
        if edge.samples:
            lowest = min(lowest, edge.total / edge.samples)
            highest = max(highest, edge.total / edge.samples)
    spread = _spread(node, lowest, highest)
    even = _EVEN_IF_NOISY if node.is_noisy else _EVEN_IF_CERTAIN
    bonus = rules.exploration * math.sqrt(node.entries)
    best = 0
    best_score = -np.inf
    for action, edge in enumerate(edges):
        if edge.is_legal:
            score = (edge.total / edge.samples - node.value) / spread if edge.samples else 0.0
            score += bonus * ((1 - even) * edge.prior + even / legal) / (1 + edge.entries)
            if edge.is_solved and not node.is_noisy:
                score += _SOLVED_SCORE
            if score > best_score:
                best = action
                best_score = score
    return best


@kernel
def _select_by_bound(rules: RulesRecord, node: NodeRecord, edges: Array) -> int:
    """An untried action if one may be added, and otherwise one by its upper confidence bound.

    Bounds grow as the fourth root of its visits. A logarithm would give an action that starts badly
    too few visits ever to show what lies below it.
    """
    tried = 0
    untried = 0
    lowest = np.inf
    highest = -np.inf
    for edge in edges:
        tried += edge.entries > 0
        untried += edge.is_legal and edge.entries == 0
        if edge.samples:
            value = edge.total / edge.samples
            lowest = min(lowest, value)
            highest = max(highest, value)
    is_narrow = rules.breadth > 0 and node.depth > 0
    if is_narrow and tried == 0 and edges[node.action].is_legal:
        return node.action
    if untried and not (is_narrow and tried >= rules.breadth * math.sqrt(node.entries)):
        return _nth_untried(edges, below(rules.rng, untried))
    spread = _spread(node, lowest, highest)
    bonus = rules.exploration * math.sqrt(math.sqrt(node.entries))
    best = 0
    best_score = -np.inf
    for action, edge in enumerate(edges):
        if edge.entries:
            score = (edge.total / edge.samples - highest) / spread if edge.samples else 0.0
            score += _SOLVED_SCORE if edge.is_solved else bonus / math.sqrt(edge.entries)
            if rules.temperature:  # this noise makes it a draw from the softmax
                score += rules.temperature * _gumbel(rules.rng)
            if score > best_score:
                best = action
                best_score = score
    return best


@inline
def _nth_untried(edges: Array, skipped: int) -> int:
    action = -1
    while skipped >= 0:
        action += 1
        skipped -= edges[action].is_legal and edges[action].entries == 0
    return action


@inline
def _gumbel(rng: RngRecord) -> float:
    return -math.log(-math.log(uniform(rng) + _TINY))


@entry
def attach(
    settings: Array,
    nodes: Array,
    edges: Array,
    lanes: Array,
    asks: Array,
    used: int,
    outcomes: tuple[Array, ...],
    places: Array,
) -> int:
    """Add the simulator's answers (keys, rewards, kinds, whether certain, masks) to the trees.

    `places` gets the node of each answer. Returns how many nodes are now in use.
    """
    keys, rewards, kinds, certain, masks = outcomes
    for row in range(len(keys)):
        parent = asks[1, row]
        action = asks[2, row]
        edge = edges[parent, action]
        child = edge.first_child
        edge.asked = 0
        while child != NO_NODE and (
            nodes[child].key != keys[row] or nodes[child].kind != kinds[row]
        ):
            child = nodes[child].sibling
        if child == NO_NODE:
            child = used
            used = used + 1
            node = _init_node(nodes, edges, child, masks[row], kinds[row])
            node.key = keys[row]
            node.parent = parent
            node.action = action
            node.depth = nodes[parent].depth + 1
            node.sibling = edge.first_child
            edge.first_child = child
            edge.is_certain = certain[row] and edge.children == 0
            edge.is_solved = edge.is_certain and kinds[row] == TERMINATED
            edge.children = min(edge.children + 1, _MOST_CHILDREN)
        node = nodes[child]
        node.samples += 1
        node.reward += (rewards[row] - node.reward) / node.samples
        places[row] = child
        _enter(settings[0], nodes, lanes[asks[0, row]], child, rewards[row])
    return used


@entry
def back_up(settings: Array, nodes: Array, edges: Array, lanes: Array) -> None:
    """Take each lane's value up from its leaf to its root."""
    for lane in lanes:
        leaf = nodes[lane.node]
        leaf.evaluations += 1
        leaf.estimate += (lane.value - leaf.estimate) / leaf.evaluations
    for lane in lanes:
        _back_up_lane(settings[0], nodes, edges, lane)


@inline
def _back_up_lane(rules: RulesRecord, nodes: Array, edges: Array, lane: LaneRecord) -> None:
    at = lane.node
    is_noisy = lane.is_noisy
    while True:
        node = nodes[at]
        _note_return(node, lane.value)
        node.is_noisy = is_noisy = is_noisy or node.is_noisy
        is_mean = rules.has_prior and is_noisy
        node.value = node.return_mean if is_mean else _best_value(node, edges[at])
        if node.parent == NO_NODE:
            return
        edge = edges[node.parent, node.action]
        _recount(rules, node, edge)
        later = node.value if rules.has_prior and not is_noisy else lane.value
        lane.value = node.reward + rules.gamma * later
        lane.luck -= rules.gamma ** (node.depth - 1) * node.reward
        is_noisy = is_noisy or not edge.is_certain
        at = node.parent


@inline
def _note_return(node: NodeRecord, sampled: float) -> None:
    node.returns += 1
    deviation = sampled - node.return_mean
    node.return_mean += deviation / node.returns
    node.return_squares += deviation * (sampled - node.return_mean)


@inline
def _recount(rules: RulesRecord, node: NodeRecord, edge: EdgeRecord) -> None:
    share = node.samples * (node.reward + rules.gamma * node.value)
    edge.total += share - node.counted
    edge.samples += node.samples - node.counted_samples
    node.counted = share
    node.counted_samples = node.samples


@inline
def _best_value(node: NodeRecord, edges: Array) -> float:
    """The value of a node's best action. Its own evaluation stands for those not yet tried."""
    if node.returns == node.evaluations:
        return node.estimate
    best = -np.inf
    has_untried = False
    for edge in edges:
        if edge.samples:
            best = max(best, edge.total / edge.samples)
        has_untried |= edge.is_legal and edge.samples == 0
    if node.evaluations and (has_untried or best == -np.inf):
        return max(best, node.estimate)
    return best


@entry
def graft(
    old_nodes: Array, old_edges: Array, tops: Array, nodes: Array, edges: Array, places: Array
) -> int:
    """Make the old subtree under `tops[tree]`, unless that is NO_NODE, each new tree.

    `places` [old nodes] gets where each has gone, or NO_NODE. Returns how many nodes are in use.
    """
    places[:] = NO_NODE
    for tree, top in enumerate(tops):
        if top != NO_NODE:
            places[top] = tree
    used = len(tops)
    for index in range(len(places)):  # a parent comes before its children
        parent = old_nodes[index].parent
        if places[index] == NO_NODE and parent != NO_NODE and places[parent] != NO_NODE:
            places[index] = used
            used += 1
    for index, place in enumerate(places):
        if place != NO_NODE:
            nodes[place] = old_nodes[index]
            for action in range(edges.shape[1]):
                edges[place, action] = old_edges[index, action]
            _relink(nodes, edges, place, place < len(tops), places)
    return used


@inline
def _relink(nodes: Array, edges: Array, index: int, is_root: bool, places: Array) -> None:
    node = nodes[index]
    node.parent = NO_NODE if is_root else places[node.parent]
    node.depth = 0 if is_root else nodes[node.parent].depth + 1
    if node.sibling != NO_NODE:
        node.sibling = NO_NODE if is_root else places[node.sibling]
    for edge in edges[index]:
        if edge.first_child != NO_NODE:
            edge.first_child = places[edge.first_child]


@entry
def trace_lines(nodes: Array, edges: Array, lines: Array) -> None:
    """Continue each tree's line of actions, whose first is given. `lines` is [trees, length].

    It goes through the likeliest outcomes, and by the best actions where no chance lies ahead.
    Elsewhere it takes the most visited.
    """
    for tree in range(len(lines)):
        at = tree
        for step in range(1, lines.shape[1]):
            at = _likeliest_child(nodes, edges[at, lines[tree, step - 1]])
            action = ANY_ACTION if at == NO_NODE else _main_action(nodes[at], edges[at])
            if action == ANY_ACTION:
                break
            lines[tree, step] = action


@inline
def _likeliest_child(nodes: Array, edge: EdgeRecord) -> int:
    best = child = edge.first_child
    while child != NO_NODE:
        if nodes[child].samples > nodes[best].samples:
            best = child
        child = nodes[child].sibling
    return best


@inline
def _main_action(node: NodeRecord, edges: Array) -> int:
    best = ANY_ACTION
    best_merit = -np.inf
    for action, edge in enumerate(edges):
        if edge.samples:
            merit = edge.entries if node.is_noisy else edge.total / edge.samples
            if merit > best_merit:
                best = action
                best_merit = merit
    return best
