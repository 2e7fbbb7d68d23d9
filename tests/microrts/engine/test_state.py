import copy
from collections import Counter
from dataclasses import replace

import pytest

import playout
from playout import Direction, InputError, Kind, Order, State, UnitTable, UnitType
from playout.microrts.engine.position import RunningOrder
from tests.support import board

FACING = ("Worker", 0, 1, 1), ("Worker", 1, 3, 1)


def kinds(state):
    return [(each.order.kind, each.due) for each in state.running_orders()]


def contest(**options):
    state = board(*FACING, **options)
    state.issue(0, [Order.move(0, Direction.RIGHT)])
    state.issue(1, [Order.move(1, Direction.LEFT)])
    return tuple(kind for kind, _ in kinds(state))


def test_a_worker_gathers():
    state = board(
        ("Resource", -1, 0, 0, 1), ("Worker", 0, 1, 0), ("Base", 0, 2, 0), ("Base", 1, 5, 5)
    )
    state.issue(0, [Order.harvest(1, Direction.LEFT)])
    state.step(20)
    assert (state.unit(1).resources, state.units(-1)) == (1, [])
    state.issue(0, [Order.return_load(1, Direction.RIGHT)])
    state.step(9)
    assert state.stocks == (5, 5)
    state.step()
    assert state.stocks == (6, 5)


def test_two_units_can_kill_each_other():
    state = board(("Worker", 0, 1, 1), ("Worker", 1, 2, 1))
    state.issue(0, [Order.attack(0, 2, 1)])
    state.issue(1, [Order.attack(1, 1, 1)])
    state.step(100)
    assert (state.time, state.game_over, state.winner) == (5, True, None)


def test_conflict_policies():
    assert contest(conflicts=1) == (Kind.WAIT, Kind.WAIT)
    assert contest(conflicts=3) == (Kind.MOVE, Kind.WAIT)
    outcomes = Counter(contest(conflicts=2, seed=seed) for seed in range(400))
    assert set(outcomes) == {(Kind.MOVE, Kind.WAIT), (Kind.WAIT, Kind.MOVE)}
    assert 160 < outcomes[Kind.MOVE, Kind.WAIT] < 240


def test_random_damage_is_uniform_over_its_range():
    damage = Counter()
    for seed in range(1400):
        state = board(("Heavy", 0, 1, 1), ("Base", 1, 2, 1), table=3, seed=seed)
        state.issue(0, [Order.attack(0, 2, 1)])
        state.step(5)
        damage[10 - state.unit(1).hp] += 1
    assert sorted(damage) == list(range(7))
    assert all(150 < count < 250 for count in damage.values())


def test_an_illegal_order_is_a_wait_as_long_as_it_would_have_taken():
    state = board(*FACING)
    state.issue(0, [Order.produce(0, Direction.UP, "Base")])
    assert kinds(state) == [(Kind.WAIT, 250)]


def test_a_wait_may_be_very_long():
    state = board(*FACING)
    state.issue(0, [Order.wait(0, 100_000)])
    state.issue(1, [Order.wait(1, 2**31 - 1)])
    state.step(99_999)
    assert not state.has_free_unit(0)
    state.step()
    assert (state.has_free_unit(0), state.has_free_unit(1)) == (True, False)


@pytest.mark.parametrize("clone", [State.clone, copy.copy, copy.deepcopy])
def test_a_clone_is_independent(clone):
    state = board(*FACING)
    before = state.position()
    twin = clone(state)
    twin.issue(0, [Order.move(0, Direction.DOWN)])
    twin.step(10)
    assert (twin.unit(0).y, state.position()) == (2, before)


