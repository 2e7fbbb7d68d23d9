"""One object, used from several threads at once."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest

import playout
from tests.microrts.engine.test_properties import check_invariants

BOTS = [
    "light-rush",
    "naive-mcts:playouts=30",
    "lsi:playouts=30",
    "self-taught:playouts=30",
    "champion:playouts=30",
]


def in_threads(function, arguments):
    with ThreadPoolExecutor(4) as pool:
        return list(pool.map(function, arguments))


@pytest.mark.slow
@pytest.mark.parametrize("spec", BOTS)
def test_games_with_one_bot_object_are_those_that_it_plays_alone(spec):
    bot, other = playout.make_bot(spec), playout.make_bot("naive-mcts:playouts=5")

    def play(seed):
        players = (bot, other) if seed % 2 else (other, bot)
        name = "basesWorkers16x16" if seed % 3 else "FourBasesWorkers8x8"
        return playout.play(*players, name, seed, max_cycles=80).state.position()

    assert in_threads(play, range(8)) == list(map(play, range(8)))


@pytest.mark.parametrize("spec", BOTS)
def test_one_bot_decides_on_other_maps_at_once_while_it_is_copied(spec):
    bot = playout.make_bot(spec)
    states = [playout.load_state(name) for name in ("basesWorkers16x16", "FourBasesWorkers8x8")]

    def decide(turn):
        state = states[turn % 2]
        orders = (copy.deepcopy(bot) if turn % 5 == 0 else bot).decide(state, 0)
        return len(orders) == len(state.free_units(0)) and all(map(state.fits, orders))

    assert all(in_threads(decide, range(40)))
    assert pickle.loads(pickle.dumps(bot)).decide(states[0], 0)


def test_a_state_stays_whole_while_threads_play_on_it_and_read_it(model):
    state = playout.load_state("FourBasesWorkers12x12")

    def use(seed):
        bot, searcher = playout.make_bot("random", seed), playout.make_bot("lsi:playouts=4")
        for _ in range(100):
            try:
                state.issue(seed % 2, bot.decide(state, seed % 2))
                playout.probabilities(model, state, state.units(0)[0])
            except playout.InputError as error:  # the unit has died meanwhile
                assert "no unit" in str(error)  # noqa: PT017
            state.step(2)
            searcher.decide(state, 0)
            playout.State(state.position())

    in_threads(use, range(4))
    assert state.time == 800
    check_invariants(state)
