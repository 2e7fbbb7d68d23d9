"""The default algorithm."""

import os
import subprocess
import sys
import textwrap
from typing import ClassVar

import numpy as np
import pytest

import playout
from playout import InputError, NotLearningWarning, evaluate, load_policy, train
from playout.learning import budget, iteration, team
from playout.learning.checkpoints import load_checkpoint
from tests.support import ROOT, command
from tests.tasks import Corridor, Gamble, random_mdp, toward_the_middle

QUICK = {"rounds": 2, "round_states": 20_000, "episodes": 50, "workers": 1}
TINY = QUICK | {"round_states": 500}


def same_arrays(first, second):
    one, other = (load_checkpoint(each).arrays for each in (first, second))
    return one.keys() == other.keys() and all((one[key] == other[key]).all() for key in one)


@pytest.mark.parametrize("seed", range(2))
def test_a_random_mdp_is_solved_and_valued(seed):
    mdp = random_mdp(seed)
    agent = train(mdp, seed=seed, rounds=3, workers=1)
    assert mdp.gap(agent) < 0.003
    assert agent.value(np.arange(12)) == pytest.approx(mdp.optimal_values(), rel=0.03)
    assert agent.advice is None


@pytest.mark.slow
@pytest.mark.parametrize("task", [Corridor(), Corridor(1e9, 1e-7), Corridor(1e-9, 1e7, shift=1e4)])
def test_networks_learn_at_any_scale_of_rewards_and_features(task):
    def best(seen):
        return toward_the_middle(seen / task.feature_scale - task.shift)

    compare = {"agent": train(task, **QUICK), "random": "random"}
    result = evaluate(best, task, 200, compare=compare)
    assert result.lead_over("agent").mean < 0.05 * result.lead_over("random").mean


class Lottery:
    """Action 0 is better on average, but action 1 is better nine times in ten."""

    action_count, gamma = 2, 1

    def reset(self, count, rng):
        return rng.random((count, 1))

    def step(self, states, actions, rng):
        prize = 20.0 * (rng.random(len(states)) < 0.1)
        return states, np.where(actions == 0, prize, 1), np.ones(len(states), bool)

    def observe(self, states):
        return states


@pytest.mark.slow
def test_it_takes_the_action_that_is_best_on_average_with_no_discount():
    agent = train(Lottery(), **QUICK)
    assert (agent.act(np.linspace(0, 1, 20)[:, None]) == 0).all()
    assert agent.value([[0.5]]) == pytest.approx(2, abs=0.4)
    with pytest.raises(InputError, match="lookahead takes 1"):
        train(Lottery(), algorithm="fbts")


class Endless(Corridor):
    gamma, time_limit, observation_count = 1, 10, 1

    def step(self, states, actions, rng):
        return states, actions / 2, np.zeros(len(states), bool)

    def observe(self, states):
        return np.zeros(len(states), int)


@pytest.mark.slow
def test_with_no_discount_the_time_limit_bounds_the_value():
    agent = train(Endless(), **QUICK | {"rounds": 3, "round_states": 100_000})
    assert agent.act([0]) == 2
    assert 1 < agent.value([0]) <= 10


class Picture:
    """A dot lies in a grid, and a sign says whether to name its half or the other one."""

    action_count, gamma = 2, 0.9

    def reset(self, count, rng):
        return np.column_stack([rng.integers(6, size=(count, 2)), rng.integers(2, size=count)])

    def step(self, states, actions, rng):
        is_right = actions == (states[:, 0] > 2) ^ states[:, 2]
        return states, 1.0 * is_right, np.ones(len(states), bool)

    def observe(self, states):
        image = np.zeros((len(states), 6, 6, 2), np.uint8)
        image[np.arange(len(states)), states[:, 0], states[:, 1], 1] = 7
        return {"sign": states[:, 2], "image": image}


@pytest.mark.slow
def test_a_dict_with_a_grid_gets_embeddings_and_a_convolution_and_acts_without_jax(tmp_path):
    agent = train(Picture(), tmp_path, **QUICK | {"round_states": 8000})
    assert evaluate(tmp_path, Picture(), 500).mean_return.mean == 1
    assert agent.function.inputs.patches.shape[0] == 16
    assert len(agent.function.inputs.embedded) == 36
    code = f"""
import sys; sys.modules["jax"] = None
import numpy as np, playout
from tests.learning.test_lookahead import Picture
seen = Picture().observe(np.array([[0, 0, 0], [5, 0, 0], [5, 3, 1]]))
rows = [{{key: each[row] for key, each in seen.items()}} for row in range(3)]
agent = playout.load_policy({str(tmp_path)!r})
print(agent.act(seen).tolist(), agent.act(rows).tolist(), agent.value(seen).round().tolist())
"""
    printed = subprocess.check_output([sys.executable, "-c", code], text=True, cwd=ROOT)
    assert printed == "[0, 1, 0] [0, 1, 0] [1.0, 1.0, 1.0]\n"
    with pytest.raises(InputError, match="lack the key 'sign'"):
        agent.act({"image": np.zeros((1, 6, 6, 2))})
    with pytest.raises(InputError, match=r"'image' must be \[n, 6, 6, 2\]"):
        agent.act({"image": np.zeros((6, 6, 2)), "sign": [0]})


