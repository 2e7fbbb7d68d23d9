"""Any compiled policy as one player of one game, and the one call by which a game loop asks it.

A controller holds the address of its policy's routine, so no loop knows the kinds of policy.
"""

from typing import Any

import numpy as np

from playout.microrts.engine.actions import WAIT_ACTION, WAIT_CYCLES
from playout.microrts.engine.fog import SightRecord, draw_view, true_slot, view_of
from playout.microrts.engine.issue import OrderRecord, write_order
from playout.microrts.engine.layout import MAX_SIDE, STATE, StateRecord, as_state, unit_at
from playout.microrts.engine.rules import RULES, RulesRecord, as_rules
from playout.microrts.engine.running import has_free_unit
from playout.microrts.engine.state import State
from playout.microrts.policies.goals import GoalsRecord
from playout.microrts.policies.paths import PathsRecord
from playout.microrts.policies.rush_roles import RushRecord
from playout.microrts.policies.stochastic import ScratchRecord
from playout.microrts.policies.unit_lists import forget_unit_lists, is_out_of_date
from playout.runtime.bits import select
from playout.runtime.jit import entry, inline, kernel
from playout.runtime.memory import Array, Bytes, record_at, view
from playout.runtime.records import Fields, Int32, Int64, Record, Records, UInt16, array, layout
from playout.runtime.rng import derive_seed, seed_rng
from playout.runtime.routines import Signature

type Saved = dict[str, Any]

# Kinds. Python decides for an OUTSIDE player: when it has a free unit, or in every cycle.
OUTSIDE, OUTSIDE_EVERY_CYCLE, PASSIVE, STOCHASTIC, RUSHING, SCRIPTED = range(6)


class CommandRecord(Record):
    """What one free unit is to do."""

    slot: UInt16
    action: UInt16
    wait: Int32  # in cycles, if the action is the wait


COMMAND = layout(CommandRecord)


class ControllerRecord(Record):
    """`Program.set_up` fills in the first four fields, and `reset_controller` the others."""

    kind: Int64
    routine: Int64  # the address of one with the signature DECIDE
    policy: Int64  # the address of a POLICY record
    rush: RushRecord
    seen_stock: Int64  # when a rush last gave its workers their goals
    memory: GoalsRecord
    scratch: ScratchRecord
    paths: PathsRecord
    commands: Records[CommandRecord] = array(COMMAND, MAX_SIDE**2)


CONTROLLER = layout(ControllerRecord)

# (rules, state, player, controller): it fills the controller's commands, and returns how many.
DECIDE = Signature(np.int64, RULES, STATE, np.int64, CONTROLLER)
_call_routine = DECIDE.call


@inline
def as_controller(buffer: Bytes) -> ControllerRecord:
    return record_at(buffer, 0, CONTROLLER)


@kernel
def reset_controller(controller: ControllerRecord, state: StateRecord) -> None:
    """Make it ready for a game on a state's map."""
    controller.memory.count = controller.scratch.joint.count = controller.paths.search = 0
    controller.memory.scout.is_started = False
    forget_unit_lists(controller.memory.unit_lists)
    for slot in range(state.capacity):
        controller.memory.has_order[slot] = False
    for cell in range(state.cell_count):
        controller.paths.seen[cell] = controller.scratch.joint.taken[cell] = 0


@inline
def begin_game(controller: ControllerRecord, state: StateRecord, player: int, seed: int) -> None:
    """Reset it, with the random numbers that follow from a game's seed."""
    reset_controller(controller, state)
    seed_rng(controller.scratch.rng, derive_seed(seed, player))


@inline
def needs_next_cycle(controller: ControllerRecord) -> bool:
    """Whether it must be asked in the next cycle even if nothing happens by then."""
    is_unsettled = controller.kind == RUSHING and not controller.memory.is_settled
    return is_unsettled or controller.kind == OUTSIDE_EVERY_CYCLE


@inline
def _is_asked(state: StateRecord, player: int, controller: ControllerRecord) -> bool:
    """A rush keeps its goals up to date even while none of its units is free."""
    if controller.kind == RUSHING and _has_news_for_rush(state, player, controller):
        return True
    return controller.kind >= PASSIVE and has_free_unit(state, player)


