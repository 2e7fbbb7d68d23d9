"""The script as a compiled policy: in games, in playouts and in environments."""

import copy
import pickle

import numpy as np
import pytest

import playout
from playout import InputError
from playout.envs import MicroRTSEnv, MicroRTSVectorEnv
from playout.microrts.formats.plans import read_plans, write_plans
from playout.microrts.policies.script.portfolio import BUNDLED_PLANS, load_plan
from tests.microrts.engine.test_properties import check_invariants
from tests.support import RUSHES, board, random_state


class ThroughPython:
    def __init__(self, spec):
        bot = playout.make_bot(spec)
        self.reset = bot.reset
        self.decide = bot.decide


@pytest.mark.parametrize(("fog", "least"), [(False, 0.85), (True, 0.6)])
def test_it_beats_the_rushes(fog, least):
    maps = ["basesWorkers8x8", "basesWorkers16x16", "generated24x24-3"]
    result = playout.tournament("script", RUSHES, maps, games=5, fog=fog)
    assert result.standings.tally("script").score >= least


def test_it_finds_an_enemy_that_hides_in_the_fog():
    assert playout.play("script", "passive", "generated24x24-3", fog=True).winner == 0


def test_a_plan_is_chosen_by_name_or_place():
    third = list(read_plans(BUNDLED_PLANS["champion"]))[2]
    ends = [
        playout.play(spec, "light-rush", "basesWorkers16x16", max_cycles=500).state.position()
        for spec in (f"script:plan={third}", "script:plan=3", "script")
    ]
    assert ends[0] == ends[1] != ends[2]


@pytest.mark.parametrize(("plan", "cause"), [("17", "from 1 to 16"), ("rush", "unknown plan")])
def test_a_wrong_plan_is_named(plan, cause):
    with pytest.raises(InputError, match=cause):
        playout.make_bot(f"script:plan={plan}")


def test_a_rollout_takes_a_plan_from_a_file_in_one_spec(tmp_path):
    write_plans(tmp_path / "mine.json", {"heavies": {"heavy": 1}, "archers": {"ranged": 1}})
    script = f"script:plans={tmp_path / 'mine.json'},plan=archers"
    search = playout.make_bot(f"lsi:rollout={script},playouts=7")
    assert search.options.playouts == 7
    assert (search.programs[0].plan == load_plan(tmp_path / "mine.json", 2)).all()


def test_a_misspelt_rollout_is_held_against_it():
    with pytest.raises(InputError, match="did you mean 'script'"):
        playout.make_bot("lsi:rollout=scrpit")


@pytest.mark.bounds
@pytest.mark.parametrize("seed", range(8))
def test_the_game_loop_and_python_give_one_game_under_random_rules(seed):
    start = random_state(seed, deterministic=False, density=0.2)
    spec = f"script:plan={seed + 1}"
    ends = [
        playout.play(bot, "random-biased", start, seed, max_cycles=300, fog=seed % 2 == 1).state
        for bot in (spec, ThroughPython(spec))
    ]
    check_invariants(ends[0])
    assert ends[0].position() == ends[1].position()


def test_a_game_does_not_depend_on_those_before_it():
    games = playout.tournament("script", "script:plan=5", "basesWorkers16x16", games=4).games
    for game in games.to_pylist():
        alone = playout.play(game["player0"], game["player1"], game["map"], game["seed"])
        assert alone.cycles == game["cycles"]


def test_a_copy_of_it_goes_on_alike():
    state = playout.load_state("basesWorkers16x16")
    bot = playout.make_bot("script")
    bot.decide(state, 0)
    twin = copy.deepcopy(bot)
    (thawed, its_state) = pickle.loads(pickle.dumps((bot, state)))
    assert bot.decide(state, 0) == twin.decide(state, 0) == thawed.decide(its_state, 0)


@pytest.mark.parametrize("fog", [False, True])
def test_an_environment_with_it_is_restored_exactly(fog):
    env = MicroRTSEnv(map="basesWorkers16x16", opponent="script", fog=fog)

    def after(cycles):
        for _ in range(cycles):
            env.step(np.zeros(256, int))
        return env.game_state().position()

    env.reset(seed=0)
    after(150)
    saved = env.save_state()
    end = after(400)
    env.reset(seed=1)
    env.restore_state(saved)
    assert after(400) == end
    assert len(env.game_state().units(1)) > 4


def test_it_follows_an_environment_from_map_to_map():
    env = MicroRTSVectorEnv(4, map=["basesWorkers8x8", "generated12x10-1"], opponent="script")
    env.reset(seed=0)
    ended = sum(env.step(np.zeros((4, 120), int))[2] for _ in range(4000))
    assert (ended >= 2).all()


@pytest.mark.parametrize("search", ["naive-mcts", "lsi"])
def test_it_plays_a_searchs_playouts(search):
    """Random playouts do not bring a Worker across the map, and the script's do."""
    state = playout.load_state("basesWorkers8x8")
    units = tuple(unit for unit in state.units() if unit.player == 0 or unit.type == "Base")
    state = playout.State(playout.Position(8, 8, "0" * 64, (0, 0), units))
    options = "playouts=40,horizon=600,discount=1"
    bots = [playout.make_bot(f"{search}:{options},rollout={each}") for each in ("random", "script")]
    at_random, scripted = (bot.search(state, 0).candidates[0].mean for bot in bots)
    assert at_random < 0.7 < 0.99 < scripted
    twin = pickle.loads(pickle.dumps(bots[1]))
    assert twin.search(state, 0) == bots[1].search(state, 0)


def behind_piles(*rows):
    """A board whose middle column is piles in some rows, which Workers must walk around."""
    piles = [("Resource", -1, 4, y, 9) for y in rows]
    return board(("Worker", 0, 0, 0), ("Base", 1, 8, 0), *piles, size=(9, 7), stocks=(0, 0))


@pytest.mark.parametrize("spec", ["naive-mcts", "lsi"])
def test_its_playouts_do_not_walk_around_the_piles_of_an_earlier_state(spec):
    def new_bot():
        return playout.make_bot(spec, rollout="script", playouts=30, horizon=400)

    used = new_bot()
    used.decide(behind_piles(1, 2, 3, 4, 5, 6), 0)
    later = behind_piles(0, 1, 2, 3, 4, 5)
    fresh = new_bot().search(later, 0)
    assert used.search(later, 0).candidates[0].mean == pytest.approx(
        fresh.candidates[0].mean, abs=0.05
    )
    used.reset(0)
    assert used.search(later, 0) == fresh
