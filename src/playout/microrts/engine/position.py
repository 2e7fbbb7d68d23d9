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
    """The four directions, numbered as in microRTS files. x grows right and y down."""

    UP = UP
    RIGHT = RIGHT
    DOWN = DOWN
    LEFT = LEFT


class Unit(NamedTuple):
    """A unit at one moment.

    Attributes:
        id: It names the unit in orders, for the whole game.
        type: The name of its type in the unit table.
        player: 0 or 1, or -1 for a pile.
        x, y: Its cell. x grows right and y down, from 0.
        hp: The hit points that it has left.
        resources: What it carries, or what a pile holds.
    """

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
    """What a unit is to do. Fields that its kind does not use are None.

    The class methods make one for a `Unit` or an ID. It is checked when it is issued.

    Attributes:
        unit: The unit's ID.
        kind: What it does.
        direction: The neighbouring cell of a move, harvest, return or produce.
        product: The name of the type that it produces.
        target: The cell (x, y) that it attacks.
        cycles: How long it waits.
    """

    unit: int
    kind: Kind
    direction: int | None = None
    product: str | None = None
    target: tuple[int, int] | None = None
    cycles: int | None = None

    @classmethod
    def wait(cls, unit: Unit | int, cycles: int = WAIT_CYCLES) -> Self:
        """Do nothing for some cycles."""
        return cls(id_of(unit), Kind.WAIT, cycles=cycles)

    @classmethod
    def move(cls, unit: Unit | int, direction: int) -> Self:
        """Step to a neighbouring cell."""
        return cls(id_of(unit), Kind.MOVE, direction)

    @classmethod
    def harvest(cls, unit: Unit | int, direction: int) -> Self:
        """Take resources from a neighbouring pile."""
        return cls(id_of(unit), Kind.HARVEST, direction)

    @classmethod
    def return_load(cls, unit: Unit | int, direction: int) -> Self:
        """Give its load to a neighbouring stockpile."""
        return cls(id_of(unit), Kind.RETURN, direction)

    @classmethod
    def produce(cls, unit: Unit | int, direction: int, product: str) -> Self:
        """Make a unit of the type named `product` on a neighbouring cell."""
        return cls(id_of(unit), Kind.PRODUCE, direction, product)

    @classmethod
    def attack(cls, unit: Unit | int, x: int, y: int) -> Self:
        """Strike whatever is on a cell when the order ends."""
        return cls(id_of(unit), Kind.ATTACK, target=(x, y))


class RunningOrder(NamedTuple):
    order: Order
    issued: int  # the cycle in which it was given
    due: int | None = None  # the cycle in which it ends; a state fills this in


@dataclass(frozen=True)
class Position:
    """All of a state but its rules and its random numbers. A map is one at cycle 0 with no orders.

    It is checked when a `State` is made from it.

    Attributes:
        width, height: In cells.
        terrain: [height × width] characters, row by row: "0" for free and "1" for wall.
        stocks: The two players' resources.
        units: In unit order.
        time: The cycle.
        running: The orders under way, in issue order.
        cancellations: How many there have been, under the alternating conflict policy.
        viewer: The player whose view this is, under fog.
    """

    width: int
    height: int
    terrain: str
    stocks: tuple[int, int]
    units: tuple[Unit, ...]
    time: int = 0
    running: tuple[RunningOrder, ...] = ()
    cancellations: int = 0
    viewer: int | None = None
