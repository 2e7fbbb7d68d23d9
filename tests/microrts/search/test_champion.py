import copy
import itertools
import json
import pickle
import subprocess
import sys
import time
from functools import partial

import numpy as np
import pytest

import playout
from playout import InputError, Kind
from playout.microrts.formats.plans import write_plans
from playout.microrts.policies.script.plans import as_records, roughen
from playout.microrts.policies.script.portfolio import load_portfolio
from playout.microrts.search.sandbox import Sandbox
from playout.microrts.training.leagues import FOUNDERS
from tests.support import ROOT, RUSHES, board, random_state, run_cli

CHEAP = "champion:playouts=100"


@pytest.fixture
def with_plans(tmp_path):
    def spec(options="", **plans):
        write_plans(path := tmp_path / f"{'-'.join(plans)}.json", plans)
        return f"champion:plans={path}{options}"

    return spec


@pytest.mark.slow
@pytest.mark.parametrize("table", [1, 2, 3])
def test_it_beats_the_rushes_under_each_table(table):
    result = playout.tournament(CHEAP, RUSHES, "generated10x10-7", table=table)
    assert result.standings.tally(CHEAP).score >= 0.85


def test_it_finds_and_beats_an_enemy_under_fog():
    assert playout.play("light-rush", CHEAP, "basesWorkers8x8", fog=True).winner == 1


@pytest.mark.slow
@pytest.mark.bounds
@pytest.mark.parametrize("seed", range(12))
def test_its_orders_fit_on_random_boards_and_tables(seed):
    state = random_state(seed, False)
    bot = playout.make_bot(CHEAP, seed)
    while state.time < 30 and not state.game_over:
        before = state.position()
        orders = bot.decide(state, seed % 2)
        assert state.position() == before
        for order in orders:
            assert order.kind == Kind.WAIT or state.fits(order)
            state.issue(seed % 2, [order])
        state.step()


@pytest.mark.slow
def test_a_seed_repeats_its_game_and_a_copy_goes_on_as_it_would():
    def go_on(bot, state, cycles):
        rush = playout.make_bot("worker-rush")
        for _ in range(cycles):
            orders = bot.decide(state, 0), rush.decide(state, 1)
            for player in (0, 1):
                state.issue(player, orders[player])
            state.step()
        return state

    def opening(seed):
        bot = playout.make_bot(CHEAP, seed)
        return bot, go_on(bot, playout.load_state("basesWorkers8x8"), 100)

    bot, state = opening(1)
    assert len(pickle.dumps(bot)) < 2**21
    games = [copy.deepcopy((bot, state)), (bot, state), opening(1), opening(2)]
    first, *others = (go_on(*game, 120).position() for game in games)
    assert [other == first for other in others] == [True, True, False]


def test_it_thinks_on_while_no_unit_is_free_and_keeps_to_its_budget():
    state = playout.load_state("basesWorkers16x16")
    bot = playout.make_bot(CHEAP)
    state.issue(0, [playout.Order.wait(unit, 50) for unit in state.units(0)])
    for _ in range(3):
        assert (bot.decide(state, 0), bot.playouts) == ([], 100)
        state.step()
    assert len(bot.decide(state, 1, deadline=time.monotonic())) == 2
    assert bot.playouts == 0


def test_it_thinks_again_after_the_machine_has_stalled(monkeypatch):
    state = playout.load_state("basesWorkers8x8")
    bot = playout.make_bot("champion:ms=5")
    ticks = itertools.chain([1e-4] * 4, [1000], itertools.repeat(1e-4))
    monkeypatch.setattr(time, "monotonic", partial(next, itertools.accumulate(ticks)))
    for _ in range(2):
        bot.decide(state, 0)
    assert bot.playouts > 0


def test_the_race_finds_the_plan_that_wins(with_plans):
    """Without soldiers or a militia, the first never attacks."""
    idle = {"barracks": 0}
    fighting = {"barracks": 0, "militia": 6}
    specs = [
        with_plans(",playouts=50,tactics=false,variants=0", idle=idle),
        with_plans(",playouts=50,tactics=false,variants=0", idle=idle, fighting=fighting),
        with_plans(",playouts=50,tactics=false", idle=idle),
    ]
    games = [playout.play(spec, "passive", "basesWorkers8x8", max_cycles=700) for spec in specs]
    assert [game.winner for game in games] == [None, 0, 0]


@pytest.mark.slow
def test_tactics_win_a_duel_that_the_script_draws(with_plans):
    duel = board(("Worker", 0, 0, 0), ("Worker", 1, 5, 4), stocks=(0, 0))
    for options, winner in ((",tactics=false", None), ("", 0)):
        assert playout.play(with_plans(options, plain={}), "worker-rush", duel).winner == winner


@pytest.mark.slow
def test_tuning_is_the_same_on_any_number_of_cores_and_improves_on_its_founders(tmp_path):
    files = [tmp_path / "one.json", tmp_path / "two, é.json"]
    maps = ["basesWorkers8x8", "generated6x6-1"]
    values = playout.tune(files[0], maps, generations=12, plans=3, workers=1)
    options = "--map", maps[0], "--map", maps[1], "--generations", 12, "--plans", 3, "--json"
    assert json.loads(run_cli("tune", "--out", files[1], *options).stdout)["values"] == values
    assert files[0].read_bytes() == files[1].read_bytes()
    tuned = load_portfolio(files[1])
    founders = np.array([*FOUNDERS.values()])
    assert len(tuned) == 3

    rivals = roughen(np.tile(founders, (100, 1)), np.random.default_rng(0))
    plans = as_records(np.vstack([rivals, tuned[:1], founders]))
    sandbox = Sandbox(start := playout.load_state(maps[0]))
    best, *first = (
        np.mean([sandbox.duel(start, plans, own, other, other) for other in range(len(rivals))])
        for own in range(len(rivals), len(plans))
    )
    assert best > max(first) + 0.05


@pytest.mark.parametrize(
    ("plans", "cause"),
    [
        ({}, "the number of plans"),
        ({"mine": {"gatherer": 2}}, "plan mine: .*gatherers"),
        ({"mine": {"barracks": 1e40}}, "barracks must be from 0 to 5"),
        ({"mine": {"barracks": "nan"}}, "barracks must be from 0 to 5"),
        ({"mine": {"barracks": "many"}}, "float"),
    ],
)
def test_a_bad_file_of_plans_is_named_with_its_cause(tmp_path, plans, cause):
    write_plans(path := tmp_path / "bad.json", plans)
    with pytest.raises(InputError, match=f"bad.json: .*{cause}"):
        playout.make_bot(f"champion:plans={path}")


def test_a_tournament_notices_other_plans_in_the_same_file(with_plans, tmp_path):
    def run(militia):
        spec = with_plans(",playouts=1", mine={"militia": militia})
        playout.tournament(spec, "passive", "basesWorkers8x8", out=tmp_path / "cup", max_cycles=5)

    run(1)
    with pytest.raises(InputError, match="champion"):
        run(2)


def test_no_kernel_is_left_to_load_during_a_game():
    program = """
import playout
from playout.runtime.cache import KernelCache
from tests.support import board

fight = board(("Worker", 0, 0, 0), ("Worker", 1, 2, 1), ("Resource", -1, 5, 5, 1))
bot = playout.make_bot("champion")
KernelCache.load_overload = None
assert bot.decide(fight.clone(), 0)
"""
    subprocess.run([sys.executable, "-c", program], check=True, cwd=ROOT)
