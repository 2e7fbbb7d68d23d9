"""How a batch of microRTS games lies in memory: one byte array, whose parts go by their offsets.

    BATCH record | GAME × game_count | ROW × row_count | rules, policies, states, controllers and sights

A *row* is a player that an agent controls. It has a row in each array that an environment takes or
gives. A row's cells are numbered across a *frame* that holds the largest map, with each map in its
top left corner.
"""

import numpy as np

from playout.microrts.engine.fog import SIGHT, SightRecord, view_of
from playout.microrts.engine.layout import STATE, StateRecord
from playout.microrts.engine.rules import MAX_ACTIONS, RULES, RulesRecord
from playout.microrts.policies.controller import CONTROLLER, ControllerRecord
from playout.runtime.jit import inline
from playout.runtime.memory import Bytes, Record, array_at, layout, record_at
from playout.runtime.rng import RNG

NO_ROW = ABSENT = -1
MARKS_PER_ACTION = 3
REWARDS = ("win", "gather", "worker", "building", "attack", "soldier")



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


CHANNELS = layout(ChannelsRecord)


class BatchRecord(Record):
    game_count: Int64
    row_count: Int64
    rows_offset: Int64
    width: Int64  # of the frame
    height: Int64
    has_fog: Flag
    is_grid: Flag  # whether actions and masks are MicroRTS-Py's
    weights: Array = array(np.float64, len(REWARDS))
    channels: ChannelsRecord
    mask_width: Int64
    marks: Array = array(np.uint16, (2, MAX_ACTIONS, MARKS_PER_ACTION))  # [is turned, action]: its mask's places


BATCH = layout(BatchRecord)


class PlayerRecord(Record):
    row: Int64  # NO_ROW for a bot
    controller: Int64  # an agent's is only scratch
    policy: Int64
    sight: Int64
    first_order: Int64  # its part of the orders that Python gives in this cycle
    order_count: Int64


PLAYER = layout(PlayerRecord)


class GameRecord(Record):
    rules: Int64
    state: Int64
    start_time: Int64
    end_time: Int64
    has_ended: Flag
    has_walls: Flag  # in its frame
    rng: RngRecord
    players: Records[PlayerRecord] = array(PLAYER, 2)


GAME = layout(GameRecord)


class RowRecord(Record):
    game: Int64
    player: Int64
    is_turned: Flag  # by a half turn of the map


ROW = layout(RowRecord)
GAMES_OFFSET = BATCH.itemsize


@inline
def as_batch(buffer: Bytes) -> BatchRecord:
    return record_at(buffer, 0, BATCH)


@inline
def game_at(batch: BatchRecord, index: int) -> GameRecord:
    return array_at(batch, GAMES_OFFSET, GAME, batch.game_count)[index]


@inline
def row_at(batch: BatchRecord, index: int) -> RowRecord:
    return array_at(batch, batch.rows_offset, ROW, batch.row_count)[index]


@inline
def rules_of(batch: BatchRecord, game: GameRecord) -> RulesRecord:
    return record_at(batch, game.rules, RULES)


@inline
def state_of(batch: BatchRecord, game: GameRecord) -> StateRecord:
    return record_at(batch, game.state, STATE)


@inline
def controller_of(batch: BatchRecord, game: GameRecord, player: int) -> ControllerRecord:
    return record_at(batch, game.players[player].controller, CONTROLLER)


@inline
def sight_of(batch: BatchRecord, game: GameRecord, player: int) -> SightRecord:
    return record_at(batch, game.players[player].sight, SIGHT)


@inline
def shown_to(batch: BatchRecord, game: GameRecord, player: int) -> StateRecord:
    """The state that an agent sees."""
    return view_of(sight_of(batch, game, player)) if batch.has_fog else state_of(batch, game)


@inline
def frame_cell(batch: BatchRecord, rules: RulesRecord, row: RowRecord, x: int, y: int) -> int:
    if row.is_turned:
        return (rules.height - 1 - y) * batch.width + rules.width - 1 - x
    return y * batch.width + x
