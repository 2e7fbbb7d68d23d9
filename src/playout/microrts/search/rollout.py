"""Playouts, and the values of the states in which they end."""

import numpy as np

from playout.microrts.engine.clock import advance_to
from playout.microrts.engine.layout import MAX_TIME, STATE, StateRecord, is_over
from playout.microrts.engine.rules import RULES, RulesRecord
from playout.microrts.engine.running import next_due
from playout.microrts.policies.odds_cache import OddsCacheRecord, start_actions
from playout.microrts.policies.script.matchup import MATCHUP, begin_playout, play_until
from playout.microrts.policies.script.policy import NO_WORK_LIMIT
from playout.microrts.policies.stochastic import PolicyRecord
from playout.microrts.search.evaluation import EVALUATOR, evaluate
from playout.runtime.jit import entry, kernel
from playout.runtime.memory import record_from
from playout.runtime.records import Float64, Int64, Record, layout
from playout.runtime.rng import RNG, RngRecord, below
from playout.runtime.routines import Signature

DISCOUNT_CYCLES = 10


class ValuationRecord(Record):
    """How a search values a state."""

    horizon: Int64  # the cycles of a playout
    discount: Float64  # for each DISCOUNT_CYCLES from the root to the playout's end
    root_time: Int64
    player: Int64  # for whom values are given
    evaluator: Int64  # the address of an EVALUATOR record
    script_routine: Int64  # the address of `play_out_by_script`, or 0 if the policy plays
    matchup: Int64  # the address of its MATCHUP record


VALUATION = layout(ValuationRecord)
SCRIPT_PLAYOUT = Signature(np.int64, RULES, STATE, VALUATION, RNG)
_call_script = SCRIPT_PLAYOUT.call
_SEEDS = 2**31 - 1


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


@entry
def play_out_by_script(
    rules: RulesRecord, state: StateRecord, valuation: ValuationRecord, rng: RngRecord
) -> int:
    matchup = record_from(valuation.matchup, MATCHUP)
    begin_playout(matchup, below(rng, _SEEDS))
    return play_until(rules, state, matchup, state.time + valuation.horizon, NO_WORK_LIMIT)


@kernel
def sample_value(
    rules: RulesRecord,
    state: StateRecord,
    policy: PolicyRecord,
    odds_cache: OddsCacheRecord,
    valuation: ValuationRecord,
) -> float:
    """The discounted evaluation after one playout, which uses up `state`."""
    if valuation.script_routine:
        _call_script(valuation.script_routine, (rules, state, valuation, odds_cache.scratch.rng))
    else:
        play_out(rules, state, policy, odds_cache, valuation.horizon)
    value = evaluate(rules, state, valuation.player, record_from(valuation.evaluator, EVALUATOR))
    return value * valuation.discount ** ((state.time - valuation.root_time) / DISCOUNT_CYCLES)
