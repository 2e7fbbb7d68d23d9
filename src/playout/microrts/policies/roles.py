"""What each unit type is for, in one player's hands. It follows from flags and numbers, not names.

A table may hold a roster for each player. So roles go only to the types within a player's reach:
those that it owns, and all that those can produce in the end.
"""

from collections.abc import Callable, Iterable
from functools import lru_cache

import numpy as np

from playout.microrts.engine.state import State
from playout.microrts.engine.table import MAX_TYPES, UnitTable, UnitType
from playout.runtime.memory import Array
from playout.runtime.records import Fields, Flag, Int64, Record, array, layout

NO_TYPE = -1
SOLDIER_KINDS = 3  # light, heavy and ranged
_SOLDIER_FORCE = 1.5  # for each resource that it costs, where a worker has 1


class RolesRecord(Record):
    """Type ids, or NO_TYPE."""

    worker: Int64
    base: Int64  # a stockpile that the worker can build
    barracks: Int64
    can_build_barracks: Flag
    soldiers: Array = array(np.int64, SOLDIER_KINDS)
    force: Array = array(np.float32, MAX_TYPES)  # in a fight; 0 if it is unarmed


ROLES = layout(RolesRecord)


def owned_types(state: State, player: int) -> tuple[int, ...]:
    """The ids of the types of a player's units."""
    return tuple(state.record["sides"]["by_type"][player].nonzero()[0].tolist())


def within_reach(table: UnitTable, owned: Iterable[int]) -> list[UnitType]:
    """In the table's order."""
    names = {table.names[each] for each in owned}
    while new := {product for name in names for product in table[name].produces} - names:
        names |= new
    return [each for each in table.types if each.name in names]


@lru_cache(maxsize=256)
def roles_of(table: UnitTable, owned: tuple[int, ...]) -> Fields:
    """The ROLES record of a player who owns these types."""

    def best(types: Iterable[UnitType], merit: Callable[[UnitType], float] = lambda _: 0) -> int:
        chosen = max(types, key=merit, default=None)
        return NO_TYPE if chosen is None else table.ids[chosen.name]

    def products(maker: int) -> list[UnitType]:
        return [] if maker == NO_TYPE else [table[name] for name in table.types[maker].produces]

    def trains_soldiers(maker: UnitType) -> bool:
        return not maker.can_harvest and any(_is_soldier(table[name]) for name in maker.produces)

    reach = within_reach(table, owned)
    worker = best(
        (each for each in reach if each.can_harvest and each.can_move),
        lambda each: bool(each.produces),
    )
    buildings = products(worker)
    barracks = best(
        filter(trains_soldiers, [*buildings, *reach]),
        lambda each: 2 * (not each.is_stockpile) + (each in buildings),
    )
    army = [each for each in products(barracks) if _is_soldier(each)]

    roles = np.zeros((), ROLES)
    roles["worker"] = worker
    roles["base"] = best(each for each in buildings if each.is_stockpile)
    roles["barracks"] = barracks
    roles["can_build_barracks"] = barracks != NO_TYPE and table.types[barracks] in buildings
    roles["soldiers"] = (
        best(army, lambda each: -each.move_time),
        best(army, lambda each: each.hp * each.max_damage),
        best(army, lambda each: each.attack_range),
    )
    roles["force"][: len(table.types)] = [_force(each) for each in table.types]
    return roles


def _is_soldier(spec: UnitType) -> bool:
    return spec.can_attack and spec.can_move and not spec.can_harvest


def _force(spec: UnitType) -> float:
    return spec.can_attack * max(spec.cost, 1) * (1 if spec.can_harvest else _SOLDIER_FORCE)
