"""The unit types that a rush makes: those with Java's names, or their likes in another roster."""

from functools import lru_cache

from playout.microrts.engine.table import UnitTable
from playout.microrts.policies.roles import NO_TYPE, roles_of, within_reach
from playout.runtime.errors import InputError
from playout.runtime.records import Int64, Record, layout


class RushRecord(Record):
    """Type ids. The soldier of a worker rush is the worker, and it has no use for a barracks."""

    base: Int64
    barracks: Int64
    worker: Int64
    soldier: Int64


RUSH = layout(RushRecord)

_SOLDIERS = ("Light", "Heavy", "Ranged")  # in the order of ROLES
_JAVA_MAKERS = ("Base", "Barracks", "Worker")


@lru_cache(maxsize=256)
def rush_roles(table: UnitTable, owned: tuple[int, ...], soldier: str) -> tuple[int, ...]:
    """A RUSH record's fields, for a player who owns these types."""
    named = {name: name for name in table.names}
    chosen = _likes(table, tuple(table.ids.values())) | _likes(table, owned) | named
    if _is_another_roster(table, owned):
        chosen |= _likes(table, owned)
    roles = ("Base", "Base" if soldier == "Worker" else "Barracks", "Worker", soldier)
    if missing := [name for name in roles if name not in chosen]:
        raise InputError(
            f"{soldier.lower()}-rush needs a unit type named {missing[0]}, or one like it"
        )
    return tuple(table.ids[chosen[name]] for name in roles)


@lru_cache(maxsize=256)
def check_rush_can_play(table: UnitTable, owned: tuple[int, ...], soldier: str) -> None:
    """Refuse a roster of which the rush could make no soldiers."""
    _, maker, _, product = (table.types[each] for each in rush_roles(table, owned, soldier))
    reach = within_reach(table, owned)
    has_soldiers = maker in reach and product.name in maker.produces
    if _is_another_roster(table, owned) and not has_soldiers:
        makers = ", ".join(each.name for each in reach if each.produces)
        raise InputError(
            f"{soldier.lower()}-rush cannot play this roster: none of {makers}"
            f" produces a unit like Java's {soldier}"
        )


def _is_another_roster(table: UnitTable, owned: tuple[int, ...]) -> bool:
    """Whether the player can never have a Worker, and has producers that Java's rushes ignore."""
    reach = within_reach(table, owned)
    has_worker = any(each.name == "Worker" for each in reach)
    return not has_worker and any(each.produces for each in reach if each.name not in _JAVA_MAKERS)


def _likes(table: UnitTable, owned: tuple[int, ...]) -> dict[str, str]:
    """For each of Java's names, the type within the player's reach that has its role."""
    roles = roles_of(table, owned)
    found = {"Worker": roles["worker"], "Barracks": roles["barracks"], "Base": roles["base"]}
    found |= dict(zip(_SOLDIERS, roles["soldiers"], strict=True))
    likes = {name: table.names[each] for name, each in found.items() if each != NO_TYPE}
    trainers = [
        each.name for each in within_reach(table, owned) if likes.get("Worker") in each.produces
    ]
    if trainers and likes.get("Base") not in trainers:
        likes["Base"] = trainers[0]
    return likes
