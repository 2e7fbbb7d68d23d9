import csv
import os
import random
import subprocess
import sys
import time
from functools import partial

import numpy as np
import pytest

import playout
from playout import InputError, SimulatorError, evaluate, load_policy, train
from playout.experiments import chain, sharpness
from playout.learning.checkpoints import load_checkpoint
from tests.support import ROOT, command
from tests.tasks import TINY, Corridor, Gamble, random_mdp, toward_the_middle

SMALL = {"rounds": 3, "simulations": 30, "depth": 2, "roots": 1000, "value_steps": 30_000}
FINITE = {"rounds": 4, "roots": 300, "value_steps": 3_000_000}


def shortfall(policy, task):
    """How far it is from the best policy, as a share of the way from a random one."""

    def best(seen):
        return toward_the_middle(seen / task.feature_scale - task.shift)

    result = evaluate(best, task, 200, compare={"policy": policy, "random": "random"})
    return result.lead_over("policy").mean / result.lead_over("random").mean


@pytest.mark.slow
@pytest.mark.parametrize("losses", ["practical", "theory"])
@pytest.mark.parametrize("seed", range(2))
def test_a_random_mdp_is_solved(seed, losses):
    mdp = random_mdp(seed)
    assert mdp.gap(train(mdp, seed=seed, losses=losses, **FINITE)) < 0.01


@pytest.mark.slow
def test_frozen_lake_is_solved_with_the_defaults():
    lake = playout.load_simulator("gym:FrozenLake-v1")
    assert lake.gap(train(lake, rounds=4)) < 0.01


@pytest.mark.slow
@pytest.mark.parametrize("algorithm", ["nr", "avi", "dpi"])
def test_the_baselines_solve_a_finite_mdp(algorithm):
    mdp = random_mdp(5)
    assert mdp.gap(train(mdp, algorithm=algorithm, **FINITE)) < 0.02


@pytest.mark.slow
def test_a_deeper_search_needs_fewer_rounds_on_a_chain(tmp_path):
    gaps = chain.run(tmp_path, "smoke")["gaps"]
    rounds = {
        depth: next(k for k, gap in enumerate(each) if gap < 0.01) for depth, each in gaps.items()
    }
    assert rounds == {"1": 8, "2": 4, "4": 2}
    assert (tmp_path / "chain.png").exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [
        {"states": "games"},
        {"states": "samples", "value_rollouts": 2},
        {"losses": "theory"},
        {"sample_states": lambda count, rng: rng.uniform(-6, 6, count)},
        *({"algorithm": name} for name in ("nr", "avi", "dpi")),
    ],
)
def test_networks_learn_a_task_that_never_ends(options):
    assert shortfall(train(Corridor(), **SMALL | options), Corridor()) < 0.05


@pytest.mark.slow
@pytest.mark.parametrize("task", [Corridor(1e9, 1e-7), Corridor(1e-9, 1e7), Corridor(shift=1e4)])
def test_the_scale_of_rewards_and_features_does_not_matter(task):
    assert shortfall(train(task, **SMALL), task) < 0.05


@pytest.mark.slow
def test_it_learns_to_react_to_an_outcome():
    assert evaluate(train(Gamble(), **SMALL), Gamble(), 1000).mean_return.low > 0.9


@pytest.mark.slow
def test_cartpole_is_learned_through_the_adapter():
    policy = train("gym:CartPole-v1", rounds=3, roots=512, value_steps=20_000, episodes=5)
    assert evaluate(policy, "gym:CartPole-v1", 10).mean_return.mean > 200


@pytest.mark.slow
def test_imitation_of_a_users_own_moves():
    seen = Corridor().observe(np.linspace(-6, 6, 500))
    policy = train(Corridor(), algorithm="sl", demonstrations=(seen, toward_the_middle(seen)))
    assert shortfall(policy, Corridor()) < 0.02


@pytest.mark.slow
def test_imitation_of_moba_replays(tmp_path):
    for number, replay in enumerate(playout.duel(games=8).replays()):
        playout.save_replay(replay, tmp_path / f"{number}.moba")
    first, learned = train("moba", algorithm="sl", demonstrations=tmp_path, episodes=10).metrics
    assert learned["return_low"] > first["return_high"]


@pytest.mark.slow
def test_round_0_measures_the_users_own_starting_policy():
    own, plain = (
        train(Corridor(), initial_policy=each, **TINY) for each in (toward_the_middle, None)
    )
    assert own.metrics[0]["return_low"] > plain.metrics[0]["return_high"]


def test_common_random_numbers():
    result = evaluate(toward_the_middle, Corridor(), compare={"same": toward_the_middle})
    assert result.lead_over("same") == (0, 0, 0)
    assert result.mean_return.low < result.mean_return.high