def flax_module(kind, width=32):
    from flax import linen, nnx

    if kind == "linen":
        return linen.Sequential([linen.Dense(width), linen.relu, linen.Dense(width), linen.relu])
    rngs = nnx.Rngs(0)
    layers = nnx.Linear(2, width, rngs=rngs), nnx.Linear(width, width, rngs=rngs)
    return nnx.Sequential(layers[0], nnx.relu, layers[1], nnx.relu)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["nnx", "linen"])
def test_a_users_flax_module_learns_is_resumed_and_is_loaded(tmp_path, kind):
    train(Gamble(), tmp_path, network=flax_module(kind), **QUICK)
    agent = train(Gamble(), tmp_path, network=flax_module(kind), **QUICK | {"rounds": 3})
    assert evaluate(agent, Gamble(), 1000).mean_return.low > 0.85
    loaded = load_policy(tmp_path, network=flax_module(kind))
    assert loaded.value([[1, 0.5]]) == pytest.approx(agent.value([[1, 0.5]]))
    with pytest.raises(InputError, match=r"load_policy\(network=\)"):
        load_policy(tmp_path)
    with pytest.raises(InputError, match="other parameters"):
        load_policy(tmp_path, network=flax_module(kind, width=8))
    with pytest.raises(InputError, match="instance of a Flax module"):
        train(Gamble(), network=len)


@pytest.mark.slow
def test_a_resumed_run_ends_as_an_unbroken_one(tmp_path):
    train(random_mdp(0), tmp_path / "whole", **QUICK | {"rounds": 3})
    for rounds in (1, 3):
        train(random_mdp(0), tmp_path / "broken", **QUICK | {"rounds": rounds})
    assert same_arrays(
        *(tmp_path / name / "rounds/0003.safetensors" for name in ("whole", "broken"))
    )


