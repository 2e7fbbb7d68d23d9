"""How kernels lay out what an agent is shown of a state, and what it answers.

Cells are numbered across a *frame* that holds the largest map. Each map lies in its top left.
"""

import numpy as np

from playout.microrts.engine.rules import MAX_ACTIONS, RulesRecord
from playout.runtime.jit import inline
from playout.runtime.memory import Array
from playout.runtime.records import Flag, Int64, Record, array, layout

ABSENT = -1
MARKS_PER_ACTION = 3


class ChannelsRecord(Record):
    """The first channel of each group in an observation, or ABSENT."""

    hp: Int64
    load: Int64
    owner: Int64
    type: Int64
    order: Int64
    terrain: Int64
    details: Int64
    fog: Int64
    count: Int64
    on: Int64  # the value of a flag that is set


class FrameRecord(Record):
    width: Int64
    height: Int64
    has_fog: Flag
    is_grid: Flag  # whether actions and masks are MicroRTS-Py's
    channels: ChannelsRecord
    mask_width: Int64
    # [is turned, action]: the action's places in a cell's mask
    marks: Array = array(np.uint16, (2, MAX_ACTIONS, MARKS_PER_ACTION))


FRAME = layout(FrameRecord)


class ViewpointRecord(Record):
    player: Int64
    is_turned: Flag  # by a half turn of the map
    has_walls: Flag  # in the frame, which they fill beyond the map
    start_time: Int64  # of the episode, for the clock
    end_time: Int64


VIEWPOINT = layout(ViewpointRecord)


@inline
def frame_cell(
    frame: FrameRecord, rules: RulesRecord, viewpoint: ViewpointRecord, x: int, y: int
) -> int:
    if viewpoint.is_turned:
        return (rules.height - 1 - y) * frame.width + rules.width - 1 - x
    return y * frame.width + x
