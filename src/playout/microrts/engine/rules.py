"""A unit table as look-up tables for kernels. They are data, so a new table compiles nothing."""

import itertools
from functools import lru_cache

import numpy as np

from playout.microrts.engine.actions import (
    ATTACK,
    DIRECTIONS,
    HARVEST,
    KINDS,
    MOVE,
    NO_DIRECTION,
    PRODUCE,
    RETURN,
    WAIT_ACTION,
    WAIT_CYCLES,
    Action,
    action_list,
)
from playout.microrts.engine.layout import CODES, EMPTY, MIN_BORDER, NEUTRAL, RESERVED, codes_of
from playout.microrts.engine.table import MAX_RANGE, MAX_TYPES, UnitTable, UnitType
from playout.runtime.jit import inline
from playout.runtime.memory import Array, Bytes, allocate, record_at, view
from playout.runtime.records import (
    Fields,
    Flag,
    Int8,
    Int16,
    Int32,
    Int64,
    Record,
    Records,
    UInt8,
    UInt16,
    array,
    layout,
)

MAX_ACTIONS = 3000  # above the length of the longest action list
NEVER_AFFORDABLE = 2**63 - 1

# What a neighbouring cell offers to a unit. Each is shifted left by the direction, so the four
# neighbours together give four sets of directions, a nibble each.
OPEN_SHIFT = 0
HARVEST_SHIFT = 4
RETURN_SHIFT = 8
ENEMY_SHIFT = 12
OFFER_BITS = 16
ALL_DIRECTIONS = 0b1111

NEAR = tuple(itertools.product(range(-MIN_BORDER, MIN_BORDER + 1), repeat=2))  # each a (dx, dy)


class ActionRecord(Record):
    cost: Int32
    offset: Int16  # from the unit's cell to the target's
    claim_offset: Int16  # the same if the action reserves its target, else 0
    kind: UInt8
    product: UInt8
    dx: Int8
    dy: Int8


ACTION = layout(ActionRecord)
# [set of directions, 4]: the actions in those directions, lowest first, padded with waits.
_BY_DIRECTIONS = ALL_DIRECTIONS + 1, len(DIRECTIONS)


class TypeRecord(Record):
    cheapest_product: Int64
    dearest_product: Int64
    stock_to_act: Int64  # with less to spare, all that it can do is wait
    cost: Int32
    hp: Int32
    min_damage: Int32
    max_damage: Int32
    attack_range: Int32
    harvest_amount: Int32
    sight_radius: Int32
    far_targets: UInt16  # how many cells it can attack, if its range is above 1; else 0
    move_directions: UInt8
    melee_directions: UInt8
    is_resource: Flag
    is_stockpile: Flag
    can_harvest: Flag
    can_move: Flag
    can_attack: Flag
    product_count: UInt8
    products: Array = array(np.uint8, MAX_TYPES)
    offers: Array = array(np.uint16, (2, CODES))  # [player, cell code]
    produces: Array = array(np.uint16, _BY_DIRECTIONS)  # the actions that make this type
    durations: Array = array(
        np.int32, MAX_ACTIONS
    )  # of each action, legal for it or not; at least 1


TYPE = layout(TypeRecord)
_COPIED_FIELDS = UnitType.__annotations__.keys() & TypeRecord.__annotations__.keys() - {"produces"}


class RulesRecord(Record):
    width: Int64
    height: Int64
    stride: Int64  # from a cell to the one below it
    origin: Int64  # the cell at (0, 0)
    conflicts: Int64
    type_count: Int64
    longest_range: Int64
    most_legal: Int64  # no unit has more legal actions at once
    shortest_action: Int64  # in cycles
    near: Array = array(np.int16, len(NEAR))  # as cell offsets
    steps: Array = array(np.int64, len(DIRECTIONS))  # cell offsets by direction
    directed: Array = array(np.uint16, (KINDS, *_BY_DIRECTIONS))  # as _BY_DIRECTIONS, by kind
    types: Records[TypeRecord] = array(TYPE, MAX_TYPES)
    actions: Records[ActionRecord] = array(ACTION, MAX_ACTIONS)
    directions: Array = array(np.int8, MAX_ACTIONS)  # of each action, as files give it
    attacks_by_distance: Array = array(np.uint16, MAX_ACTIONS)
    offsets_by_distance: Array = array(np.int16, MAX_ACTIONS)
    attack_at: Array = array(
        np.uint16, (2 * MAX_RANGE + 1, 2 * MAX_RANGE + 1)
    )  # [dx, dy], each + MAX_RANGE


RULES = layout(RulesRecord)


@inline
def as_rules(buffer: Bytes) -> RulesRecord:
    return record_at(buffer, 0, RULES)


@inline
def cell_of(rules: RulesRecord, x: int, y: int) -> int:
    return rules.origin + y * rules.stride + x


@inline
def action_of(rules: RulesRecord, action: int) -> ActionRecord:
    return rules.actions[action]


@inline
def directed_action(rules: RulesRecord, kind: int, direction: int, product: int) -> int:
    """The place in the action list of an action on a neighbouring cell."""
    if kind == PRODUCE:
        return rules.types[product].produces[1 << direction, 0]
    return rules.directed[kind, 1 << direction, 0]


