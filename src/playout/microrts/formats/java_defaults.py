"""The values that Java's JSON readers take for fields that a document leaves out.

Each function takes plain values, and leaves any of the wrong shape for the schema to refuse.
"""

from collections.abc import Callable, Mapping
from difflib import get_close_matches
from typing import Any

from playout.runtime.errors import InputError

_TABLE = {"moveConflictResolutionStrategy": 1}
_TYPE = {
    "cost": 1,
    "hp": 1,
    "minDamage": 1,
    "maxDamage": 1,
    "attackRange": 1,
    "produceTime": 10,
    "moveTime": 10,
    "attackTime": 10,
    "harvestTime": 10,
    "returnTime": 10,
    "harvestAmount": 10,
    "sightRadius": 10,
    "isResource": False,
    "isStockpile": False,
    "canHarvest": False,
    "canMove": False,
    "canAttack": False,
    "produces": (),
}
_MAP = {"width": 8, "height": 8}
_PLAYER = {"resources": 0}
_UNIT = {"player": -1, "x": 0, "y": 0, "resources": 0, "hitpoints": 1}
_TIME = {"time": 0}
_LIKENESS = 0.75
_SYNONYMS = {"hp": "hitpoints", "hitpoints": "hp"}  # a type has the one, and a unit the other


def complete_table(table: Any) -> Any:
    """A type without an ID has its place in the list."""

    def complete_type(place: int, unit_type: Any) -> Any:
        return _complete(unit_type, {"ID": place, **_TYPE}, "name", "producedBy")

    return _complete_items(_complete(table, _TABLE, "unitTypes"), "unitTypes", complete_type)


def complete_map(board: Any) -> Any:
    board = _complete(board, _MAP, "terrain", "players", "units")
    board = _complete_items(board, "players", lambda _, each: _complete(each, _PLAYER, "ID"))
    return _complete_items(board, "units", lambda _, each: _complete(each, _UNIT, "ID", "type"))


def complete_state(state: Any) -> Any:
    state = _complete(state, _TIME, "pgs", "actions")
    state = _complete_items(
        state, "actions", lambda _, each: _complete(each, _TIME, "ID", "action")
    )
    return state | {"pgs": complete_map(state["pgs"])}


def _complete_items(plain: Any, key: str, complete: Callable[[int, Any], Any]) -> Any:
    if not isinstance(plain, dict) or not isinstance(plain.get(key), list):
        return plain
    return plain | {key: [complete(place, item) for place, item in enumerate(plain[key])]}


def _complete(plain: Any, defaults: Mapping[str, Any], *other_fields: str) -> Any:
    """Java ignores a misspelt field and takes its default. That is refused here."""
    if not isinstance(plain, dict):
        return plain
    if missing := [key for key in defaults if key not in plain]:
        for key in sorted(plain.keys() - defaults.keys() - set(other_fields)):
            if meant := _meant_by(key, missing):
                raise InputError(f"unknown field {key!r}; did you mean {meant!r}?")
    return {**defaults, **plain}


def _meant_by(key: str, fields: list[str]) -> str | None:
    folded = {each.casefold(): each for each in fields}
    spelling = _SYNONYMS.get(key.casefold(), key.casefold())
    close = get_close_matches(key.casefold(), folded, 1, _LIKENESS)
    return folded.get(spelling) or (folded[close[0]] if close else None)
