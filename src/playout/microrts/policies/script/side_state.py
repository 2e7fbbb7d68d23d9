"""What a script works out about its side. It can all be found again from the state alone."""

import numpy as np

from playout.microrts.engine.actions import DIRECTION_COUNT, MOVE
from playout.microrts.engine.joint import JointRecord
from playout.microrts.engine.layout import MAX_CELLS, MAX_SIDE, MAX_SLOTS, NO_CELL, UnitRecord
from playout.microrts.engine.rules import RulesRecord, action_of
from playout.microrts.policies.roles import SOLDIER_KINDS, RolesRecord
from playout.microrts.policies.script.distances import NO_WAY, DistancesRecord, distance
from playout.microrts.policies.script.plans import PlanRecord
from playout.microrts.policies.unit_lists import UnitListsRecord
from playout.runtime.bits import select
from playout.runtime.jit import inline
from playout.runtime.memory import Array
from playout.runtime.records import Flag, Float64, Int64, Record, Records, array, layout
from playout.runtime.rng import RngRecord

MAX_DEPOTS = 32  # any more are ignored
MAX_NEIGHBOURS = 16  # likewise
DETOUR_CELLS = 48  # how many a search for a way round looks at
_NAIVE_ABOVE = 0.5
FIGHT, GATHER, PRODUCING, BUILD_BASE, BUILD_BARRACKS = range(5)  # jobs


class DepotRecord(Record):
    """A stockpile, standing or being built."""

    cell: Int64
    ready: Int64  # the cycle from which it stands
    pile: Int64  # the cell of the best pile that it serves, or NO_CELL
    trip: Int64  # the distance to that
    effort: Float64  # the same, with the plan's liking for the pile
    is_walled_off: Flag  # whether piles part it from all enemies
    supply: Int64  # in all that it serves
    vacancies: Int64  # the gatherers that it lacks, less the workers that it is training
    barracks: Int64  # that have it as their nearest depot


DEPOT = layout(DepotRecord)


class NeighbourRecord(Record):
    """An enemy near the unit that is deciding."""

    x: Int64  # where it will stand when it is free, from that unit
    y: Int64
    from_x: Int64  # where it stands now
    from_y: Int64
    free_in: Int64
    range: Int64
    move_time: Int64
    attack_time: Int64
    besiegers: Int64
    harm: Float64
    gain: Float64


NEIGHBOUR = layout(NeighbourRecord)


class ThreatsRecord(Record):
    """What the unit that is deciding sees."""

    contact: Int64  # the slot of the nearest armed enemy
    gap: Int64  # its Manhattan distance
    victim: Int64  # the slot of the best enemy to hit now
    lead: Float64  # from -1 to 1: its side's, around the contact
    count: Int64
    neighbours: Records[NeighbourRecord] = array(NEIGHBOUR, MAX_NEIGHBOURS)


THREATS = layout(ThreatsRecord)


class ScriptRecord(Record):
    player: Int64
    plan: PlanRecord
    roles: RolesRecord
    rng: RngRecord
    is_in_playout: Flag  # else in a game, where it keeps up with every change
    search_cell: Int64  # where to look for an enemy under fog, or NO_CELL
    assessment_due: Int64
    committed: Int64  # at the last assessment
    workers: Int64  # these three count those in the making too
    barracks: Int64
    soldiers: Array = array(np.int64, SOLDIER_KINDS)
    gatherers: Int64
    militia: Int64
    savings: Int64  # the stock that is kept for buildings
    sites: Array = array(np.int64, BUILD_BARRACKS + 1)  # by job
    enemy_home: Int64  # a cell
    intruder: Int64  # the slot of the enemy that is nearest to a depot, within the guard
    is_pressed: Flag  # whether the intruders call for a levy
    is_attacking: Flag
    is_finishing: Flag  # so far ahead that gatherers, who could jam the way, fight too
    patience: Int64  # how long the unit that is deciding waits, if it does
    threats: ThreatsRecord
    depot_count: Int64
    depots: Records[DepotRecord] = array(DEPOT, MAX_DEPOTS)
    detour: Array = array(
        np.int64, (DETOUR_CELLS + DIRECTION_COUNT, 3)
    )  # cell, first direction, steps
    searches: Int64
    own_count: Int64
    own: Array = array(np.uint16, MAX_SIDE**2 + 1)  # slots
    unit_lists: UnitListsRecord
    joint: JointRecord
    free: Array = array(np.uint16, MAX_SIDE**2)
    jobs: Array = array(np.uint8, MAX_SLOTS)  # by slot, as are the next four
    trips: Array = array(
        np.uint16, MAX_SLOTS
    )  # a pile's distance from its depot; NO_WAY if it is not worked
    efforts: Array = array(np.float32, MAX_SLOTS)  # of a pile that is
    incoming: Array = array(
        np.int64, MAX_SLOTS
    )  # the damage of the blows that are on their way to an enemy
    landing: Array = array(np.int64, MAX_SLOTS)  # when the first of them lands
    seen: Array = array(
        np.int64, MAX_CELLS
    )  # the last search for a way round that came to each cell


SCRIPT = layout(ScriptRecord)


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
    best = 0
    least = NO_WAY
    for index in range(script.depot_count):
        steps = distance(rules, distances, script.depots[index].cell, cell)
        best = select(steps < least, index, best)
        least = min(steps, least)
    return best


@inline
def is_on_lane(
    rules: RulesRecord, distances: DistancesRecord, depot: DepotRecord, cell: int
) -> bool:
    """Whether a cell is on a shortest way between a depot and its pile."""
    if depot.pile == NO_CELL:
        return False
    way = distance(rules, distances, depot.cell, cell) + distance(
        rules, distances, depot.pile, cell
    )
    return way <= depot.trip