class Grid:
    """Where the cells of a map lie. Neighbouring rows share the border between them."""

    def __init__(self, table: UnitTable, width: int, height: int) -> None:
        border = max(MIN_BORDER, table.longest_range)
        self.stride = width + border
        self.origin = 1 + border * self.stride + border  # after the spare cell
        self.cell_count = self.origin + (height + border) * self.stride


@lru_cache(maxsize=256)
def compile_rules(table: UnitTable, width: int, height: int) -> Bytes:
    """The RULES record for a table on maps of one size. Callers share it and must not change it."""
    buffer = allocate(RULES.itemsize)
    rules = view(buffer, RULES)[0]
    grid = Grid(table, width, height)
    rules["width"], rules["height"] = width, height
    rules["stride"] = grid.stride
    rules["origin"] = grid.origin
    rules["steps"] = [dy * grid.stride + dx for dx, dy in DIRECTIONS]
    rules["near"] = [dy * grid.stride + dx for dx, dy in NEAR]
    rules["conflicts"] = table.conflicts
    rules["type_count"] = len(table.types)
    rules["longest_range"] = table.longest_range

    actions = action_list(len(table.types), table.longest_range)
    _fill_actions(rules, table, actions)
    for unit_type, record in zip(table.types, rules["types"], strict=False):
        _fill_type(record, unit_type, table, actions)
    beside = len(DIRECTIONS) * (1 + rules["types"]["product_count"].astype(int))
    rules["most_legal"] = 1 + (beside + rules["types"]["far_targets"]).max()
    rules["shortest_action"] = rules["types"]["durations"][: len(table.types), : len(actions)].min()
    return buffer


def _fill_actions(rules: Fields, table: UnitTable, actions: tuple[Action, ...]) -> None:
    rules["directions"] = NO_DIRECTION
    for index, (kind, dx, dy, product) in enumerate(actions):
        offset = dy * rules["stride"] + dx
        cost = table.types[product].cost if kind == PRODUCE else 0
        claim_offset = offset if kind in (MOVE, PRODUCE) else 0
        rules["actions"][index] = (cost, offset, claim_offset, kind, product, dx, dy)
        if (dx, dy) in DIRECTIONS:
            rules["directions"][index] = DIRECTIONS.index((dx, dy))
        if kind == ATTACK:
            rules["attack_at"][dx + MAX_RANGE, dy + MAX_RANGE] = index
    for kind in (MOVE, HARVEST, RETURN, ATTACK):
        rules["directed"][kind] = _by_directions(actions, kind)

    attacks = [index for index, action in enumerate(actions) if action.kind == ATTACK]
    attacks.sort(key=lambda index: actions[index].dx ** 2 + actions[index].dy ** 2)
    rules["attacks_by_distance"][: len(attacks)] = attacks
    rules["offsets_by_distance"][: len(attacks)] = rules["actions"]["offset"][attacks]


def _by_directions(actions: tuple[Action, ...], kind: int, product: int = 0) -> list[list[int]]:
    indices = [actions.index(Action(kind, *step, product)) for step in DIRECTIONS]
    chosen = [
        [index for direction, index in enumerate(indices) if directions >> direction & 1]
        for directions in range(ALL_DIRECTIONS + 1)
    ]
    return [row + [WAIT_ACTION] * (len(DIRECTIONS) - len(row)) for row in chosen]


def _fill_type(
    record: Fields, unit_type: UnitType, table: UnitTable, actions: tuple[Action, ...]
) -> None:
    for field in _COPIED_FIELDS:
        record[field] = getattr(unit_type, field)
    move = unit_type.move_time
    harvest = unit_type.harvest_time
    attack = unit_type.attack_time
    by_kind = (WAIT_CYCLES, move, harvest, move, 0, attack)
    record["durations"][: len(actions)] = [
        max(table.types[product].produce_time if kind == PRODUCE else by_kind[kind], 1)
        for kind, _, _, product in actions
    ]
    record["move_directions"] = ALL_DIRECTIONS * unit_type.can_move
    reach = unit_type.attack_range * unit_type.can_attack
    record["melee_directions"] = ALL_DIRECTIONS * (reach == 1)
    if reach > 1:
        record["far_targets"] = sum(
            kind == ATTACK and dx * dx + dy * dy <= reach**2 for kind, dx, dy, _ in actions
        )
    products = [table.ids[name] for name in unit_type.produces]
    record["product_count"] = len(products)
    record["products"][: len(products)] = products
    costs = [table.types[product].cost for product in products]
    record["cheapest_product"] = min(costs, default=NEVER_AFFORDABLE)
    record["dearest_product"] = max(costs, default=0)
    is_building = not (unit_type.can_move or unit_type.can_attack or unit_type.can_harvest)
    record["stock_to_act"] = record["cheapest_product"] if is_building else -NEVER_AFFORDABLE
    record["produces"] = _by_directions(actions, PRODUCE, table.ids[unit_type.name])
    for player in (0, 1):
        _fill_offers(record["offers"][player], unit_type, player, table)


def _fill_offers(offers: Array, unit_type: UnitType, player: int, table: UnitTable) -> None:
    offers[[EMPTY, RESERVED]] = 1 << OPEN_SHIFT
    offers[codes_of(1 - player)] = 1 << ENEMY_SHIFT
    if unit_type.can_harvest:
        for index, other in enumerate(table.types):
            offers[codes_of(player)][index] = other.is_stockpile << RETURN_SHIFT
            offers[codes_of(NEUTRAL)][index] = other.is_resource << HARVEST_SHIFT
