"""The script: one side's orders under a plan, and games between two plans."""

import numpy as np

from playout.microrts.engine.actions import WAIT_ACTION, WAIT_CYCLES
from playout.microrts.engine.clock import advance_once
from playout.microrts.engine.issue import ORDER, issue_to, write_order
from playout.microrts.engine.joint import begin_joint, spare_stock, try_to_take
from playout.microrts.engine.layout import MAX_TIME, StateRecord, UnitRecord, is_over, unit_at
from playout.microrts.engine.legal import LEGAL_ROOM, fits
from playout.microrts.engine.rules import RulesRecord
from playout.microrts.engine.running import duration_of, list_free, start_free
from playout.microrts.policies.script.army import heading, weigh_lead
from playout.microrts.policies.script.assessment import keep_assessed
from playout.microrts.policies.script.distances import DistancesRecord, are_joined
from playout.microrts.policies.script.economy import build, gather, train
from playout.microrts.policies.script.plans import GATHERER, MELEE, MILITIA, RANGED
from playout.microrts.policies.script.side_state import (
    BUILD_BASE,
    GATHER,
    SCRIPT,
    ScriptRecord,
    is_naive,
    next_cell,
)
from playout.microrts.policies.script.skirmish import NO_ERRAND, skirmish, steps_into_range
from playout.microrts.policies.script.threats import CONTACT_STEPS, find_threats, range_of
from playout.microrts.policies.script.travel import move_action, step_toward
from playout.microrts.policies.unit_lists import ENEMIES
from playout.runtime.jit import inline, kernel
from playout.runtime.memory import Array, Bytes, Record, layout, record_at
from playout.runtime.rng import RNG, below, derive_seed, seed_rng

_ALERT_WAIT, _IDLE_WAIT = 4, 12  # cycles
_MOST_WORK = 20_000  # on one side's orders in a cycle; the units that are left then wait
_CROWD = 32  # of more free units than this, a random one goes first, so that each has its turn
_DELIVERY_STEPS = 4  # a loaded fighter takes its load home if no enemy is so near
_ENEMIES_PER_WORK = 16

# All that a game between two plans needs beside its state and distance table.
MATCHUP = layout(rng=RNG, order=ORDER, legal=(np.uint16, LEGAL_ROOM), scripts=(SCRIPT, 2))
type MatchupRecord = Record


@inline
def as_matchup(buffer: Bytes) -> MatchupRecord:
    return record_at(buffer, 0, MATCHUP)


@kernel
def set_plans(
    matchup: MatchupRecord, plans: Array, player: int, own: int, other: int, seed: int
) -> None:
    """Give a player and its opponent these plans, for a state that they have not seen."""
    seed_rng(matchup.rng, seed)
    for side in range(2):
        script = matchup.scripts[side]
        script.player, script.assessment_due = side, 0
        script.plan = plans[own if side == player else other]
        seed_rng(script.rng, derive_seed(seed, side))


@kernel
def command(
    rules: RulesRecord, state: StateRecord, distances: DistancesRecord, script: ScriptRecord
) -> int:
    """Fill `script.commands` with actions that fit, one for each free unit; return how many."""
    count = list_free(state, script.player, script.free)
    if count == 0:
        return 0
    keep_assessed(rules, state, distances, script)
    begin_joint(script.joint, spare_stock(state, script.player))
    work_limit = distances.work + _MOST_WORK
    first = below(script.rng, count) if count > _CROWD else 0
    for index in range(count):
        place = index + first - count * (index + first >= count)
        slot, given = script.free[place], script.commands[place]
        unit = unit_at(state, slot)
        script.patience = WAIT_CYCLES if is_naive(script) else _ALERT_WAIT
        action = WAIT_ACTION
        if distances.work < work_limit:
            distances.work += 1 + script.unit_lists.counts[ENEMIES] // _ENEMIES_PER_WORK
            action = _decide(rules, state, distances, script, unit, script.jobs[slot])
        if not try_to_take(rules, state, script.joint, unit, action):
            action = WAIT_ACTION
        given.slot, given.action = slot, action
        given.cycles = (
            script.patience if action == WAIT_ACTION else duration_of(rules, unit, action)
        )
    return count


@inline
def _decide(
    rules: RulesRecord,
    state: StateRecord,
    distances: DistancesRecord,
    script: ScriptRecord,
    unit: UnitRecord,
    job: int,
) -> int:
    spec, threats = rules.types[unit.type], script.threats
    if spec.product_count and not spec.can_harvest:
        action = train(rules, state, distances, script, unit)
        if action != WAIT_ACTION or not (spec.can_move or spec.can_attack):
            return action
    find_threats(rules, state, script, unit)
    errand = NO_ERRAND
    if job >= BUILD_BASE:
        errand = build(rules, state, distances, script, unit, job)
    elif job == GATHER or (spec.can_harvest and unit.load and threats.gap > _DELIVERY_STEPS):
        errand = gather(rules, state, distances, script, unit)
    if errand != NO_ERRAND:
        return _weigh_errand(rules, state, distances, script, unit, errand)
    onward = heading(rules, state, distances, script, unit)
    if threats.count:
        style = MILITIA if spec.can_harvest else RANGED if spec.attack_range > 1 else MELEE
        return skirmish(rules, state, script, unit, script.plan.styles[style], onward, NO_ERRAND)
    if threats.gap > CONTACT_STEPS:
        script.patience = _IDLE_WAIT
    return move_action(rules, state, script, unit, onward)


@inline
def _weigh_errand(
    rules: RulesRecord,
    state: StateRecord,
    distances: DistancesRecord,
    script: ScriptRecord,
    unit: UnitRecord,
    errand: int,
) -> int:
    """A worker goes on with its errand, unless an enemy is so near that it must choose."""
    if script.threats.count == 0 or script.threats.gap > CONTACT_STEPS:
        return errand
    enemy = unit_at(state, script.threats.contact)
    steps = steps_into_range(enemy.x - unit.x, enemy.y - unit.y, range_of(rules, enemy))
    if steps > script.plan.alarm or (steps and not are_joined(distances, enemy.cell, unit.cell)):
        return errand
    weigh_lead(rules, state, script)
    onward = step_toward(rules, state, distances, script, unit, next_cell(rules, enemy), 0)
    return skirmish(rules, state, script, unit, script.plan.styles[GATHERER], onward, errand)


@kernel
def issue_commands(
    rules: RulesRecord, state: StateRecord, matchup: MatchupRecord, commands: Array, count: int
) -> None:
    for index in range(count):
        given = commands[index]
        unit = unit_at(state, given.slot)
        if fits(rules, state, unit, given.action):
            start_free(rules, state, given.slot, given.action, given.cycles)
        else:  # the other side wants the same cell
            write_order(rules, state, unit, given.action, matchup.order)
            issue_to(rules, state, matchup.rng, given.slot, matchup.order, matchup.legal)


@kernel
def play_until(
    rules: RulesRecord,
    state: StateRecord,
    distances: DistancesRecord,
    matchup: MatchupRecord,
    end: int,
    work_limit: int,
) -> bool:
    """Play to cycle `end` or the game's end, and return True; or until `distances.work` is too high."""
    end, first, second = min(end, MAX_TIME), matchup.scripts[0], matchup.scripts[1]
    while state.time < end and not is_over(state):
        if distances.work > work_limit:
            return False
        first_count = command(rules, state, distances, first)
        second_count = command(rules, state, distances, second)
        issue_commands(rules, state, matchup, first.commands, first_count)
        issue_commands(rules, state, matchup, second.commands, second_count)
        advance_once(rules, state, matchup.rng, end)
    return True
