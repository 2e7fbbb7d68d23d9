"""What an agent is shown of a state: its observation and its mask."""

from playout.microrts.engine.actions import KINDS, WAIT_ACTION
from playout.microrts.engine.fog import SightRecord, mark_visible
from playout.microrts.engine.frame import (
    ABSENT,
    MARKS_PER_ACTION,
    ChannelsRecord,
    FrameRecord,
    ViewpointRecord,
    frame_cell,
)
from playout.microrts.engine.joint import ChoicesRecord
from playout.microrts.engine.layout import (
    NEUTRAL,
    WALL,
    StateRecord,
    UnitRecord,
    cell_at,
    is_alive,
    unit_at,
)
from playout.microrts.engine.legal import fits, legal_actions
from playout.microrts.engine.position import Kind
from playout.microrts.engine.rules import RulesRecord, action_of, cell_of
from playout.microrts.engine.running import list_free
from playout.microrts.engine.table import UnitTable
from playout.runtime.jit import inline, kernel
from playout.runtime.memory import Array, copy_bytes

FULL = 255
STOCK_STEP = 4  # so a stock shows up to 63
_MOST_SHOWN = 4  # of hit points and load, which are one-hot
_DETAILS = ("health", "free", "progress", "reserved", "own stock", "enemy stock", "clock")
_HEALTH, _FREE, _PROGRESS, _RESERVED, _OWN_STOCK, _ENEMY_STOCK, _CLOCK = range(len(_DETAILS))
# Each within its group of channels.
_NO_OWNER = 0
_OWN = 1
_FIRST_TYPE = 1
_WALL_CHANNEL = 1
_LONGEST_COPY = 2**13  # bytes, so that the source stays in the nearest cache


def channel_groups(
    table: UnitTable, has_terrain: bool, has_details: bool, has_fog: bool
) -> dict[str, list[str]]:
    """The names of the channels in order, by the fields of CHANNELS."""
    amounts = [*map(str, range(_MOST_SHOWN)), f"{_MOST_SHOWN}+"]
    return {
        "hp": [f"hp {amount}" for amount in amounts],
        "load": [f"resources {amount}" for amount in amounts],
        "owner": ["no owner", "own", "enemy"],
        "type": ["no unit", *(f"type {name}" for name in table.names)],
        "order": ["no order", *(Kind(kind).name.lower() for kind in range(1, KINDS))],
        "terrain": ["ground", "wall"] * has_terrain,
        "details": [*_DETAILS] * has_details,
        "fog": ["seen", "seen by enemy"] * has_fog,
    }


@inline
def draw_observation(
    frame: FrameRecord,
    rules: RulesRecord,
    state: StateRecord,
    viewpoint: ViewpointRecord,
    sight: SightRecord,
    planes: Array,
) -> None:
    """Fill `planes`, [cell × channel]. Under fog, `state` is a view and `sight` is scratch."""
    _draw_ground(frame.channels, state, viewpoint, planes)
    if viewpoint.has_walls and frame.channels.terrain != ABSENT:
        _draw_walls(frame, rules, state, viewpoint, planes)
    for slot in range(1, state.slots):
        if is_alive(unit_at(state, slot)):
            _draw_unit(frame, rules, state, viewpoint, unit_at(state, slot), planes)
    if frame.has_fog:
        _draw_fog(frame, rules, state, viewpoint, sight, planes)


@inline
def _repeat(items: Array, count: int) -> None:
    """Fill an array with copies of its first `count` items."""
    size = filled = count * items.itemsize
    while filled < len(items) * items.itemsize:
        copy_bytes(items, filled, items, 0, min(size, len(items) * items.itemsize - filled))
        filled += size
        if size < _LONGEST_COPY:
            size = filled


