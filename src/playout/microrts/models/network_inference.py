"""A `UnitNetwork` inside kernels.

    NETWORK record | ROW × row_count

A row holds a number for each direction and hidden unit. There is one for each token, and then the
heads: a policy's for each type and action, less the wait's; a value's for each type.
"""

import math
from typing import Any

import numpy as np

from playout.microrts.engine.actions import DIRECTIONS, WAIT_ACTION
from playout.microrts.engine.joint import ChoicesRecord
from playout.microrts.engine.layout import NEUTRAL, StateRecord, UnitRecord, is_alive, unit_at
from playout.microrts.engine.legal import LEGAL_ROOM
from playout.microrts.engine.rules import RulesRecord
from playout.microrts.models.board_summary import SummaryRecord, summarise_board
from playout.microrts.models.features import MAX_FEATURES
from playout.microrts.models.tokens import MAX_TOKENS, list_tokens
from playout.microrts.models.unit_network import WIDTH, UnitNetwork, action_classes, embedding_rows
from playout.runtime import lanes
from playout.runtime.bits import select
from playout.runtime.jit import inline, kernel
from playout.runtime.memory import Array, Bytes, allocate, array_at, view
from playout.runtime.records import CACHE_LINE, Int64, Record, array, layout


class WeighingRecord(ChoicesRecord):
    """The working memory in which a model weighs a unit's actions, or a network values a state."""

    rows: Array = array(np.uint32, 1 + max(MAX_FEATURES, MAX_TOKENS))  # of factors or tokens
    weights: Array = array(np.float64, LEGAL_ROOM)
    summary: SummaryRecord


WEIGHING = layout(WeighingRecord)


class NetworkRecord(Record):
    row_count: Int64
    first_head: Int64
    heads_per_type: Int64


NETWORK = layout(NetworkRecord)


class _RowRecord(Record):
    lanes: Array = array(np.float32, len(DIRECTIONS) * WIDTH)


_ROW = layout(_RowRecord)
_ROWS_OFFSET = CACHE_LINE
_LARGEST_LOGIT = 60.0


def compile_network(network: UnitNetwork) -> Bytes:
    """The NETWORK record and its rows."""
    tokens = network.embeddings[embedding_rows(len(network.type_names))]
    if network.is_value:
        heads = network.heads[:, :, None].repeat(len(DIRECTIONS), axis=2) / len(DIRECTIONS)
    else:
        classes, shares = action_classes(network.actions)
        heads = network.heads[:, classes, None] * shares[..., None]
        heads = heads - heads[:, [WAIT_ACTION]]
    rows = np.concatenate([tokens, heads], axis=None, dtype=np.float32)
    buffer = allocate(_ROWS_OFFSET + rows.nbytes)
    view(buffer, NETWORK)[0] = rows.nbytes // _ROW.itemsize, len(tokens), heads.shape[1]
    buffer[_ROWS_OFFSET:] = rows.view(np.uint8)
    return buffer


@inline
def _row(network: NetworkRecord, index: int) -> Any:
    return lanes.load(array_at(network, _ROWS_OFFSET, _ROW, network.row_count)[index])


@inline
def _look(
    rules: RulesRecord,
    state: StateRecord,
    unit: UnitRecord,
    network: NetworkRecord,
    scratch: WeighingRecord,
) -> Any:
    tokens = scratch.rows
    count = list_tokens(rules, state, unit, scratch.summary, tokens)
    total = _row(network, tokens[0])
    for index in range(1, count):
        total = lanes.add(total, _row(network, tokens[index]))
    return lanes.rectify(total)


@kernel
def weigh_by_network(
    rules: RulesRecord,
    state: StateRecord,
    unit: UnitRecord,
    network: NetworkRecord,
    scratch: WeighingRecord,
    count: int,
) -> None:
    """Fill `scratch.weights` for the first `count` of `scratch.legal`, where a wait weighs 1.

    `scratch.summary` must be that of the state.
    """
    hidden = _look(rules, state, unit, network, scratch)
    heads = network.first_head + unit.type * network.heads_per_type
    for index in range(count):
        logit = lanes.dot(hidden, _row(network, heads + scratch.legal[index]))
        scratch.weights[index] = math.exp(min(max(logit, -_LARGEST_LOGIT), _LARGEST_LOGIT))


@kernel
def network_value(
    rules: RulesRecord,
    state: StateRecord,
    player: int,
    network: NetworkRecord,
    scratch: WeighingRecord,
) -> float:
    """From -1 to 1, for a game that is not over."""
    summarise_board(rules, state, scratch.summary)
    lead = 0.0
    for slot in range(1, state.slots):
        unit = unit_at(state, slot)
        if is_alive(unit) and unit.owner != NEUTRAL:
            hidden = _look(rules, state, unit, network, scratch)
            worth = lanes.dot(hidden, _row(network, network.first_head + unit.type))
            lead += select(unit.owner == player, worth, -worth)
    return math.tanh(lead / math.sqrt(max(state.sides[0].units + state.sides[1].units, 1)))
