"""Correcting the script in a fight: unit by unit, each other action is tried in short playouts.

All of a unit's actions meet the same opponents with the same random numbers, and one replaces
the script's only if it is clearly better.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from playout.microrts.engine.actions import PRODUCE, WAIT_ACTION
from playout.microrts.engine.copying import copy_state
from playout.microrts.engine.layout import StateRecord, as_state, is_alive, unit_at
from playout.microrts.engine.legal import LEGAL_ROOM, fits, legal_actions
from playout.microrts.engine.rules import RulesRecord, action_of, as_rules
from playout.microrts.engine.state import State
from playout.microrts.policies.controller import COMMAND, decide
from playout.microrts.policies.script.matchup import (
    MatchupRecord,
    as_matchup,
    begin_playout,
    controller_of,
    distances_of,
    issue_commands,
    play_until,
    set_plans,
)
from playout.microrts.policies.script.threats import range_of, steps_between
from playout.microrts.search.evaluation import as_evaluator, evaluate
from playout.microrts.search.race import IN_FORCE, Race
from playout.microrts.search.sandbox import Limit, Sandbox, SandboxBuffers, draw_seed
from playout.runtime.bits import signed
from playout.runtime.jit import entry, inline
from playout.runtime.memory import Array, Bytes

_NEAR_STEPS = 4  # beyond the longer of two ranges, within which a unit is in a fight
_HORIZONS = 60, 140  # cycles; each round draws one, so that putting a loss off does not hide it
_MOST_PAIRS = 2**22  # of a free unit and any other; with more, even finding the fights is too slow
_HOLDS = 2, 6  # the waits that are tried
_FIRST_ROUNDS = 6
_SURE_ROUNDS = 24
_MOST_ROUNDS = 384
_CERTAINTY = 1.5  # standard errors
_MARGIN = 0.002  # of the evaluation


class Trial(NamedTuple):
    """Playouts in which each option in turn takes the place of one command."""

    commands: Array
    place: int
    options: Array
    plans: Array
    opponents: Array  # [round]: a place among the plans
    horizons: Array  # [round]
    seed: int


@dataclass(frozen=True)
class Tactics:
    """`commands` are the script's COMMAND records for a state, and are improved in place."""

    sandbox: Sandbox
    race: Race
    rng: np.random.Generator
    state: State
    commands: Array

    def correct(self, limit: Limit) -> None:
        """Those nearest to an enemy come first, and each has an equal share of what is left."""
        if len(self.commands) * int(self.state.record["slots"]) > _MOST_PAIRS:
            return
        sandbox = self.sandbox
        gaps = np.empty(len(self.commands), np.int64)
        _find_gaps(sandbox.rules, self.state.buffer, self.commands, gaps)
        engaged = np.argsort(gaps, kind="stable")[: np.count_nonzero(gaps <= _NEAR_STEPS)]
        for done, index in enumerate(engaged.tolist()):
            if not sandbox.allowance(limit):
                break
            share = sandbox.part_of(limit, 1 / (len(engaged) - done))
            self.commands[index] = self._choose(index, share, limit)

    def _choose(self, index: int, share: Limit, limit: Limit) -> Array:
        """Race a unit's options. Its first rounds may overrun its share, as fewer say nothing."""
        options = np.empty(LEGAL_ROOM, COMMAND)
        count = _list_options(
            self.sandbox.buffers, self.state.buffer, self.commands, index, options
        )
        options = options[:count]
        best = options[0]
        gains = self._gains(index, options, _FIRST_ROUNDS, limit)
        while len(gains) >= _FIRST_ROUNDS:
            means = gains.mean(0)
            errors = _CERTAINTY * gains.std(0) / math.sqrt(len(gains) - 1)
            leader = int((means - errors).argmax())
            least = means[leader] - errors[leader]
            best = options[leader if least > _MARGIN else 0]
            is_kept = means + errors > max(least, _MARGIN)
            is_kept[[0, leader]] = True
            options = options[is_kept]
            gains = gains[:, is_kept]
            is_sure = len(options) == 2 and least > _MARGIN and len(gains) >= _SURE_ROUNDS
            if len(options) == 1 or is_sure or len(gains) >= _MOST_ROUNDS:
                break
            if not len(more := self._gains(index, options, len(gains), share)):
                break
            gains = np.vstack([gains, more])
        return best

    def _gains(self, index: int, options: Array, rounds: int, limit: Limit) -> Array:
        """[round, option]: each one's value over the first's, in the rounds that fit."""
        sandbox = self.sandbox
        horizons = self.rng.integers(*_HORIZONS, rounds)
        costs = horizons.cumsum() * len(options)
        rounds = int(costs.searchsorted(limit.cycles - sandbox.cycles, "right"))
        if rounds < _FIRST_ROUNDS:
            return np.empty((0, len(options)))
        values = np.empty((rounds, len(options)))
        opponents = self.race.opponents(rounds)
        seed = draw_seed(self.rng)
        trial = Trial(self.commands, index, options, self.race.plans, opponents, horizons, seed)
        work = sandbox.allowance(limit)
        done = _try_options(sandbox.buffers, self.state.buffer, sandbox.board, trial, work, values)
        sandbox.account(int(costs[min(done, rounds - 1)]))  # with a round that was cut short
        return values[:done] - values[:done, :1]