@inline
def _has_news_for_rush(state: StateRecord, player: int, controller: ControllerRecord) -> bool:
    """Whether its workers' jobs may have to change."""
    memory = controller.memory
    has_changed = is_out_of_date(state, memory.unit_lists) | state.sides[1 - player].is_fogged
    is_under_way = (not memory.is_settled) | memory.is_building
    return has_changed | is_under_way | (state.sides[player].stock != controller.seen_stock)


@inline
def decide(
    rules: RulesRecord, state: StateRecord, player: int, controller: ControllerRecord
) -> int:
    """Fill `controller.commands` with this cycle's, and return how many."""
    if not _is_asked(state, player, controller):
        return 0
    return _call_routine(controller.routine, (rules, state, player, controller))


@inline
def consult(
    rules: RulesRecord,
    state: StateRecord,
    player: int,
    controller: ControllerRecord,
    sight: SightRecord,
    has_fog: bool,
) -> int:
    """`decide` on a game's true state or, under fog, on the player's view of it."""
    if has_fog:
        return _decide_in_fog(rules, state, player, controller, sight)
    return decide(rules, state, player, controller)


@kernel
def _decide_in_fog(
    rules: RulesRecord,
    state: StateRecord,
    player: int,
    controller: ControllerRecord,
    sight: SightRecord,
) -> int:
    if controller.kind != RUSHING and not _is_asked(state, player, controller):
        return 0
    draw_view(rules, state, player, sight)
    count = decide(rules, view_of(sight), player, controller)
    for index in range(count):
        command = controller.commands[index]
        command.slot = true_slot(state, sight, command.slot)
    return count


@inline
def command_listed(controller: ControllerRecord, count: int) -> int:
    """Make commands of the first `count` of `scratch.slots` and `scratch.actions`."""
    for index in range(count):
        command = controller.commands[index]
        command.slot = controller.scratch.slots[index]
        command.action = controller.scratch.actions[index]
        command.wait = WAIT_CYCLES
    return count


@inline
def write_command(
    rules: RulesRecord, state: StateRecord, command: CommandRecord, order: OrderRecord
) -> None:
    write_order(rules, state, unit_at(state, command.slot), command.action, order)
    order.first = select(command.action == WAIT_ACTION, command.wait, order.first)


@entry
def decide_orders(
    rules_buffer: Bytes, state_buffer: Bytes, player: int, controller_buffer: Bytes, orders: Array
) -> int:
    """`decide`, and fill in ORDER records."""
    rules = as_rules(rules_buffer)
    state = as_state(state_buffer)
    controller = as_controller(controller_buffer)
    forget_unit_lists(controller.memory.unit_lists)  # the state need not follow from the last one
    count = decide(rules, state, player, controller)
    for index in range(count):
        write_command(rules, state, controller.commands[index], orders[index])
    return count


@entry
def reset_buffer(controller_buffer: Bytes, state_buffer: Bytes, rng_state: Array) -> None:
    controller = as_controller(controller_buffer)
    reset_controller(controller, as_state(state_buffer))
    controller.scratch.rng.counter = rng_state[0]


def memory_of(controller_buffer: Bytes, state: State) -> Saved:
    """A copy of what a controller carries from one cycle of a game to the next."""
    controller = view(controller_buffer, CONTROLLER)[0]
    memory = controller["memory"]
    seen_cells = state.setting.grid.cell_count * memory["scout"]["is_started"]
    sizes = {"goals": memory["count"], "seen": seen_cells}
    return {
        field: record[field][: sizes[field]].copy() if field in sizes else record[field].item()
        for record, field in _carried(controller)
    }


def restore_memory(controller_buffer: Bytes, saved: Saved) -> None:
    """Give it to a controller that has just been reset for that game."""
    for record, field in _carried(view(controller_buffer, CONTROLLER)[0]):
        if isinstance(saved[field], np.ndarray):
            record[field][: len(saved[field])] = saved[field]
        else:
            record[field] = saved[field]


def _carried(controller: Fields) -> list[tuple[Fields, str]]:
    memory = controller["memory"]
    return [
        (controller["scratch"]["rng"], "counter"),
        *((memory, field) for field in ("count", "goals")),
        *((memory["scout"], field) for field in ("is_started", "x", "y", "seen")),
    ]
