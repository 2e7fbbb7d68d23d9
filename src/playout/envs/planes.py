"""What an agent is shown: observations, [row, cell × channel], and masks, [row, cell × place]."""

from playout.envs.layout import (
    ABSENT,
    MARKS_PER_ACTION,
    BatchRecord,
    GameRecord,
    as_batch,
    controller_of,
    frame_cell,
    game_at,
    row_at,
    rules_of,
    shown_to,
    sight_of,
)
from playout.microrts.engine.actions import KINDS, WAIT_ACTION
from playout.microrts.engine.fog import mark_visible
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
from playout.runtime.jit import entry, inline, kernel
from playout.runtime.memory import Array, Bytes, Record, copy_bytes

FULL = 255
STOCK_STEP = 4  # so a stock shows up to 63
_MOST_SHOWN = 4  # of hit points and load, which are one-hot
_DETAILS = ("health", "free", "progress", "reserved", "own stock", "enemy stock", "clock")
_HEALTH, _FREE, _PROGRESS, _RESERVED, _OWN_STOCK, _ENEMY_STOCK, _CLOCK = range(len(_DETAILS))
_NO_OWNER, _OWN, _FIRST_TYPE, _WALL_CHANNEL = 0, 1, 1, 1  # each within its group of channels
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


@entry
def observe(buffer: Bytes, rows: Array, out: Array) -> None:
    """Fill a row of `out` for each of `rows`."""
    batch = as_batch(buffer)
    for index in range(len(rows)):
        row = row_at(batch, rows[index])
        game, planes = game_at(batch, row.game), out[index]
        rules, state = rules_of(batch, game), shown_to(batch, game, row.player)
        _draw_ground(batch.channels, game, state, row.player, planes)
        if game.has_walls and batch.channels.terrain != ABSENT:
            _draw_walls(batch, rules, state, row, planes)
        for slot in range(1, state.slots):
            if is_alive(unit_at(state, slot)):
                _draw_unit(batch, rules, state, row, unit_at(state, slot), planes)
        if batch.has_fog:
            _draw_fog(batch, rules, state, row, sight_of(batch, game, row.player), planes)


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
    channels: ChannelsRecord, game: GameRecord, state: StateRecord, player: int, planes: Array
) -> None:
    for channel in range(channels.count):
        planes[channel] = 0
    for group in (channels.hp, channels.load, channels.owner, channels.type, channels.order):
        planes[group] = channels.on
    if channels.terrain != ABSENT:
        planes[channels.terrain] = channels.on
    if channels.details != ABSENT:
        own, other = state.sides[player].stock, state.sides[1 - player].stock
        planes[channels.details + _OWN_STOCK] = min(own, FULL // STOCK_STEP) * STOCK_STEP
        planes[channels.details + _ENEMY_STOCK] = min(other, FULL // STOCK_STEP) * STOCK_STEP
        planes[channels.details + _CLOCK] = _share(state.time, game.start_time, game.end_time)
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
    batch: BatchRecord, rules: RulesRecord, state: StateRecord, row: RowRecord, planes: Array
) -> None:
    channels = batch.channels
    for y in range(batch.height):
        for x in range(batch.width):
            if x >= rules.width or y >= rules.height:
                cell = y * batch.width + x
            elif cell_at(state, cell_of(rules, x, y)).code == WALL:
                cell = frame_cell(batch, rules, row, x, y)
            else:
                continue
            _choose(channels, planes, cell * channels.count + channels.terrain, _WALL_CHANNEL)


@inline
def _draw_unit(
    batch: BatchRecord,
    rules: RulesRecord,
    state: StateRecord,
    row: RowRecord,
    unit: UnitRecord,
    planes: Array,
) -> None:
    channels, action = batch.channels, action_of(rules, unit.action)
    at = frame_cell(batch, rules, row, unit.x, unit.y) * channels.count
    owner = _NO_OWNER if unit.owner == NEUTRAL else _OWN + (unit.owner != row.player)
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
        claimed = frame_cell(batch, rules, row, unit.x + action.dx, unit.y + action.dy)
        planes[claimed * channels.count + channels.details + _RESERVED] = FULL


@kernel
def _draw_fog(
    batch: BatchRecord,
    rules: RulesRecord,
    view: StateRecord,
    row: RowRecord,
    sight: SightRecord,
    planes: Array,
) -> None:
    """The cells that the player sees, and those that the enemies in its view see."""
    channels = batch.channels
    for is_enemy in range(2):
        sight.looks += 1
        mark_visible(rules, view, row.player ^ is_enemy, sight.seen, sight.looks)
        for y in range(rules.height):
            for x in range(rules.width):
                at = frame_cell(batch, rules, row, x, y) * channels.count + channels.fog + is_enemy
                planes[at] = channels.on * (sight.seen[cell_of(rules, x, y)] == sight.looks)


@entry
def mask(buffer: Bytes, rows: Array, out: Array) -> None:
    """Fill a row of `out` for each of `rows`.

    Our masks hold the actions that fit, and the wait in every cell. MicroRTS-Py's hold all that
    are legal, and nothing in a cell without a free unit.
    """
    batch = as_batch(buffer)
    for index in range(len(rows)):
        row = row_at(batch, rows[index])
        game, places = game_at(batch, row.game), out[index]
        for place in range(batch.mask_width):
            places[place] = place == WAIT_ACTION and not batch.is_grid
        _repeat(places, batch.mask_width)
        rules, state = rules_of(batch, game), shown_to(batch, game, row.player)
        scratch = controller_of(batch, game, row.player).scratch
        for each in range(list_free(state, row.player, scratch.slots)):
            unit = unit_at(state, scratch.slots[each])
            _allow(batch, rules, state, row, unit, scratch.legal, places)


@inline
def _allow(
    batch: BatchRecord,
    rules: RulesRecord,
    state: StateRecord,
    row: RowRecord,
    unit: UnitRecord,
    legal: Array,
    places: Array,
) -> None:
    at = frame_cell(batch, rules, row, unit.x, unit.y) * batch.mask_width
    for index in range(legal_actions(rules, state, unit, legal)[0]):
        if batch.is_grid or fits(rules, state, unit, legal[index]):
            for mark in range(MARKS_PER_ACTION):
                places[at + batch.marks[int(row.is_turned), legal[index], mark]] = True
