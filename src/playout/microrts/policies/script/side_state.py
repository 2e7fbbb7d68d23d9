"""What a script works out about its side. It can all be found again from the state alone."""

import numpy as np

from playout.microrts.engine.actions import DIRECTION_COUNT, MOVE
from playout.microrts.engine.joint import JOINT
from playout.microrts.engine.layout import MAX_CELLS, MAX_SIDE, MAX_SLOTS, NO_CELL, UnitRecord
from playout.microrts.engine.rules import RulesRecord, action_of
from playout.microrts.policies.roles import ROLES, SOLDIER_KINDS
from playout.microrts.policies.script.distances import NO_WAY, DistancesRecord, distance
from playout.microrts.policies.script.plans import PLAN
from playout.microrts.policies.unit_lists import UNIT_LISTS
from playout.runtime.bits import select
from playout.runtime.jit import inline
from playout.runtime.memory import Record, layout
from playout.runtime.rng import RNG

MAX_DEPOTS = 32  # any more are ignored
MAX_NEIGHBOURS = 16  # likewise
DETOUR_CELLS = 48  # how many a search for a way round looks at
_NAIVE_ABOVE = 0.5
FIGHT, GATHER, PRODUCING, BUILD_BASE, BUILD_BARRACKS = range(5)  # jobs

# A stockpile, standing or being built.
DEPOT = layout(
    cell=np.int64,
    ready=np.int64,  # the cycle from which it stands
    pile=np.int64,  # the cell of the best pile that it serves, or NO_CELL
    trip=np.int64,  # the distance to that
    effort=np.float64,  # the same, with the plan's liking for the pile
    is_walled_off=np.bool_,  # whether piles part it from all enemies
    supply=np.int64,  # in all that it serves
    vacancies=np.int64,  # the gatherers that it lacks, less the workers that it is training
    barracks=np.int64,  # that have it as their nearest depot
)
# An enemy near the unit that is deciding.
NEIGHBOUR = layout(
    x=np.int64,  # where it will stand when it is free, from that unit
    y=np.int64,
    from_x=np.int64,  # where it stands now
    from_y=np.int64,
    free_in=np.int64,
    range=np.int64,
    move_time=np.int64,
    attack_time=np.int64,
    besiegers=np.int64,
    harm=np.float64,
    gain=np.float64,
)
# What the unit that is deciding sees.
THREATS = layout(
    contact=np.int64,  # the slot of the nearest armed enemy
    gap=np.int64,  # its Manhattan distance
    victim=np.int64,  # the slot of the best enemy to hit now
    lead=np.float64,  # from -1 to 1: its side's, around the contact
    count=np.int64,
    neighbours=(NEIGHBOUR, MAX_NEIGHBOURS),
)
COMMAND = layout(slot=np.int64, action=np.int64, cycles=np.int64)
SCRIPT = layout(
    player=np.int64,
    plan=PLAN,
    roles=ROLES,
    rng=RNG,
    assessment_due=np.int64,
    committed=np.int64,  # at the last assessment
    workers=np.int64,  # these three count those in the making too
    barracks=np.int64,
    soldiers=(np.int64, SOLDIER_KINDS),
    gatherers=np.int64,
    militia=np.int64,
    savings=np.int64,  # the stock that is kept for buildings
    sites=(np.int64, BUILD_BARRACKS + 1),  # by job
    enemy_home=np.int64,  # a cell
    intruder=np.int64,  # the slot of the enemy that is nearest to a depot, within the guard
    is_pressed=np.bool_,  # whether the intruders call for a levy
    is_attacking=np.bool_,
    is_finishing=np.bool_,  # so far ahead that gatherers, who could jam the way, fight too
    patience=np.int64,  # how long the unit that is deciding waits, if it does
    threats=THREATS,
    depot_count=np.int64,
    depots=(DEPOT, MAX_DEPOTS),
    detour=(np.int64, (DETOUR_CELLS + DIRECTION_COUNT, 3)),  # cell, first direction, steps
    searches=np.int64,
    own_count=np.int64,
    own=(np.uint16, MAX_SIDE**2 + 1),  # slots
    unit_lists=UNIT_LISTS,
    joint=JOINT,
    free=(np.uint16, MAX_SIDE**2),
    commands=(COMMAND, MAX_SIDE**2),
    jobs=(np.uint8, MAX_SLOTS),  # by slot, as are the next four
    trips=(np.uint16, MAX_SLOTS),  # a pile's distance from its depot; NO_WAY if it is not worked
    efforts=(np.float32, MAX_SLOTS),  # of a pile that is
    incoming=(np.int64, MAX_SLOTS),  # the damage of the blows that are on their way to an enemy
    landing=(np.int64, MAX_SLOTS),  # when the first of them lands
    seen=(np.int64, MAX_CELLS),  # the last search for a way round that came to each cell
)
type ScriptRecord = Record


@inline
def is_moving(rules: RulesRecord, unit: UnitRecord) -> bool:
    return action_of(rules, unit.action).kind == MOVE


@inline
def next_cell(rules: RulesRecord, unit: UnitRecord) -> int:
    """Where a unit will stand when it is free."""
    return select(is_moving(rules, unit), unit.claim, unit.cell)


@inline
def is_naive(script: ScriptRecord) -> bool:
    return script.plan.naivety > _NAIVE_ABOVE


@inline
def nearest_depot(
    rules: RulesRecord, distances: DistancesRecord, script: ScriptRecord, cell: int
) -> int:
    """Its index. With no depots that is 0, whose cell is then NO_CELL."""
    best, least = 0, NO_WAY
    for index in range(script.depot_count):
        steps = distance(rules, distances, script.depots[index].cell, cell)
        best, least = select(steps < least, index, best), min(steps, least)
    return best


@inline
def is_on_lane(rules: RulesRecord, distances: DistancesRecord, depot: Record, cell: int) -> bool:
    """Whether a cell is on a shortest way between a depot and its pile."""
    if depot.pile == NO_CELL:
        return False
    way = distance(rules, distances, depot.cell, cell) + distance(
        rules, distances, depot.pile, cell
    )
    return way <= depot.trip
