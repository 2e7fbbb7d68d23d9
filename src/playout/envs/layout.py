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

# The first channel of each group in an observation, or ABSENT.
CHANNELS = layout(
    **dict.fromkeys(
        ("hp", "load", "owner", "type", "order", "terrain", "details", "fog"), np.int64
    ),
    count=np.int64,
    on=np.int64,  # the value of a flag that is set
)
BATCH = layout(
    game_count=np.int64,
    row_count=np.int64,
    rows_offset=np.int64,
    width=np.int64,  # of the frame
    height=np.int64,
    has_fog=np.bool_,
    is_grid=np.bool_,  # whether actions and masks are MicroRTS-Py's
    weights=(np.float64, len(REWARDS)),
    channels=CHANNELS,
    mask_width=np.int64,
    marks=(np.uint16, (2, MAX_ACTIONS, MARKS_PER_ACTION)),  # [is turned, action]: its mask's places
)
PLAYER = layout(
    row=np.int64,  # NO_ROW for a bot
    controller=np.int64,  # an agent's is only scratch
    policy=np.int64,
    sight=np.int64,
    first_order=np.int64,  # its part of the orders that Python gives in this cycle
    order_count=np.int64,
)
GAME = layout(
    rules=np.int64,
    state=np.int64,
    start_time=np.int64,
    end_time=np.int64,
    has_ended=np.bool_,
    has_walls=np.bool_,  # in its frame
    rng=RNG,
    players=(PLAYER, 2),
)
ROW = layout(game=np.int64, player=np.int64, is_turned=np.bool_)  # by a half turn of the map
GAMES_OFFSET = BATCH.itemsize
type BatchRecord = Record
type GameRecord = Record


@inline
def as_batch(buffer: Bytes) -> BatchRecord:
    return record_at(buffer, 0, BATCH)


@inline
def game_at(batch: BatchRecord, index: int) -> GameRecord:
    return array_at(batch, GAMES_OFFSET, GAME, batch.game_count)[index]


@inline
def row_at(batch: BatchRecord, index: int) -> Record:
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
def frame_cell(batch: BatchRecord, rules: RulesRecord, row: Record, x: int, y: int) -> int:
    if row.is_turned:
        return (rules.height - 1 - y) * batch.width + rules.width - 1 - x
    return y * batch.width + x
