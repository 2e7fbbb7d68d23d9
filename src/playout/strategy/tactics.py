"""Correcting the script in a fight: unit by unit, each other action is tried in short playouts.

This is the multiagent rollout of Bertsekas (2021). All of a unit's actions meet the same opponents
with the same luck, and one replaces the script's only if it is clearly better.
"""

import numpy as np

from playout.rts.actions import PRODUCE, WAIT_ACTION
from playout.rts.copying import copy_state
from playout.rts.layout import as_state, is_alive, unit_at
from playout.rts.legal import LEGAL_ROOM, fits, legal_actions
from playout.rts.rules import action_of, as_rules
from playout.rts.running import duration_of
from playout.rts.state import State
from playout.runtime.jit import entry
from playout.runtime.memory import Array, Bytes
from playout.runtime.rng import MAX_SEED
from playout.search.rollout import evaluate
from playout.strategy.camp import COMMAND
from playout.strategy.chart import as_chart
from playout.strategy.outlook import range_of, steps_between
from playout.strategy.race import IN_FORCE, Race
from playout.strategy.sandbox import Limit, Sandbox
from playout.strategy.script import as_theatre, brief, command, issue_commands, play_until

import os
_NEAR_STEPS = int(os.environ.get("NEAR", 4))  # beyond the longer range, within which a unit is in a fight
_HORIZONS = int(os.environ.get("H0", 60)), int(os.environ.get("H1", 140))  # cycles
_HOLDS = (2, 6)  # the waits that are tried
_FIRST_ROUNDS, _MOST_ROUNDS = 6, int(os.environ.get("ROUNDS", 384))
_CERTAINTY = float(os.environ.get("Z", 1.5))  # standard errors
_MARGIN = float(os.environ.get("MARGIN", 0.002))  # of the evaluation
_SLICE_WORK = 10**6


def correct(
    sandbox: Sandbox,
    race: Race,
    rng: np.random.Generator,
    state: State,
    commands: Array,
    limit: Limit,
) -> None:
    """Improve COMMAND records in place, those of the units nearest to an enemy first."""
    gaps = np.empty(len(commands), np.int64)
    _find_gaps(sandbox.rules, state.buffer, commands, gaps)
    engaged = np.argsort(gaps, kind="stable")[: np.count_nonzero(gaps <= _NEAR_STEPS)]
    for done, index in enumerate(engaged):
        if not sandbox.allowance(limit):
            break
        options = np.empty(LEGAL_ROOM, COMMAND)
        count = _list_options(sandbox.rules, state.buffer, sandbox.theatre, commands, index, options)
        share = sandbox.part_of(limit, 1 / (len(engaged) - done))
        trial = sandbox, race, rng, state, commands, index
        commands[index] = _choose(*trial, options[:count], share, limit)


def _choose(
    sandbox: Sandbox,
    race: Race,
    rng: np.random.Generator,
    state: State,
    commands: Array,
    index: int,
    options: Array,
    share: Limit,
    limit: Limit,
) -> Array:
    """The best of a unit's options, whose first is the script's. Its first rounds may overrun."""
    gains = np.empty((0, len(options)))  # [round, option], over the first option
    while len(options) > 1 and len(gains) < _MOST_ROUNDS:
        bound = share if len(gains) else limit
        allowance = min(sandbox.allowance(bound), _SLICE_WORK)
        affordable = (bound.cycles - sandbox.cycles) / (len(options) * np.mean(_HORIZONS))
        rounds = int(min(max(len(gains), _FIRST_ROUNDS), affordable))
        if not allowance or not rounds:
            break
        values, horizons = np.empty((rounds, len(options))), rng.integers(*_HORIZONS, rounds)
        done = _try_options(
            *(sandbox.rules, state.buffer, sandbox.board, sandbox.chart, sandbox.theatre),
            *(race.plans, race.opponents(rounds), horizons, int(rng.integers(MAX_SEED // 2))),
            *(commands, index, options, allowance, values),
        )
        sandbox.account(int(horizons[:done].sum()) * len(options))
        if not done:
            break
        gains = np.vstack([gains, values[:done] - values[:done, :1]])
        if len(gains) >= _FIRST_ROUNDS:
            low, high = _bounds(gains)
            is_kept = high > max(low.max(), _MARGIN)
            is_kept[[0, low.argmax()]] = True
            options, gains = options[is_kept], gains[:, is_kept]
            if len(options) == 2 and low[low.argmax()] > _MARGIN and len(gains) >= 4 * _FIRST_ROUNDS:
                break
    if len(gains) < _FIRST_ROUNDS:
        return options[0]
    low, _ = _bounds(gains)
    return options[low.argmax() if low.max() > _MARGIN else 0]


def _bounds(gains: Array) -> tuple[Array, Array]:
    means = gains.mean(0)
    errors = _CERTAINTY * np.sqrt(((gains - means) ** 2).mean(0) / (len(gains) - 1))
    return means - errors, means + errors


@entry
def _find_gaps(rules_buffer: Bytes, state_buffer: Bytes, commands: Array, gaps: Array) -> None:
    """For each command, how far its unit is from being in range of an armed enemy, either way."""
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
    theatre_buffer: Bytes,
    commands: Array,
    index: int,
    options: Array,
) -> int:
    """The command at `index`, and then what its unit could do in its place. Returns how many."""
    rules, state = as_rules(rules_buffer), as_state(state_buffer)
    given, legal = commands[index], as_theatre(theatre_buffer).legal
    unit, count = unit_at(state, given.slot), 1
    options[0] = given
    for each in range(legal_actions(rules, state, unit, legal)[0] - 1):
        action, spec = legal[each], action_of(rules, legal[each])
        is_new = action != given.action and spec.kind != PRODUCE and fits(rules, state, unit, action)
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
    chart_buffer: Bytes,
    theatre_buffer: Bytes,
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
    chart, theatre = as_chart(chart_buffer), as_theatre(theatre_buffer)
    player, work_limit = unit_at(root, commands[index].slot).owner, chart.work + work
    rival = theatre.camps[1 - player]
    for turn in range(len(values)):
        first, second = (opponents[turn], IN_FORCE) if player else (IN_FORCE, opponents[turn])
        for option in range(len(options)):
            copy_state(board, root)
            brief(theatre, plans, first, second, seed + turn)
            commands[index] = options[option]
            count = command(rules, board, chart, rival)
            issue_commands(rules, board, theatre, commands, len(commands))
            issue_commands(rules, board, theatre, rival.commands, count)
            if not play_until(rules, board, chart, theatre, root.time + horizons[turn], work_limit):
                return turn
            values[turn, option] = evaluate(rules, board, player, True)
    return len(values)
