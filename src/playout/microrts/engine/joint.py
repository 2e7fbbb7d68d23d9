"""The cells and stock that a list of orders has taken while it is being built."""

import numpy as np

from playout.microrts.engine.layout import MAX_CELLS, MAX_SIDE, NO_CELL, StateRecord, UnitRecord
from playout.microrts.engine.legal import LEGAL_ROOM, fits
from playout.microrts.engine.rules import RulesRecord, action_of
from playout.runtime.bits import select
from playout.runtime.jit import inline
from playout.runtime.memory import Array
from playout.runtime.records import Int64, Record, array, layout

BLOCKED_CELL = 1  # a cell of the border that always counts as taken


class JointRecord(Record):
    budget: Int64  # the stock that is left
    count: Int64
    cells: Array = array(np.uint16, MAX_SIDE**2)  # those marked in `taken`
    taken: Array = array(np.uint8, MAX_CELLS)


class ChoicesRecord(Record):
    """The working memory in which a player's free units choose their actions."""

    slots: Array = array(np.uint16, MAX_SIDE**2)  # the units that are deciding
    actions: Array = array(np.uint16, MAX_SIDE**2)  # and what they chose
    joint: JointRecord
    legal: Array = array(np.uint16, LEGAL_ROOM)


CHOICES = layout(ChoicesRecord)


@inline
def spare_stock(state: StateRecord, player: int) -> int:
    side = state.sides[player]
    return max(side.stock - side.committed, 0)


@inline
def needed_cell(rules: RulesRecord, state: StateRecord, unit: UnitRecord, action: int) -> int:
    """The cell that an action would reserve, NO_CELL, or BLOCKED_CELL if it cannot fit at all."""
    offset = action_of(rules, action).claim_offset
    cell = select(offset != 0, unit.cell + offset, NO_CELL)
    return select(fits(rules, state, unit, action), cell, BLOCKED_CELL)


@inline
def begin_joint(joint: JointRecord, budget: int) -> None:
    """Start an empty list."""
    for index in range(joint.count):
        joint.taken[joint.cells[index]] = False
    joint.taken[BLOCKED_CELL] = True
    joint.budget = budget
    joint.count = 0


@inline
def can_take(joint: JointRecord, cell: int, cost: int) -> bool:
    return (joint.taken[cell] == 0) & (cost <= joint.budget)


@inline
def take(joint: JointRecord, cell: int, cost: int) -> None:
    """Count one unit's action, which fits."""
    joint.cells[joint.count] = cell
    joint.count += 1
    joint.taken[cell] = cell != NO_CELL
    joint.budget -= cost


@inline
def try_to_take(
    rules: RulesRecord, state: StateRecord, joint: JointRecord, unit: UnitRecord, action: int
) -> bool:
    """Count an action if it fits, and return whether it does."""
    cell = needed_cell(rules, state, unit, action)
    cost = action_of(rules, action).cost
    is_fitting = can_take(joint, cell, cost)
    take(joint, select(is_fitting, cell, NO_CELL), select(is_fitting, cost, 0))
    return is_fitting
