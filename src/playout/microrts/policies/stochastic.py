"""Policies that draw each unit's action by weight: uniform, biased, or a model's.

POLICY record | MODEL or NETWORK, if it has one
"""

from functools import lru_cache

from playout.microrts.engine.actions import WAIT_ACTION
from playout.microrts.engine.joint import (
    begin_joint,
    can_take,
    needed_cell,
    spare_stock,
    try_to_take,
)
from playout.microrts.engine.layout import StateRecord, UnitRecord, unit_at
from playout.microrts.engine.legal import is_overcommitted, list_legal, must_wait
from playout.microrts.engine.rules import RulesRecord, action_of
from playout.microrts.engine.running import list_free
from playout.microrts.models.aim import ActionModel
from playout.microrts.models.board_summary import summarise_board
from playout.microrts.models.inference import (
    MODEL,
    ModelRecord,
    compile_model,
    find_rows,
    weigh_four,
)
from playout.microrts.models.network_inference import (
    NETWORK,
    WeighingRecord,
    compile_network,
    weigh_by_network,
)
from playout.microrts.models.unit_network import Model, NeuralModel
from playout.runtime.bits import select
from playout.runtime.jit import inline, kernel
from playout.runtime.memory import Bytes, allocate, record_at, view
from playout.runtime.records import CACHE_LINE, Int64, Record, layout
from playout.runtime.rng import RngRecord, draw_weighted, shuffle

UNIFORM, BIASED, BY_MODEL, BY_NETWORK = range(4)  # weights
BIAS = 5  # the weight of an attack, harvest or return under BIASED; other actions have 1

# Samplers. The first is Java's for RandomBiased and models, the second Java's for Random, and the
# third the paper's.
DRAW_ONCE = 0  # in unit order; a draw that does not fit becomes a wait
AMONG_FITTING = 1  # in unit order, among the actions that fit
SHUFFLED_AMONG_FITTING = 2
ONE_UNIT = 3  # as DRAW_ONCE for one unit, taken at random, while the others wait


class PolicyRecord(Record):
    weights: Int64
    sampler: Int64


POLICY = layout(PolicyRecord)
_MODEL_OFFSET = CACHE_LINE


class ScratchRecord(WeighingRecord, padded=True):
    """A policy's working memory. Only `rng` matters from one call to the next."""

    rng: RngRecord


SCRATCH = layout(ScratchRecord)


@lru_cache(maxsize=16)
def compile_policy(weights: int | Model, sampler: int = DRAW_ONCE) -> Bytes:
    """A POLICY record for UNIFORM or BIASED weights, or a model's. Callers must not change it."""
    if isinstance(weights, NeuralModel):
        kind = BY_NETWORK
        tables = compile_network(weights.policy)
        sampler = max(sampler, AMONG_FITTING)  # DRAW_ONCE is Java's way, and Java has no networks
    elif isinstance(weights, ActionModel):
        kind = BY_MODEL
        tables = compile_model(weights)
    else:
        kind = weights
        tables = allocate(0)
    buffer = allocate(_MODEL_OFFSET + len(tables))
    view(buffer, POLICY)[0] = kind, sampler
    buffer[_MODEL_OFFSET:] = tables
    return buffer


@inline
def as_policy(buffer: Bytes) -> PolicyRecord:
    return record_at(buffer, 0, POLICY)


@inline
def as_scratch(buffer: Bytes) -> ScratchRecord:
    return record_at(buffer, 0, SCRATCH)


@inline
def model_of(policy: PolicyRecord) -> ModelRecord:
    return record_at(policy, _MODEL_OFFSET, MODEL)


@inline
def begin_weighing(
    rules: RulesRecord, state: StateRecord, policy: PolicyRecord, scratch: ScratchRecord
) -> None:
    """Make ready for `weigh_legal` on any units of a state."""
    if policy.weights == BY_NETWORK:
        summarise_board(rules, state, scratch.summary)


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
        model = model_of(policy)
        row_count = find_rows(rules, state, unit, model, kinds, scratch.rows)
        for first in range(0, count, 4):
            for index, weight in enumerate(
                weigh_four(model, scratch.rows, row_count, scratch.legal, first)
            ):
                scratch.weights[first + index] = weight
    scratch.weights[count] = 1  # the wait
    return count + 1


@inline
def total_weight(scratch: ScratchRecord, count: int) -> float:
    total = 0.0
    for index in range(count):
        total += scratch.weights[index]
    return total


@inline
def draw_listed(scratch: ScratchRecord, count: int) -> int:
    """One of the first `count` of `scratch.legal`, by `scratch.weights`."""
    total = total_weight(scratch, count)
    return scratch.legal[draw_weighted(scratch.rng, scratch.weights, count, total)]


@inline
def _keep_fitting(
    rules: RulesRecord, state: StateRecord, unit: UnitRecord, scratch: ScratchRecord, count: int
) -> None:
    for index in range(count):
        action = scratch.legal[index]
        cell = needed_cell(rules, state, unit, action)
        scratch.weights[index] *= can_take(scratch.joint, cell, action_of(rules, action).cost)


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
    begin_weighing(rules, state, policy, scratch)
    redraws = policy.sampler in (AMONG_FITTING, SHUFFLED_AMONG_FITTING)
    deciding = 1 if policy.sampler == ONE_UNIT else count
    if is_overcommitted(state) and not redraws:
        deciding = 0
    for index in range(count):
        unit = unit_at(state, scratch.slots[index])
        action = WAIT_ACTION
        if index < deciding and not must_wait(rules, state, unit):
            listed = weigh_legal(rules, state, unit, policy, scratch)
            if redraws:
                _keep_fitting(rules, state, unit, scratch, listed)
            action = draw_listed(scratch, listed)
        is_fitting = try_to_take(rules, state, scratch.joint, unit, action)
        scratch.actions[index] = select(is_fitting, action, WAIT_ACTION)
    return count
