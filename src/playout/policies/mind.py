"""Any compiled policy as one player of one game: its kind, its memory and its random numbers."""

from typing import Any

import numpy as np

from playout.policies.chance import SCRATCH, PolicyRecord, as_policy, choose_actions
from playout.policies.goals import GOALS, locate_units, pursue_goals
from playout.policies.paths import PATHS
from playout.policies.roster import PILES, forget_roster, is_out_of_date, list_roster
from playout.policies.rush import employ_free_units, employ_workers
from playout.policies.rush_roles import RUSH
from playout.policies.scouting import watch
from playout.rts.actions import WAIT_ACTION
from playout.rts.fog import SightRecord, draw_view, true_slot, view_of
from playout.rts.issue import write_order
from playout.rts.layout import StateRecord, as_state, unit_at
from playout.rts.rules import RulesRecord, as_rules
from playout.rts.running import has_free_unit, list_free
from playout.rts.state import State
from playout.runtime.jit import entry, inline, kernel
from playout.runtime.memory import Array, Bytes, Record, layout, record_at, view

# Kinds. Python decides for an OUTSIDE player: when it has a free unit, or in every cycle.
OUTSIDE, OUTSIDE_EVERY_CYCLE, PASSIVE, BY_CHANCE, BY_RUSH = range(5)

MIND = layout(
    kind=np.int64,
    rush=RUSH,
    seen_stock=np.int64,  # when a rush last gave its workers their goals
    memory=GOALS,
    scratch=SCRATCH,
    paths=PATHS,
)
type MindRecord = Record


@inline
def as_mind(buffer: Bytes) -> MindRecord:
    return record_at(buffer, 0, MIND)


@kernel
def reset_mind(mind: MindRecord, state: StateRecord) -> None:
    """Make it ready for a game on a state's map. Only `kind` and `rush` need be set before."""
    mind.memory.count = mind.scratch.joint.count = mind.paths.search = 0
    mind.memory.scout.is_started = False
    forget_roster(mind.memory.roster)
    for slot in range(state.capacity):
        mind.memory.has_order[slot] = False
    for cell in range(state.cell_count):
        mind.paths.seen[cell] = mind.scratch.joint.taken[cell] = 0


@inline
def needs_next_cycle(mind: MindRecord) -> bool:
    """Whether it must be asked in the next cycle even if nothing happens by then."""
    return mind.kind == OUTSIDE_EVERY_CYCLE or (mind.kind == BY_RUSH and not mind.memory.is_settled)


@kernel
def think(
    rules: RulesRecord, state: StateRecord, player: int, policy: PolicyRecord, mind: MindRecord
) -> int:
    """Fill `mind.scratch.slots` and `.actions` with this cycle's orders; return how many."""
    scratch, is_asked = mind.scratch, has_free_unit(state, player)
    if mind.kind == BY_RUSH:
        return _rush(rules, state, player, mind, is_asked)
    if mind.kind == BY_CHANCE and is_asked:
        return choose_actions(rules, state, player, policy, scratch)
    count = list_free(state, player, scratch.slots) if mind.kind == PASSIVE else 0
    for index in range(count):
        scratch.actions[index] = WAIT_ACTION
    return count


@inline
def consult(
    rules: RulesRecord,
    state: StateRecord,
    player: int,
    policy: PolicyRecord,
    mind: MindRecord,
    sight: SightRecord,
    has_fog: bool,
) -> int:
    """`think` about a game's true state or, under fog, about the player's view of it."""
    if has_fog:
        return _think_in_fog(rules, state, player, policy, mind, sight)
    return think(rules, state, player, policy, mind)


@kernel
def _think_in_fog(
    rules: RulesRecord,
    state: StateRecord,
    player: int,
    policy: PolicyRecord,
    mind: MindRecord,
    sight: SightRecord,
) -> int:
    if mind.kind < PASSIVE or (mind.kind != BY_RUSH and not has_free_unit(state, player)):
        return 0
    draw_view(rules, state, player, sight)
    count = think(rules, view_of(sight), player, policy, mind)
    for index in range(count):
        mind.scratch.slots[index] = true_slot(state, sight, mind.scratch.slots[index])
    return count


@inline
def _rush(
    rules: RulesRecord, state: StateRecord, player: int, mind: MindRecord, is_asked: bool
) -> int:
    """Java takes every step in every cycle. Here, those that can change nothing are skipped."""
    memory, stock = mind.memory, state.sides[player].stock
    has_changed = is_out_of_date(state, memory.roster)
    if state.sides[1 - player].is_fogged:
        watch(rules, state, player, memory.scout)
        has_changed = True  # one unit may have left the view as another came back
    if has_changed:
        list_roster(rules, state, player, memory.roster)
        locate_units(state, memory)
    if is_asked:
        employ_free_units(rules, state, player, mind.rush, memory, mind.scratch.slots)
    has_changed = has_changed or not memory.is_settled or memory.is_building
    has_changed = has_changed or stock != mind.seen_stock
    if not (has_changed or is_asked):
        return 0
    if has_changed or memory.roster.counts[PILES] == 0:  # with no pile, jobs depend on loads
        employ_workers(rules, state, player, mind.rush, memory, mind.scratch.slots)
        mind.seen_stock = stock
    return pursue_goals(rules, state, player, memory, mind.paths, mind.scratch)


@entry
def decide(
    rules_buffer: Bytes,
    state_buffer: Bytes,
    player: int,
    policy_buffer: Bytes,
    mind_buffer: Bytes,
    orders: Array,
) -> int:
    """`think`, and fill in ORDER records."""
    rules, state, mind = as_rules(rules_buffer), as_state(state_buffer), as_mind(mind_buffer)
    forget_roster(mind.memory.roster)  # the state need not follow from the last one
    count = think(rules, state, player, as_policy(policy_buffer), mind)
    for index in range(count):
        unit = unit_at(state, mind.scratch.slots[index])
        write_order(rules, state, unit, mind.scratch.actions[index], orders[index])
    return count


@entry
def reset(mind_buffer: Bytes, state_buffer: Bytes, rng_state: Array) -> None:
    mind = as_mind(mind_buffer)
    reset_mind(mind, as_state(state_buffer))
    mind.scratch.rng.counter = rng_state[0]


def memory_of(mind_buffer: Bytes, state: State) -> dict[str, Any]:
    """A copy of what a mind carries from one cycle of a game to the next."""
    mind = view(mind_buffer, MIND)[0]
    memory, scout = mind["memory"], mind["memory"]["scout"]
    sizes = {"goals": memory["count"], "seen": state.setting.grid.cell_count * scout["is_started"]}
    return {
        field: record[field][: sizes[field]].copy() if field in sizes else record[field].item()
        for record, field in _carried(mind)
    }


def restore_memory(mind_buffer: Bytes, saved: dict[str, Any]) -> None:
    """Give it to a mind that has just been reset for that game."""
    for record, field in _carried(view(mind_buffer, MIND)[0]):
        if isinstance(saved[field], np.ndarray):
            record[field][: len(saved[field])] = saved[field]
        else:
            record[field] = saved[field]


def _carried(mind: MindRecord) -> list[tuple[Record, str]]:
    memory = mind["memory"]
    return [
        (mind["scratch"]["rng"], "counter"),
        *((memory, field) for field in ("count", "goals")),
        *((memory["scout"], field) for field in ("is_started", "x", "y", "seen")),
    ]
