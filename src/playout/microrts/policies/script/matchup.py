"""Playouts between two plans of the script.

    MATCHUP record | the distance table that both sides share

For speed, a side is assessed only now and then, and the table keeps the piles of the state that
the playouts start from.
"""

from typing import Any

import numpy as np

from playout.microrts.engine.actions import WAIT_ACTION
from playout.microrts.engine.clock import advance_once
from playout.microrts.engine.issue import OrderRecord, issue_to
from playout.microrts.engine.layout import (
    MAX_TIME,
    StateRecord,
    as_state,
    is_over,
    unit_at,
)
from playout.microrts.engine.legal import LEGAL_ROOM, fits
from playout.microrts.engine.rules import RulesRecord
from playout.microrts.engine.running import duration_of, start_free
from playout.microrts.engine.state import State
from playout.microrts.policies.controller import (
    CONTROLLER,
    DECIDE,
    SCRIPTED,
    CommandRecord,
    ControllerRecord,
    decide,
    write_command,
)
from playout.microrts.policies.roles import owned_types, roles_of
from playout.microrts.policies.script.distances import (
    DISTANCES,
    DistancesRecord,
    distances_bytes,
    follow_piles,
    part_in_use,
    set_up_distances,
)
from playout.microrts.policies.script.plans import PlanRecord, as_records
from playout.microrts.policies.script.policy import (
    SCRIPT_CONTROLLER,
    ScriptControllerRecord,
    decide_by_script,
)
from playout.runtime.bits import select
from playout.runtime.jit import entry, inline, kernel
from playout.runtime.memory import Array, Bytes, address_of, record_at, reserve, view
from playout.runtime.records import Record, Records, array, layout
from playout.runtime.rng import RngRecord, derive_seed, seed_rng


class MatchupRecord(Record):
    rng: RngRecord  # the game's own
    order: OrderRecord
    legal: Array = array(np.uint16, LEGAL_ROOM)
    controllers: Records[ScriptControllerRecord] = array(SCRIPT_CONTROLLER, 2)


MATCHUP = layout(MatchupRecord)
_DISTANCES_OFFSET = MATCHUP.itemsize


class Matchup:
    """The memory of such playouts, for the states of one map and unit table."""

    def __init__(self, state: State) -> None:
        self._map = _map_of(state)
        self._cell_count = state.setting.grid.cell_count
        self._allocate()
        self.follow(state)

    def _allocate(self) -> None:
        self.buffer = reserve(MATCHUP.itemsize + distances_bytes(self._cell_count))
        self.distances = self.buffer[_DISTANCES_OFFSET:]
        set_up_distances(self.distances, self._cell_count)
        self._controllers = view(self.buffer, MATCHUP)[0]["controllers"]
        self._controllers["kind"] = SCRIPTED
        self._controllers["routine"] = DECIDE.address_of(decide_by_script)
        self._controllers["distances_offset"] = [
            address_of(self.distances) - address_of(self._controllers[player:])
            for player in range(2)
        ]
        self._controllers["script"]["is_in_playout"] = True
        self._owned: list[tuple[int, ...]] = []  # each player's types, as the roles last knew them

    def serves(self, state: State) -> bool:
        return _map_of(state) == self._map

    def follow(self, state: State) -> None:
        """Get ready for playouts from a state, whose piles or kinds of unit may be others."""
        owned = [owned_types(state, player) for player in range(2)]
        if owned != self._owned:
            self._owned = owned
            for player, types in enumerate(owned):
                self._controllers["script"]["roles"][player] = roles_of(state.table, types)
        _follow_piles(state.buffer, self.buffer)

    def give_both(self, plan: Array) -> None:
        self._controllers["script"]["plan"] = as_records(plan)[0]

    def __getstate__(self) -> dict[str, Any]:
        kept = {name: getattr(self, name) for name in ("_map", "_cell_count")}
        return kept | {"distances": part_in_use(self.distances)}

    def __setstate__(self, values: dict[str, Any]) -> None:
        self.__dict__ = values
        used = self.distances
        self._allocate()
        self.distances[: len(used)] = used


def _map_of(state: State) -> tuple[object, ...]:
    return state.table, state.width, state.setting.terrain


@inline
def as_matchup(buffer: Bytes) -> MatchupRecord:
    return record_at(buffer, 0, MATCHUP)


@inline
def distances_of(matchup: MatchupRecord) -> DistancesRecord:
    return record_at(matchup, _DISTANCES_OFFSET, DISTANCES)


@inline
def controller_of(matchup: MatchupRecord, player: int) -> ControllerRecord:
    return record_at(matchup.controllers[player], 0, CONTROLLER)


@entry
def _follow_piles(state_buffer: Bytes, matchup_buffer: Bytes) -> None:
    follow_piles(as_state(state_buffer), distances_of(as_matchup(matchup_buffer)))


@kernel
def begin_playout(matchup: MatchupRecord, seed: int) -> None:
    """Make both sides ready for a state that they have not seen."""
    seed_rng(matchup.rng, seed)
    for player in range(2):
        controller = matchup.controllers[player]
        controller.script.assessment_due = 0
        seed_rng(controller.scratch.rng, derive_seed(seed, player))


@inline
def set_plans(matchup: MatchupRecord, player: int, own: PlanRecord, other: PlanRecord) -> None:
    matchup.controllers[player].script.plan = own
    matchup.controllers[1 - player].script.plan = other


@kernel
def issue_commands(
    rules: RulesRecord,
    state: StateRecord,
    matchup: MatchupRecord,
    commands: Records[CommandRecord],
    count: int,
) -> None:
    """Start some commands that are known to be legal."""
    for index in range(count):
        command = commands[index]
        unit = unit_at(state, command.slot)
        if fits(rules, state, unit, command.action):
            usual = duration_of(rules, unit, command.action)
            cycles = select(command.action == WAIT_ACTION, command.wait, usual)
            start_free(rules, state, command.slot, command.action, cycles)
        else:  # the other side wants the same cell
            write_command(rules, state, command, matchup.order)
            issue_to(rules, state, matchup.rng, command.slot, matchup.order, matchup.legal)


@kernel
def play_until(
    rules: RulesRecord, state: StateRecord, matchup: MatchupRecord, end: int, work_limit: int
) -> bool:
    """Play to cycle `end` or the game's end, and return True; or until the work passes a limit."""
    end = min(end, MAX_TIME)
    first, second = controller_of(matchup, 0), controller_of(matchup, 1)
    while state.time < end and not is_over(state):
        if distances_of(matchup).work > work_limit:
            return False
        first_count = decide(rules, state, 0, first)
        second_count = decide(rules, state, 1, second)
        issue_commands(rules, state, matchup, first.commands, first_count)
        issue_commands(rules, state, matchup, second.commands, second_count)
        advance_once(rules, state, matchup.rng, end)
    return True
