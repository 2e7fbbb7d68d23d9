"""Which actions are legal for a unit, and which of them fit beside the running orders."""

from playout.microrts.engine.actions import (
    ATTACK,
    DIRECTION_COUNT,
    HARVEST,
    MOVE,
    PRODUCE,
    RETURN,
    WAIT_ACTION,
)
from playout.microrts.engine.layout import (
    FIRST_UNIT_CODE,
    RESERVED,
    CellRecord,
    StateRecord,
    UnitRecord,
    cell_at,
)
from playout.microrts.engine.rules import (
    ALL_DIRECTIONS,
    ENEMY_SHIFT,
    HARVEST_SHIFT,
    MAX_ACTIONS,
    OFFER_BITS,
    OPEN_SHIFT,
    RETURN_SHIFT,
    RulesRecord,
    action_of,
)
from playout.microrts.engine.table import MAX_TYPES
from playout.runtime.bits import count_bits, select, signed
from playout.runtime.jit import inline, kernel
from playout.runtime.memory import Array
from playout.runtime.rng import fold

LEGAL_ROOM = MAX_ACTIONS + 8  # the length of an array for `list_legal`, padding included


@inline
def list_legal(
    rules: RulesRecord, state: StateRecord, unit: UnitRecord, legal: Array
) -> tuple[int, int, int]:
    """Fill `legal` with a unit's actions: attacks, harvests, returns, produces, moves, waits.

    Returns how many come before the wait, how many of those attack, harvest or return, and the
    set of legal kinds as bits. The list ends in four waits, so it can be read four at a time.
    """
    spec = rules.types[unit.type]
    around = _offers_around(rules, state, unit)
    is_open = (around >> OPEN_SHIFT) & ALL_DIRECTIONS

    enemies = (around >> ENEMY_SHIFT) & spec.melee_directions
    count = _append(legal, 0, rules.directed[ATTACK], enemies)
    if spec.far_targets:
        count = _list_far_attacks(rules, state, unit, legal)
    kinds = 1 | (count > 0) << ATTACK

    errand = select(unit.load == 0, HARVEST, RETURN)
    places = (around >> select(unit.load == 0, HARVEST_SHIFT, RETURN_SHIFT)) & ALL_DIRECTIONS
    count = forceful = _append(legal, count, rules.directed[errand], places)
    kinds |= (places > 0) << errand

    stock = state.sides[unit.owner].stock
    if stock >= spec.cheapest_product:
        for index in range(spec.product_count):
            product = rules.types[spec.products[index]]
            sites = select(stock >= product.cost, is_open, 0)
            count = _append(legal, count, product.produces, sites)
        kinds |= (is_open > 0) << PRODUCE

    steps = is_open & spec.move_directions
    count = _append(legal, count, rules.directed[MOVE], steps)
    kinds |= (steps > 0) << MOVE
    for index in range(DIRECTION_COUNT):
        legal[count + index] = WAIT_ACTION
    return count, forceful, kinds


@inline
def hash_legal(
    rules: RulesRecord, state: StateRecord, unit: UnitRecord, key: int, legal: Array
) -> int:
    """Fold a unit's type, and all else that `list_legal` reads, into a hash. `legal` is scratch."""
    spec = rules.types[unit.type]
    stock = state.sides[unit.owner].stock
    means = select(stock < spec.cheapest_product, 0, min(stock, spec.dearest_product))
    own = (means * MAX_TYPES + unit.type) * 2 + (unit.load == 0)
    key = fold(key, own << OFFER_BITS | _offers_around(rules, state, unit))
    if spec.far_targets:
        for index in range(_list_far_attacks(rules, state, unit, legal)):
            key = fold(key, legal[index])
    return key


@inline
def must_wait(rules: RulesRecord, state: StateRecord, unit: UnitRecord) -> bool:
    """A short cut for a common case in which only the wait fits: a building with no means."""
    side = state.sides[unit.owner]
    return side.stock - side.committed < rules.types[unit.type].stock_to_act


