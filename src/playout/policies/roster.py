"""The units that a script looks for, listed again only when a unit has come or gone."""

import numpy as np

from playout.rts.layout import FAR, MAX_SIDE, NO_SLOT, StateRecord, is_alive, living_units, unit_at
from playout.rts.rules import RulesRecord
from playout.runtime.jit import inline, kernel
from playout.runtime.memory import Record, layout

ENEMIES, PILES, STOCKPILES, WORKERS = range(4)  # groups; the last two are the player's own
_GROUPS = 4
_SLOT_BITS = 16

ROSTER = layout(
    births=np.int64,  # as they were when it was listed
    living=np.int64,
    counts=(np.int64, _GROUPS),
    slots=(np.uint16, (_GROUPS, MAX_SIDE**2 + 1)),  # in unit order
)
type RosterRecord = Record


@inline
def forget_roster(roster: RosterRecord) -> None:
    roster.births = -1


@inline
def is_out_of_date(state: StateRecord, roster: RosterRecord) -> bool:
    return roster.births != state.next_serial or roster.living != living_units(state)


@kernel
def list_roster(rules: RulesRecord, state: StateRecord, player: int, roster: RosterRecord) -> None:
    roster.births, roster.living = state.next_serial, living_units(state)
    enemies = piles = stockpiles = workers = 0
    for slot in range(1, state.slots):
        unit = unit_at(state, slot)
        spec, is_own = rules.types[unit.type], is_alive(unit) & (unit.owner == player)
        roster.slots[ENEMIES, enemies] = roster.slots[PILES, piles] = slot
        roster.slots[STOCKPILES, stockpiles] = roster.slots[WORKERS, workers] = slot
        enemies += is_alive(unit) & (unit.owner == 1 - player)
        piles += is_alive(unit) & spec.is_resource
        stockpiles += is_own & spec.is_stockpile
        workers += is_own & spec.can_harvest
    roster.counts[ENEMIES], roster.counts[PILES] = enemies, piles
    roster.counts[STOCKPILES], roster.counts[WORKERS] = stockpiles, workers


@inline
def nearest(
    state: StateRecord, roster: RosterRecord, group: int, x: int, y: int
) -> tuple[int, int]:
    """The slot and Manhattan distance of a group's nearest unit, the first on a tie.

    An empty group gives NO_SLOT and FAR.
    """
    least = FAR << _SLOT_BITS | NO_SLOT
    for index in range(roster.counts[group]):
        slot = roster.slots[group, index]
        other = unit_at(state, slot)
        least = min(least, (abs(other.x - x) + abs(other.y - y)) << _SLOT_BITS | slot)
    return least & (2**_SLOT_BITS - 1), least >> _SLOT_BITS
