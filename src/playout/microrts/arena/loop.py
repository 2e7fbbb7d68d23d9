"""The game loop. It plays game after game, and returns to Python only when it needs to."""

from typing import NamedTuple

import numpy as np

from playout.microrts.engine.clock import advance_once
from playout.microrts.engine.copying import copy_state
from playout.microrts.engine.fog import as_sight, reset_sight
from playout.microrts.engine.issue import issue_to
from playout.microrts.engine.layout import StateRecord, as_state, find_slot, is_over, unit_at
from playout.microrts.engine.rules import RulesRecord, as_rules
from playout.microrts.engine.running import has_free_unit
from playout.microrts.policies.controller import (
    OUTSIDE,
    OUTSIDE_EVERY_CYCLE,
    ControllerRecord,
    as_controller,
    begin_game,
    consult,
    needs_next_cycle,
    write_command,
)
from playout.runtime.bits import folded_product
from playout.runtime.jit import entry, inline
from playout.runtime.memory import Array, Bytes, record_at
from playout.runtime.records import Flag, Int64, Record, array, layout
from playout.runtime.rng import RngRecord, seed_rng

FINISHED, PAUSED, NEEDS_ORDERS = range(3)  # why `run_games` returned
DRAW = -1


class OutcomeRecord(Record):
    winner: Int64
    cycles: Int64
    digest: Int64  # a hash of all orders, which tells repeats of one game from different games
    decisions: Array = array(np.int64, 2)  # by player: the cycles in which it had a free unit


OUTCOME = layout(OutcomeRecord)


class GameRecord(Record):
    max_cycles: Int64
    idle_cycles: Int64
    has_fog: Flag
    is_recording: Flag
    is_under_way: Flag
    has_outside_orders: Flag  # set by Python for one cycle
    index: Int64  # of the game among the seeds
    last_activity: Int64  # the last cycle with an order other than a wait
    logged: Int64
    rng: RngRecord
    outcome: OutcomeRecord  # so far


GAME = layout(GameRecord)

_DIGEST_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
# Where these lie in the word that an order adds to the digest.
_DUE_SHIFT = 32
_CELL_SHIFT = 16
_WORK_PER_CALL = 10**7  # in units × cycles, so that Ctrl-C is heard
_SLOTS_PER_PATH_SEARCH = 16  # a unit's order can cost a search of all cells, this many for a slot


class GameBuffers(NamedTuple):
    """What the game loop works on. The pairs go by player."""

    rules: Bytes
    start: Bytes
    state: Bytes
    game: Bytes
    controllers: tuple[Bytes, ...]
    sights: tuple[Bytes, ...]  # empty arrays without fog


@entry
def run_games(
    buffers: GameBuffers,
    seeds: Array,
    outcomes: Array,
    outside_orders: Array,
    log: Array,
) -> int:
    """Play from the start state once for each seed, going on from where the last call stopped.

    When recording, ORDER records go to `log`, which must hold a cycle's worth. It returns PAUSED
    when that is full.
    """
    rules = as_rules(buffers.rules)
    state = as_state(buffers.state)
    game = record_at(buffers.game, 0, GAME)
    first, second = as_controller(buffers.controllers[0]), as_controller(buffers.controllers[1])
    sights = buffers.sights
    work = 0
    while game.index < len(seeds):
        if not game.is_under_way:
            _begin(state, as_state(buffers.start), game, first, second, seeds[game.index])
            for player in range(2 * game.has_fog):
                reset_sight(as_sight(sights[player]), state)
        if not game.has_outside_orders and (
            _is_asked(state, 0, first) or _is_asked(state, 1, second)
        ):
            return NEEDS_ORDERS
        if work > _WORK_PER_CALL or game.logged + state.slots + len(outside_orders) > len(log):
            return PAUSED
        first_count = consult(rules, state, 0, first, as_sight(sights[0]), game.has_fog)
        second_count = consult(rules, state, 1, second, as_sight(sights[1]), game.has_fog)
        _issue_all(rules, state, game, 0, first, first_count, outside_orders, log)
        _issue_all(rules, state, game, 1, second, second_count, outside_orders, log)
        game.has_outside_orders = False
        work += (
            state.slots + (first_count + second_count) * state.cell_count // _SLOTS_PER_PATH_SEARCH
        )
        if _advance(rules, state, game, needs_next_cycle(first) or needs_next_cycle(second)):
            _conclude(state, game, outcomes)
    return FINISHED


@inline
def _begin(
    state: StateRecord,
    start: StateRecord,
    game: GameRecord,
    first: ControllerRecord,
    second: ControllerRecord,
    seed: int,
) -> None:
    copy_state(state, start)
    seed_rng(game.rng, seed)
    begin_game(first, state, 0, seed)
    begin_game(second, state, 1, seed)
    game.is_under_way = True
    game.last_activity = state.time
    game.outcome.digest = game.outcome.decisions[0] = game.outcome.decisions[1] = 0


@inline
def _is_asked(state: StateRecord, player: int, controller: ControllerRecord) -> bool:
    return controller.kind == OUTSIDE_EVERY_CYCLE or (
        controller.kind == OUTSIDE and has_free_unit(state, player)
    )


@inline
def _issue_all(
    rules: RulesRecord,
    state: StateRecord,
    game: GameRecord,
    player: int,
    controller: ControllerRecord,
    count: int,
    outside_orders: Array,
    log: Array,
) -> None:
    """Issue a player's orders: the `count` that its controller chose, or those that Python gave."""
    scratch = controller.scratch
    game.outcome.decisions[player] += has_free_unit(state, player)
    for index in range(count):
        command = controller.commands[index]
        write_command(rules, state, command, log[game.logged])
        _issue_logged(rules, state, game, command.slot, log, scratch.legal)
    for index in range(len(outside_orders) if game.has_outside_orders else 0):
        if outside_orders[index].player == player:
            log[game.logged] = outside_orders[index]
            slot = find_slot(state, outside_orders[index].serial)
            _issue_logged(rules, state, game, slot, log, scratch.legal)


@inline
def _issue_logged(
    rules: RulesRecord, state: StateRecord, game: GameRecord, slot: int, log: Array, legal: Array
) -> None:
    if issue_to(rules, state, game.rng, slot, log[game.logged], legal):
        game.last_activity = state.time
    unit = unit_at(state, slot)
    summary = np.uint64(unit.due << _DUE_SHIFT | unit.cell << _CELL_SHIFT | unit.action)
    game.outcome.digest = folded_product(
        np.uint64(game.outcome.digest) ^ summary, _DIGEST_MULTIPLIER
    )
    game.logged += game.is_recording


@inline
def _advance(rules: RulesRecord, state: StateRecord, game: GameRecord, by_one_cycle: bool) -> bool:
    """Skip to the next cycle in which anything can happen. Returns whether the game has ended."""
    end = min(game.max_cycles, game.last_activity + game.idle_cycles)
    by_one_cycle |= has_free_unit(state, 0) or has_free_unit(state, 1) or is_over(state)
    advance_once(rules, state, game.rng, state.time + 1 if by_one_cycle else end)
    return is_over(state) or state.time >= end


@inline
def _conclude(state: StateRecord, game: GameRecord, outcomes: Array) -> None:
    has_first, has_second = state.sides[0].units > 0, state.sides[1].units > 0
    game.outcome.winner = DRAW if has_first == has_second else 0 if has_first else 1
    game.outcome.cycles = state.time
    outcomes[game.index] = game.outcome
    game.index += 1
    game.is_under_way = False
