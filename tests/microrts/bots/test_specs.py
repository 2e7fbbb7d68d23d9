import pytest

import playout
from playout import InputError, Order
from playout.microrts.bots.registry import BOTS, bot_name
from playout.microrts.training.self_play_options import SelfPlayOptions
from playout.runtime.options import read_options


class Recorder(playout.Bot):
    def __init__(self, cycles=10):
        self.cycles, self.calls = cycles, []

    def reset(self, seed):
        self.calls.append("reset")

    def decide(self, state, player):
        self.calls.append(state.time)
        units = state.free_units(player)
        state.step(50)  # its own copy
        return (Order.wait(unit, self.cycles) for unit in units)

    def observe(self, state, player):
        self.calls.append(-state.time)

    def game_over(self, winner):
        self.calls.append(("winner", winner))


@pytest.mark.parametrize(
    "name", [name for name in BOTS if name not in ("python", "java", "socket")]
)
def test_every_bot_plays_with_no_options(name):
    result = playout.play(name, "random", max_cycles=60)
    assert (result.cycles, result.bots) == (60, (name, "random"))
    result.replay.verify()


def test_a_users_bot_hears_of_every_cycle():
    bot = Recorder(3)
    playout.play("passive", bot, max_cycles=5)
    assert bot.calls == ["reset", 0, -1, -2, 3, -4, ("winner", None)]


def test_a_users_class_by_spec_gets_its_options():
    assert (
        playout.make_bot("python:bot=tests.microrts.bots.test_specs.Recorder,cycles=4").cycles == 4
    )


def test_a_bot_cannot_see_the_games_random_numbers():
    seen = []

    class Peeker:
        def decide(self, state, player):
            seen.append(int(state.rng[0]))
            return []

    result = playout.play(Peeker(), "passive", seed=5, table=3, max_cycles=3)
    assert len(seen) == 3
    assert int(result.replay.initial_state().rng[0]) not in seen


def test_a_game_is_not_disturbed_by_games_before_or_inside_it():
    class Dreamer(Recorder):
        def observe(self, state, player):
            if state.time % 50 == 1:
                playout.play("light-rush", "worker-rush", "basesWorkers16x16", max_cycles=99)

    games = [playout.play(bot, "worker-rush").replay for bot in (Recorder(), Dreamer(), Recorder())]
    assert games[0].orders.tolist() == games[1].orders.tolist() == games[2].orders.tolist()


def test_a_bad_answer_names_the_bot_and_cycle():
    class Forgetful:
        def decide(self, state, player):
            pass

    with pytest.raises(InputError, match="Forgetful, as player 1 in cycle 0: expected a list"):
        playout.play("passive", Forgetful())


def test_specs_as_people_type_them(tmp_path, model):
    playout.save_model(model, path := tmp_path / "my models, v2 (é)" / "a:b.safetensors")
    bot = playout.make_bot(f"Naive_MCTS: Tree={path}, epsilon-local=.5 ,playouts=1e2,greedy=Paper")
    assert (bot.options.epsilon_local, bot.options.playouts, bot.options.greedy) == (
        0.5,
        100,
        "paper",
    )
    assert bot.programs[1].models[0].digest == model.digest
    assert bot_name(" LSI : ms=5") == "lsi:ms=5"


@pytest.mark.parametrize("name", ["run,lr=0.1,seed=2/m", "run,depth=3/m", "other,depth=3"])
def test_a_path_may_look_like_options(tmp_path, model, name):
    (tmp_path / "run").mkdir()
    playout.save_model(model, tmp_path / name)
    bot = playout.make_bot(f"naive-mcts:tree={tmp_path / name},depth=5")
    assert (bot.programs[1].models[0].digest, bot.options.depth) == (model.digest, 5)


def test_a_path_that_could_as_well_be_options_is_refused(tmp_path):
    (tmp_path / "run").touch()
    (tmp_path / "run,depth=3").touch()
    with pytest.raises(InputError, match="is a path, but could be"):
        playout.make_bot(f"naive-mcts:tree={tmp_path}/run,depth=3")


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("naive-mtcs", "did you mean 'naive-mcts'"),
        ("naive-mcts:playout=5", "did you mean 'playouts'"),
        ("naive-mcts:tree=a/b,rolout=c/d", "did you mean 'rollout'"),
        ("naive-mcts:tree=run,lr=0.1/m", "',lr=' is part of a path, there is no such file"),
        ("naive-mcts:500", "expected key=value"),
        ("naive-mcts:playouts=0", "playouts=0: expected int >= 1"),
        ("naive-mcts:playouts=1.5", "playouts=1.5"),
        ("naive-mcts:playouts=1,playouts=2", "twice"),
        ("naive-mcts:epsilon0=nan", "epsilon0"),
        ("naive-mcts:ms=inf", "ms"),
        ("naive-mcts:greedy=x", "java or paper"),
        ("lsi:tree=uniform", "unknown option"),
        ("random:seed=1", "takes no options"),
        ("policy:model=missing.xml", "missing.xml: no such file"),
        ("policy:model=workr-rush", "did you mean 'worker-rush'"),
        ("lsi:rollout=random-biassed", "did you mean 'random-biased'"),
        ("python:Bot=fractions.Fraction", "no method decide"),
        ("python", "needs bot="),
        ("python:bot=no.such.Bot", "No module named 'no'"),
        ("python:bot=fractions.Fraction", "no method decide"),
        ("python:bot=tests.microrts.bots.test_specs.Recorder,speed=1", "speed"),
        (Recorder, "a bot is a spec or an object"),
    ],
)
def test_a_bad_spec_is_named(spec, cause):
    with pytest.raises(InputError, match=cause):
        playout.make_bot(spec)


def test_text_in_an_option_keeps_its_case():
    given = {"search": "rollout=Models/Mine.safetensors", "Rounds": "2", "algorithm": "FBTS"}
    assert read_options(SelfPlayOptions, given) == SelfPlayOptions(search=given["search"], rounds=2)
