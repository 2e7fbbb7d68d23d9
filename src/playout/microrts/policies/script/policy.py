"""The script as a compiled policy.

    SCRIPT_CONTROLLER record | its distance table, unless it shares another's

In a game it assesses its side anew for each decision, so it carries nothing from one to the next
but its random numbers and, under fog, where it has looked.
"""

from playout.microrts.engine.layout import NO_CELL, StateRecord, unit_at
from playout.microrts.engine.rules import RulesRecord, cell_of
from playout.microrts.engine.state import State
from playout.microrts.policies.controller import ControllerRecord
from playout.microrts.policies.roles import owned_types, roles_of
from playout.microrts.policies.scouting import ScoutRecord, give_up, watch
from playout.microrts.policies.script.assessment import keep_assessed
from playout.microrts.policies.script.commands import command_units
from playout.microrts.policies.script.distances import (
    DISTANCES,
    DistancesRecord,
    are_joined,
    distances_bytes,
    set_up_distances,
)
from playout.microrts.policies.script.plans import as_records
from playout.microrts.policies.script.side_state import ScriptRecord
from playout.microrts.policies.unit_lists import ENEMIES
from playout.runtime.jit import entry, inline
from playout.runtime.memory import Array, Bytes, record_at, view
from playout.runtime.records import Int64, layout

_MOST_WORK = 20_000  # on one side's commands in a cycle of a playout; the other units then wait
NO_WORK_LIMIT = 2**62


class ScriptControllerRecord(ControllerRecord):
    """It must start as zeros."""

    distances_offset: Int64  # from this record to the table
    script: ScriptRecord


SCRIPT_CONTROLLER = layout(ScriptControllerRecord)


def script_bytes(cell_count: int) -> int:
    """The size of a controller with a distance table of its own."""
    return SCRIPT_CONTROLLER.itemsize + distances_bytes(cell_count)


def set_up_script(buffer: Bytes, plan: Array, start: State, player: int) -> None:
    """Fill in the script's part of a controller with a distance table of its own."""
    controller = view(buffer, SCRIPT_CONTROLLER)[0]
    controller["distances_offset"] = SCRIPT_CONTROLLER.itemsize
    controller["script"]["plan"] = as_records(plan)[0]
    controller["script"]["roles"] = roles_of(start.table, owned_types(start, player))
    set_up_distances(buffer[SCRIPT_CONTROLLER.itemsize :], start.setting.grid.cell_count)


@entry
def decide_by_script(
    rules: RulesRecord, state: StateRecord, player: int, controller: ControllerRecord
) -> int:
    own = record_at(controller, 0, SCRIPT_CONTROLLER)
    script = own.script
    distances = record_at(own, own.distances_offset, DISTANCES)
    script.player = player
    if not script.is_in_playout:
        script.assessment_due = 0
    keep_assessed(rules, state, distances, script)
    script.search_cell = NO_CELL
    if state.sides[1 - player].is_fogged and not script.is_in_playout:
        _look_for_enemy(rules, state, distances, script, controller.memory.scout)
    work_limit = distances.work + _MOST_WORK if script.is_in_playout else NO_WORK_LIMIT
    script.rng.counter = controller.scratch.rng.counter
    count = command_units(rules, state, distances, script, controller, work_limit)
    controller.scratch.rng.counter = script.rng.counter
    return count


@inline
def _look_for_enemy(
    rules: RulesRecord,
    view: StateRecord,
    distances: DistancesRecord,
    script: ScriptRecord,
    scout: ScoutRecord,
) -> None:
    """While no enemy is in sight, the fighters head for the cell that was seen longest ago."""
    watch(rules, view, script.player, scout)
    cell = cell_of(rules, scout.x, scout.y)
    if not are_joined(distances, cell, unit_at(view, script.own[0]).cell):
        give_up(rules, view, scout)
    elif script.unit_lists.counts[ENEMIES] == 0:
        script.search_cell = cell
        script.enemy_home = cell
