"""The script: one side's commands under a plan."""

from playout.microrts.engine.actions import WAIT_ACTION, WAIT_CYCLES
from playout.microrts.engine.joint import begin_joint, spare_stock, try_to_take
from playout.microrts.engine.layout import StateRecord, UnitRecord, unit_at
from playout.microrts.engine.rules import RulesRecord
from playout.microrts.engine.running import list_free
from playout.microrts.policies.controller import ControllerRecord
from playout.microrts.policies.script.army import heading, weigh_lead
from playout.microrts.policies.script.distances import DistancesRecord, are_joined
from playout.microrts.policies.script.economy import build, gather, train
from playout.microrts.policies.script.plans import GATHERER, MELEE, MILITIA, RANGED
from playout.microrts.policies.script.side_state import (
    BUILD_BASE,
    GATHER,
    ScriptRecord,
    is_naive,
    next_cell,
)
from playout.microrts.policies.script.skirmish import NO_ERRAND, skirmish, steps_into_range
from playout.microrts.policies.script.threats import CONTACT_STEPS, find_threats, range_of
from playout.microrts.policies.script.travel import move_action, step_toward
from playout.microrts.policies.unit_lists import ENEMIES
from playout.runtime.jit import inline
from playout.runtime.rng import below

_ALERT_WAIT = 4  # cycles
_IDLE_WAIT = 12
_CROWD = 32  # of more free units than this, a random one goes first, so that each has its turn
_DELIVERY_STEPS = 4  # a loaded fighter takes its load home if no enemy is so near
_ENEMIES_PER_WORK = 16


@inline
def command_units(
    rules: RulesRecord,
    state: StateRecord,
    distances: DistancesRecord,
    script: ScriptRecord,
    controller: ControllerRecord,
    work_limit: int,
) -> int:
    """Give each free unit of an assessed side a command that fits, and return how many."""
    count = list_free(state, script.player, script.free)
    begin_joint(script.joint, spare_stock(state, script.player))
    first = below(script.rng, count) if count > _CROWD else 0
    for index in range(count):
        place = index + first - count * (index + first >= count)
        slot = script.free[place]
        unit = unit_at(state, slot)
        script.patience = WAIT_CYCLES if is_naive(script) else _ALERT_WAIT
        action = WAIT_ACTION
        if distances.work < work_limit:
            distances.work += 1 + script.unit_lists.counts[ENEMIES] // _ENEMIES_PER_WORK
            action = _decide(rules, state, distances, script, unit, script.jobs[slot])
        if not try_to_take(rules, state, script.joint, unit, action):
            action = WAIT_ACTION
        command = controller.commands[place]
        command.slot = slot
        command.action = action
        command.wait = script.patience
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
    spec = rules.types[unit.type]
    threats = script.threats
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
