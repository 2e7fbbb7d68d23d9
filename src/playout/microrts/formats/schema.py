"""The shape of microRTS's documents, and their meaning as our values.

The structs follow the JSON form. `java_xml` maps the XML form onto the same shape.
"""

import re
from dataclasses import replace
from functools import lru_cache
from operator import attrgetter
from typing import Any

import msgspec

from playout.microrts.engine.actions import NO_DIRECTION
from playout.microrts.engine.checks import check_size
from playout.microrts.engine.position import Kind, Order, Position, RunningOrder, units_from
from playout.microrts.engine.table import UnitTable, UnitType
from playout.runtime.errors import InputError, whole_number


class _Struct(msgspec.Struct, frozen=True, rename="camel", omit_defaults=True, gc=False):
    pass


class ActionDoc(_Struct, frozen=True):
    type: int
    parameter: int = NO_DIRECTION
    x: int | None = None
    y: int | None = None
    unit_type: str | None = None


class PlayerDoc(_Struct, frozen=True):
    id: int = msgspec.field(name="ID")
    resources: int


class UnitDoc(_Struct, frozen=True):
    type: str
    id: int = msgspec.field(name="ID")
    player: int
    x: int
    y: int
    resources: int
    hitpoints: int


class MapDoc(_Struct, frozen=True):
    width: int
    height: int
    terrain: str
    players: list[PlayerDoc]
    units: list[UnitDoc]


class RunningDoc(_Struct, frozen=True):
    id: int = msgspec.field(name="ID")
    time: int
    action: ActionDoc


class StateDoc(_Struct, frozen=True):
    time: int
    pgs: MapDoc
    actions: list[RunningDoc]


class GivenDoc(_Struct, frozen=True):
    id: int = msgspec.field(name="unitID")
    action: ActionDoc


class AnswerDoc(_Struct, frozen=True):
    """An order from a socket bot."""

    id: int = msgspec.field(name="unitID")
    action: ActionDoc = msgspec.field(name="unitAction")


class EntryDoc(_Struct, frozen=True):
    time: int
    pgs: MapDoc
    actions: list[GivenDoc]


class TypeDoc(_Struct, frozen=True):
    id: int = msgspec.field(name="ID")
    name: str
    cost: int
    hp: int
    min_damage: int
    max_damage: int
    attack_range: int
    produce_time: int
    move_time: int
    attack_time: int
    harvest_time: int
    return_time: int
    harvest_amount: int
    sight_radius: int
    is_resource: bool
    is_stockpile: bool
    can_harvest: bool
    can_move: bool
    can_attack: bool
    produces: list[str]
    produced_by: list[str] | None = None


class TableDoc(_Struct, frozen=True):
    move_conflict_resolution_strategy: int
    unit_types: list[TypeDoc]


class TraceDoc(_Struct, frozen=True):
    utt: Any  # a TableDoc, which may leave fields to their defaults when it is read
    entries: list[EntryDoc]


_UNIT_FIELDS = attrgetter("id", "type", "player", "x", "y", "hitpoints", "resources")
_RUN = re.compile(r"([AB])(\d{0,9})")
_RUNS = re.compile(r"(?:[AB]\d{0,9})++")


@lru_cache(maxsize=4)  # a trace repeats its terrain in every entry
def _plain_terrain(text: str, cells: int) -> str:
    text = "".join(text.split())
    if not _RUNS.fullmatch(text):
        return text
    runs = [("01"[letter == "B"], int(count or 1)) for letter, count in _RUN.findall(text)]
    if (length := sum(count for _, count in runs)) != cells:
        raise InputError(f"the terrain has {length} cells; the map needs {cells}")
    return "".join(digit * count for digit, count in runs)


def position_from(board: MapDoc, time: int = 0) -> Position:
    check_size(board.width, board.height)
    stocks = {player.id: player.resources for player in board.players}
    if sorted(player.id for player in board.players) != [0, 1]:
        raise InputError(f"a map needs players 0 and 1, not {[each.id for each in board.players]}")
    return Position(
        board.width,
        board.height,
        _plain_terrain(board.terrain, board.width * board.height),
        (stocks[0], stocks[1]),
        units_from(map(_UNIT_FIELDS, board.units)),
        time,
    )


def state_from(state: StateDoc) -> Position:
    running = (RunningOrder(order_from(each.id, each.action), each.time) for each in state.actions)
    return replace(position_from(state.pgs, state.time), running=tuple(running))


def map_doc(position: Position) -> MapDoc:
    return MapDoc(
        position.width,
        position.height,
        position.terrain,
        [PlayerDoc(player, stock) for player, stock in enumerate(position.stocks)],
        [
            UnitDoc(unit.type, unit.id, unit.player, unit.x, unit.y, unit.resources, unit.hp)
            for unit in position.units
        ],
    )


def state_doc(position: Position) -> StateDoc:
    running = [
        RunningDoc(order.unit, time, action_doc(order)) for order, time, _ in position.running
    ]
    return StateDoc(position.time, map_doc(position), running)


def order_from(unit: int, action: ActionDoc) -> Order:
    kind = Kind(whole_number(f"the type of unit {unit}'s action", action.type, 0, max(Kind)))
    if kind == Kind.WAIT:
        return Order.wait(unit, action.parameter)
    if kind != Kind.ATTACK:
        return Order(
            unit, kind, action.parameter, action.unit_type if kind == Kind.PRODUCE else None
        )
    if action.x is None or action.y is None:
        raise InputError(f"unit {unit}'s attack needs x and y")
    return Order.attack(unit, action.x, action.y)


def action_doc(order: Order) -> ActionDoc:
    if order.target is not None:
        return ActionDoc(int(order.kind), x=order.target[0], y=order.target[1])
    parameter: Any = order.cycles if order.kind == Kind.WAIT else order.direction
    return ActionDoc(int(order.kind), int(parameter), unit_type=order.product)


def table_from(table: TableDoc) -> UnitTable:
    listed = sorted(table.unit_types, key=lambda each: each.id)
    if [each.id for each in listed] != list(range(len(listed))):
        raise InputError("the unit types' IDs must count up from 0")
    types = [
        UnitType(**{field: getattr(each, field) for field in UnitType.__annotations__})
        for each in listed
    ]
    return UnitTable(tuple(types), table.move_conflict_resolution_strategy)


def table_doc(table: UnitTable) -> TableDoc:
    types = [
        TypeDoc(
            id=index,
            produced_by=[maker.name for maker in table.types if each.name in maker.produces],
            **{field: getattr(each, field) for field in UnitType.__annotations__},
        )
        for index, each in enumerate(table.types)
    ]
    return TableDoc(int(table.conflicts), types)
