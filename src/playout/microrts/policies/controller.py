"""Any compiled policy as one player of one game: its kind, its memory and its random numbers."""

from typing import Any

import numpy as np

from playout.microrts.engine.actions import WAIT_ACTION
from playout.microrts.engine.fog import SightRecord, draw_view, true_slot, view_of
from playout.microrts.engine.issue import write_order
from playout.microrts.engine.layout import StateRecord, as_state, unit_at
from playout.microrts.engine.rules import RulesRecord, as_rules
from playout.microrts.engine.running import has_free_unit, list_free
from playout.microrts.engine.state import State
from playout.microrts.policies.goals import GOALS, locate_units, pursue_goals
from playout.microrts.policies.paths import PATHS
from playout.microrts.policies.rush import employ_free_units, employ_workers
from playout.microrts.policies.rush_roles import RUSH
from playout.microrts.policies.scouting import watch
from playout.microrts.policies.stochastic import SCRATCH, PolicyRecord, as_policy, choose_actions
from playout.microrts.policies.unit_lists import (
    PILES,
    forget_unit_lists,
    is_out_of_date,
    list_units,
)
from playout.runtime.jit import entry, inline, kernel
from playout.runtime.memory import Array, Bytes, Record, layout, record_at, view

# Kinds. Python decides for an OUTSIDE player: when it has a free unit, or in every cycle.
OUTSIDE, OUTSIDE_EVERY_CYCLE, PASSIVE, STOCHASTIC, RUSHING = range(5)

CONTROLLER = layout(
    kind=np.int64,
    rush=RUSH,
    seen_stock=np.int64,  # when a rush last gave its workers their goals
    memory=GOALS,
    scratch=SCRATCH,
    paths=PATHS,
)
type ControllerRecord = Record


@inline
def as_controller(buffer: Bytes) -> ControllerRecord:
    return record_at(buffer, 0, CONTROLLER)


@kernel
def reset_controller(controller: ControllerRecord, state: StateRecord) -> None:
    """Make it ready for a game on a state's map. Only `kind` and `rush` need be set before."""
    controller.memory.count = controller.scratch.joint.count = controller.paths.search = 0
    controller.memory.scout.is_started = False
    forget_unit_lists(controller.memory.unit_lists)
    for slot in range(state.capacity):
        controller.memory.has_order[slot] = False
    for cell in range(state.cell_count):
        controller.paths.seen[cell] = controller.scratch.joint.taken[cell] = 0


@inline
def needs_next_cycle(controller: ControllerRecord) -> bool:
    """Whether it must be asked in the next cycle even if nothing happens by then."""
    return controller.kind == OUTSIDE_EVERY_CYCLE or (
        controller.kind == RUSHING and not controller.memory.is_settled
    )


@kernel
def think(
    rules: RulesRecord,
    state: StateRecord,
    player: int,
    policy: PolicyRecord,
    controller: ControllerRecord,
) -> int:
    """Fill `controller.scratch.slots` and `.actions` with this cycle's orders; return how many."""
    scratch, is_asked = controller.scratch, has_free_unit(state, player)
    if controller.kind == RUSHING:
        return _rush(rules, state, player, controller, is_asked)
    if controller.kind == STOCHASTIC and is_asked:
        return choose_actions(rules, state, player, policy, scratch)
    count = list_free(state, player, scratch.slots) if controller.kind == PASSIVE else 0
    for index in range(count):
        scratch.actions[index] = WAIT_ACTION
    return count


@inline
def consult(
    rules: RulesRecord,
    state: StateRecord,
    player: int,
    policy: PolicyRecord,
    controller: ControllerRecord,
    sight: SightRecord,
    has_fog: bool,
) -> int:
    """`think` about a game's true state or, under fog, about the player's view of it."""
    if has_fog:
        return _think_in_fog(rules, state, player, policy, controller, sight)
    return think(rules, state, player, policy, controller)