@inline
def _draw_ground(
    channels: ChannelsRecord, state: StateRecord, viewpoint: ViewpointRecord, planes: Array
) -> None:
    for channel in range(channels.count):
        planes[channel] = 0
    for group in (channels.hp, channels.load, channels.owner, channels.type, channels.order):
        planes[group] = channels.on
    if channels.terrain != ABSENT:
        planes[channels.terrain] = channels.on
    if channels.details != ABSENT:
        own = state.sides[viewpoint.player].stock
        other = state.sides[1 - viewpoint.player].stock
        clock = _share(state.time, viewpoint.start_time, viewpoint.end_time)
        planes[channels.details + _OWN_STOCK] = min(own, FULL // STOCK_STEP) * STOCK_STEP
        planes[channels.details + _ENEMY_STOCK] = min(other, FULL // STOCK_STEP) * STOCK_STEP
        planes[channels.details + _CLOCK] = clock
    _repeat(planes, channels.count)


@inline
def _share(value: int, lowest: int, highest: int) -> int:
    return min(FULL * (value - lowest) // (highest - lowest), FULL)


@inline
def _choose(channels: ChannelsRecord, planes: Array, group: int, value: int) -> None:
    """Move a one-hot group from its first channel to another."""
    planes[group] = 0
    planes[group + value] = channels.on


@kernel
def _draw_walls(
    frame: FrameRecord,
    rules: RulesRecord,
    state: StateRecord,
    viewpoint: ViewpointRecord,
    planes: Array,
) -> None:
    channels = frame.channels
    for y in range(frame.height):
        for x in range(frame.width):
            if x >= rules.width or y >= rules.height:
                cell = y * frame.width + x
            elif cell_at(state, cell_of(rules, x, y)).code == WALL:
                cell = frame_cell(frame, rules, viewpoint, x, y)
            else:
                continue
            _choose(channels, planes, cell * channels.count + channels.terrain, _WALL_CHANNEL)


@inline
def _draw_unit(
    frame: FrameRecord,
    rules: RulesRecord,
    state: StateRecord,
    viewpoint: ViewpointRecord,
    unit: UnitRecord,
    planes: Array,
) -> None:
    channels = frame.channels
    action = action_of(rules, unit.action)
    at = frame_cell(frame, rules, viewpoint, unit.x, unit.y) * channels.count
    owner = _NO_OWNER if unit.owner == NEUTRAL else _OWN + (unit.owner != viewpoint.player)
    _choose(channels, planes, at + channels.hp, min(unit.hp, _MOST_SHOWN))
    _choose(channels, planes, at + channels.load, min(unit.load, _MOST_SHOWN))
    _choose(channels, planes, at + channels.owner, owner)
    _choose(channels, planes, at + channels.type, _FIRST_TYPE + unit.type)
    _choose(channels, planes, at + channels.order, action.kind)
    if channels.details == ABSENT:
        return
    planes[at + channels.details + _HEALTH] = _share(unit.hp, 0, rules.types[unit.type].hp)
    if unit.due > state.time:
        planes[at + channels.details + _PROGRESS] = _share(state.time, unit.issued, unit.due)
    elif unit.owner != NEUTRAL:
        planes[at + channels.details + _FREE] = FULL
    if unit.claim != unit.cell:
        claimed = frame_cell(frame, rules, viewpoint, unit.x + action.dx, unit.y + action.dy)
        planes[claimed * channels.count + channels.details + _RESERVED] = FULL


@kernel
def _draw_fog(
    frame: FrameRecord,
    rules: RulesRecord,
    view: StateRecord,
    viewpoint: ViewpointRecord,
    sight: SightRecord,
    planes: Array,
) -> None:
    """The cells that the player sees, and those that the enemies in its view see."""
    channels = frame.channels
    for is_enemy in range(2):
        sight.looks += 1
        mark_visible(rules, view, viewpoint.player ^ is_enemy, sight.seen, sight.looks)
        for y in range(rules.height):
            for x in range(rules.width):
                at = (
                    frame_cell(frame, rules, viewpoint, x, y) * channels.count
                    + channels.fog
                    + is_enemy
                )
                planes[at] = channels.on * (sight.seen[cell_of(rules, x, y)] == sight.looks)


@inline
def draw_mask(
    frame: FrameRecord,
    rules: RulesRecord,
    state: StateRecord,
    viewpoint: ViewpointRecord,
    scratch: ChoicesRecord,
    places: Array,
) -> None:
    """Fill `places`, [cell × place].

    Our masks hold the actions that fit, and the wait in every cell. MicroRTS-Py's hold all that
    are legal, and nothing in a cell without a free unit.
    """
    for place in range(frame.mask_width):
        places[place] = place == WAIT_ACTION and not frame.is_grid
    _repeat(places, frame.mask_width)
    for each in range(list_free(state, viewpoint.player, scratch.slots)):
        unit = unit_at(state, scratch.slots[each])
        _allow(frame, rules, state, viewpoint, unit, scratch.legal, places)


@inline
def _allow(
    frame: FrameRecord,
    rules: RulesRecord,
    state: StateRecord,
    viewpoint: ViewpointRecord,
    unit: UnitRecord,
    legal: Array,
    places: Array,
) -> None:
    at = frame_cell(frame, rules, viewpoint, unit.x, unit.y) * frame.mask_width
    for index in range(legal_actions(rules, state, unit, legal)[0]):
        if frame.is_grid or fits(rules, state, unit, legal[index]):
            for mark in range(MARKS_PER_ACTION):
                places[at + frame.marks[int(viewpoint.is_turned), legal[index], mark]] = True
