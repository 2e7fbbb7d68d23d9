"""The search tree, for any bandit: nodes, their local bandits and their children.

    TREE record | nodes, snapshots, groups, arms, picks and heaps, in the order they were made

A node is known by its offset in bytes, so Python can move a tree to a larger buffer. Its *groups*
are its free units, and a group's *arms* are that unit's legal actions. A joint action is a list
of *picks*: one arm for each group. Means are for the player who chooses among them.
"""

import numpy as np

from playout.microrts.engine.clock import advance_once
from playout.microrts.engine.copying import restore_snapshot, snapshot_bytes, take_snapshot
from playout.microrts.engine.joint import needed_cell, spare_stock
from playout.microrts.engine.layout import (
    MAX_SIDE,
    MAX_TIME,
    STATE,
    UNIT_BYTES,
    StateRecord,
    is_over,
    unit_at,
)
from playout.microrts.engine.rules import RulesRecord, action_of
from playout.microrts.engine.running import (
    duration_of,
    has_free_unit,
    list_free,
    mark_all_busy,
    start,
)
from playout.microrts.policies.stochastic import (
    PolicyRecord,
    ScratchRecord,
    begin_weighing,
    total_weight,
    weigh_legal,
)
from playout.microrts.search.rollout import ValuationRecord
from playout.runtime.bits import select, signed
from playout.runtime.jit import accessor, inline, kernel
from playout.runtime.memory import Array, Bytes, array_at, record_at
from playout.runtime.records import (
    Float64,
    Int32,
    Int64,
    Record,
    Records,
    UInt16,
    UInt32,
    UInt64,
    array,
    layout,
)
from playout.runtime.rng import RngRecord, below, scramble, uniform

NO_NODE = 0
NOBODY = -1  # the mover in a finished game


class ArmRecord(Record):
    mean: Float64
    prior: Float64
    visits: UInt32
    cost: Int32
    cell: UInt16  # as `needed_cell` gives it
    action: UInt16


ARM = layout(ArmRecord)


class GroupRecord(Record):
    first: UInt32
    count: UInt16
    untried: UInt16
    slot: UInt16


GROUP = layout(GroupRecord)
PICK = np.dtype(np.uint32)  # an index among a node's arms


class ChildRecord(Record):
    mean: Float64
    node: Int64


CHILD = layout(ChildRecord)


class NodeRecord(Record):
    key: UInt64  # a hash of the picks that lead to it
    budget: Int64  # the mover's uncommitted stock
    visits: UInt32
    parent: UInt32
    picks: UInt32
    snapshot: UInt32
    groups: UInt32
    group_count: UInt32  # 0 until it is expanded
    arms: UInt32
    arm_count: UInt32
    children: UInt32  # a heap with the best mean first, and the earliest among equals
    child_count: UInt32
    place: UInt32  # in its parent's heap
    index: UInt32  # its first child, from which `branches` lead to the others by key
    branches: Array = array(np.uint32, 2)
    depth: Int32
    mover: Int32


NODE = layout(NodeRecord)


class ShapingRecord(Record):
    """How a policy's weights become priors."""

    filter: Float64  # the share of legal actions that get a prior of 0
    power: Float64  # to which the weights are raised
    uniform: Float64  # the share of the prior that is spread evenly


SHAPING = layout(ShapingRecord)


class TreeRecord(Record):
    valuation: ValuationRecord
    shaping: ShapingRecord
    size: Int64  # of the buffer, in bytes
    used: Int64
    playouts: Int64
    most_slots: Int64  # in any node's state
    loaded: Int64  # the node whose state the working state now is, or NO_NODE
    picks: Array = array(PICK, MAX_SIDE**2)  # the joint action being drawn


TREE = layout(TreeRecord)

_ALIGNMENT = 8
ROOT = TREE.itemsize
_NODE_BYTES = NODE.itemsize
_GROUP_BYTES = GROUP.itemsize
_ARM_BYTES = ARM.itemsize
_PICK_BYTES = PICK.itemsize
_CHILD_BYTES = CHILD.itemsize
_STATE_BYTES = STATE.itemsize
_FIRST_HEAP = 4


@inline
def as_tree(buffer: Bytes) -> TreeRecord:
    return record_at(buffer, 0, TREE)


@inline
def node_at(tree: TreeRecord, node: int) -> NodeRecord:
    return record_at(tree, node, NODE)


@accessor
def groups_of(tree: TreeRecord, node: NodeRecord) -> Records[GroupRecord]:
    return array_at(tree, node.groups, GROUP, node.group_count)


@accessor
def arms_of(tree: TreeRecord, node: NodeRecord) -> Records[ArmRecord]:
    return array_at(tree, node.arms, ARM, node.arm_count)


@accessor
def children_of(tree: TreeRecord, node: NodeRecord) -> Records[ChildRecord]:
    return array_at(tree, node.children, CHILD, node.child_count)


