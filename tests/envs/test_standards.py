"""Gymnasium's and PettingZoo's own checkers, whose warnings are errors here, and the MOBA."""

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.wrappers.vector import RecordEpisodeStatistics

import playout
from playout import envs
from playout.moba.simulator import initial_policy

MIXED = {"map": ["basesWorkers8x8", "generated10x6-1"], "fog": True, "mirror": True}


@pytest.mark.parametrize(
    ("name", "options"),
    [("MicroRTS", {}), ("MicroRTS", MIXED | {"seat": "random", "opponent": "lsi"}), ("Moba", {})],
)
def test_gymnasiums_checker(name, options):
    check_env(gymnasium.make(f"playout/{name}-v0", render_mode="rgb_array", **options).unwrapped)


@pytest.mark.parametrize(
    ("name", "options"), [("MicroRTS", {"max_cycles": 150}), ("MicroRTS", MIXED), ("Moba", {})]
)
def test_pettingzoos_checkers(name, options):
    checkers = pytest.importorskip("pettingzoo.test")
    kind = getattr(envs, f"{name}ParallelEnv")
    with pytest.warns(UserWarning, match="Ignoring the unknown option of reset.. 'options'"):
        checkers.parallel_api_test(kind(**options), 300)
    checkers.parallel_seed_test(lambda: kind(**options), 100)


@pytest.mark.parametrize("name", ["MicroRTS", "Moba"])
def test_frames_need_no_display_and_show_the_game(name, monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    env = gymnasium.make(f"playout/{name}-v0", render_mode="rgb_array")
    env.reset(seed=0)
    first = env.render()
    for _ in range(60):
        env.step(env.action_space.sample(env.unwrapped.action_masks()))
    assert (first[:-16] != env.render()[:-16]).any()


@pytest.mark.slow
def test_the_moba_ends_in_scores_and_rewards_that_agree():
    opponents = ["scripted", "self", "self", initial_policy]
    env = RecordEpisodeStatistics(gymnasium.make_vec("playout/Moba-v0", 4, opponent=opponents))
    (seen, info), rng, ends = env.reset(seed=0), np.random.default_rng(0), {}
    while len(ends) < 4:
        assert seen in env.observation_space
        actions = initial_policy(seen, info["action_mask"], rng)
        seen, _, terminated, truncated, info = env.step(actions)
        for row in np.flatnonzero(terminated | truncated):
            ends.setdefault(row, (terminated[row], info["score"][row], info["episode"]["r"][row]))
    assert ends[0][:2] == (True, 0)
    assert ends[0][2] < -10
    assert ends[1][1] + ends[2][1] == 1
    assert all(is_over == (score != 0.5) for is_over, score, _ in ends.values())


def test_the_moba_is_the_simulators_game_and_can_be_restored():
    env, simulator = envs.MobaEnv(heroes=("sniper", "warden")), playout.Moba("sniper", "warden")
    first, info = env.reset(seed=3)
    states = simulator.reset(1, None)
    assert np.array_equal(first, simulator.observe(states)[0])
    assert np.array_equal(info["action_mask"], simulator.masks(states)[0])
    assert env.step(1)[1] == simulator.step(states, [1], np.random.default_rng(0)).rewards[0]
    saved, future = env.save_state(), [env.step(9) for _ in range(400)]
    env.restore_state(saved)
    assert data_equivalence([env.step(9) for _ in range(400)], future)


def test_the_mobas_names_may_be_in_capitals_and_wrong_ones_are_named():
    envs.MobaVectorEnv(3, opponent=["Scripted", "SELF", "self"])
    with pytest.raises(playout.InputError, match="did you mean 'scripted'"):
        envs.MobaEnv(opponent="script")
    with pytest.raises(playout.InputError, match="two heroes"):
        envs.MobaEnv(heroes=None)