@entry
def _find_gaps(rules_buffer: Bytes, state_buffer: Bytes, commands: Array, gaps: Array) -> None:
    """For each command, how far its unit is from being in range of an enemy, either way."""
    rules = as_rules(rules_buffer)
    state = as_state(state_buffer)
    for index in range(len(commands)):
        unit = unit_at(state, commands[index].slot)
        gaps[index] = _NEAR_STEPS + 1
        for slot in range(1, state.slots if rules.types[unit.type].can_move else 1):
            other = unit_at(state, slot)
            if is_alive(other) and other.owner == 1 - unit.owner:
                reach = max(range_of(rules, unit), range_of(rules, other))
                gaps[index] = min(gaps[index], steps_between(unit, other) - reach)


@entry
def _list_options(
    buffers: SandboxBuffers,
    state_buffer: Bytes,
    commands: Array,
    index: int,
    options: Array,
) -> int:
    """The command at `index`, and then what its unit could do in its place. Returns how many."""
    rules = as_rules(buffers.rules)
    state = as_state(state_buffer)
    given = commands[index]
    legal = as_matchup(buffers.matchup).legal
    unit = unit_at(state, given.slot)
    count = 1
    options[0] = given
    for each in range(legal_actions(rules, state, unit, legal)[0] - 1):  # all but the wait
        action = legal[each]
        spec = action_of(rules, legal[each])
        is_new = (
            action != given.action and spec.kind != PRODUCE and fits(rules, state, unit, action)
        )
        for other in commands:
            wanted = unit_at(state, other.slot).cell + action_of(rules, other.action).claim_offset
            is_new &= spec.claim_offset == 0 or wanted != unit.cell + spec.claim_offset
        if is_new:
            option = options[count]
            option.slot = given.slot
            option.action = action
            count += 1
    for cycles in _HOLDS:
        option = options[count]
        option.slot = given.slot
        option.action = WAIT_ACTION
        option.wait = cycles
        count += 1
    return count


@entry
def _try_options(
    buffers: SandboxBuffers,
    root_buffer: Bytes,
    board_buffer: Bytes,
    trial: Trial,
    work: int,
    values: Array,
) -> int:
    """Fill `values`, [round, option], until the work is spent. Returns the whole rounds."""
    rules = as_rules(buffers.rules)
    root = as_state(root_buffer)
    board = as_state(board_buffer)
    matchup = as_matchup(buffers.matchup)
    player = signed(unit_at(root, trial.commands[trial.place].slot).owner)
    work_limit = distances_of(matchup).work + work
    for turn in range(len(values)):
        set_plans(matchup, player, trial.plans[IN_FORCE], trial.plans[trial.opponents[turn]])
        for option in range(len(trial.options)):
            copy_state(board, root)
            begin_playout(matchup, trial.seed + turn)
            trial.commands[trial.place] = trial.options[option]
            _open_with(rules, board, matchup, player, trial.commands)
            if not play_until(rules, board, matchup, root.time + trial.horizons[turn], work_limit):
                return turn
            values[turn, option] = evaluate(rules, board, player, as_evaluator(buffers.evaluator))
    return len(values)


@inline
def _open_with(
    rules: RulesRecord, board: StateRecord, matchup: MatchupRecord, player: int, commands: Any
) -> None:
    """Issue the player's commands, and those that its opponent gives in the same cycle."""
    rival = controller_of(matchup, 1 - player)
    count = decide(rules, board, 1 - player, rival)
    for side in range(2):
        if side == player:
            issue_commands(rules, board, matchup, commands, len(commands))
        else:
            issue_commands(rules, board, matchup, rival.commands, count)
