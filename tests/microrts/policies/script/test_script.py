"""The scripts of the champion, without its searches."""

import heapq
import random
from dataclasses import replace

import numba
import numpy as np
import pytest

import playout
from playout import Kind
from playout.microrts.engine.rules import as_rules, cell_of
from playout.microrts.policies.roles import NO_TYPE, roles_of
from playout.microrts.policies.script.distances import (
    DISTANCES,
    NO_WAY,
    PILE_STEPS,
    as_distances,
    distance,
)
from playout.microrts.policies.script.matchup import Matchup
from playout.microrts.policies.script.plans import HIGH, LOW, as_records, plain_plan
from playout.microrts.search.sandbox import Sandbox
from playout.runtime.memory import view
from tests.support import board, random_state
from tests.twin import STEPS

pytestmark = pytest.mark.bounds


class Script:
    def __init__(self, plan=None, **changes):
        self.plans = as_records(plain_plan(**changes) if plan is None else plan)
        self.sandbox = None

    def decide(self, state, player):
        self.sandbox = self.sandbox or Sandbox(state)
        self.sandbox.follow(state)
        commands = self.sandbox.commands(state, player, self.plans, 0, state.time)
        return self.sandbox.orders(state, commands)


def after(start, cycles, **changes):
    bots = Script(**changes), "passive"
    return playout.play(*bots, start, max_cycles=cycles, idle_cycles=cycles).state


def count(state, name):
    return sum(unit.type == name for unit in state.units(0))


@numba.njit
def steps(rules_buffer, distances_buffer, start, end):
    rules = as_rules(rules_buffer)
    return distance(
        rules, as_distances(distances_buffer), cell_of(rules, *start), cell_of(rules, *end)
    )


def slow_distances(state, start):
    piles = {(pile.x, pile.y) for pile in state.units(-1)}
    found = {}
    edge = [(0, start)]
    while edge:
        far, cell = heapq.heappop(edge)
        if cell not in found and not state.is_wall(*cell):
            found[cell] = far
            toll = PILE_STEPS if cell in piles and cell != start else 1
            for dx, dy in STEPS:
                heapq.heappush(edge, (far + toll, (cell[0] + dx, cell[1] + dy)))
    return found


@pytest.mark.parametrize("seed", range(6))
def test_the_distance_table_agrees_with_dijkstra_also_when_it_must_forget_rows(seed):
    state = random_state(seed, density=0.7)
    distances = Matchup(state).distances
    header = view(distances, DISTANCES)[0]
    header["room"] = header["cell_count"] * 3
    cells = [(x, y) for x in range(state.width) for y in range(state.height)]
    for unit in state.units()[:8] * 2:
        expected = slow_distances(state, start := (unit.x, unit.y))
        ours = [steps(state.setting.rules, distances, start, cell) for cell in cells]
        assert ours == [expected.get(cell, NO_WAY) for cell in cells]


@pytest.mark.parametrize("seed", range(60))
def test_any_plan_gives_each_free_unit_an_order_that_fits_under_any_table(seed):
    """Playouts start these orders without a check."""
    state = random_state(seed, False)
    plans = np.random.default_rng(seed).uniform(LOW, HIGH, (2, len(LOW)))
    Sandbox(state).duel(state, as_records(plans), 0, 1, seed)
    scripts = [Script(plan) for plan in plans]
    while state.time < 120 and not state.game_over:
        player = random.Random(state.time).randrange(2)
        orders = scripts[player].decide(state, player)
        assert [order.unit for order in orders] == [unit.id for unit in state.free_units(player)]
        for order in orders:
            assert order.kind == Kind.WAIT or state.fits(order)
            state.issue(player, [order])
        state.step()


def test_roles_follow_from_numbers_and_not_from_names():
    for version in (1, 2, 3):
        table = playout.load_table(version)
        roles = roles_of(table, (table.ids["Base"],))
        ids = [roles["worker"], roles["base"], roles["barracks"], *roles["soldiers"]]
        assert [table.names[each] for each in ids] == [
            *("Worker", "Base", "Barracks", "Light", "Heavy", "Ranged")
        ]
    bare = roles_of(playout.UnitTable((playout.UnitType("Tower", can_attack=True),)), (0,))
    assert {int(bare["worker"]), int(bare["barracks"]), *bare["soldiers"]} == {NO_TYPE}


