import random
import threading

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

import playout
from playout import FiniteMdp, InputError, SimulatorError, load_simulator
from playout.simulators.gym import GymSimulator
from playout.simulators.validation import ValidatedSimulator
from tests.tasks import TINY, Corridor, random_mdp


def test_a_finite_mdp_samples_its_table_and_solves_itself(tmp_path):
    source = random_mdp(0, states=7)
    np.savez(tmp_path / "my mdp.npz", P=source.P.astype(np.float32), R=source.R, gamma=[0.9])
    mdp, count = load_simulator(tmp_path / "my mdp.npz"), 100_000
    after = mdp.step(np.full(count, 3), np.full(count, 1), np.random.default_rng(0))
    assert np.bincount(after.states, minlength=7) / count == pytest.approx(
        source.P[3, 1], abs=0.006
    )
    values = np.zeros(7)
    for _ in range(300):
        values = (source.R + 0.9 * source.P @ values).max(axis=1)
    assert mdp.optimal_values() == pytest.approx(values)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"P": np.ones((2, 3, 2))}, r"P\[0, 0\] sums to 2"),
        ({"P": np.ones((3, 2, 2)) / 2}, "states, actions, states"),
        ({"R": np.zeros((3, 2))}, "R must have the shape"),
        ({"R": np.full((2, 3), np.nan)}, "NaN"),
        ({"gamma": 1}, "below 1"),
        ({"gamma": None}, "lacks gamma"),
        ({"R": np.array([{}], object)}, "number arrays"),
    ],
)
def test_a_bad_mdp_file_is_named(tmp_path, change, cause):
    arrays = {"P": np.ones((2, 3, 2)) / 2, "R": np.zeros((2, 3)), "gamma": 0.9} | change
    np.savez(tmp_path / "a.npz", **{key: each for key, each in arrays.items() if each is not None})
    with pytest.raises(InputError, match=rf"a\.npz: .*{cause}"):
        load_simulator(tmp_path / "a.npz")


def test_an_unbatched_simulator_may_change_its_state_in_place():
    class Counter:
        action_count = 3

        def reset(self, rng):
            return {"total": 0}

        def step(self, state, action, rng):
            state["total"] += action
            return state, float(state["total"] == 5), state["total"] >= 5

        def observe(self, state):
            return [state["total"]]

        def legal_actions(self, state):
            return [1, 2]

    start = {"total": 2}
    plan = playout.plan(Counter(), [start], gamma=0.5, simulations=50)
    assert plan.action_values.tolist() == [[-np.inf, 0.5, 0.5]]
    assert start == {"total": 2}


@pytest.mark.parametrize("name", ["CartPole-v1", "Acrobot-v1", "MountainCar-v0"])
def test_a_copied_environment_goes_as_the_real_one(name):
    simulator, real, rng = (
        load_simulator(f"gym:{name}"),
        gymnasium.make(name),
        np.random.default_rng(0),
    )
    seed = int(np.random.default_rng(0).integers(2**31))
    states, (seen, _) = simulator.reset(1, rng), real.reset(seed=seed)
    for action in [0, 1, 1, 0, 1, 0]:
        assert simulator.observe(states)[0] == pytest.approx(seen)
        simulator.step(states, np.array([1 - action]), rng)
        after, (seen, reward, *_) = (
            simulator.step(states, np.array([action]), rng),
            real.step(action),
        )
        states = after.states
        assert (after.rewards[0], after.certain) == (reward, True)
    assert simulator.time_limit == real.spec.max_episode_steps


def test_frozen_lake_is_the_same_task_as_a_table_and_as_snapshots():
    table, copied = (
        load_simulator("gym:FrozenLake-v1"),
        GymSimulator(gymnasium.make("FrozenLake-v1")),
    )
    assert isinstance(table, FiniteMdp)
    assert table.optimal_values()[0] == pytest.approx(0.542, abs=1e-3)
    rng = np.random.default_rng(0)
    after = copied.step(copied.reset(1, rng).repeat(3000), np.full(3000, 1), rng)
    assert np.bincount(copied.observe(after.states), minlength=16) / 3000 == pytest.approx(
        table.P[0, 1], abs=0.04
    )
    assert (len(set(copied.keys(after.states))), after.certain) == (3, False)
    assert load_simulator("gym:Taxi-v4" if "Taxi-v4" in gymnasium.registry else "gym:Taxi-v3").masks


class Walk(gymnasium.Env, gymnasium.utils.EzPickle):
    action_space, observation_space = (
        spaces.Discrete(2, start=5),
        spaces.Box(-np.inf, np.inf, (1,), float),
    )

    def __init__(self, noise=lambda env: 0.0, **attributes):
        gymnasium.utils.EzPickle.__init__(self)
        vars(self).update(attributes, noise=noise)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.path = [0.0]
        return np.array(self.path[-1:]), {}

    def step(self, action):
        self.path.append(self.path[-1] + action - 5 + self.noise(self))
        return np.array(self.path[-1:]), 0.0, False, False, {}


