"""What each type of a unit table is for. It follows from flags and numbers, not from names."""

from collections.abc import Callable, Iterable
from functools import lru_cache

import numpy as np

from playout.rts.table import MAX_TYPES, UnitTable, UnitType
from playout.runtime.memory import Record, layout

NO_TYPE = -1
SOLDIER_KINDS = 3  # light, heavy and ranged
_SOLDIER_FORCE = 1.5  # for each resource that it costs, where a worker has 1

ROLES = layout(
    worker=np.int64,
    base=np.int64,
    barracks=np.int64,
    soldiers=(np.int64, SOLDIER_KINDS),
    force=(np.float32, MAX_TYPES),  # in a fight; 0 if it is unarmed
)


@lru_cache(maxsize=16)
def roles_of(table: UnitTable) -> Record:
    def best(types: Iterable[UnitType], merit: Callable[[UnitType], float] = lambda _: 0) -> int:
        chosen = max(types, key=merit, default=None)
        return NO_TYPE if chosen is None else table.ids[chosen.name]

    def products(maker: int) -> list[UnitType]:
        return [] if maker == NO_TYPE else [table[name] for name in table.types[maker].produces]

    def soldiers_of(maker: int) -> list[UnitType]:
        return [each for each in products(maker) if each.can_attack and each.can_move]

    worker = best(each for each in table.types if each.can_harvest and each.can_move)
    base = best(each for each in products(worker) if each.is_stockpile)
    barracks = best(
        each
        for each in products(worker)
        if not each.is_stockpile and soldiers_of(table.ids[each.name])
    )
    army, roles = soldiers_of(barracks), np.zeros((), ROLES)
    roles["worker"], roles["base"], roles["barracks"] = worker, base, barracks
    roles["soldiers"] = (
        best(army, lambda each: -each.move_time),
        best(army, lambda each: each.hp * each.max_damage),
        best(army, lambda each: each.attack_range),
    )
    roles["force"][: len(table.types)] = [
        each.can_attack * max(each.cost, 1) * (1 if each.can_harvest else _SOLDIER_FORCE)
        for each in table.types
    ]
    return roles