@pytest.mark.slow
def test_a_saved_policy_acts_without_jax(tmp_path):
    policy = train(Corridor(), tmp_path, **TINY)
    code = f"""
import sys; sys.modules["jax"] = None
import playout
policy = playout.load_policy({str(tmp_path)!r})
print(policy.act([[-5, 1], [5, 1]], masks=[[1, 1, 1], [0, 1, 0]]).tolist())
"""
    wanted = [int(policy.act([[-5, 1]])[0]), 1]
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == f"{wanted}\n"
    with (tmp_path / "metrics.csv").open() as file:
        assert [row["round"] for row in csv.DictReader(file)] == ["0", "1", "2"]
    for seen, cause in [([1, 2], "a batch"), ([[np.nan, 1]], "NaN")]:
        with pytest.raises(InputError, match=cause):
            load_policy(tmp_path).act(seen)


@pytest.mark.slow
def test_a_run_killed_at_random_moments_ends_with_the_same_weights(tmp_path):
    options, rng = TINY | {"rounds": 6}, random.Random(0)
    train("tests.tasks:Corridor", tmp_path / "whole", **options)
    flags = [f"--set={key}={value}" for key, value in options.items()]
    arguments = command("train", "tests.tasks:Corridor", "--out", tmp_path / "broken", *flags)
    for rounds, threads in [(1, "1"), (3, "2")]:
        environment = os.environ | {"OPENBLAS_NUM_THREADS": threads}
        with subprocess.Popen(arguments, cwd=ROOT, env=environment) as process:
            while len(list(tmp_path.glob("broken/rounds/0*"))) < rounds and process.poll() is None:
                time.sleep(0.01)
            time.sleep(rng.random() / 4)
            process.kill()
    assert len(list(tmp_path.glob("broken/rounds/0*"))) < 6
    train("tests.tasks:Corridor", tmp_path / "broken", **options)
    whole, broken = (
        load_checkpoint(tmp_path / name / "rounds" / "0006.safetensors")
        for name in ("whole", "broken")
    )
    assert {"policy/weights0", "value/weights0"} < whole.arrays.keys()
    for name, array in whole.arrays.items():
        assert (array == broken.arrays[name]).all()
    assert whole.about["metrics"][-1]["steps"] == broken.about["metrics"][-1]["steps"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("task", "change", "cause"),
    [
        (Corridor(), {"depth": 2}, "depth=4, not 2"),
        (Corridor(2), {}, "behaviour"),
        (Corridor(), {"rounds": 1}, "undo"),
    ],
)
def test_a_folder_is_not_continued_with_other_settings(tmp_path, task, change, cause):
    train(Corridor(), tmp_path, **TINY)
    with pytest.raises(InputError, match=cause):
        train(task, tmp_path, **TINY | change)


class Breaking(Corridor):
    def __init__(self, fault, folder):
        super().__init__()
        self.fault, self.mark = fault, folder / "policy.safetensors"

    def is_due(self, fault):
        return fault == self.fault and self.mark.exists()

    def step(self, states, actions, rng):
        after, rewards, ended = super().step(states, actions, rng)
        rewards = rewards * np.nan if self.is_due("nan") else rewards
        return after, rewards[:, None] if self.is_due("shape") else rewards, ended

    def observe(self, states):
        return super().observe(states)[:, : 1 if self.is_due("features") else 2]

    def masks(self, states):
        return np.full((len(states), 3), not self.is_due("stuck"))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("nan", "Breaking.step returned NaN in its rewards"),
        ("shape", "rewards of the wrong shape"),
        ("features", "observations of the wrong shape"),
        ("stuck", "no legal action"),
    ],
)
def test_a_faulty_simulator_stops_the_run_and_the_checkpoint_stays(tmp_path, fault, cause):
    with pytest.raises(SimulatorError, match=cause):
        train(Breaking(fault, tmp_path), tmp_path, **TINY)
    assert load_checkpoint(tmp_path).about["round"] == 1


@pytest.mark.parametrize("name", ["roots", "value_steps", "value_rollouts", "transitions"])
def test_absurd_sizes_are_refused_at_once(name):
    with pytest.raises(InputError, match=name):
        train(Corridor(), **{name: 10**9})


def test_demonstrations_must_be_numbers():
    with pytest.raises(InputError, match="finite features"):
        train(Corridor(), algorithm="sl", demonstrations=(np.array([["a", "b"]]), np.array([0])))


def test_a_missing_extra_is_named_before_any_work(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "jax", None)
    monkeypatch.delitem(sys.modules, "playout.learning.optimiser")
    for start in (partial(train, Corridor()), sharpness.run):
        with pytest.raises(InputError, match=r"\[train\]"):
            start(tmp_path / "run")
        assert not (tmp_path / "run").exists()
