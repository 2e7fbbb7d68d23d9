"""Random games on random maps and tables. The test command runs these with bounds checks too."""

import pickle
import random
from collections import Counter
from dataclasses import replace

import pytest

import playout
from playout import Kind, Order, State
from playout.microrts.engine.layout import (
    CELL,
    EMPTY,
    NEUTRAL,
    RESERVED,
    UNIT,
    UNITS_OFFSET,
    WALL,
    codes_of,
)
from playout.runtime.memory import view
from tests.support import RUSHES, board, random_position, random_state
from tests.twin import STEPS, Twin, TwinRush

pytestmark = pytest.mark.bounds


def snapshot(state):
    running = [(each.order.unit, each.order.kind, each.due) for each in state.running_orders()]
    return state.time, state.stocks, state.units(), running


def check_invariants(state):
    """All that the kernels keep up to date agrees with the units and their orders."""
    record = state.record
    grid = state.setting.grid
    units = state.units()
    assert (
        len({(unit.x, unit.y) for unit in units}) == len({unit.id for unit in units}) == len(units)
    )
    assert all(unit.hp > 0 and not state.is_wall(unit.x, unit.y) for unit in units)
    assert min(state.stocks) >= 0
    slots = view(state.buffer, UNIT, record["slots"], UNITS_OFFSET)[1:]
    assert (slots["cell"] > 0).sum() == len(units) == len(slots) - record["dead"]
    assert list(slots["serial"]) == sorted(set(slots["serial"]))

    expected = {}
    committed = Counter()
    for unit in units:
        expected[unit.x, unit.y] = codes_of(unit.player % 3).start + state.table.id_of(unit.type)
    for order, _, _ in state.running_orders():
        unit = state.unit(order.unit)
        committed[unit.player] += state.table[order.product].cost if order.product else 0
        if order.kind in (Kind.MOVE, Kind.PRODUCE):
            cell = unit.x + STEPS[order.direction][0], unit.y + STEPS[order.direction][1]
            assert cell not in expected
            expected[cell] = RESERVED
    codes = view(state.buffer, CELL, grid.cell_count, record["cells_offset"])["code"]
    for y in range(-1, state.height + 1):
        for x in range(-1, state.width + 1):
            plain = WALL if state.is_wall(x, y) else EMPTY
            assert codes[grid.origin + y * grid.stride + x] == expected.get((x, y), plain)
    for owner, side in enumerate(record["sides"]):
        own = state.units(-1 if owner == NEUTRAL else owner)
        totals = (
            len(own),
            sum(unit.x for unit in own),
            sum(unit.y for unit in own),
            committed[owner],
        )
        assert (side["units"], side["sum_x"], side["sum_y"], side["committed"]) == totals
    for player in (0, 1):
        assert state.has_free_unit(player) == bool(state.free_units(player))


def sloppy_orders(rng, state, player):
    """Mostly legal orders, with illegal ones, long waits, and orders to busy units among them."""
    busy = [unit for unit in state.units(player) if rng.random() < 0.02]
    orders = []
    for unit in state.free_units(player) + busy:
        direction = rng.randint(-1, 3)
        wild = [
            Order.wait(unit, rng.choice([-1, 0, 1, 63, 64, 65, 200])),
            Order(unit.id, rng.choice([Kind.MOVE, Kind.HARVEST, Kind.RETURN]), direction),
            Order.produce(unit, direction, rng.choice(state.table.names)),
            Order.attack(unit, unit.x + rng.randint(-3, 3), rng.choice([unit.y + 1, -(2**31)])),
        ]
        legal = state.legal_orders(unit)
        attacks = [order for order in legal if order.kind == Kind.ATTACK]
        orders.append(rng.choice(wild if rng.random() < 0.1 else legal + attacks))
    rng.shuffle(orders)
    return orders


@pytest.mark.parametrize("seed", range(40))
def test_the_engine_agrees_with_its_slow_twin(seed):
    state = random_state(seed)
    rng = random.Random(seed)
    twin = Twin(state)
    while state.time < 150 and not state.game_over:
        for unit in state.free_units(state.time % 2):
            legal = state.legal_orders(unit)
            assert legal == twin.legal(twin.units[unit.id])
            assert state.fits(legal[0]) == twin.fits(legal[0])
        for player, orders in enumerate([sloppy_orders(rng, state, player) for player in (0, 1)]):
            state.issue(player, orders)
            twin.issue(player, orders)
        state.step()
        twin.step()
        assert snapshot(state) == twin.snapshot()
        if state.time % 10 == 0:
            check_invariants(state)
            state = rng.choice([State.clone, lambda old: pickle.loads(pickle.dumps(old))])(state)
    assert snapshot(State(state.position(), state.table)) == snapshot(state)
    for true_division, divide in [(False, int.__floordiv__), (True, int.__truediv__)]:
        own = twin.worth(1, divide)
        other = twin.worth(0, divide)
        if own + other:
            value = playout.evaluation(state, 1, true_division=true_division)
            assert value == pytest.approx(2 * own / (own + other) - 1)


