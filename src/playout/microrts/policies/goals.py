"""A script's list of goals, at most one for each unit, and the orders that follow from it."""

import numpy as np

from playout.microrts.engine.actions import (
    DIRECTIONS,
    HARVEST,
    MOVE,
    NO_DIRECTION,
    PRODUCE,
    RETURN,
    WAIT_ACTION,
)
from playout.microrts.engine.joint import begin_joint, spare_stock, try_to_take
from playout.microrts.engine.layout import (
    EMPTY,
    FAR,
    FIRST_UNIT_CODE,
    MAX_SIDE,
    MAX_SLOTS,
    NO_SLOT,
    StateRecord,
    UnitRecord,
    cell_at,
    find_slot,
    unit_at,
)
from playout.microrts.engine.legal import fits, is_overcommitted
from playout.microrts.engine.rules import RulesRecord, action_of, cell_of, directed_action
from playout.microrts.engine.running import has_free_unit, is_free, list_free
from playout.microrts.engine.table import MAX_RANGE
from playout.microrts.policies.paths import CLAIMED, PathsRecord, first_step
from playout.microrts.policies.scouting import ScoutRecord, give_up
from playout.microrts.policies.stochastic import ScratchRecord
from playout.microrts.policies.unit_lists import (
    ENEMIES,
    PILES,
    STOCKPILES,
    UnitListsRecord,
    nearest,
)
from playout.runtime.jit import inline, kernel
from playout.runtime.memory import Array
from playout.runtime.records import (
    Flag,
    Int8,
    Int64,
    Record,
    Records,
    UInt8,
    UInt16,
    UInt32,
    array,
    layout,
)

ATTACK_UNIT, ATTACK_NEAREST, GATHER, BUILD, TRAIN, TRAINED = range(6)  # kinds of goal
NO_PROPOSAL = -1


class GoalRecord(Record):
    serial: UInt32  # of its unit
    target: UInt32  # the serial of the unit to attack
    slot: UInt16  # of its unit, and
    target_slot: UInt16  # of its target, as `locate_units` last found them
    kind: UInt8
    product: UInt8
    x: Int8  # the site
    y: Int8


GOAL = layout(GoalRecord)


class GoalsRecord(Record):
    """A script's memory is `count` and that many `goals`, and under fog its `scout`."""

    count: Int64
    is_settled: Flag  # whether another cycle on the same board would leave the list as it is
    is_building: Flag
    goals: Records[GoalRecord] = array(GOAL, MAX_SIDE**2)
    unit_lists: UnitListsRecord
    scout: ScoutRecord
    places: Array = array(np.uint16, MAX_SLOTS)  # by slot; stale for a unit with no goal
    has_order: Array = array(np.uint8, MAX_SLOTS)  # by slot, while orders are being listed
    free: Array = array(np.uint16, MAX_SIDE**2)  # likewise


GOALS = layout(GoalsRecord)


@kernel
def locate_units(state: StateRecord, memory: GoalsRecord) -> None:
    """After units have come or gone: find each goal's slots, and drop the goals of the dead."""
    kept = 0
    for place in range(memory.count):
        goal = memory.goals[place]
        goal.slot = find_slot(state, goal.serial)
        if goal.kind == ATTACK_UNIT:
            goal.target_slot = find_slot(state, goal.target)
        if goal.slot != NO_SLOT:
            kept = _keep(memory, place, kept)
    memory.count = kept


@inline
def _keep(memory: GoalsRecord, place: int, kept: int) -> int:
    if kept < place:
        memory.goals[kept] = memory.goals[place]
    memory.places[memory.goals[kept].slot] = kept
    return kept + 1


@inline
def has_goal(memory: GoalsRecord, slot: int) -> bool:
    return memory.places[slot] < memory.count and memory.goals[memory.places[slot]].slot == slot


@inline
def set_goal(state: StateRecord, memory: GoalsRecord, slot: int, kind: int) -> GoalRecord:
    """A unit's new goal, in the place of its old one or else last. The caller fills in the rest."""
    if not has_goal(memory, slot):
        memory.places[slot] = memory.count
        memory.count += 1
    goal = memory.goals[memory.places[slot]]
    goal.serial = unit_at(state, slot).serial
    goal.slot = slot
    goal.kind = kind
    return goal


@kernel
def pursue_goals(
    rules: RulesRecord,
    state: StateRecord,
    player: int,
    memory: GoalsRecord,
    paths: PathsRecord,
    scratch: ScratchRecord,
) -> int:
    """Remove finished goals. Fill `scratch.slots` and `scratch.actions` from the rest."""
    kept = proposals = 0
    memory.is_settled = True
    memory.is_building = False
    for place in range(memory.count):
        goal = memory.goals[place]
        if _is_finished(rules, state, goal):
            memory.is_settled &= goal.kind == TRAINED  # otherwise a worker gets a new one
            continue
        if is_free(state, goal.slot, player):
            unit = unit_at(state, goal.slot)
            action = _propose(rules, state, memory, paths, unit, goal)
            if action != NO_PROPOSAL and _may_propose(rules, state, unit, action):
                paths.seen[unit.cell + action_of(rules, action).claim_offset] = CLAIMED
                scratch.slots[proposals] = goal.slot
                scratch.actions[proposals] = action
                proposals += 1
        memory.is_settled &= goal.kind != TRAINED
        memory.is_building |= goal.kind == BUILD
        kept = _keep(memory, place, kept)
    memory.count = kept
    if not has_free_unit(state, player):
        return 0
    return _accept(rules, state, player, memory, paths, scratch, proposals)


