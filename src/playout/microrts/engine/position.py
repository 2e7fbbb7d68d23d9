"""A game's units and orders as plain Python values."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum
from functools import partial
from typing import Any, NamedTuple, Self

from playout.microrts.engine.actions import (
    ATTACK,
    DOWN,
    HARVEST,
    LEFT,
    MOVE,
    PRODUCE,
    RETURN,
    RIGHT,
    UP,
    WAIT,
    WAIT_CYCLES,
)


class Kind(IntEnum):
    """The kinds of order, numbered as in microRTS files."""

    WAIT = WAIT
    MOVE = MOVE
    HARVEST = HARVEST
    RETURN = RETURN
    PRODUCE = PRODUCE
    ATTACK = ATTACK


class Direction(IntEnum):
    """x grows right and y down."""

    UP = UP
    RIGHT = RIGHT
    DOWN = DOWN
    LEFT = LEFT


class Unit(NamedTuple):
    """A unit at one moment. `player` is -1 for a pile; `resources` is what it carries or holds."""

    id: int
    type: str
    player: int
    x: int
    y: int
    hp: int
    resources: int = 0


def id_of(unit: Unit | int) -> int:
    return unit.id if isinstance(unit, Unit) else unit


def units_from(rows: Iterable[tuple[Any, ...]]) -> tuple[Unit, ...]:
    """Each row has all of a unit's fields. This takes a third of the time of calling `Unit`."""
    return tuple(map(partial(tuple.__new__, Unit), rows))


class Order(NamedTuple):
    """What the unit with the ID `unit` is to do. Fields that its kind does not use are None."""

    unit: int
    kind: Kind
    direction: int | None = None
    product: str | None = None
    target: tuple[int, int] | None = None
    cycles: int | None = None

    @classmethod
    def wait(cls, unit: Unit | int, cycles: int = WAIT_CYCLES) -> Self:
        return cls(id_of(unit), Kind.WAIT, cycles=cycles)

    @classmethod
    def move(cls, unit: Unit | int, direction: int) -> Self:
        return cls(id_of(unit), Kind.MOVE, direction)

    @classmethod
    def harvest(cls, unit: Unit | int, direction: int) -> Self:
        return cls(id_of(unit), Kind.HARVEST, direction)

    @classmethod
    def return_load(cls, unit: Unit | int, direction: int) -> Self:
        return cls(id_of(unit), Kind.RETURN, direction)

    @classmethod
    def produce(cls, unit: Unit | int, direction: int, product: str) -> Self:
        return cls(id_of(unit), Kind.PRODUCE, direction, product)

    @classmethod
    def attack(cls, unit: Unit | int, x: int, y: int) -> Self:
        return cls(id_of(unit), Kind.ATTACK, target=(x, y))


class RunningOrder(NamedTuple):
    order: Order
    issued: int  # the cycle in which it was given
    due: int | None = None  # the cycle in which it ends; a state fills this in


@dataclass(frozen=True)
class Position:
    """All of a state but its rules and its chance. A map is one at cycle 0 with no orders."""

    width: int
    height: int
    terrain: str  # row by row, "0" for free and "1" for wall
    stocks: tuple[int, int]
    units: tuple[Unit, ...]  # in unit order
    time: int = 0
    running: tuple[RunningOrder, ...] = ()  # in issue order
    cancellations: int = 0  # so far, under the alternating conflict policy
    viewer: int | None = None  # the player whose view this is, under fog
