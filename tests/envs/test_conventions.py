"""What Gymnasium's and PettingZoo's manuals promise, beyond what their checkers try."""

import copy
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode

from playout import InputError, envs

each_game = pytest.mark.parametrize("game", ["MicroRTS", "Moba"])
SMALL = ["maps/8x8/basesWorkers8x8.xml"]


def make_vec(game, mode="vector_entry_point", **options):
    return gymnasium.make_vec(f"playout/{game}-v0", 3, vectorization_mode=mode, **options)


def parallel(game):
    pytest.importorskip("pettingzoo")
    return getattr(envs, f"{game}ParallelEnv")()


@each_game
@pytest.mark.parametrize("kind", ["Env", "VectorEnv"])
@pytest.mark.parametrize(
    ("options", "cause"), [({"mpa": "x"}, "unknown option of reset.. 'mpa'"), (["map"], "a dict")]
)
def test_a_wrong_option_of_reset_is_refused_and_changes_nothing(game, kind, options, cause):
    env = getattr(envs, game + kind)()
    with pytest.raises(InputError, match=cause):
        env.reset(options=options)
    with pytest.raises(InputError, match="call reset"):
        env.action_masks()
    env.reset(seed=1)
    with pytest.raises(InputError, match=cause):
        env.reset(seed=2, options=options)
    assert env.np_random_seed == 1


def test_one_games_options_are_not_anothers():
    with pytest.raises(InputError, match="'map'"):
        envs.MobaVectorEnv().reset(options={"map": "basesWorkers8x8"})
    with pytest.raises(InputError, match="'reset_mask'"):
        envs.MicroRTSEnv().reset(options={"reset_mask": np.array([False])})


@each_game
def test_pettingzoo_warns_of_an_unknown_option_at_the_callers_line(game):
    with pytest.warns(UserWarning, match="'mpa'") as caught:
        parallel(game).reset(options={"mpa": "x"})
    assert [each.filename for each in caught] == [__file__]


@each_game
@pytest.mark.parametrize("kind", ["Env", "VectorEnv"])
def test_the_seed_of_reset_is_that_of_np_random(game, kind):
    env, twin = (getattr(envs, game + kind)() for _ in range(2))
    env.reset(seed=7)
    twin.reset(seed=np.int64(7))
    env.reset()
    twin.reset()
    assert env.np_random_seed == twin.np_random_seed == 7
    assert env.np_random.random() == twin.np_random.random()


def test_an_unseeded_vector_follows_its_np_random():
    def seats():
        env = envs.MicroRTSVectorEnv(40, seat="random")
        env.np_random = np.random.default_rng(3)
        env.reset()
        return env.seats.tolist()

    assert seats() == seats()


@pytest.mark.slow
@each_game
@pytest.mark.parametrize("mode", list(AutoresetMode))
def test_max_episode_steps_does_what_it_does_in_gymnasiums_own_vector(game, mode):
    ours = make_vec(game, max_episode_steps=4, autoreset_mode=mode)
    theirs = make_vec(game, "sync", max_episode_steps=4, vector_kwargs={"autoreset_mode": mode})
    _, info = ours.reset(seed=5)
    theirs.reset(seed=5)
    cuts = 0
    for _ in range(14):
        actions = ours.action_space.sample(info["action_mask"])
        *result, info = ours.step(actions)
        assert data_equivalence(tuple(result), theirs.step(actions)[:4], exact=True)
        cuts += result[3].all()
        if mode == AutoresetMode.DISABLED and result[3].all():
            _, info = ours.reset()
            theirs.reset()
    assert cuts == 3


@each_game
def test_a_snapshot_holds_the_count_of_steps(game):
    env = make_vec(game, max_episode_steps=3)
    waits = np.zeros(env.action_space.shape, int)
    env.reset()
    env.step(waits)
    saved = env.save_state()
    for _ in range(2):
        assert [env.step(waits)[3].all() for _ in range(2)] == [False, True]
        env.restore_state(saved)


@pytest.mark.parametrize("limit", [0, -2, 1.5, "9"])
def test_a_wrong_limit_on_steps_is_named(limit):
    with pytest.raises(InputError, match="max_episode_steps must be"):
        make_vec("Moba", max_episode_steps=limit)


