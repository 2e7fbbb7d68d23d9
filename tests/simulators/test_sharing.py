"""The caller's objects are left as they were, and threads may share ours."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import gymnasium
import numpy as np
import pytest
import threadpoolctl
from gymnasium import spaces, wrappers

import playout
from playout import InputError
from playout.learning.inputs import standard_inputs
from playout.learning.networks import Network
from playout.runtime.blas import one_blas_thread
from tests.tasks import TINY, Corridor, random_mdp


class Tally(gymnasium.Env, gymnasium.utils.EzPickle):
    """Its spaces are its class's, and a deep copy would lose what is set after it is made."""

    action_space = spaces.Discrete(2)
    observation_space = spaces.Box(0, np.inf, (1,), float)

    def __init__(self):
        gymnasium.utils.EzPickle.__init__(self)
        self.stride = 1
        self.counts = [0.0]

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.counts[0] = 0.0
        return np.array(self.counts), {}

    def step(self, action):
        self.counts[0] += self.stride * action
        return np.array(self.counts), 0.0, False, self.counts[0] > 20, {}


def state_of(environment):
    layers = [environment]
    while hasattr(layers[-1], "env"):
        layers.append(layers[-1].env)
    attributes = [
        {key: each for key, each in vars(layer).items() if key != "env"} for layer in layers
    ]
    return pickle.dumps([attributes, environment.action_space])


USES = {
    "plan": lambda env, states: playout.plan(env, states, simulations=5),
    "evaluate": lambda env, states: playout.evaluate("random", env, 2),
    "train": lambda env, states: playout.train(env, **TINY | {"rounds": 1, "value_steps": 200}),
}


@pytest.mark.slow
@pytest.mark.parametrize("use", USES)
@pytest.mark.parametrize(
    "make",
    [
        lambda: wrappers.RecordEpisodeStatistics(gymnasium.make("FrozenLake-v1")),
        lambda: wrappers.FrameStackObservation(gymnasium.make("CartPole-v1"), 2),
        Tally,
    ],
)
def test_an_environment_is_left_as_it_was(make, use):
    states = playout.load_simulator(make()).reset(1, np.random.default_rng(0))
    environment = make()
    environment.reset(seed=3)
    environment.action_space.seed(3)
    environment.step(1)
    before = state_of(environment)
    USES[use](environment, states)
    assert state_of(environment) == before


def test_an_environment_is_left_as_it_was_when_plan_raises():
    environment = gymnasium.make("CartPole-v1")
    seen, _ = environment.reset(seed=3)
    before = state_of(environment)
    with pytest.raises(InputError):
        playout.plan(environment, [seen])
    assert state_of(environment) == before


def by_closure(inner):
    return lambda reward: inner.counts[0]


def by_part(inner):
    counts = inner.counts
    return lambda reward: counts[0]


def by_default(inner):
    return lambda reward, inner=inner: inner.counts[0]


def by_global(inner):
    return eval("lambda reward: inner.counts[0]", {"inner": inner})


@pytest.mark.parametrize("reward_from", [by_closure, by_default, by_global])
def test_a_wrappers_function_follows_the_copy(reward_from):
    inner = Tally()
    inner.stride = 3
    simulator = playout.load_simulator(wrappers.TransformReward(inner, reward_from(inner)))
    rng = np.random.default_rng(0)
    forward = np.array([1])
    first = simulator.step(simulator.reset(1, rng), forward, rng)
    second = simulator.step(first.states, forward, rng)
    assert (first.rewards[0], second.rewards[0], inner.counts) == (3, 6, [0])


def test_a_function_that_snapshots_would_leave_behind_is_refused():
    inner = Tally()
    with pytest.raises(InputError, match="holds on to a part"):
        playout.load_simulator(wrappers.TransformReward(inner, by_part(inner)))


def test_a_finite_mdp_keeps_its_own_tables():
    rewards = np.ones((1, 1))
    mdp = playout.FiniteMdp(np.ones((1, 1, 1)), rewards, 0.5)
    rewards[:] = 7
    assert mdp.step(np.array([0]), np.array([0]), np.random.default_rng(0)).rewards == 1


def in_threads(work, count=6):
    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(work, range(count)))


@pytest.mark.slow
@pytest.mark.parametrize("source", ["gym:CartPole-v1", "gym:Blackjack-v1", "moba", random_mdp(0)])
def test_threads_share_a_simulator_and_its_states(source):
    simulator = playout.load_simulator(source)
    states = simulator.reset(40, np.random.default_rng(0))

    def work(seed):
        rng = np.random.default_rng(seed)
        stepped = [simulator.step(states, np.ones(40, int), rng).states for _ in range(10)]
        plan = playout.plan(simulator, states[:8], simulations=20, seed=seed)
        return [simulator.observe(each).tolist() for each in stepped], plan.values.tolist()

    assert in_threads(work) == [work(seed) for seed in range(6)]


@pytest.mark.slow
def test_threads_train_on_one_simulator_and_share_a_policy():
    task = Corridor()
    seen = task.observe(np.linspace(-6, 6, 3000))
    shared = playout.train(task, **TINY)

    def work(seed):
        own = playout.train(task, seed=seed, initial_policy=shared, **TINY | {"rounds": 1})
        return own.probabilities(seen).tolist(), shared.probabilities(seen).tolist()

    assert in_threads(work, 3) == [work(seed) for seed in range(3)]


def test_blas_is_held_until_the_last_of_overlapping_runs_ends():
    def threads():
        return {each["num_threads"] for each in threadpoolctl.threadpool_info()}

    with threadpoolctl.threadpool_limits(2):
        before = threads()
        first = one_blas_thread()
        first.__enter__()
        with one_blas_thread():
            first.__exit__(None, None, None)
            assert 1 in threads()
        assert threads() == before


def test_a_policy_answers_alike_whether_or_not_another_thread_is_training():
    rng = np.random.default_rng(0)
    seen = rng.normal(size=(3000, 2))
    shapes = (2, 64), (64, 64), (64, 3)
    layers = [(rng.random(each, "f") / 8, np.zeros(each[1], "f")) for each in shapes]
    policy = playout.Policy(Network(standard_inputs(seen), layers))
    with threadpoolctl.threadpool_limits(2):
        alone = policy.probabilities(seen)
        with one_blas_thread():
            assert (policy.probabilities(seen) == alone).all()
