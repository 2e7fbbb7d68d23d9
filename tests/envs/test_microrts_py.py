"""The adapter, without the peer. tests/java compares the two."""

import itertools
import sys

import numpy as np
import pytest

import playout
from benchmarks.peer import grid_actions
from playout import InputError
from playout.envs import MicroRTSGridModeVecEnv, MicroRTSVectorEnv, microrts_ai
from tests.support import DATA, board, needs_data

pytestmark = pytest.mark.bounds
SMALL, LARGE = "maps/8x8/basesWorkers8x8.xml", "maps/16x16/basesWorkers16x16A.xml"


@pytest.fixture(autouse=True)
def with_nothing_fetched(tmp_path, monkeypatch):
    monkeypatch.setenv("PLAYOUT_CACHE", str(tmp_path))


def make(selfplay=0, bots=(microrts_ai.passiveAI,), path=SMALL, **options):
    return MicroRTSGridModeVecEnv(selfplay, len(bots), ai2s=bots, map_paths=[path], **options)


def waits(env):
    return np.zeros((env.num_envs, env.height * env.width, 7), int)


def test_the_arrays_and_attributes_are_microrts_pys():
    env = make(2, (), LARGE)
    seen = env.reset()
    assert (seen.shape, seen.dtype, seen.sum()) == ((2, 16, 16, 29), np.int32, 3072)
    assert (env.get_action_mask().shape, env.get_action_mask().dtype) == ((2, 256, 78), np.int32)
    assert env.action_plane_space.nvec.tolist() == [6, 4, 4, 4, 4, 7, 49]
    assert (env.num_planes, str(env.rfs[0])) == ([5, 5, 3, 8, 6, 2], "WinLossRewardFunction")
    assert env.utt["unitTypes"][3]["name"] == "Worker"
    assert env.render("rgb_array").shape == (640, 640, 3)
    assert np.array_equal(make(2, (), LARGE, channels=27).reset(), seen[..., :27])
    assert seen[1, 0, 0, 10:15].tolist() == [1, 0, 0, 0, 1]  # a pile has no owner from seat 1


@needs_data
def test_microrts_pys_own_cases():
    env = make(path=DATA / "maps/4x4/baseTwoWorkers4x4.xml")
    bits = [np.flatnonzero(env.get_action_mask()[0, cell]).tolist() for cell in (1, 4, 5)]
    assert bits == [[0, 1, 2, 4, 7, 13, 19, 24], [0, 1, 2, 4, 8, 10, 20, 24], [0, 4, 19, 20, 25]]
    assert make(path=DATA / "maps/barricades24x24.xml").reset()[0, 6, 6, 27:].tolist() == [0, 1]


def test_the_first_step_needs_no_mask_and_arrays_are_never_overwritten():
    env, actions = make(), waits(make())
    actions[0, 10] = 4, 0, 0, 0, 2, 3, 0
    first = env.step(actions)
    kept = [each.copy() for each in (*first[:3], first[3][0]["raw_rewards"])]
    assert kept[3].tolist() == [0, 0, 1, 0, 0, 0]
    for _ in range(60):
        env.step(waits(env))
    assert all(map(np.array_equal, (*first[:3], first[3][0]["raw_rewards"]), kept, strict=True))


def test_an_environment_can_be_made_after_another_was_closed():
    first = make()
    seen = first.reset()
    first.close()
    assert np.array_equal(make().reset(), seen)


@pytest.mark.parametrize("native", [False, True])
def test_ctrl_c_at_any_line_of_a_step_leaves_an_environment_that_goes_on(native):
    def interrupt(frame, event, argument):
        if "envs" in frame.f_code.co_filename and event == "line" and next(lines) == moment:
            raise KeyboardInterrupt
        return interrupt

    if native:
        env, actions = (
            MicroRTSVectorEnv(max_cycles=2, autoreset_mode="same-step"),
            np.zeros(64, int),
        )
    else:
        env, actions = make(max_steps=2), waits(make())
    for moment in itertools.count():  # noqa: B007
        lines = itertools.count()
        env.reset()
        env.step(actions)
        sys.settrace(interrupt)
        try:
            env.step(actions)
            break
        except KeyboardInterrupt:
            pass
        finally:
            sys.settrace(None)
        assert sum(np.any(env.step(actions)[2 + native]) for _ in range(6)) in (2, 3)
    assert moment > 30


@pytest.mark.parametrize("shape", [(3, 64, 7), (3, 448), (192, 7), (3, 8, 8, 7), (1344,)])
def test_actions_may_be_grouped_in_any_way(shape):
    env, actions = make(2), waits(make(2))
    actions[2, 10] = 4, 0, 0, 0, 2, 3, 0
    assert env.step(actions.reshape(shape))[1].tolist() == [0, 0, 0]
    assert env.get_action_mask()[:, 10, 0].tolist() == [1, 0, 0]