@pytest.mark.slow
def test_other_processes_and_a_cluster_play_what_this_one_would(tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    train(Corridor(), tmp_path / "here", **TINY)

    def refuse(*arguments):
        raise AssertionError("a shift was played in this process")

    monkeypatch.setattr(team, "_WORTH_SHARING", -1)
    monkeypatch.setattr(team.Future, "done", lambda self: True)  # so that it waits for them
    monkeypatch.setattr(team, "play_shift", refuse)
    train(Corridor(), tmp_path / "processes", **TINY | {"workers": 2})
    monkeypatch.undo()
    shape = {"n_workers": 1, "threads_per_worker": 2, "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(host="127.0.0.1", **shape) as cluster:
        monkeypatch.setattr(team, "play_shift", refuse)
        train(Corridor(), tmp_path / "cluster", scheduler=cluster.scheduler_address, **TINY)
    assert same_arrays(tmp_path / "here", tmp_path / "processes")
    assert same_arrays(tmp_path / "here", tmp_path / "cluster")


SCRIPT = """
    import dataclasses, warnings
    import playout
    from playout.learning import team

    team._WORTH_SHARING = -1
    team.Future.done = lambda self: True
    warnings.simplefilter("error", RuntimeWarning)

    @dataclasses.dataclass
    class Place:
        x: int

    class Walk:
        action_count, observation_count, gamma = 2, 5, 0.9
        def reset(self, rng): return Place(0)
        def step(self, place, action, rng):
            x = max(place.x + 2 * action - 1, 0)
            return Place(x), float(x == 4), x == 4
        def observe(self, place): return place.x

    print(playout.train(Walk(), rounds=2, round_states=2000, workers=2).act([0, 1, 2, 3]).tolist())
"""


@pytest.mark.slow
def test_a_script_with_no_main_guard_and_states_of_its_own_class_uses_other_processes(tmp_path):
    (tmp_path / "walk.py").write_text(textwrap.dedent(SCRIPT))
    printed = subprocess.check_output([sys.executable, tmp_path / "walk.py"], text=True)
    assert printed == "[1, 1, 1, 1]\n"


class Local(Endless):
    """As if a script had set something in its module, which another process would not have."""

    process: ClassVar = [None]

    def step(self, states, actions, rng):
        after, rewards, ended = super().step(states, actions, rng)
        return after, rewards if os.getpid() in self.process else -rewards, ended


@pytest.mark.slow
def test_a_copy_that_behaves_otherwise_is_not_learned_from(monkeypatch):
    monkeypatch.setattr(Local, "process", [os.getpid()])
    monkeypatch.setattr(team, "_WORTH_SHARING", -1)
    monkeypatch.setattr(team.Future, "done", lambda self: True)
    with pytest.warns(RuntimeWarning, match="behaves otherwise.*plays alone"):
        assert train(Local(), **QUICK | {"workers": 2}).act([0]) == 2


class Clock:
    """One that the simulator's steps move on."""

    now = 0.0

    def monotonic(self):
        return self.now


class Ticking(playout.FiniteMdp):
    fingerprint = "always the same"

    def step(self, states, actions, rng):
        self.clock.now += 0.01
        return super().step(states, actions, rng)


@pytest.mark.slow
def test_minutes_are_a_budget_that_a_second_call_shares(tmp_path, monkeypatch):
    mdp = Ticking(random_mdp(0).P, random_mdp(0).R, 0.9, time_limit=20)
    mdp.clock = Clock()
    for module in (budget, iteration, playout.learning.loop, playout.learning.simulator_run):
        monkeypatch.setattr(module, "time", mdp.clock)
    options = {"round_states": 20_000, "workers": 1}
    first = train(mdp, tmp_path, minutes=1, **options)
    assert 57 < mdp.clock.now < 61
    assert len(first.metrics) > 3
    assert train(mdp, tmp_path, minutes=1, **options).metrics == first.metrics
    assert 114 < train(mdp, tmp_path, minutes=2, **options).metrics[-1]["seconds"] < 121


@pytest.mark.slow
def test_the_callback_gets_each_new_round_and_can_end_the_run(tmp_path):
    rows = []
    options = TINY | {"rounds": 5}
    agent = train(
        random_mdp(0), tmp_path, callback=lambda row: rows.append(row) or len(rows) == 2, **options
    )
    assert rows == agent.metrics[1:]
    assert len(rows) == 2
    train(random_mdp(0), tmp_path, callback=rows.append, **options)
    assert [row["round"] for row in rows] == [1, 2, 3, 4, 5]


class Barren(Endless):
    def step(self, states, actions, rng):
        return states, np.zeros(len(states)), np.zeros(len(states), bool)


class Blind(Endless):
    def step(self, states, actions, rng):
        return states, rng.normal(size=len(states)), np.zeros(len(states), bool)


@pytest.mark.parametrize(("task", "cause"), [(Barren(), "hardly ever met"), (Blind(), "all alike")])
def test_it_says_when_it_has_not_learned_and_why(task, cause):
    with pytest.warns(NotLearningWarning, match=f"not clearly better.*{cause}"):
        assert cause in train(task, **TINY).advice


@pytest.mark.slow
def test_the_command_line_says_so_too(tmp_path):
    arguments = "train", f"{__name__}:Barren", "--out", tmp_path, "--rounds=1"
    done = subprocess.run(command(*arguments), cwd=ROOT, capture_output=True, text=True, check=True)
    assert done.stderr.startswith("Warning: the trained policy is not clearly better")


@pytest.mark.slow
def test_it_starts_from_a_users_policy_or_from_a_trained_one():
    mdp = random_mdp(1, states=40, actions=6)
    best = mdp.action_values(mdp.optimal_values()).argmax(axis=1)
    options = {"rounds": 1, "round_states": 400, "workers": 1}
    starts = None, best.take, train(mdp, rounds=3, workers=1)
    plain, imitating, going_on = (
        mdp.gap(train(mdp, initial_policy=each, **options)) for each in starts
    )
    assert max(imitating, going_on) < plain / 2


def test_the_papers_options_select_its_algorithm_and_a_folder_keeps_its_own(tmp_path):
    options = {"rounds": 1, "roots": 20, "value_steps": 1000, "simulations": 5}
    train(random_mdp(0), tmp_path, **options)
    assert load_checkpoint(tmp_path).about["settings"]["algorithm"] == "fbts"
    with pytest.raises(InputError, match=r"roots=20|simulations=5"):
        train(random_mdp(0), tmp_path)
    with pytest.raises(InputError, match="lookahead has no option roots"):
        train(random_mdp(0), algorithm="lookahead", roots=5)
    with pytest.raises(InputError, match="fbts has no option candidates"):
        train(random_mdp(0), algorithm="fbts", candidates=5)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::playout.NotLearningWarning")
def test_games_go_on_through_all_the_rounds_of_a_timed_run():
    agent = playout.train(
        random_mdp(0), minutes=1000, rounds=12, round_states=384, workers=1, episodes=2
    )
    assert len(agent.metrics) == 13


@pytest.mark.filterwarnings("ignore::playout.NotLearningWarning")
def test_a_callback_ends_the_run_with_numpys_true_too():
    def is_enough(row):
        return row["return"] > np.float64(-1)

    agent = playout.train(
        random_mdp(0), round_states=384, workers=1, episodes=2, callback=is_enough
    )
    assert len(agent.metrics) == 2