def test_a_plan_sets_the_economy_and_the_mix_of_the_army():
    far = board(
        *[("Resource", -1, 0, y, 90) for y in range(4)],
        *[("Base", 0, 2, 1), ("Base", 1, 39, 11), ("Heavy", 1, 39, 10, 0, 1000)],
        size=(40, 12),
    )
    numbers = {"gatherers": 4, "barracks": 2, "surplus": 0, "workers_first": 3, "muster": 40}
    state = after(far, 1000, **numbers, light=1, ranged=0.5, heavy=-1)
    assert [count(state, name) for name in ("Worker", "Barracks", "Heavy")] == [
        4 + 2,
        2,
        0,
    ]  # with builders
    assert count(state, "Light") > count(state, "Ranged") > 1
    assert max(unit.x for unit in state.units(0)) < 15


@pytest.mark.parametrize(("expand_below", "bases"), [(0, 1), (5, 2)])
def test_a_plan_can_build_a_base_at_distant_piles(expand_below, bases):
    units = ("Base", 0, 2, 2), ("Worker", 0, 3, 2), ("Resource", -1, 19, 0, 40), ("Base", 1, 0, 19)
    start = board(*units, size=(20, 20), stocks=(10, 0))
    state = after(start, 480, expand_below=expand_below, barracks=0)
    assert [unit.x > 15 for unit in state.units(0) if unit.type == "Base"] == [False, True][:bases]


def test_workers_dig_through_to_an_enemy_behind_piles():
    start = board(
        *[("Base", 0, 1, 1), ("Resource", -1, 0, 0, 500), ("Resource", -1, 5, 3, 2)],
        ("Base", 1, 8, 3),
        size=(9, 5),
        walls=[(5, y) for y in range(5) if y != 3],
    )
    winners = [after(start, 1500, dig=dig, militia=2, barracks=0).winner for dig in (0, 4)]
    assert winners == [None, 0]


def test_blows_are_not_wasted_on_the_doomed_or_on_one_that_will_have_left():
    archers = [("Ranged", 0, x, 0) for x in range(3)]
    state = board(*archers, ("Worker", 1, 0, 2), ("Worker", 1, 1, 2), ("Worker", 1, 2, 2))
    state.issue(1, [playout.Order.move(5, 2)])
    state.step(6)
    blows = [order for order in Script().decide(state, 0) if order.kind == Kind.ATTACK]
    assert sorted(order.target for order in blows) == [(0, 2), (1, 2)]


def test_a_style_can_keep_range():
    start = board(("Ranged", 0, 20, 0), ("Heavy", 1, 24, 0), size=(25, 1), table=2)
    bots = Script(), Script(**{"ranged.trapped": -6, "ranged.strike": 3, "ranged.contact": -3})
    cycles = [playout.play(bot, "heavy-rush", start).cycles for bot in bots]
    assert cycles[1] > 3 * cycles[0]


def test_an_armed_base_still_trains():
    types = [
        replace(each, can_attack=each.name == "Base" or each.can_attack)
        for each in playout.load_table().types
    ]
    start = playout.load_state("basesWorkers16x16", playout.UnitTable(tuple(types)))
    assert count(after(start, 300, gatherers=4, barracks=0), "Worker") == 4


def test_a_crowd_too_great_for_one_cycle_is_served_in_turn():
    crowd = [("Light", 0, x, y) for x in range(0, 128, 2) for y in range(0, 20, 2)]
    state = board(*crowd, ("Base", 1, 127, 127), size=(128, 128))
    script = Script()
    movers = []
    for _ in range(4):
        movers.append({order.unit for order in script.decide(state, 0) if order.kind == Kind.MOVE})
        state.step()
    assert 0 < len(movers[0]) < len(crowd) / 2
    assert len(set().union(*movers)) > 2 * len(movers[0])