@pytest.mark.parametrize(
    "environment",
    [
        Walk(lambda env: env.np_random.normal()),
        Walk(lambda env: env.own["rng"].normal(), own={"rng": np.random.default_rng(0)}),
        Walk(lambda env: env.own.normal(), own=np.random.RandomState(0)),
        Walk(lambda env: env.own.random(), own=random.Random(0)),
    ],
)
def test_copies_get_fresh_random_numbers_that_follow_from_the_seed(environment):
    simulator = ValidatedSimulator(load_simulator(environment))

    def outcomes(seed):
        rng = np.random.default_rng(seed)
        after = simulator.step(simulator.reset(1, rng).repeat(20), np.zeros(20, int), rng)
        assert not after.certain.any()
        return simulator.observe(after.states)[:, 0].tolist()

    assert len(set(outcomes(0))) == 20
    assert outcomes(0) == outcomes(0) != outcomes(1)


def test_wrappers_keep_their_own_state():
    simulator = load_simulator(gymnasium.wrappers.FrameStackObservation(Walk(), 3))
    rng, forward = np.random.default_rng(0), np.array([1])
    first = simulator.step(simulator.reset(1, rng), forward, rng).states
    simulator.step(first, forward - 1, rng)
    assert simulator.observe(simulator.step(first, forward, rng).states).ravel().tolist() == [
        0,
        1,
        2,
    ]


HIDDEN = []


@pytest.mark.parametrize(
    ("environment", "cause"),
    [
        (Walk(lambda env: np.random.random()), "global random generator"),
        (Walk(lambda env: HIDDEN.append(0) or len(HIDDEN)), "state outside its attributes"),
        (Walk(engine=threading.Lock()), "attribute engine cannot be saved"),
        (Walk(action_space=spaces.Box(0, 1)), "needs Discrete actions"),
    ],
)
def test_an_environment_that_cannot_be_copied_is_refused_with_the_reason(environment, cause):
    with pytest.raises(SimulatorError, match=cause):
        load_simulator(environment)


def test_the_users_wrappers_keep_their_time_limit():
    environment = gymnasium.wrappers.TransformReward(gymnasium.make("MountainCar-v0"), abs)
    assert [load_simulator(environment).time_limit for _ in range(2)] == [200, 200]


class Scattered(Walk):
    def __init__(self, start):
        super().__init__(start=start, resets=0)

    def reset(self, seed=None, options=None):
        self.resets += 1
        self.path = [self.resets + self.start(seed)]
        return np.array(self.path), {}


def test_a_reset_follows_from_the_seed_alone():
    simulator = load_simulator(Scattered(lambda seed: np.random.default_rng(seed).random()))
    first, second = (
        simulator.observe(simulator.reset(3, np.random.default_rng(0))) for _ in range(2)
    )
    assert first.tolist() == second.tolist()
    assert len(set(first.ravel())) == 3
    with pytest.raises(SimulatorError, match="two resets"):
        load_simulator(Scattered(lambda seed: np.random.default_rng().random()))


class Countdown:
    """It pays only after 100 steps, and its last state is None."""

    action_count, gamma = 2, 0.9

    def reset(self, rng, start=100):
        return start

    def step(self, state, action, rng):
        return (None, 1.0, True) if state == 1 else (state - 1, 0.0, False)

    def legal_actions(self, state):
        return range(min(state, 2))


@pytest.mark.slow
def test_an_episode_outlasts_the_discount_and_its_last_state_is_left_alone():
    episodes = playout.evaluate("random", Countdown(), 2).episodes
    assert (episodes.returns.tolist(), episodes.is_cut.any()) == ([1, 1], False)
    assert playout.plan(Countdown(), [2, 9], simulations=9).values[0] == pytest.approx(0.9)
    assert playout.train(Countdown(), algorithm="avi", backups=1, **TINY).round == 2


def test_what_a_simulator_returns_is_copied_and_must_be_numbers():
    class Thrifty(Corridor):
        rewards, extra = np.zeros(1), ()

        def step(self, states, actions, rng):
            self.rewards += 1
            return states, self.rewards, False, *self.extra

    task, given = Thrifty(), (np.zeros(1), np.zeros(1, int), None)
    first, second = (ValidatedSimulator(task).step(*given) for _ in range(2))
    assert (first.rewards, second.rewards) == (1, 2)
    task.extra = ([{"info": 1}],)
    with pytest.raises(SimulatorError, match="truncated flags that are not numbers"):
        ValidatedSimulator(task).step(*given)


@pytest.mark.parametrize(
    "change", [{"R": [[0], [0, 1]]}, {"R": np.ones((2, 1)) * 1j}, {"gamma": 10**400}]
)
def test_a_finite_mdp_takes_only_real_arrays(change):
    with pytest.raises(InputError, match="array of numbers"):
        FiniteMdp(**{"P": np.ones((2, 1, 2)) / 2, "R": np.zeros((2, 1)), "gamma": 0.9} | change)


@pytest.mark.parametrize(
    ("policy", "cause"),
    [([0, -1], "from 0 to 2"), ([0, 3], "from 0 to 2"), ([0], "shape"), ("best", "numbers")],
)
def test_a_finite_mdp_refuses_to_value_a_bad_policy(policy, cause):
    with pytest.raises(InputError, match=cause):
        random_mdp(0, states=2).values(policy)
