"""The routines of the simple policies. Each fills a controller's commands, and returns how many."""

from playout.microrts.engine.actions import WAIT_ACTION
from playout.microrts.engine.layout import StateRecord
from playout.microrts.engine.rules import RulesRecord
from playout.microrts.engine.running import has_free_unit, list_free
from playout.microrts.policies.controller import ControllerRecord, command_listed
from playout.microrts.policies.goals import locate_units, pursue_goals
from playout.microrts.policies.rush import employ_free_units, employ_workers
from playout.microrts.policies.scouting import watch
from playout.microrts.policies.stochastic import POLICY, choose_actions
from playout.microrts.policies.unit_lists import PILES, is_out_of_date, list_units
from playout.runtime.jit import entry
from playout.runtime.memory import record_from


@entry
def decide_passively(
    rules: RulesRecord, state: StateRecord, player: int, controller: ControllerRecord
) -> int:
    count = list_free(state, player, controller.scratch.slots)
    for index in range(count):
        controller.scratch.actions[index] = WAIT_ACTION
    return command_listed(controller, count)


@entry
def decide_stochastically(
    rules: RulesRecord, state: StateRecord, player: int, controller: ControllerRecord
) -> int:
    policy = record_from(controller.policy, POLICY)
    count = choose_actions(rules, state, player, policy, controller.scratch)
    return command_listed(controller, count)


@entry
def decide_by_rush(
    rules: RulesRecord, state: StateRecord, player: int, controller: ControllerRecord
) -> int:
    """Java takes every step in every cycle. Here, those that can change nothing are skipped."""
    memory = controller.memory
    scratch = controller.scratch
    stock = state.sides[player].stock
    is_asked = has_free_unit(state, player)
    has_changed = is_out_of_date(state, memory.unit_lists)
    if state.sides[1 - player].is_fogged:
        watch(rules, state, player, memory.scout)
        has_changed = True  # one unit may have left the view as another came back
    if has_changed:
        list_units(rules, state, player, memory.unit_lists)
        locate_units(state, memory)
    if is_asked:
        employ_free_units(rules, state, player, controller.rush, memory, scratch.slots)
    has_changed = has_changed or not memory.is_settled or memory.is_building
    has_changed = has_changed or stock != controller.seen_stock
    if has_changed or memory.unit_lists.counts[PILES] == 0:  # with no pile, jobs depend on loads
        employ_workers(rules, state, player, controller.rush, memory, scratch.slots)
        controller.seen_stock = stock
    count = pursue_goals(rules, state, player, memory, controller.paths, scratch)
    return command_listed(controller, count)