@kernel
def _think_in_fog(
    rules: RulesRecord,
    state: StateRecord,
    player: int,
    policy: PolicyRecord,
    controller: ControllerRecord,
    sight: SightRecord,
) -> int:
    if controller.kind < PASSIVE or (
        controller.kind != RUSHING and not has_free_unit(state, player)
    ):
        return 0
    draw_view(rules, state, player, sight)
    count = think(rules, view_of(sight), player, policy, controller)
    for index in range(count):
        controller.scratch.slots[index] = true_slot(state, sight, controller.scratch.slots[index])
    return count


@inline
def _rush(
    rules: RulesRecord,
    state: StateRecord,
    player: int,
    controller: ControllerRecord,
    is_asked: bool,
) -> int:
    """Java takes every step in every cycle. Here, those that can change nothing are skipped."""
    memory, stock = controller.memory, state.sides[player].stock
    has_changed = is_out_of_date(state, memory.unit_lists)
    if state.sides[1 - player].is_fogged:
        watch(rules, state, player, memory.scout)
        has_changed = True  # one unit may have left the view as another came back
    if has_changed:
        list_units(rules, state, player, memory.unit_lists)
        locate_units(state, memory)
    if is_asked:
        employ_free_units(rules, state, player, controller.rush, memory, controller.scratch.slots)
    has_changed = has_changed or not memory.is_settled or memory.is_building
    has_changed = has_changed or stock != controller.seen_stock
    if not (has_changed or is_asked):
        return 0
    if has_changed or memory.unit_lists.counts[PILES] == 0:  # with no pile, jobs depend on loads
        employ_workers(rules, state, player, controller.rush, memory, controller.scratch.slots)
        controller.seen_stock = stock
    return pursue_goals(rules, state, player, memory, controller.paths, controller.scratch)


@entry
def decide(
    rules_buffer: Bytes,
    state_buffer: Bytes,
    player: int,
    policy_buffer: Bytes,
    controller_buffer: Bytes,
    orders: Array,
) -> int:
    """`think`, and fill in ORDER records."""
    rules, state, controller = (
        as_rules(rules_buffer),
        as_state(state_buffer),
        as_controller(controller_buffer),
    )
    forget_unit_lists(controller.memory.unit_lists)  # the state need not follow from the last one
    count = think(rules, state, player, as_policy(policy_buffer), controller)
    for index in range(count):
        unit = unit_at(state, controller.scratch.slots[index])
        write_order(rules, state, unit, controller.scratch.actions[index], orders[index])
    return count


@entry
def reset(controller_buffer: Bytes, state_buffer: Bytes, rng_state: Array) -> None:
    controller = as_controller(controller_buffer)
    reset_controller(controller, as_state(state_buffer))
    controller.scratch.rng.counter = rng_state[0]


def memory_of(controller_buffer: Bytes, state: State) -> dict[str, Any]:
    """A copy of what a controller carries from one cycle of a game to the next."""
    controller = view(controller_buffer, CONTROLLER)[0]
    memory, scout = controller["memory"], controller["memory"]["scout"]
    sizes = {"goals": memory["count"], "seen": state.setting.grid.cell_count * scout["is_started"]}
    return {
        field: record[field][: sizes[field]].copy() if field in sizes else record[field].item()
        for record, field in _carried(controller)
    }


def restore_memory(controller_buffer: Bytes, saved: dict[str, Any]) -> None:
    """Give it to a controller that has just been reset for that game."""
    for record, field in _carried(view(controller_buffer, CONTROLLER)[0]):
        if isinstance(saved[field], np.ndarray):
            record[field][: len(saved[field])] = saved[field]
        else:
            record[field] = saved[field]


def _carried(controller: ControllerRecord) -> list[tuple[Record, str]]:
    memory = controller["memory"]
    return [
        (controller["scratch"]["rng"], "counter"),
        *((memory, field) for field in ("count", "goals")),
        *((memory["scout"], field) for field in ("is_started", "x", "y", "seen")),
    ]