@each_game
@pytest.mark.parametrize("mode", ["vector_entry_point", "sync"])
def test_every_vectors_space_samples_from_the_mask(game, mode):
    env = make_vec(game, mode)
    _, info = env.reset(seed=0)
    env.action_space.seed(0)
    drawn = set()
    for _ in range(20):
        actions = env.action_space.sample(info["action_mask"])
        assert actions in env.action_space
        assert np.take_along_axis(info["action_mask"], actions[..., None], -1).all()
        drawn.update(actions.flat)
        info = env.step(actions)[4]
    assert len(drawn) > 3
    for space in (env.action_space, env.single_action_space):
        with pytest.raises(InputError, match="expected a mask of shape"):
            space.sample(info["action_mask"][:2])


@each_game
def test_gymnasiums_vector_leaves_other_environments_metadata_alone(game):
    make_vec(game, "sync")
    assert "autoreset_mode" not in getattr(envs, f"{game}Env").metadata


@each_game
@pytest.mark.filterwarnings("ignore::UserWarning")  # the checker's advice on spaces and names
def test_a_parallel_environment_converts_to_one_with_turns(game):
    env = parallel(game)
    conversions = pytest.importorskip("pettingzoo.utils.conversions")
    turns = conversions.parallel_to_aec(env)
    turns.reset(seed=0)
    for agent in turns.agent_iter(20):
        seen, _, _, _, info = turns.last()
        assert seen in turns.observation_space(agent)
        turns.step(turns.action_space(agent).sample(info["action_mask"]))


def test_bots_are_told_each_time_that_an_environment_is_closed():
    class Listener:
        def decide(self, state, player):
            return []

        def game_over(self, winner):
            told.append(winner)

    told = []
    env = envs.MicroRTSEnv(opponent=Listener())
    for _ in range(2):
        env.reset()
        env.close()
    assert told == [None, None]


class Gate:
    """An opponent that holds a step up until it is let through."""

    always_decides = True
    entered = threading.Event()
    opened = threading.Event()

    def decide(self, state, player):
        Gate.entered.set()
        assert Gate.opened.wait(60)
        return []


@pytest.mark.parametrize(
    ("make", "calls"),
    [
        (
            lambda: envs.MicroRTSVectorEnv(opponent=Gate(), render_mode="rgb_array"),
            ["reset", "action_masks", "render", "save_state", "game_state", "close"],
        ),
        (
            lambda: envs.MicroRTSEnv("rgb_array", opponent=Gate()),
            ["reset", "action_masks", "render", "save_state", "game_state", "close"],
        ),
        (
            lambda: envs.MicroRTSGridModeVecEnv(0, 1, ai2s=[Gate()], map_paths=SMALL),
            ["reset", "get_action_mask", "render", "seed", "close"],
        ),
        (
            lambda: envs.MicroRTSBotVecEnv([Gate()], ["passive"], map_paths=SMALL),
            ["reset", "render", "seed", "close"],
        ),
    ],
    ids=["vector", "single", "grid", "bots"],
)
def test_no_call_or_copy_runs_in_the_middle_of_another_threads_step(make, calls):
    env = make()
    env.reset()
    Gate.entered.clear()
    Gate.opened.clear()
    with ThreadPoolExecutor(10) as pool:
        step = pool.submit(env.step, np.zeros(env.action_space.shape, int))
        assert Gate.entered.wait(60)
        others = [pool.submit(getattr(env, name)) for name in calls]
        others += [pool.submit(copier, env) for copier in (copy.deepcopy, pickle.dumps)]
        threading.Event().wait(0.1)
        finished_early = [each for each in others if each.done()]
        Gate.opened.set()
    assert not finished_early
    assert len(step.result()) in (4, 5)


@each_game
def test_steps_from_many_threads_give_the_game_that_one_thread_does(game):
    def played(threads):
        env = getattr(envs, f"{game}VectorEnv")(32)
        env.reset(seed=0)
        waits = np.zeros(env.action_space.shape, int)
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(lambda _: env.step(waits)[1], range(600)))
        return env.step(waits)

    assert data_equivalence(played(4), played(1), exact=True)
