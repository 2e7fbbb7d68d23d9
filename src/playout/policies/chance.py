"""Policies that draw each unit's action by weight: uniform, biased, or a model's.

POLICY record | MODEL or NETWORK, if it has one | a value's NETWORK, for the ends of its playouts
"""

from functools import lru_cache
from typing import TypeAlias

import numpy as np

from playout.models.aim import ActionModel
from playout.models.features import MAX_FEATURES
from playout.models.inference import MODEL, compile_model, find_rows, weigh_four
from playout.models.neural import Model, NeuralModel, UnitNetwork
from playout.models.neural_inference import NETWORK, compile_network, weigh_by_network
from playout.models.tokens import MAX_TOKENS
from playout.rts.actions import WAIT_ACTION
from playout.rts.joint import JOINT, begin_joint, can_take, needed_cell, spare_stock, try_to_take
from playout.rts.layout import MAX_SIDE, WORD_SHIFT, StateRecord, UnitRecord, unit_at, word_count
from playout.rts.legal import LEGAL_ROOM, fits, is_overcommitted, list_legal, must_wait
from playout.rts.rules import RulesRecord, action_of
from playout.rts.running import duration_of, list_free, mark_all_busy, start
from playout.runtime.bits import lowest_bit, select
from playout.runtime.jit import inline, kernel
from playout.runtime.memory import (
    CACHE_LINE,
    Bytes,
    Record,
    allocate,
    layout,
    record_at,
    view,
    whole_lines,
)
from playout.runtime.rng import RNG, below, draw_weighted, shuffle, uniform

UNIFORM, BIASED, BY_MODEL, BY_NETWORK = range(4)  # weights
BIAS = 5  # the weight of an attack, harvest or return under BIASED; other actions have 1

# Samplers. The first is Java's for RandomBiased and models, the second Java's for Random, and the
# third the paper's.
DRAW_ONCE = 0  # in unit order; a draw that does not fit becomes a wait
AMONG_FITTING = 1  # in unit order, among the actions that fit
SHUFFLED_AMONG_FITTING = 2
ONE_UNIT = 3  # as DRAW_ONCE for one unit, taken at random, while the others wait

POLICY = layout(weights=np.int64, sampler=np.int64, value_offset=np.int64)  # 0 for none
PolicyRecord: TypeAlias = Record
_MODEL_OFFSET = CACHE_LINE

# A policy's working memory. Only `rng` matters from one call to the next.
SCRATCH = layout(
    rng=RNG,
    rows=(np.uint32, 1 + max(MAX_FEATURES, MAX_TOKENS)),  # of factors or tokens
    legal=(np.uint16, LEGAL_ROOM),
    weights=(np.float64, LEGAL_ROOM),
    slots=(np.uint16, MAX_SIDE**2),  # the units that are deciding
    actions=(np.uint16, MAX_SIDE**2),  # and what they chose
    joint=JOINT,
)
ScratchRecord: TypeAlias = Record


@lru_cache(maxsize=16)
def compile_policy(
    weights: int | Model, sampler: int = DRAW_ONCE, value: UnitNetwork | None = None
) -> Bytes:
    """A POLICY record for UNIFORM or BIASED weights, or a model's. Callers must not change it."""
    if isinstance(weights, NeuralModel):
        kind, tables = BY_NETWORK, compile_network(weights.policy)
        sampler = max(sampler, AMONG_FITTING)  # DRAW_ONCE is Java's way, and Java has no networks
    elif isinstance(weights, ActionModel):
        kind, tables = BY_MODEL, compile_model(weights)
    else:
        kind, tables = weights, allocate(0)
    valuer = allocate(0) if value is None else compile_network(value)
    offset = _MODEL_OFFSET + whole_lines(len(tables))
    buffer = allocate(offset + len(valuer))
    view(buffer, POLICY)[0] = kind, sampler, offset * (value is not None)
    buffer[_MODEL_OFFSET:][: len(tables)], buffer[offset:] = tables, valuer
    return buffer


@inline
def as_policy(buffer: Bytes) -> PolicyRecord:
    return record_at(buffer, 0, POLICY)


@inline
def as_scratch(buffer: Bytes) -> ScratchRecord:
    return record_at(buffer, 0, SCRATCH)


@kernel
def weigh_legal(
    rules: RulesRecord,
    state: StateRecord,
    unit: UnitRecord,
    policy: PolicyRecord,
    scratch: ScratchRecord,
) -> int:
    """Fill `scratch.legal` and `scratch.weights` with all of a unit's actions; return how many."""
    count, forceful, kinds = list_legal(rules, state, unit, scratch.legal)
    if policy.weights < BY_MODEL:
        for index in range(count):
            scratch.weights[index] = BIAS if policy.weights == BIASED and index < forceful else 1
    elif count and policy.weights == BY_NETWORK:
        network = record_at(policy, _MODEL_OFFSET, NETWORK)
        weigh_by_network(rules, state, unit, network, scratch, count)
    elif count:
        model = record_at(policy, _MODEL_OFFSET, MODEL)
        row_count = find_rows(rules, state, unit, model, kinds, scratch.rows)
        for first in range(0, count, 4):
            for index, weight in enumerate(
                weigh_four(model, scratch.rows, row_count, scratch.legal, first)
            ):
                scratch.weights[first + index] = weight
    scratch.weights[count] = 1  # the wait
    return count + 1


