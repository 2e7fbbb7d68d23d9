"""Drawing a joint action into `tree.picks`, arm by arm, so that it fits. No state is needed.

Start each with `begin_joint(scratch.joint, node.budget)`.
"""

from playout.microrts.engine.joint import can_take, take
from playout.microrts.policies.stochastic import ScratchRecord
from playout.microrts.search.tree import ArmRecord, NodeRecord, TreeRecord, arms_of, groups_of
from playout.runtime.jit import inline
from playout.runtime.rng import draw_weighted


@inline
def arm_fits(scratch: ScratchRecord, arm: ArmRecord) -> bool:
    """Whether an arm fits beside the running orders and the arms picked so far."""
    return can_take(scratch.joint, arm.cell, arm.cost)


@inline
def pick(
    tree: TreeRecord, node: NodeRecord, group_index: int, arm_index: int, scratch: ScratchRecord
) -> None:
    """Add an arm that fits; `arm_index` counts among all the node's arms."""
    arm = arms_of(tree, node)[arm_index]
    tree.picks[group_index] = arm_index
    take(scratch.joint, arm.cell, arm.cost)


@inline
def pick_by_weight(
    tree: TreeRecord, node: NodeRecord, group_index: int, scratch: ScratchRecord
) -> None:
    """Draw among a group's arms that fit, by `scratch.weights`; uniformly if those are all 0."""
    group = groups_of(tree, node)[group_index]
    arms = arms_of(tree, node)
    weights = scratch.weights
    total = 0.0
    for each in range(group.count):
        weights[each] *= arm_fits(scratch, arms[group.first + each])
        total += weights[each]
    if total == 0:
        for each in range(group.count):
            weights[each] = arm_fits(scratch, arms[group.first + each])
            total += weights[each]
    chosen = draw_weighted(scratch.rng, weights, group.count, total)
    pick(tree, node, group_index, group.first + chosen, scratch)