def test_it_has_what_stable_baselines_wrappers_call():
    env = make(2)
    assert (env.get_attr("render_mode"), env.env_is_wrapped(object)) == (
        ["rgb_array"] * 3,
        [False] * 3,
    )
    assert [bool(env.getattr_depth_check("rfs", found)) for found in (False, True)] == [False, True]


def test_wrong_actions_are_named():
    env = make(2, ())
    with pytest.raises(InputError, match=r"shape \(2, 64, 7\), not \(2, 64\)"):
        env.step(np.zeros((2, 64), int))
    with pytest.raises(InputError, match="environment 0, cell 10: the product must be from 0 to 6"):
        env.step(waits(env) + np.array([4, 0, 0, 0, 0, 7, 0]))


def test_fog_shows_the_present_cycle_and_true_visibility():
    start = board(("Worker", 0, 0, 0), ("Light", 1, 4, 0), size=(9, 9))
    env = make(2, (), start, partial_obs=True)
    actions = waits(env)
    actions[0, 0, :2] = 1, 1
    assert env.observation_space.shape == (9, 9, 31)
    frames = [env.step(actions)[0] for _ in range(10)]
    assert frames[0][0, 0, 0, 22] == 1  # the move that was just ordered
    assert [each[0, 0, 4, 12] for each in frames] == [0] * 9 + [1]
    y, x = np.mgrid[:9, :9]
    assert np.array_equal(frames[-1][0, ..., 29], (x - 1) ** 2 + y**2 <= 9)
    assert np.array_equal(frames[-1][0, ..., 30], (x - 4) ** 2 + y**2 <= 4)
    assert not frames[-1][1, ..., [12, 30]].any()


def test_maps_cycle_for_the_game_that_ended_and_a_reset_starts_the_count_again():
    later = ["maps/8x8/OneBaseWorker8x8.xml", "maps/8x8/TwoBasesWorkers8x8.xml"]
    env = make(2, [microrts_ai.workerRushAI], cycle_maps=later, max_steps=300)
    env.step(waits(env))
    env.reset()
    ends = []
    for step in range(1, 301):
        seen, _, done, _ = env.step(waits(env))
        ends += [(step, slot, seen[slot]) for slot in np.flatnonzero(done)]
    assert [(step < 300, slot) for step, slot, _ in ends] == [(True, 2), (False, 0), (False, 1)]
    for (_, _, seen), path in zip(ends, later, strict=False):
        assert np.array_equal(seen, make(path=path).reset()[0])


def test_every_bot_without_java_plays_and_a_seed_repeats_it():
    def run():
        env, rng = make(0, bots, seed=4, partial_obs=True), np.random.default_rng(0)
        return [env.step(grid_actions(env.get_action_mask(), rng))[0] for _ in range(30)]

    bots = [getattr(microrts_ai, name) for name in microrts_ai.__all__ if name != "ALL_AIS"]
    bots = [each for each in bots if not each().startswith("java")] + [playout.make_bot("random")]
    assert len(bots) == 11
    assert np.array_equal(run(), run())


def test_a_map_that_needs_the_archive_says_so():
    with pytest.raises(InputError, match="playout fetch"):
        MicroRTSGridModeVecEnv(2, 0)


@pytest.mark.parametrize("option", ["map_paths", "cycle_maps"])
def test_a_view_under_fog_is_no_map(option):
    state = playout.load_state("basesWorkers8x8")
    with pytest.raises(InputError, match="view under fog"):
        MicroRTSGridModeVecEnv(2, 0, **{"map_paths": [state], option: [state.seen_by(0)]})


def test_it_works_inside_stable_baselines_wrappers():
    vec_env = pytest.importorskip("stable_baselines3.common.vec_env")

    class Recorder(vec_env.VecEnvWrapper):
        def reset(self):
            return self.venv.reset()

        def step_wait(self):
            return self.venv.step_wait()

    env = vec_env.VecMonitor(Recorder(make(2, max_steps=3)))
    env.reset()
    infos = [
        env.step(grid_actions(env.get_action_mask(), np.random.default_rng(0)))[3] for _ in range(3)
    ]
    assert [each["episode"]["l"] for each in infos[-1]] == [3, 3, 3]
    assert (len(env.rfs), env.render().shape, env.unwrapped.height) == (6, (640, 640, 3), 8)
    env.close()


@pytest.mark.parametrize("seed", [1.5, np.nan, np.inf, -1, 2**63])
def test_a_wrong_seed_is_named(seed):
    with pytest.raises(InputError, match="the seed must be"):
        make(seed=seed)
