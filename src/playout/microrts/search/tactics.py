"""Correcting the script in a fight: unit by unit, each other action is tried in short playouts.

All of a unit's actions meet the same opponents with the same luck, and one replaces the script's
only if it is clearly better.
"""

import math
from dataclasses import dataclass

import numpy as np

from playout.microrts.engine.actions import PRODUCE, WAIT_ACTION
from playout.microrts.engine.copying import copy_state
from playout.microrts.engine.layout import as_state, is_alive, unit_at
from playout.microrts.engine.legal import LEGAL_ROOM, fits, legal_actions
from playout.microrts.engine.rules import action_of, as_rules
from playout.microrts.engine.running import duration_of
from playout.microrts.engine.state import State
from playout.microrts.policies.script.commands import (
    as_matchup,
    command,
    issue_commands,
    play_until,
    set_plans,
)
from playout.microrts.policies.script.distances import as_distances
from playout.microrts.policies.script.side_state import COMMAND
from playout.microrts.policies.script.threats import range_of, steps_between
from playout.microrts.search.race import IN_FORCE, Race
from playout.microrts.search.rollout import evaluate
from playout.microrts.search.sandbox import Limit, Sandbox, draw_seed
from playout.runtime.jit import entry
from playout.runtime.memory import Array, Bytes

_NEAR_STEPS = 4  # beyond the longer of two ranges, within which a unit is in a fight
_HORIZONS = 60, 140  # cycles; each round draws one, so that putting a loss off does not hide it
_MOST_PAIRS = 2**22  # of a free unit and any other; with more, even finding the fights is too slow
_HOLDS = 2, 6  # the waits that are tried
_FIRST_ROUNDS, _SURE_ROUNDS, _MOST_ROUNDS = 6, 24, 384
_CERTAINTY = 1.5  # standard errors
_MARGIN = 0.002  # of the evaluation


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
        sandbox, gaps = self.sandbox, np.empty(len(self.commands), np.int64)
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
        fixed = self.sandbox.rules, self.state.buffer, self.sandbox.matchup
        options = options[: _list_options(*fixed, self.commands, index, options)]
        best, gains = options[0], self._gains(index, options, _FIRST_ROUNDS, limit)
        while len(gains) >= _FIRST_ROUNDS:
            means, errors = gains.mean(0), _CERTAINTY * gains.std(0) / math.sqrt(len(gains) - 1)
            leader = int((means - errors).argmax())
            least = means[leader] - errors[leader]
            best = options[leader if least > _MARGIN else 0]
            is_kept = means + errors > max(least, _MARGIN)
            is_kept[[0, leader]] = True
            options, gains = options[is_kept], gains[:, is_kept]
            is_sure = len(options) == 2 and least > _MARGIN and len(gains) >= _SURE_ROUNDS
            if len(options) == 1 or is_sure or len(gains) >= _MOST_ROUNDS:
                break
            if not len(more := self._gains(index, options, len(gains), share)):
                break
            gains = np.vstack([gains, more])
        return best

    def _gains(self, index: int, options: Array, rounds: int, limit: Limit) -> Array:
        """[round, option]: each one's value over the first's, in the rounds that fit."""
        sandbox, horizons = self.sandbox, self.rng.integers(*_HORIZONS, rounds)
        costs = horizons.cumsum() * len(options)
        rounds = int(costs.searchsorted(limit.cycles - sandbox.cycles, "right"))
        if rounds < _FIRST_ROUNDS:
            return np.empty((0, len(options)))
        values, opponents = np.empty((rounds, len(options))), self.race.opponents(rounds)
        done = _try_options(
            *(sandbox.rules, self.state.buffer, sandbox.board, sandbox.distances, sandbox.matchup),
            *(self.race.plans, opponents, horizons, draw_seed(self.rng)),
            self.commands,
            index,
            options,
            sandbox.allowance(limit),
            values,
        )
        sandbox.account(int(costs[min(done, rounds - 1)]))  # with a round that was cut short
        return values[:done] - values[:done, :1]


@entry
def _find_gaps(rules_buffer: Bytes, state_buffer: Bytes, commands: Array, gaps: Array) -> None:
    """For each command, how far its unit is from being in range of an enemy, either way."""
    rules, state = as_rules(rules_buffer), as_state(state_buffer)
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
    rules_buffer: Bytes,
    state_buffer: Bytes,
    matchup_buffer: Bytes,
    commands: Array,
    index: int,
    options: Array,
) -> int:
    """The command at `index`, and then what its unit could do in its place. Returns how many."""
    rules, state = as_rules(rules_buffer), as_state(state_buffer)
    given, legal = commands[index], as_matchup(matchup_buffer).legal
    unit, count = unit_at(state, given.slot), 1
    options[0] = given
    for each in range(legal_actions(rules, state, unit, legal)[0] - 1):  # all but the wait
        action, spec = legal[each], action_of(rules, legal[each])
        is_new = (
            action != given.action and spec.kind != PRODUCE and fits(rules, state, unit, action)
        )
        for other in commands:
            wanted = unit_at(state, other.slot).cell + action_of(rules, other.action).claim_offset
            is_new &= spec.claim_offset == 0 or wanted != unit.cell + spec.claim_offset
        if is_new:
            option = options[count]
            option.slot, option.action = given.slot, action
            option.cycles = duration_of(rules, unit, action)
            count += 1
    for cycles in _HOLDS:
        option = options[count]
        option.slot, option.action, option.cycles = given.slot, WAIT_ACTION, cycles
        count += 1
    return count


@entry
def _try_options(
    rules_buffer: Bytes,
    root_buffer: Bytes,
    board_buffer: Bytes,
    distances_buffer: Bytes,
    matchup_buffer: Bytes,
    plans: Array,
    opponents: Array,
    horizons: Array,
    seed: int,
    commands: Array,
    index: int,
    options: Array,
    work: int,
    values: Array,
) -> int:
    """Fill `values`, [round, option], until the work is spent. Returns the whole rounds."""
    rules, root, board = as_rules(rules_buffer), as_state(root_buffer), as_state(board_buffer)
    distances, matchup = as_distances(distances_buffer), as_matchup(matchup_buffer)
    player, work_limit = unit_at(root, commands[index].slot).owner, distances.work + work
    rival = matchup.scripts[1 - player]
    for turn in range(len(values)):
        for option in range(len(options)):
            copy_state(board, root)
            set_plans(matchup, plans, player, IN_FORCE, opponents[turn], seed + turn)
            commands[index] = options[option]
            count = command(rules, board, distances, rival)
            for side in range(2):
                if side == player:
                    issue_commands(rules, board, matchup, commands, len(commands))
                else:
                    issue_commands(rules, board, matchup, rival.commands, count)
            if not play_until(
                rules, board, distances, matchup, root.time + horizons[turn], work_limit
            ):
                return turn
            values[turn, option] = evaluate(rules, board, player, True)
    return len(values)