@inline
def _offers_around(rules: RulesRecord, state: StateRecord, unit: UnitRecord) -> int:
    offers = rules.types[unit.type].offers
    up = offers[unit.owner, cell_at(state, unit.cell - rules.stride).code]
    right = offers[unit.owner, cell_at(state, unit.cell + 1).code]
    down = offers[unit.owner, cell_at(state, unit.cell + rules.stride).code]
    left = offers[unit.owner, cell_at(state, unit.cell - 1).code]
    return signed(up | right << 1 | down << 2 | left << 3)


@inline
def _append(legal: Array, count: int, by_directions: Array, directions: int) -> int:
    """Add the actions in a set of directions. Reading before writing makes it one 8-byte move."""
    row = by_directions[directions]
    first = row[0]
    second = row[1]
    third = row[2]
    fourth = row[3]
    legal[count] = first
    legal[count + 1] = second
    legal[count + 2] = third
    legal[count + 3] = fourth
    return count + count_bits(directions)


@inline
def _list_far_attacks(
    rules: RulesRecord, state: StateRecord, unit: UnitRecord, legal: Array
) -> int:
    """Look at the cells in range four at a time: by symmetry, they come in fours."""
    offsets = rules.offsets_by_distance
    cell = unit.cell
    enemy = FIRST_UNIT_CODE << (1 - unit.owner)
    count = 0
    for first in range(0, rules.types[unit.type].far_targets, DIRECTION_COUNT):
        codes = cell_at(state, cell + offsets[first]).code
        codes |= cell_at(state, cell + offsets[first + 1]).code
        codes |= cell_at(state, cell + offsets[first + 2]).code
        codes |= cell_at(state, cell + offsets[first + 3]).code
        if codes & enemy:
            for index in range(first, first + DIRECTION_COUNT):
                if cell_at(state, cell + offsets[index]).code & enemy:
                    _insert_attack(
                        rules, state, unit, legal, count, rules.attacks_by_distance[index]
                    )
                    count += 1
    return count


@kernel
def _insert_attack(
    rules: RulesRecord, state: StateRecord, unit: UnitRecord, legal: Array, count: int, attack: int
) -> None:
    """Add an attack to the first `count`, which are in the unit order of their targets."""
    victim = target_of(rules, state, unit, attack).slot
    while count > 0 and target_of(rules, state, unit, legal[count - 1]).slot > victim:
        legal[count] = legal[count - 1]
        count -= 1
    legal[count] = attack


@inline
def target_of(rules: RulesRecord, state: StateRecord, unit: UnitRecord, action: int) -> CellRecord:
    return cell_at(state, unit.cell + action_of(rules, action).offset)


@kernel
def legal_actions(
    rules: RulesRecord, state: StateRecord, unit: UnitRecord, legal: Array
) -> tuple[int, int]:
    """`list_legal` away from hot loops: the number of actions with the wait, and the kinds."""
    count, _, kinds = list_legal(rules, state, unit, legal)
    return count + 1, kinds


@inline
def is_legal(
    rules: RulesRecord, state: StateRecord, unit: UnitRecord, action: int, legal: Array
) -> bool:
    """`legal` is scratch."""
    if action == WAIT_ACTION:
        return True
    count, _ = legal_actions(rules, state, unit, legal)
    found = False
    for index in range(count):
        found |= legal[index] == action
    return found


@inline
def fits(rules: RulesRecord, state: StateRecord, unit: UnitRecord, action: int) -> bool:
    """Whether the action's cell is unreserved and its cost is covered by uncommitted stock."""
    spec = action_of(rules, action)
    side = state.sides[unit.owner]
    is_covered = (spec.kind != PRODUCE) | (side.committed + spec.cost <= side.stock)
    return is_covered & (cell_at(state, unit.cell + spec.claim_offset).code != RESERVED)


@inline
def is_overcommitted(state: StateRecord) -> bool:
    """Whether either player has committed more than its stock, which stalls Java's simple bots."""
    first, second = state.sides[0], state.sides[1]
    return (first.committed > first.stock) | (second.committed > second.stock)
