"""Reading an agent's answer, which has an action for each cell of the frame."""

from playout.microrts.engine import grid_actions
from playout.microrts.engine.actions import PRODUCE, WAIT_ACTION
from playout.microrts.engine.frame import FrameRecord, ViewpointRecord, frame_cell
from playout.microrts.engine.joint import ChoicesRecord, begin_joint, spare_stock, try_to_take
from playout.microrts.engine.layout import StateRecord, unit_at
from playout.microrts.engine.legal import is_legal
from playout.microrts.engine.rules import RulesRecord
from playout.microrts.engine.running import list_free
from playout.runtime.jit import inline
from playout.runtime.memory import Array

ALL_VALID = -1


@inline
def first_invalid(
    frame: FrameRecord,
    rules: RulesRecord,
    state: StateRecord,
    viewpoint: ViewpointRecord,
    given: Array,
    scratch: ChoicesRecord,
) -> int:
    """The index of the first number that a free unit is given and nothing stands for."""
    for each in range(list_free(state, viewpoint.player, scratch.slots)):
        unit = unit_at(state, scratch.slots[each])
        at = frame_cell(frame, rules, viewpoint, unit.x, unit.y)
        size = frame.mask_width
        if frame.is_grid:
            if given[at * grid_actions.PARTS] != PRODUCE:
                continue
            at = at * grid_actions.PARTS + grid_actions.PRODUCT
            size = grid_actions.TYPE_COUNT
        if not 0 <= given[at] < size:
            return at
    return ALL_VALID


@inline
def keep_actions(
    frame: FrameRecord,
    rules: RulesRecord,
    state: StateRecord,
    viewpoint: ViewpointRecord,
    given: Array,
    scratch: ChoicesRecord,
) -> int:
    """Fill `scratch.slots` and `.actions` with the valid actions that are legal and fit in turn.

    `given` is in our encoding. Returns how many there are; the other free units stay free.
    """
    begin_joint(scratch.joint, spare_stock(state, viewpoint.player))
    count = 0
    for index in range(list_free(state, viewpoint.player, scratch.slots)):
        slot = scratch.slots[index]
        unit = unit_at(state, slot)
        shown = given[frame_cell(frame, rules, viewpoint, unit.x, unit.y)]
        action = frame.marks[int(viewpoint.is_turned), shown, 0]  # two half turns cancel
        if action != WAIT_ACTION and is_legal(rules, state, unit, action, scratch.legal):
            scratch.slots[count] = slot
            scratch.actions[count] = action
            count += try_to_take(rules, state, scratch.joint, unit, action)
    return count
