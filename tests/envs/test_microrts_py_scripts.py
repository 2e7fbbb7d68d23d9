"""What MicroRTS-Py's scripts use beside its main environment."""

import numpy as np
import pytest

import playout
from benchmarks.peer import grid_actions
from playout import InputError, Kind, envs
from playout.envs import MicroRTSBotVecEnv, MicroRTSGridModeVecEnv, microrts_ai, microrts_maps
from playout.microrts.formats import archive
from tests.support import board

SMALL = ["maps/8x8/basesWorkers8x8.xml"]


def episode(env):
    """The steps of the first game's next episode, and the sum of its raw rewards."""
    rewards = []
    while True:
        _, _, done, infos = env.step([[[0] * 8] * 2])
        rewards.append(infos[0]["raw_rewards"])
        if done[0]:
            return len(rewards), np.sum(rewards, axis=0)


@pytest.mark.parametrize("fog", [False, True])
@pytest.mark.parametrize("bots", [("light-rush", "passive"), ("ranged-rush", "worker-rush")])
def test_bots_play_the_game_of_play_and_the_first_gets_the_rewards(bots, fog):
    result = playout.play(*bots, "basesWorkers8x8", fog=fog)
    env = MicroRTSBotVecEnv([bots[0]], [bots[1]], fog, map_paths=SMALL)
    assert env.reset().shape == (1, 2)
    orders = result.replay.orders
    kinds = orders["kind"][orders["player"] == 0]
    for _ in range(2):
        steps, (win, gather, worker, building, attack, soldier) = episode(env)
        assert (steps, win) == (result.cycles, 1 - 2 * result.winner)
        assert gather == np.isin(kinds, [Kind.HARVEST, Kind.RETURN]).sum()
        assert attack == (kinds == Kind.ATTACK).sum()
        assert worker + building + soldier == (kinds == Kind.PRODUCE).sum()
        assert building == 1


def test_a_game_of_bots_is_cut_at_max_steps_and_a_seed_repeats_it():
    def run(seed):
        bots = [microrts_ai.randomBiasedAI]
        env = MicroRTSBotVecEnv(bots, bots, max_steps=300, map_paths=SMALL[0], seed=seed)
        steps, rewards = episode(env)
        return steps, rewards[0], env.render().tobytes()

    assert run(1)[:2] == (300, 0)
    assert run(1) == run(1) != run(2)
    with pytest.raises(InputError, match="ai2s needs 1 bots"):
        MicroRTSBotVecEnv(["passive"], [])


def test_whole_numbers_may_come_as_floats_as_in_its_evaluation_of_self_play():
    first, second = (envs.MicroRTSGridModeSharedMemVecEnv(2, 0, map_paths=SMALL) for _ in range(2))
    with pytest.raises(InputError, match="step_async"):
        first.step_wait()
    actions = grid_actions(first.get_action_mask(), np.random.default_rng(0))
    assert np.array_equal(first.step(actions.astype(np.float32))[0], second.step(actions)[0])
    for wrong in (0.5, np.nan, np.inf):
        with pytest.raises(InputError, match=f"whole numbers, not {wrong}"):
            first.step(np.full(actions.shape, wrong))


def test_its_list_of_bots():
    assert microrts_ai.coacAI in microrts_ai.ALL_AIS
    assert len({each() for each in microrts_ai.ALL_AIS}) == 7


@pytest.mark.skipif(not archive.is_fetched(), reason="needs `playout fetch`")
def test_its_list_of_maps_loads():
    maps = microrts_maps.ALL16x16_MAPS
    env = MicroRTSGridModeVecEnv(0, 18, ai2s=["passive"] * 18, map_paths=maps)
    assert env.reset().shape == (18, 16, 16, 29)


def test_maps_come_from_a_named_checkout_and_the_error_says_so(tmp_path, monkeypatch):
    monkeypatch.setenv("PLAYOUT_CACHE", str(tmp_path / "cache"))
    paths = ["maps/newer5x5.xml"]
    with pytest.raises(InputError, match="playout fetch --maps"):
        MicroRTSGridModeVecEnv(2, 0, map_paths=paths)
    start = board(("Base", 0, 0, 0), ("Base", 1, 4, 4), size=(5, 5))
    playout.save_map(start, tmp_path / "microrts" / paths[0])
    playout.fetch(maps=tmp_path / "microrts")
    assert MicroRTSGridModeVecEnv(2, 0, map_paths=paths).reset().shape == (2, 5, 5, 29)


def with_turns(*arguments, **options):
    pytest.importorskip("pettingzoo")
    kind = envs.petting_zoo_api.PettingZooMicroRTSGridModeSharedMemVecEnv
    return kind(*arguments, map_paths=SMALL, **options)


@pytest.mark.filterwarnings("ignore::UserWarning")  # the checker's advice on spaces and names
def test_its_pettingzoo_environment_passes_the_checker():
    env = with_turns(2, 1, ai2s=[microrts_ai.workerRushAI], max_steps=300)
    pytest.importorskip("pettingzoo.test").api_test(env, num_cycles=400)


def test_each_agent_leaves_when_its_own_game_ends():
    env = with_turns(2, 1, ai2s=["worker-rush"], max_steps=400, reward_weight=[1, 0, 0, 0, 0, 0])
    env.reset(seed=0)
    ends = {}
    for agent in env.agent_iter():
        _, reward, terminated, truncated, _ = env.last()
        if terminated or truncated:
            ends[agent] = reward, terminated
        env.step(None if agent in ends else np.zeros((64, 7), int))
    assert [*ends.items()] == [
        ("bot_0", (-1, True)),
        ("player_0", (0, False)),
        ("player_1", (0, False)),
    ]


@pytest.mark.parametrize("size", [(2, 1), (9, 8), (128, 128)])
def test_a_frame_is_new_and_640_pixels_square_on_any_map(size):
    start = board(("Base", 0, 0, 0), ("Base", 1, size[0] - 1, size[1] - 1), size=size)
    env = MicroRTSGridModeVecEnv(2, 0, map_paths=[start])
    frame = env.render()
    assert (frame.shape, frame.dtype) == ((640, 640, 3), np.uint8)
    colours = {bytes(each).hex() for each in np.unique(frame[::2, ::2].reshape(-1, 3), axis=0)}
    assert {"2a72d4", "d9482b"} <= colours
    kept = frame.copy()
    frame[:] = 0
    assert np.array_equal(env.render(), kept)


def test_a_frame_shows_walls_health_and_piles_each_in_its_own_cell():
    def frame(hp=10, pile=5, walls=()):
        units = ("Base", 0, 1, 0, 0, hp), ("Base", 1, 3, 3), ("Resource", -1, 0, 2, pile)
        start = board(*units, size=(4, 4), walls=walls)
        return MicroRTSGridModeVecEnv(2, 0, map_paths=[start]).render()

    def changed_cells(other):
        y, x = np.nonzero((frame() != other).any(axis=2))
        return set(zip(x // 156, y // 156, strict=True))

    assert changed_cells(frame(hp=4)) == {(1, 0)}
    assert changed_cells(frame(pile=6)) == {(0, 2)}
    assert changed_cells(frame(walls=[(2, 1)])) == {(2, 1)}