@accessor
def picks_of(tree: TreeRecord, child: NodeRecord) -> Array:
    return array_at(tree, child.picks, PICK, node_at(tree, child.parent).group_count)


@inline
def has_room(rules: RulesRecord, tree: TreeRecord) -> bool:
    """Whether one expansion and one new node are sure to fit. Units at most double in a step."""
    per_slot = rules.most_legal * _ARM_BYTES + _GROUP_BYTES + _PICK_BYTES + 2 * UNIT_BYTES
    heap = 2 * (tree.playouts + _FIRST_HEAP) * _CHILD_BYTES
    return tree.used + tree.most_slots * per_slot + heap + _NODE_BYTES + _STATE_BYTES <= tree.size


@inline
def _reserve(tree: TreeRecord, size: int) -> int:
    offset = tree.used
    tree.used += (size + _ALIGNMENT - 1) & -_ALIGNMENT
    return offset


@kernel
def plant(tree: TreeRecord, state: StateRecord, player: int) -> None:
    """Start a new tree for a player, with the working state as its root."""
    tree.valuation.player = player
    tree.valuation.root_time = state.time
    tree.used = ROOT
    tree.playouts = 0
    tree.most_slots = 0
    _add_node(tree, state)


@kernel
def _add_node(tree: TreeRecord, state: StateRecord) -> int:
    offset = tree.loaded = _reserve(tree, _NODE_BYTES)
    node = node_at(tree, offset)
    player = tree.valuation.player
    node.visits = node.group_count = node.child_count = node.depth = 0
    node.parent = node.index = node.branches[0] = node.branches[1] = NO_NODE
    node.mover = player if has_free_unit(state, player) else 1 - player
    if is_over(state) or not has_free_unit(state, node.mover):
        node.mover = NOBODY
    node.snapshot = _reserve(tree, snapshot_bytes(state))
    take_snapshot(record_at(tree, node.snapshot, STATE), state)
    tree.most_slots = max(tree.most_slots, state.slots)
    return offset


@inline
def load(tree: TreeRecord, state: StateRecord, node: int) -> None:
    """Make the working state a node's. The caller may then change it."""
    if tree.loaded != node:
        restore_snapshot(state, record_at(tree, node_at(tree, node).snapshot, STATE))
    tree.loaded = NO_NODE


@kernel
def expand(
    rules: RulesRecord,
    state: StateRecord,
    tree: TreeRecord,
    offset: int,
    prior: PolicyRecord,
    scratch: ScratchRecord,
) -> None:
    """Give a node its groups and arms."""
    load(tree, state, offset)
    tree.loaded = offset
    node = node_at(tree, offset)
    node.budget = spare_stock(state, node.mover)
    node.group_count = list_free(state, node.mover, scratch.slots)
    node.groups = _reserve(tree, node.group_count * _GROUP_BYTES)
    node.arms = tree.used
    node.arm_count = 0
    begin_weighing(rules, state, prior, scratch)
    for index in range(node.group_count):
        group = groups_of(tree, node)[index]
        group.slot = scratch.slots[index]
        group.first = node.arm_count
        unit = unit_at(state, group.slot)
        count = weigh_legal(rules, state, unit, prior, scratch)
        shaping = tree.shaping
        if (shaping.filter != 0) | (shaping.power != 1) | (shaping.uniform != 0):
            _shape(scratch, count, shaping)
        group.count = group.untried = count
        node.arm_count += group.count
        total = total_weight(scratch, count)
        for each in range(group.count):
            arm = arms_of(tree, node)[group.first + each]
            arm.action = action = scratch.legal[each]
            arm.cell = needed_cell(rules, state, unit, action)
            arm.cost = action_of(rules, action).cost
            arm.prior = scratch.weights[each] / total
            arm.visits = 0
            arm.mean = 0.0
    _reserve(tree, node.arm_count * _ARM_BYTES)


@kernel
def _shape(scratch: ScratchRecord, count: int, shaping: ShapingRecord) -> None:
    if shaping.filter:
        _filter(scratch, count, shaping.filter)
    weights = scratch.weights
    heaviest = 0.0
    total = 0.0
    for each in range(count):
        heaviest = max(heaviest, weights[each])
    for each in range(count):
        weights[each] = (weights[each] / heaviest) ** shaping.power
        total += weights[each]
    for each in range(count):
        weights[each] += shaping.uniform * (total / count - weights[each])


@inline
def _filter(scratch: ScratchRecord, count: int, share: float) -> None:
    """Give a random share of the listed actions no weight, but never the wait, which is last."""
    left = min(int(share * count + uniform(scratch.rng)), count - 1)
    for each in range(count - 1):
        if below(scratch.rng, count - 1 - each) < left:
            scratch.weights[each] = 0
            left -= 1