@pytest.mark.parametrize(
    ("orders", "cause"),
    [
        ([Order.wait(9)], "no unit 9"),
        ([Order.wait(1)], "belongs to player 1"),
        ([Order.move(0, 4)], "direction must be from -1 to 3"),
        ([Order.move(0, "up")], "direction must be a whole number"),
        ([Order.produce(0, 1, "Baracks")], "did you mean 'Barracks'"),
        ([Order(0, Kind.PRODUCE, 1)], "product"),
        ([Order(0, Kind.ATTACK)], "target"),
        ([Order.attack(0, 2**31, 0)], "its x"),
        ([Order.wait(0, 2**31)], "cycles"),
        ([Order(0, 6)], "kind"),
        ([(0, 1)], "expected a playout.Order"),
    ],
)
def test_a_malformed_order_is_refused_and_nothing_is_issued(orders, cause):
    state = board(*FACING)
    with pytest.raises(InputError, match=cause):
        state.issue(0, [Order.move(0, Direction.DOWN), *orders])
    assert not state.running_orders()


def with_unit(position, **changes):
    return replace(position, units=(position.units[0]._replace(**changes), *position.units[1:]))


def with_running(position, *orders, time=0):
    return replace(position, time=time, running=tuple(RunningOrder(order, 0) for order in orders))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda p: replace(p, width=129), "width must be from 1 to 128"),
        (lambda p: replace(p, terrain="0" * 35), "35 cells"),
        (lambda p: replace(p, terrain="2" * 36), "holds '2'"),
        (lambda p: replace(p, terrain="1" * 36), "is a wall"),
        (lambda p: replace(p, stocks=(-1, 0)), "stock"),
        (lambda p: with_unit(p, x=6), "off the 6x6 map"),
        (lambda p: with_unit(p, x=3), "taken by unit 0"),
        (lambda p: with_unit(p, id=1), "two units have the ID 1"),
        (lambda p: with_unit(p, hp=0), "hit points"),
        (lambda p: with_unit(p, resources=2**31), "resources"),
        (lambda p: with_unit(p, player=2), "player"),
        (lambda p: with_unit(p, type="Resource"), "a pile belongs to player -1"),
        (lambda p: with_unit(p, type="Tank"), "unknown unit type 'Tank'"),
        (lambda p: with_running(p, Order.wait(7)), "no such unit"),
        (lambda p: with_running(p, Order.wait(0), Order.wait(0)), "another order"),
        (lambda p: with_running(p, Order.move(0, 1), Order.move(1, 3)), "taken by unit 0"),
        (lambda p: with_running(p, Order.attack(0, 3, 1)), "out of range"),
        (lambda p: with_running(p, Order.produce(0, 1, "Light")), "cannot do that"),
        (lambda p: with_running(p, Order.move(0, 1), time=10), "ended already"),
    ],
)
def test_an_impossible_position_is_refused(change, cause):
    with pytest.raises(InputError, match=cause):
        State(change(board(*FACING).position()))


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: UnitType("A", hp=0), "hp"),
        (lambda: UnitType("A", attack_range=31), "attack_range"),
        (lambda: UnitType("A", min_damage=2), "above max_damage"),
        (lambda: UnitTable((UnitType("A"), UnitType("A"))), "same name"),
        (lambda: UnitTable((UnitType("A", produces=("B",)),)), "not a unit type"),
        (lambda: UnitTable(tuple(UnitType(f"A{n}") for n in range(33))), "from 1 to 32"),
        (lambda: playout.load_table(4), "version"),
        (lambda: playout.load_table(1, conflicts=0), "conflict policy"),
    ],
)
def test_an_impossible_table_is_refused(make, cause):
    with pytest.raises(InputError, match=cause):
        make()


@pytest.mark.bounds
def test_a_table_at_the_limits_plays():
    names = [f"Type{number}" for number in range(32)]
    flags = {"can_move": True, "can_attack": True, "attack_range": 30, "produces": tuple(names)}
    table = UnitTable(tuple(UnitType(name, **flags) for name in names))
    units = ("Type31", 0, 127, 127), ("Type0", 1, 97, 127), ("Type5", 1, 0, 0)
    state = board(*units, size=(128, 128), table=table)
    assert state.legal_orders(0)[0] == Order.attack(0, 97, 127)
    assert len(state.legal_orders(0)) == 1 + 2 * 32 + 2 + 1
    playout.play("naive-mcts:playouts=20", "random", state, max_cycles=40).replay.verify()
