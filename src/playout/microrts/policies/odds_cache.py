"""A stochastic policy inside playouts, where the same situations come again and again.

The cache holds the odds of a unit's actions under a hash of all that they depend on, for one policy
and one unit table. It changes only the speed: a draw is the same whether they were there or not.
"""

import numpy as np

from playout.microrts.engine.layout import (
    WORD_BITS,
    WORD_SHIFT,
    StateRecord,
    UnitRecord,
    unit_at,
    word_count,
)
from playout.microrts.engine.legal import hash_legal, is_overcommitted
from playout.microrts.engine.rules import RulesRecord
from playout.microrts.engine.running import has_free_unit, mark_all_busy, start_or_wait
from playout.microrts.models.inference import hash_features
from playout.microrts.policies.stochastic import (
    BY_MODEL,
    DRAW_ONCE,
    PolicyRecord,
    ScratchRecord,
    choose_actions,
    draw_listed,
    model_of,
    total_weight,
    weigh_legal,
)
from playout.runtime import lanes
from playout.runtime.bits import assume, lowest_bit
from playout.runtime.jit import inline, kernel
from playout.runtime.memory import Array, Bytes, record_at
from playout.runtime.records import Int64, Record, Records, array, layout
from playout.runtime.rng import FIRST_KEY, below

_PLACE_BITS = 13
_MOST_ACTIONS = 16  # a unit with more is weighed every time
_TICKETS = 2**30


class _EndsRecord(Record):
    lanes: Array = array(np.int32, _MOST_ACTIONS)


class OddsRecord(Record, padded=True):
    ends: _EndsRecord  # an action has the tickets up to its end
    key: Int64  # a false match has odds of 1 in 2**64
    actions: Array = array(np.uint16, _MOST_ACTIONS)


ODDS = layout(OddsRecord)


class OddsCacheRecord(Record):
    """It must start as zeros. Its buffer also serves as a SCRATCH record's."""

    scratch: ScratchRecord
    odds: Records[OddsRecord] = array(ODDS, 2**_PLACE_BITS)


ODDS_CACHE = layout(OddsCacheRecord)


@inline
def as_odds_cache(buffer: Bytes) -> OddsCacheRecord:
    return record_at(buffer, 0, ODDS_CACHE)


@inline
def start_actions(
    rules: RulesRecord, state: StateRecord, policy: PolicyRecord, odds_cache: OddsCacheRecord
) -> None:
    """Draw as `choose_actions` does for each player in turn, and start the actions.

    Draws overlap in the processor while nothing starts between them. Only a model would notice
    that player 0's actions have yet to start when player 1 draws.
    """
    scratch = odds_cache.scratch
    count = 0
    is_remembered = policy.sampler == DRAW_ONCE and not is_overcommitted(state)
    for player in range(2):
        if is_remembered:
            count = _draw_for_free_units(rules, state, player, policy, odds_cache, count)
        elif has_free_unit(state, player):
            count = choose_actions(rules, state, player, policy, scratch)
            mark_all_busy(state, player)
        if player == 1 or policy.weights == BY_MODEL or not is_remembered:
            for index in range(count):
                start_or_wait(rules, state, scratch.slots[index], scratch.actions[index])
            count = 0


@inline
def _draw_for_free_units(
    rules: RulesRecord,
    state: StateRecord,
    player: int,
    policy: PolicyRecord,
    odds_cache: OddsCacheRecord,
    count: int,
) -> int:
    """Mark them busy, list them after the scratch's first `count`, and return the new count."""
    for word in range(word_count(state)):
        bits = state.free[word, player]
        state.free[word, player] = 0
        while bits:
            slot = (word << WORD_SHIFT) + lowest_bit(bits)
            bits &= bits - np.uint64(1)
            unit = unit_at(state, slot)
            assume(unit.owner == player)
            odds_cache.scratch.actions[count] = _draw(rules, state, unit, policy, odds_cache)
            odds_cache.scratch.slots[count] = slot
            count += 1
    return count


@inline
def _draw(
    rules: RulesRecord,
    state: StateRecord,
    unit: UnitRecord,
    policy: PolicyRecord,
    odds_cache: OddsCacheRecord,
) -> int:
    scratch = odds_cache.scratch
    key = FIRST_KEY
    if policy.weights == BY_MODEL:
        key = hash_features(rules, state, unit, model_of(policy))
    key = hash_legal(rules, state, unit, key, scratch.legal)
    odds = odds_cache.odds[np.uint64(key) >> np.uint64(WORD_BITS - _PLACE_BITS)]
    if odds.key != key:
        count = weigh_legal(rules, state, unit, policy, scratch)
        if count > _MOST_ACTIONS:
            return draw_listed(scratch, count)
        _remember(odds, key, scratch, count)
    later = lanes.above(lanes.load(odds.ends), below(scratch.rng, _TICKETS))
    return odds.actions[lowest_bit(later)]


@kernel
def _remember(odds: OddsRecord, key: int, scratch: ScratchRecord, count: int) -> None:
    passed = 0.0
    scale = _TICKETS / total_weight(scratch, count)
    for index in range(count):
        passed += scratch.weights[index]
        odds.ends.lanes[index] = passed * scale
        odds.actions[index] = scratch.legal[index]
    odds.ends.lanes[count - 1] = _TICKETS
    odds.key = key
