"""The script: one side's orders under a plan, and games between two plans."""

import numpy as np

from playout.policies.roster import ENEMIES
from playout.rts.actions import WAIT_ACTION, WAIT_CYCLES
from playout.rts.clock import advance_once
from playout.rts.issue import ORDER, issue_to, write_order
from playout.rts.joint import begin_joint, spare_stock, try_to_take
from playout.rts.layout import MAX_TIME, StateRecord, UnitRecord, is_over, unit_at
from playout.rts.legal import LEGAL_ROOM, fits
from playout.rts.rules import RulesRecord
from playout.rts.running import duration_of, list_free, start_free
from playout.runtime.jit import inline, kernel
from playout.runtime.memory import Array, Bytes, Record, layout, record_at
from playout.runtime.rng import RNG, below, derive_seed, seed_rng
from playout.strategy.army import heading, weigh_lead
from playout.strategy.camp import BUILD_BASE, CAMP, GATHER, CampRecord, is_naive, next_cell
from playout.strategy.chart import ChartRecord, are_joined
from playout.strategy.economy import build, gather, train
from playout.strategy.outlook import CONTACT_STEPS, look_around, range_of
from playout.strategy.plans import GATHERER, MELEE, MILITIA, RANGED
from playout.strategy.review import keep_informed
from playout.strategy.skirmish import NO_ERRAND, skirmish, steps_into_range
from playout.strategy.travel import move_action, step_toward

_ALERT_WAIT, _IDLE_WAIT = 4, 12  # cycles
_MOST_WORK = 20_000  # on one side's orders in a cycle; the units that are left then wait
_CROWD = 32  # of more free units than this, a random one goes first, so that each has its turn
_DELIVERY_STEPS = 4  # a loaded fighter takes its load home if no enemy is so near
_ENEMIES_PER_WORK = 16

# All that a game between two plans needs beside its state and chart.
THEATRE = layout(rng=RNG, order=ORDER, legal=(np.uint16, LEGAL_ROOM), camps=(CAMP, 2))
type TheatreRecord = Record


@inline
def as_theatre(buffer: Bytes) -> TheatreRecord:
    return record_at(buffer, 0, THEATRE)


@kernel
def brief(
    theatre: TheatreRecord, plans: Array, player: int, own: int, other: int, seed: int
) -> None:
    """Give a player and its opponent these plans, for a state that they have not seen."""
    seed_rng(theatre.rng, seed)
    for side in range(2):
        camp = theatre.camps[side]
        camp.player, camp.review_due = side, 0
        camp.plan = plans[own if side == player else other]
        seed_rng(camp.rng, derive_seed(seed, side))


@kernel
def command(rules: RulesRecord, state: StateRecord, chart: ChartRecord, camp: CampRecord) -> int:
    """Fill `camp.commands` with actions that fit, one for each free unit; return how many."""
    count = list_free(state, camp.player, camp.free)
    if count == 0:
        return 0
    keep_informed(rules, state, chart, camp)
    begin_joint(camp.joint, spare_stock(state, camp.player))
    work_limit = chart.work + _MOST_WORK
    first = below(camp.rng, count) if count > _CROWD else 0
    for index in range(count):
        place = index + first - count * (index + first >= count)
        slot, given = camp.free[place], camp.commands[place]
        unit = unit_at(state, slot)
        camp.patience = WAIT_CYCLES if is_naive(camp) else _ALERT_WAIT
        action = WAIT_ACTION
        if chart.work < work_limit:
            chart.work += 1 + camp.roster.counts[ENEMIES] // _ENEMIES_PER_WORK
            action = _decide(rules, state, chart, camp, unit, camp.jobs[slot])
        if not try_to_take(rules, state, camp.joint, unit, action):
            action = WAIT_ACTION
        given.slot, given.action = slot, action
        given.cycles = camp.patience if action == WAIT_ACTION else duration_of(rules, unit, action)
    return count


@inline
def _decide(
    rules: RulesRecord,
    state: StateRecord,
    chart: ChartRecord,
    camp: CampRecord,
    unit: UnitRecord,
    job: int,
) -> int:
    spec, outlook = rules.types[unit.type], camp.outlook
    if spec.product_count and not spec.can_harvest:
        action = train(rules, state, chart, camp, unit)
        if action != WAIT_ACTION or not (spec.can_move or spec.can_attack):
            return action
    look_around(rules, state, camp, unit)
    errand = NO_ERRAND
    if job >= BUILD_BASE:
        errand = build(rules, state, chart, camp, unit, job)
    elif job == GATHER or (spec.can_harvest and unit.load and outlook.gap > _DELIVERY_STEPS):
        errand = gather(rules, state, chart, camp, unit)
    if errand != NO_ERRAND:
        return _mind_errand(rules, state, chart, camp, unit, errand)
    onward = heading(rules, state, chart, camp, unit)
    if outlook.count:
        style = MILITIA if spec.can_harvest else RANGED if spec.attack_range > 1 else MELEE
        return skirmish(rules, state, camp, unit, camp.plan.styles[style], onward, NO_ERRAND)
    if outlook.gap > CONTACT_STEPS:
        camp.patience = _IDLE_WAIT
    return move_action(rules, state, camp, unit, onward)


@inline
def _mind_errand(
    rules: RulesRecord,
    state: StateRecord,
    chart: ChartRecord,
    camp: CampRecord,
    unit: UnitRecord,
    errand: int,
) -> int:
    """A worker goes on with its errand, unless an enemy is so near that it must choose."""
    if camp.outlook.count == 0 or camp.outlook.gap > CONTACT_STEPS:
        return errand
    enemy = unit_at(state, camp.outlook.contact)
    steps = steps_into_range(enemy.x - unit.x, enemy.y - unit.y, range_of(rules, enemy))
    if steps > camp.plan.alarm or (steps and not are_joined(chart, enemy.cell, unit.cell)):
        return errand
    weigh_lead(rules, state, camp)
    onward = step_toward(rules, state, chart, camp, unit, next_cell(rules, enemy), 0)
    return skirmish(rules, state, camp, unit, camp.plan.styles[GATHERER], onward, errand)


@kernel
def issue_commands(
    rules: RulesRecord, state: StateRecord, theatre: TheatreRecord, commands: Array, count: int
) -> None:
    for index in range(count):
        given = commands[index]
        unit = unit_at(state, given.slot)
        if fits(rules, state, unit, given.action):
            start_free(rules, state, given.slot, given.action, given.cycles)
        else:  # the other side wants the same cell
            write_order(rules, state, unit, given.action, theatre.order)
            issue_to(rules, state, theatre.rng, given.slot, theatre.order, theatre.legal)


@kernel
def play_until(
    rules: RulesRecord,
    state: StateRecord,
    chart: ChartRecord,
    theatre: TheatreRecord,
    end: int,
    work_limit: int,
) -> bool:
    """Play to cycle `end` or the game's end, and return True; or until `chart.work` is too high."""
    end, first, second = min(end, MAX_TIME), theatre.camps[0], theatre.camps[1]
    while state.time < end and not is_over(state):
        if chart.work > work_limit:
            return False
        first_count = command(rules, state, chart, first)
        second_count = command(rules, state, chart, second)
        issue_commands(rules, state, theatre, first.commands, first_count)
        issue_commands(rules, state, theatre, second.commands, second_count)
        advance_once(rules, state, theatre.rng, end)
    return True
