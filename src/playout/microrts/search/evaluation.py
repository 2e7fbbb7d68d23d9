"""What a state is worth to a player. Every search asks through `evaluate`.

EVALUATOR record | a value's NETWORK, if it has one
"""

import math
from typing import Any

import numpy as np

from playout.microrts.engine.layout import STATE, StateRecord, is_alive, is_over, unit_at
from playout.microrts.engine.rules import RULES, RulesRecord
from playout.microrts.models.network_inference import (
    NETWORK,
    WeighingRecord,
    compile_network,
    network_value,
)
from playout.microrts.models.unit_network import UnitNetwork
from playout.runtime.bits import select
from playout.runtime.jit import entry, inline, kernel
from playout.runtime.memory import Bytes, allocate, record_at, view
from playout.runtime.records import Flag, Float64, Int64, Record, layout
from playout.runtime.routines import Signature

STOCK_WORTH = 20
LOAD_WORTH = 10
COST_WORTH = 40
NO_WORTH_VALUE = 0.5  # Java's evaluation for either player when neither has any worth


class EvaluatorRecord(Record, padded=True):
    divides_truly: Flag
    network_share: Float64  # of the value, beside the material
    network_routine: Int64  # an address, or 0 for no network
    weighing: WeighingRecord


EVALUATOR = layout(EvaluatorRecord)
_NETWORK_OFFSET = EVALUATOR.itemsize
_JUDGE = Signature(np.float64, RULES, STATE, np.int64, EVALUATOR)
_call_network = _JUDGE.call


class Evaluator:
    """Material, mixed with a value network's opinion if there is one. It serves one thread."""

    def __init__(
        self, divides_truly: bool, network: UnitNetwork | None = None, network_share: float = 0.0
    ) -> None:
        self._arguments = divides_truly, network, network_share
        weights = allocate(0) if network is None else compile_network(network)
        self.buffer = allocate(_NETWORK_OFFSET + len(weights), zeroed=False)
        self.buffer[_NETWORK_OFFSET:] = weights
        record = view(self.buffer, EVALUATOR)[0]
        record["divides_truly"] = divides_truly
        record["network_share"] = network_share
        record["network_routine"] = 0 if network is None else _JUDGE.address_of(_ask_network)

    def __reduce__(self) -> tuple[Any, ...]:
        return Evaluator, self._arguments


@inline
def as_evaluator(buffer: Bytes) -> EvaluatorRecord:
    return record_at(buffer, 0, EVALUATOR)


@inline
def evaluate(
    rules: RulesRecord, state: StateRecord, player: int, evaluator: EvaluatorRecord
) -> float:
    """From -1 to 1."""
    value = material(rules, state, player, evaluator.divides_truly)
    if evaluator.network_routine and not is_over(state):
        learned = _call_network(evaluator.network_routine, (rules, state, player, evaluator))
        value += evaluator.network_share * (learned - value)
    return value


@entry
def _ask_network(
    rules: RulesRecord, state: StateRecord, player: int, evaluator: EvaluatorRecord
) -> float:
    network = record_at(evaluator, _NETWORK_OFFSET, NETWORK)
    return network_value(rules, state, player, network, evaluator.weighing)


@kernel
def material(rules: RulesRecord, state: StateRecord, player: int, divides_truly: bool) -> float:
    """A player's share of all worth, from -1 to 1.

    Java divides hit points as integers, so that a damaged unit is worth only its load.
    """
    own = other = 0.0
    for slot in range(1, state.slots):
        unit = unit_at(state, slot)
        spec = rules.types[unit.type]
        health = 1.0
        if (unit.hp != spec.hp) & is_alive(unit):
            health = math.sqrt(unit.hp / spec.hp if divides_truly else unit.hp // spec.hp)
        worth = (LOAD_WORTH * unit.load + COST_WORTH * spec.cost * health) * is_alive(unit)
        own += worth * (unit.owner == player)
        other += worth * (unit.owner == 1 - player)
    mine, theirs = state.sides[player], state.sides[1 - player]
    own += select(mine.units > 0, STOCK_WORTH * float(mine.stock), 0.0)
    other += select(theirs.units > 0, STOCK_WORTH * float(theirs.stock), 0.0)
    if own + other == 0:
        return 0.0 if divides_truly else NO_WORTH_VALUE
    return 2 * own / (own + other) - 1