def with_workers(state):
    """A side that can never have a Worker has a roster of its own, which Java's rushes ignore."""
    units = state.units()
    for player in (0, 1):
        own = [index for index, unit in enumerate(units) if unit.player == player]
        if all(units[index].type != "Worker" for index in own):
            units[own[0]] = units[own[0]]._replace(type="Worker", hp=1)
    return State(replace(state.position(), units=tuple(units)), state.table)


@pytest.mark.parametrize("seed", range(80))
def test_rushes_agree_with_their_slow_twins(seed):
    rng = random.Random(seed)
    state = with_workers(random_state(seed, density=rng.choice([0.1, 0.25])))
    if seed % 2:
        table = playout.load_table(rng.choice([1, 2]))
        state = State(random_position(rng, table), table)
    specs = rng.choice(RUSHES), rng.choice(RUSHES)
    result = playout.play(*specs, state, max_cycles=250)
    recorded = {each.time: orders for each, orders in result.replay.turns() if orders}
    twin = Twin(state)
    bots = [TwinRush(twin, seat, spec.split("-")[0].title()) for seat, spec in enumerate(specs)]
    while twin.time < result.cycles:
        orders = [bot.orders() for bot in bots]
        assert recorded.get(twin.time, []) == orders[0] + orders[1]
        for player in (0, 1):
            twin.issue(player, orders[player])
        twin.step()
    assert snapshot(result.state) == twin.snapshot()


@pytest.mark.parametrize("seed", range(30))
def test_every_bot_keeps_the_invariants_under_random_rules(seed):
    state = random_state(seed, deterministic=False)
    rng = random.Random(seed)
    recorded = playout.play("random", "random-biased", state, seed, max_cycles=300)
    check_invariants(recorded.state)
    features = rng.choice(["fs2", "fs3", "fs2-text,hp:range"])
    if len(state.table.types) > 7:
        features = "fs2"
    model = playout.learn(playout.load_dataset(recorded.replay, features)).model
    sampler = rng.choice(["java", "paper"])
    bots = [
        playout.make_bot(f"informed-mcts:playouts=25,sampler={sampler}", tree=model, rollout=model),
        playout.make_bot(f"naive-mcts:playouts=25,greedy={sampler},horizon=300,epsilon_global=0.2"),
        playout.make_bot("lsi:playouts=25,rollout=random"),
        playout.make_bot(f"policy:sampler={sampler}", model=model),
        rng.choice(RUSHES),
    ]
    result = playout.play(*rng.sample(bots, 2), state, seed, max_cycles=120)
    for each, _ in result.replay.turns():
        if each.time % 8 == 0:
            check_invariants(each)
    check_invariants(result.state)


def test_the_largest_map_can_be_full_of_units():
    state = random_state(0, size=(128, 128), density=1.0)
    assert len(state.units()) == state.setting.terrain.count("0")
    result = playout.play("random-biased", "random", state, max_cycles=150)
    assert result.state.record["slots"] < len(state.units())  # gaps have been closed
    check_invariants(result.state)
    orders = playout.make_bot("naive-mcts:playouts=3,horizon=20").decide(state, 0)
    assert len(orders) == len(state.units(0))


def test_slots_are_reused_through_many_more_births_than_cells():
    table = playout.UnitTable(
        (
            playout.UnitType("Hive", hp=10**6, produces=("Fly",)),
            playout.UnitType("Fly", cost=0, produce_time=1),
            playout.UnitType("Swat", can_attack=True, attack_time=1),
        )
    )
    state = board(("Hive", 0, 0, 0), ("Swat", 1, 2, 0), size=(4, 4), table=table)
    for _ in range(300):
        state.issue(0, [Order.produce(0, 1, "Fly")])
        state.step()
        state.issue(1, [Order.attack(1, 1, 0)])
        state.step()
    state.issue(0, [Order.produce(0, 1, "Fly")])
    state.step()
    assert [unit.id for unit in state.units()] == [0, 1, 302]
    check_invariants(state)
