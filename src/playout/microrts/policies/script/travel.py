"""The next step toward a cell: down the distances, or else round what is in the way."""

from playout.microrts.engine.actions import DIRECTION_COUNT, MOVE, NO_DIRECTION, WAIT_ACTION
from playout.microrts.engine.layout import (
    EMPTY,
    RESERVED,
    WALL,
    StateRecord,
    UnitRecord,
    cell_at,
    unit_at,
)
from playout.microrts.engine.rules import RulesRecord, directed_action
from playout.microrts.policies.script.distances import DistancesRecord, row_of, steps_to
from playout.microrts.policies.script.side_state import DETOUR_CELLS, ScriptRecord, is_moving
from playout.runtime.bits import signed
from playout.runtime.jit import inline, kernel
from playout.runtime.rng import below

_LOOKAHEAD = 4  # steps
_CLAIM_STEPS = 2  # for so long, a cell that has been claimed stays blocked
_CELL, _FIRST_DIRECTION, _STEPS = range(3)
_DETOUR_WORK = 2
_ASIDE_ODDS = 4


@inline
def is_open(state: StateRecord, script: ScriptRecord, cell: int) -> bool:
    return (cell_at(state, cell).code == EMPTY) & (script.joint.taken[cell] == 0)


@inline
def _will_be_open(rules: RulesRecord, state: StateRecord, cell: int, steps: int) -> bool:
    """Whether a cell is likely to be open after some steps, as units that are moving move on."""
    content = cell_at(state, cell)
    if content.code == EMPTY:
        return True
    if content.code == WALL or (content.code == RESERVED and steps < _CLAIM_STEPS):
        return False
    return is_moving(rules, unit_at(state, content.slot))


@inline
def offering(
    rules: RulesRecord, state: StateRecord, unit: UnitRecord, cell: int, offer: int
) -> int:
    """A direction from a cell in which a unit has this offer, or NO_DIRECTION."""
    offers = rules.types[unit.type].offers
    for direction in range(DIRECTION_COUNT):
        if offers[unit.owner, cell_at(state, cell + rules.steps[direction]).code] & offer:
            return direction
    return NO_DIRECTION


@kernel
def step_toward(
    rules: RulesRecord,
    state: StateRecord,
    distances: DistancesRecord,
    script: ScriptRecord,
    unit: UnitRecord,
    goal: int,
    offer: int,
) -> int:
    """A direction, or NO_DIRECTION if the unit is beside the goal or can come no closer.

    If its way is blocked, any cell with `offer` will do. The cell in that direction may still hold
    a unit that is leaving.
    """
    row = row_of(rules, distances, goal)
    cell = signed(unit.cell)
    first = NO_DIRECTION
    turn = below(script.rng, DIRECTION_COUNT)
    for taken in range(_LOOKAHEAD):
        left = steps_to(distances, row, cell)
        chosen = NO_DIRECTION
        if left <= 1:
            break
        for tried in range(DIRECTION_COUNT):
            direction = (turn + tried) % DIRECTION_COUNT
            beside = cell + rules.steps[direction]
            if steps_to(distances, row, beside) < left and (
                _will_be_open(rules, state, beside, taken)
                if taken
                else is_open(state, script, beside)
            ):
                chosen = direction
                break
        if chosen == NO_DIRECTION:
            return _way_round(rules, state, distances, script, unit, row, offer)
        cell = cell + rules.steps[chosen]
        first = first if taken else chosen
    return first


@kernel
def _way_round(
    rules: RulesRecord,
    state: StateRecord,
    distances: DistancesRecord,
    script: ScriptRecord,
    unit: UnitRecord,
    row: int,
    offer: int,
) -> int:
    """A short breadth-first search. It heads for the cell nearest to the goal that it finds."""
    search = script.searches = script.searches + 1
    distances.work += _DETOUR_WORK
    queue = script.detour
    head = 0
    tail = 1
    turn = below(script.rng, DIRECTION_COUNT)
    queue[0, _CELL] = unit.cell
    queue[0, _FIRST_DIRECTION] = NO_DIRECTION
    queue[0, _STEPS] = 0
    best = NO_DIRECTION
    least = steps_to(distances, row, unit.cell)
    enough = max(least - _LOOKAHEAD, 1)
    while head < tail <= DETOUR_CELLS:
        steps = queue[head, _STEPS]
        for tried in range(DIRECTION_COUNT):
            direction = (turn + tried) % DIRECTION_COUNT
            cell = queue[head, _CELL] + rules.steps[direction]
            if script.seen[cell] == search or not _will_be_open(rules, state, cell, steps):
                continue
            if steps < _CLAIM_STEPS and script.joint.taken[cell]:
                continue
            first = queue[head, _FIRST_DIRECTION] if steps else direction
            left = steps_to(distances, row, cell)
            if left <= enough or (offer and offering(rules, state, unit, cell, offer) >= 0):
                return first
            if left < least:
                best = first
                least = left
            script.seen[cell] = search
            queue[tail, _CELL] = cell
            queue[tail, _FIRST_DIRECTION] = first
            queue[tail, _STEPS] = steps + 1
            tail += 1
        head += 1
    return best


@inline
def step_aside(script: ScriptRecord) -> int:
    """For a unit that is blocked: now and then a random direction, which clears jams."""
    return (
        below(script.rng, DIRECTION_COUNT) if below(script.rng, _ASIDE_ODDS) == 0 else NO_DIRECTION
    )


@kernel
def move_action(
    rules: RulesRecord, state: StateRecord, script: ScriptRecord, unit: UnitRecord, direction: int
) -> int:
    """The move in a direction, or a wait until whoever is there has left."""
    if direction == NO_DIRECTION or not rules.types[unit.type].can_move:
        return WAIT_ACTION
    cell = unit.cell + rules.steps[direction]
    if is_open(state, script, cell):
        return directed_action(rules, MOVE, direction, 0)
    if cell_at(state, cell).code > WALL:
        leaves_in = unit_at(state, cell_at(state, cell).slot).due - state.time
        script.patience = min(script.patience, max(leaves_in, 1))
    return WAIT_ACTION