@kernel
def play_picks(
    rules: RulesRecord, state: StateRecord, tree: TreeRecord, offset: int, picks: Array
) -> None:
    """Make the working state a node's, with a joint action's orders started."""
    load(tree, state, offset)
    node = node_at(tree, offset)
    groups = groups_of(tree, node)
    arms = arms_of(tree, node)
    for index in range(node.group_count):
        slot = groups[index].slot
        action = arms[picks[index]].action
        start(rules, state, slot, action, duration_of(rules, unit_at(state, slot), action))
    mark_all_busy(state, node.mover)


@kernel
def child_for_picks(
    rules: RulesRecord, state: StateRecord, tree: TreeRecord, parent: int, rng: RngRecord
) -> int:
    """The child that `tree.picks` lead to. If there was none, it is made and has no visits."""
    node = node_at(tree, parent)
    key = np.uint64(0)
    for index in range(node.group_count):
        key += scramble(np.uint64(tree.picks[index] + 1))
    before = NO_NODE
    child = signed(node.index)
    bits = key
    turn = 0
    while child != NO_NODE:
        if node_at(tree, child).key == key:  # a false match has odds of 1 in 2**64
            return child
        before = child
        turn = signed(bits & np.uint64(1))
        bits = bits >> np.uint64(1)
        child = signed(node_at(tree, child).branches[turn])
    child = _add_child(rules, state, tree, parent, rng)
    node_at(tree, child).key = key
    if before == NO_NODE:
        node.index = child
    else:
        node_at(tree, before).branches[turn] = child
    return child


@inline
def _add_child(
    rules: RulesRecord, state: StateRecord, tree: TreeRecord, parent: int, rng: RngRecord
) -> int:
    node = node_at(tree, parent)
    play_picks(rules, state, tree, parent, array_at(tree.picks, 0, PICK, node.group_count))
    while not (has_free_unit(state, 0) or has_free_unit(state, 1) or is_over(state)):
        if state.time >= MAX_TIME:
            break
        advance_once(rules, state, rng, MAX_TIME)
    offset = _add_node(tree, state)
    child = node_at(tree, offset)
    child.parent = parent
    child.depth = node.depth + 1
    child.picks = _reserve(tree, node.group_count * _PICK_BYTES)
    for index in range(node.group_count):
        picks_of(tree, child)[index] = tree.picks[index]
    _grow_heap(tree, node)
    child.place = node.child_count - 1
    newest = children_of(tree, node)[child.place]
    newest.node = offset
    newest.mean = 0.0
    return offset


@inline
def _grow_heap(tree: TreeRecord, node: NodeRecord) -> None:
    count = signed(node.child_count)
    if count == 0 or (count >= _FIRST_HEAP and count & (count - 1) == 0):
        old = children_of(tree, node)
        node.children = _reserve(tree, max(2 * count, _FIRST_HEAP) * _CHILD_BYTES)
        for place in range(count):
            children_of(tree, node)[place] = old[place]
    node.child_count += 1


@inline
def credit(tree: TreeRecord, node: NodeRecord, picks: Array, gain: float) -> None:
    """Add a playout that was worth `gain` to the mover to each arm of a joint action."""
    groups = groups_of(tree, node)
    arms = arms_of(tree, node)
    for index in range(node.group_count):
        arm = arms[picks[index]]
        groups[index].untried -= arm.visits == 0
        arm.visits += 1
        arm.mean += (gain - arm.mean) / arm.visits


@kernel
def back_up(tree: TreeRecord, leaf: int, value: float) -> None:
    """Add a playout's value, which is for the searching player, from a leaf up to the root."""
    tree.playouts += 1
    child = node_at(tree, leaf)
    child.visits += 1
    while child.parent != NO_NODE:
        node = node_at(tree, child.parent)
        gain = select(node.mover == tree.valuation.player, value, -value)
        credit(tree, node, picks_of(tree, child), gain)
        mean = children_of(tree, node)[child.place].mean
        _sift(tree, node, child.place, mean + (gain - mean) / child.visits)
        node.visits += 1
        child = node


@inline
def _is_better(mean: float, node: int, other: ChildRecord) -> bool:
    return (mean > other.mean) | ((mean == other.mean) & (node < other.node))


@inline
def _sift(tree: TreeRecord, node: NodeRecord, place: int, mean: float) -> None:
    """Give the child at `place` a new mean, and restore the heap's order."""
    heap = children_of(tree, node)
    child = heap[place].node
    while place > 0 and _is_better(mean, child, heap[(place - 1) >> 1]):
        place = _shift(tree, heap, (place - 1) >> 1, place)
    while 2 * place + 1 < len(heap):
        left = 2 * place + 1
        right = min(left + 1, len(heap) - 1)
        lower = select(_is_better(heap[right].mean, heap[right].node, heap[left]), right, left)
        if _is_better(mean, child, heap[lower]):
            break
        place = _shift(tree, heap, lower, place)
    heap[place].mean = mean
    heap[place].node = child
    node_at(tree, child).place = place


@inline
def _shift(tree: TreeRecord, heap: Records[ChildRecord], origin: int, target: int) -> int:
    heap[target] = heap[origin]
    node_at(tree, heap[target].node).place = target
    return origin
