"""Orders between their Python form and the engine's ORDER records. Malformed ones stop here."""

from collections.abc import Iterable
from typing import Any

from playout.microrts.engine.actions import ATTACK, DIRECTIONS, KINDS, NO_DIRECTION, PRODUCE, WAIT
from playout.microrts.engine.layout import MAX_WAIT
from playout.microrts.engine.position import Kind, Order
from playout.microrts.engine.table import UnitTable
from playout.runtime.errors import InputError, whole_number

_KINDS = tuple(Kind)
_INT32 = (-(2**31), 2**31 - 1)


def encode_order(order: Order, table: UnitTable) -> tuple[int, int, int]:
    """The `kind`, `first` and `second` of an order's ORDER record."""
    kind = whole_number("its kind", order.kind, 0, KINDS - 1)
    if kind == WAIT:
        return kind, whole_number("its cycles", order.cycles, -MAX_WAIT, MAX_WAIT), 0
    if kind == ATTACK:
        if not isinstance(order.target, tuple | list) or len(order.target) != 2:
            raise InputError(f"its target must be (x, y), not {order.target!r}")
        x, y = order.target
        return kind, whole_number("its x", x, *_INT32), whole_number("its y", y, *_INT32)
    direction = whole_number("its direction", order.direction, NO_DIRECTION, len(DIRECTIONS) - 1)
    if kind != PRODUCE:
        return kind, direction, 0
    if not isinstance(order.product, str):
        raise InputError(f"its product must be a unit type's name, not {order.product!r}")
    return kind, direction, table.id_of(order.product)


def decode_order(unit: int, kind: int, first: int, second: int, table: UnitTable) -> Order:
    """The inverse of `encode_order`, for the unit with the ID `unit`."""
    if kind == WAIT:
        return Order(unit, Kind.WAIT, None, None, None, first)
    if kind == ATTACK:
        return Order(unit, Kind.ATTACK, None, None, (first, second))
    return Order(unit, _KINDS[kind], first, table.names[second] if kind == PRODUCE else None)


def as_orders(orders: Any) -> list[Order]:
    """What a user gave as a list of orders, if it is one."""
    if isinstance(orders, Order) or not isinstance(orders, Iterable):
        raise InputError(f"expected a list of orders, not {orders!r}")
    listed = list(orders)
    for order in listed:
        if not isinstance(order, Order):
            raise InputError(f"expected a playout.Order, not {order!r}")
    return listed