@inline
def _is_finished(rules: RulesRecord, state: StateRecord, goal: GoalRecord) -> bool:
    if goal.kind == ATTACK_UNIT:
        return goal.target_slot == NO_SLOT
    if goal.kind == BUILD:
        return cell_at(state, cell_of(rules, goal.x, goal.y)).code >= FIRST_UNIT_CODE
    return goal.kind == TRAINED


@inline
def _may_propose(rules: RulesRecord, state: StateRecord, unit: UnitRecord, action: int) -> bool:
    if action_of(rules, action).claim_offset == 0:
        return True
    return fits(rules, state, unit, action) and not is_overcommitted(state)


@inline
def _accept(
    rules: RulesRecord,
    state: StateRecord,
    player: int,
    memory: GoalsRecord,
    paths: PathsRecord,
    scratch: ScratchRecord,
    proposals: int,
) -> int:
    """Keep the proposals that fit in turn, and add a wait for every other free unit."""
    begin_joint(scratch.joint, spare_stock(state, player))
    count = 0
    for index in range(proposals):
        slot = scratch.slots[index]
        action = scratch.actions[index]
        unit = unit_at(state, slot)
        paths.seen[unit.cell + action_of(rules, action).claim_offset] = 0
        if try_to_take(rules, state, scratch.joint, unit, action):
            scratch.slots[count] = slot
            scratch.actions[count] = action
            memory.has_order[slot] = True
            count += 1
    for index in range(list_free(state, player, memory.free)):
        slot = memory.free[index]
        if not memory.has_order[slot]:
            scratch.slots[count] = slot
            scratch.actions[count] = WAIT_ACTION
            count += 1
        memory.has_order[slot] = False
    return count


@inline
def _propose(
    rules: RulesRecord,
    state: StateRecord,
    memory: GoalsRecord,
    paths: PathsRecord,
    unit: UnitRecord,
    goal: GoalRecord,
) -> int:
    unit_lists = memory.unit_lists
    if goal.kind == TRAIN:
        goal.kind = TRAINED
        return _directed(
            rules, PRODUCE, _best_exit(rules, state, unit_lists, unit, goal.product), goal.product
        )
    if goal.kind == BUILD:
        return _work_at(rules, state, paths, unit, goal.x, goal.y, PRODUCE, goal.product)
    if goal.kind == ATTACK_UNIT:
        slot = goal.target_slot
    else:
        group = ENEMIES if goal.kind == ATTACK_NEAREST else STOCKPILES if unit.load else PILES
        slot, _ = nearest(state, unit_lists, group, unit.x, unit.y)
    if slot == NO_SLOT:
        is_exploring = goal.kind == ATTACK_NEAREST and state.sides[1 - unit.owner].is_fogged
        return _explore(rules, state, memory.scout, paths, unit) if is_exploring else NO_PROPOSAL
    other = unit_at(state, slot)
    if goal.kind == GATHER:
        errand = RETURN if unit.load else HARVEST
        return _work_at(rules, state, paths, unit, other.x, other.y, errand, 0)
    dx = other.x - unit.x
    dy = other.y - unit.y
    reach = rules.types[unit.type].attack_range
    if dx * dx + dy * dy <= reach * reach:
        return rules.attack_at[dx + MAX_RANGE, dy + MAX_RANGE]
    return _directed(rules, MOVE, first_step(rules, state, paths, unit, dx, dy, reach), 0)


@kernel
def _explore(
    rules: RulesRecord, state: StateRecord, scout: ScoutRecord, paths: PathsRecord, unit: UnitRecord
) -> int:
    """Step toward seeing the scout's cell."""
    reach = min(max(rules.types[unit.type].sight_radius, 1), MAX_RANGE)
    direction = first_step(rules, state, paths, unit, scout.x - unit.x, scout.y - unit.y, reach)
    if direction == NO_DIRECTION:
        give_up(rules, state, scout)
    return _directed(rules, MOVE, direction, 0)


@inline
def _directed(rules: RulesRecord, kind: int, direction: int, product: int) -> int:
    if direction == NO_DIRECTION:
        return NO_PROPOSAL
    return directed_action(rules, kind, direction, product)


@kernel
def _work_at(
    rules: RulesRecord,
    state: StateRecord,
    paths: PathsRecord,
    unit: UnitRecord,
    x: int,
    y: int,
    kind: int,
    product: int,
) -> int:
    """Act on a cell if the unit is beside it, or else step toward it."""
    dx, dy = x - unit.x, y - unit.y
    for direction, step in enumerate(DIRECTIONS):
        if step == (dx, dy):
            return directed_action(rules, kind, direction, product)
    return _directed(rules, MOVE, first_step(rules, state, paths, unit, dx, dy, 1), 0)


@kernel
def _best_exit(
    rules: RulesRecord,
    state: StateRecord,
    unit_lists: UnitListsRecord,
    unit: UnitRecord,
    product: int,
) -> int:
    """The open direction that is closest to a pile for a harvester, and otherwise to an enemy."""
    group = PILES if rules.types[product].can_harvest else ENEMIES
    best = NO_DIRECTION
    least = FAR + 1
    for direction, (dx, dy) in enumerate(DIRECTIONS):
        x, y = unit.x + dx, unit.y + dy
        if cell_at(state, cell_of(rules, x, y)).code == EMPTY:
            _, distance = nearest(state, unit_lists, group, x, y)
            if distance < least:
                best = direction
                least = distance
    return best