@inline
def _draw_once(
    rules: RulesRecord,
    state: StateRecord,
    unit: UnitRecord,
    policy: PolicyRecord,
    scratch: ScratchRecord,
    by_model: bool,
) -> int:
    """Draw by the policy's model, or else by biased weights."""
    if must_wait(rules, state, unit):
        return WAIT_ACTION
    count, forceful, kinds = list_legal(rules, state, unit, scratch.legal)
    if not by_model:
        ticket = np.uint32(below(scratch.rng, (BIAS - 1) * forceful + count + 1))
        index = select(ticket < BIAS * forceful, ticket // BIAS, ticket - (BIAS - 1) * forceful)
        return scratch.legal[index]
    model = record_at(policy, _MODEL_OFFSET, MODEL)
    row_count = find_rows(rules, state, unit, model, kinds, scratch.rows)
    index, total = count, 1.0  # the wait, until each four in turn have their chance to replace it
    for first in range(0, count, 4):
        a, b, c, d = weigh_four(model, scratch.rows, row_count, scratch.legal, first)
        added = (a + b) + (c + d)
        total += added
        point = uniform(scratch.rng) * total
        within = (a <= point) + (a + b <= point) + ((a + b) + c <= point)
        index = select(point < added, first + within, index)
    return scratch.legal[index]


@kernel
def _draw_fitting(
    rules: RulesRecord,
    state: StateRecord,
    unit: UnitRecord,
    policy: PolicyRecord,
    scratch: ScratchRecord,
) -> int:
    count = weigh_legal(rules, state, unit, policy, scratch)
    total = 0.0
    for index in range(count):
        action = scratch.legal[index]
        cell = needed_cell(rules, state, unit, action)
        scratch.weights[index] *= can_take(scratch.joint, cell, action_of(rules, action).cost)
        total += scratch.weights[index]
    return scratch.legal[draw_weighted(scratch.rng, scratch.weights, count, total)]


@kernel
def choose_actions(
    rules: RulesRecord,
    state: StateRecord,
    player: int,
    policy: PolicyRecord,
    scratch: ScratchRecord,
) -> int:
    """Fill `scratch.slots` and `scratch.actions` for a player's free units; return how many."""
    count = list_free(state, player, scratch.slots)
    if policy.sampler in (SHUFFLED_AMONG_FITTING, ONE_UNIT):
        shuffle(scratch.rng, scratch.slots, count)
    begin_joint(scratch.joint, spare_stock(state, player))
    for index in range(count):
        unit = unit_at(state, scratch.slots[index])
        if policy.sampler in (AMONG_FITTING, SHUFFLED_AMONG_FITTING):
            action = _draw_fitting(rules, state, unit, policy, scratch)
        elif is_overcommitted(state) or (policy.sampler == ONE_UNIT and index > 0):
            action = WAIT_ACTION
        else:
            action = _draw_once(rules, state, unit, policy, scratch, policy.weights == BY_MODEL)
        is_fitting = try_to_take(rules, state, scratch.joint, unit, action)
        scratch.actions[index] = select(is_fitting, action, WAIT_ACTION)
    return count


@inline
def start_actions(
    rules: RulesRecord,
    state: StateRecord,
    player: int,
    policy: PolicyRecord,
    scratch: ScratchRecord,
    by_model: bool,
) -> None:
    """`choose_actions` and start them. A constant `by_model` lets the other weights compile away.

    Drawing all before starting any lets the processor work on several units at once.
    """
    count = 0
    for word in range(word_count(state)):
        bits = state.free[word, player]
        if bits and (policy.sampler != DRAW_ONCE or is_overcommitted(state)):
            count = choose_actions(rules, state, player, policy, scratch)
            mark_all_busy(state, player)
            break
        state.free[word, player] = 0
        while bits:
            slot = (word << WORD_SHIFT) + lowest_bit(bits)
            bits &= bits - np.uint64(1)
            unit = unit_at(state, slot)
            scratch.slots[count] = slot
            scratch.actions[count] = _draw_once(rules, state, unit, policy, scratch, by_model)
            count += 1
    for index in range(count):
        slot, action = scratch.slots[index], scratch.actions[index]
        unit = unit_at(state, slot)
        action = select(fits(rules, state, unit, action), action, WAIT_ACTION)
        start(rules, state, slot, action, duration_of(rules, unit, action))
