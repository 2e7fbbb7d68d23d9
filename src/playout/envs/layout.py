"""How a batch of microRTS games lies in memory: one byte array, whose parts go by their offsets.

    BATCH record | GAME × game_count | ROW × row_count | rules, states, controllers and sights

A *row* is a player that an agent controls. It has a row in each array that an environment takes or
gives.
"""

import numpy as np

from playout.envs.rewards import REWARDS
from playout.microrts.engine.fog import SIGHT, SightRecord, view_of
from playout.microrts.engine.frame import FrameRecord, ViewpointRecord
from playout.microrts.engine.layout import STATE, StateRecord
from playout.microrts.engine.rules import RULES, RulesRecord
from playout.microrts.policies.controller import CONTROLLER, ControllerRecord
from playout.runtime.jit import inline
from playout.runtime.memory import Array, Bytes, array_at, record_at
from playout.runtime.records import Flag, Int64, Record, Records, array, layout
from playout.runtime.rng import RngRecord

NO_ROW = -1


class BatchRecord(Record):
    game_count: Int64
    row_count: Int64
    rows_offset: Int64
    weights: Array = array(np.float64, len(REWARDS))
    frame: FrameRecord


BATCH = layout(BatchRecord)


class PlayerRecord(Record):
    row: Int64  # NO_ROW for a bot
    controller: Int64  # an agent's is only scratch
    sight: Int64
    first_order: Int64  # its part of the orders that Python gives in this cycle
    order_count: Int64


PLAYER = layout(PlayerRecord)


class GameRecord(Record):
    rules: Int64
    state: Int64
    end_time: Int64
    has_ended: Flag
    rng: RngRecord
    players: Records[PlayerRecord] = array(PLAYER, 2)


GAME = layout(GameRecord)


class RowRecord(ViewpointRecord):
    game: Int64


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
    return view_of(sight_of(batch, game, player)) if batch.frame.has_fog else state_of(batch, game)
