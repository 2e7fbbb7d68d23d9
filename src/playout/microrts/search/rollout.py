"""Playouts, and the evaluation of the states in which they end."""

import math

import numpy as np

from playout.microrts.engine.clock import advance_to
from playout.microrts.engine.layout import MAX_TIME, StateRecord, is_alive, is_over, unit_at
from playout.microrts.engine.rules import RulesRecord
from playout.microrts.engine.running import next_due
from playout.microrts.models.network_inference import NETWORK, network_value
from playout.microrts.policies.odds_cache import OddsCacheRecord, start_actions
from playout.microrts.policies.stochastic import PolicyRecord
from playout.runtime.bits import select
from playout.runtime.jit import kernel
from playout.runtime.memory import Record, layout, record_at

STOCK_WORTH, LOAD_WORTH, COST_WORTH = 20, 10, 40
NO_WORTH_VALUE = 0.5  # Java's evaluation for either player when neither has any worth
DISCOUNT_CYCLES = 10

# How a search values a state.
VALUATION = layout(
    horizon=np.int64,  # the cycles of a playout
    discount=np.float64,  # for each DISCOUNT_CYCLES from the root to the playout's end
    root_time=np.int64,
    player=np.int64,  # for whom values are given
    divides_truly=np.bool_,
    value_share=np.float64,  # of the playout policy's value network, beside the evaluation
)


@kernel
def play_out(
    rules: RulesRecord,
    state: StateRecord,
    policy: PolicyRecord,
    odds_cache: OddsCacheRecord,
    cycles: int,
) -> None:
    """Let a policy play both sides for `cycles` cycles, or to the end of the game."""
    end = min(state.time + cycles, MAX_TIME)
    while state.time < end and not is_over(state):
        # No new order can end sooner, so the processor can go on while it is still drawing them.
        stop = min(next_due(state), state.time + rules.shortest_action, end)
        start_actions(rules, state, policy, odds_cache)
        advance_to(rules, state, odds_cache.scratch.rng, stop)


@kernel
def evaluate(rules: RulesRecord, state: StateRecord, player: int, divides_truly: bool) -> float:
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


@kernel
def sample_value(
    rules: RulesRecord,
    state: StateRecord,
    policy: PolicyRecord,
    odds_cache: OddsCacheRecord,
    valuation: Record,
) -> float:
    """The discounted evaluation after one playout, which uses up `state`."""
    play_out(rules, state, policy, odds_cache, valuation.horizon)
    value = evaluate(rules, state, valuation.player, valuation.divides_truly)
    if policy.value_offset and not is_over(state):
        network = record_at(policy, policy.value_offset, NETWORK)
        learned = network_value(rules, state, valuation.player, network, odds_cache.scratch)
        value += valuation.value_share * (learned - value)
    return value * valuation.discount ** ((state.time - valuation.root_time) / DISCOUNT_CYCLES)
