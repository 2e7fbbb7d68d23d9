"""microRTS's XML until October 2012, as plain values in today's shape."""

from typing import Any

import msgspec

from playout.microrts.engine.actions import ATTACK, DIRECTIONS, HARVEST, MOVE, PRODUCE, RETURN, WAIT
from playout.runtime.errors import InputError, whole_number
from playout.runtime.files import Element, validate

# Both were numbered otherwise then. The first attack has a direction, and the second a cell.
_TYPES = ("Base", "Barracks", "Worker", "Light", "Heavy", "Ranged", "Resource")
_KINDS = (WAIT, MOVE, ATTACK, HARVEST, RETURN, PRODUCE, ATTACK)
_ATTACK_AT_CELL = 6
_TYPE_BY_TAG = {f"rts.units.{name}": name for name in _TYPES}


class _Order(msgspec.Struct):
    unit: str = msgspec.field(name="unitID")
    type: int
    direction: int
    unit_type: int


def typed_unit(element: Element) -> dict[str, str]:
    """What a tag such as <rts.units.Worker> says of its unit. Piles had no hit points then."""
    name = _TYPE_BY_TAG.get(element.tag)
    if name == "Resource":
        return {"type": name, "hitpoints": "1"}
    return {"type": name} if name else {}


def first_order(attributes: dict[str, str], units: list[dict[str, str]]) -> dict[str, Any]:
    """An order of a trace's entry, which was then one element of four numbers."""
    order = validate(attributes, _Order)
    kind = _KINDS[whole_number("an action's type", order.type, 0, len(_KINDS) - 1)]
    action: dict[str, Any] = {"type": kind, "parameter": order.direction}
    if order.type == _ATTACK_AT_CELL:
        action |= {"x": order.direction, "y": order.unit_type}
    elif kind == ATTACK:
        action |= _neighbour(order, units)
    elif kind == PRODUCE:
        action["unitType"] = _TYPES[whole_number("a product", order.unit_type, 0, len(_TYPES) - 1)]
    return {"unitID": order.unit, "action": action}


def _neighbour(order: _Order, units: list[dict[str, str]]) -> dict[str, int]:
    unit = next((each for each in units if each.get("ID") == order.unit), None)
    if unit is None:
        raise InputError(f"there is an order for unit {order.unit}, which is not on the board")
    x, y = validate([unit.get("x"), unit.get("y")], list[int])
    dx, dy = DIRECTIONS[whole_number("a direction", order.direction, 0, len(DIRECTIONS) - 1)]
    return {"x": x + dx, "y": y + dy}
