"""Planning from a Gymnasium environment that is in play."""

import ctypes
import pickle
from contextlib import suppress

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

import playout
from playout import InputError, SimulatorError, plan
from playout.simulators.pairing import step_paired
from playout.simulators.validation import ValidatedSimulator


class Line(gymnasium.Env):
    """Walk to 0 from where it is."""

    action_space = spaces.Discrete(2)
    observation_space = spaces.Box(-9, 9, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = int(self.np_random.choice([-3, 3]))
        return np.array([self.place], "f"), {}

    def step(self, action):
        self.place += 2 * action - 1
        return np.array([self.place], "f"), -1.0, self.place == 0, abs(self.place) > 8, {}


class Native(Line):
    def __init__(self):
        self.engine = ctypes.pointer(ctypes.c_int())

    @property
    def place(self):
        return self.engine[0]

    @place.setter
    def place(self, value):
        self.engine[0] = value


def test_it_plays_from_the_present_state_and_touches_nothing():
    env = Line()
    env.reset(seed=0)
    result = None
    for place in (2, -2, 1):
        env.place = place
        before = pickle.dumps(env)
        result = plan(env, reuse=result, gamma=1)
        assert result.principal_variations == [[int(place < 0)] * abs(place)]
        assert pickle.dumps(env) == before


def test_cartpole_is_balanced_and_its_observation_is_found():
    env = gymnasium.make("CartPole-v1")
    with pytest.raises(InputError, match="reset the environment"):
        plan(env)
    seen, _ = env.reset(seed=0)
    asked = []

    def lean(observations):
        asked.append(observations.copy())
        return (observations[:, 2] + observations[:, 3] > 0).astype(int)

    for _ in range(30):
        asked.clear()
        action = plan(env, policy=lean, simulations=4, rollout=5).actions[0]
        assert asked[0] == pytest.approx(seen[None])
        seen, _, has_fallen, _, _ = env.step(action)
        assert not has_fallen


def test_an_environment_with_tables_is_planned_from_its_state():
    env = gymnasium.make("FrozenLake-v1", is_slippery=False)
    env.reset(seed=0)
    for action in (1, 1, 2, 1):
        env.step(action)
    assert plan(env).principal_variations == [[2, 2]]


def test_blackjacks_hole_card_is_not_seen():
    env = gymnasium.make("Blackjack-v1")
    env.reset(seed=0)
    found = []
    for hole_card in (7, 10):
        env.unwrapped.player = [10, 9]
        env.unwrapped.dealer = [10, hole_card]
        fair, seeing = (plan(env, simulations=300, peek=each) for each in (False, True))
        found.append((fair.action_values[0, 0], seeing.action_values[0, 0]))
        assert env.unwrapped.dealer == [10, hole_card]
    assert found[0][0] == found[1][0] == pytest.approx(-0.02, abs=0.2)
    assert (found[0][1], found[1][1]) == (1, -1)


def test_a_native_engine_is_refused_with_its_remedy_and_works_with_it():
    env = Native()
    env.reset(seed=0)
    env.place = -2
    with pytest.raises(SimulatorError, match="save and restore"):
        plan(env)
    functions = {
        "save": lambda env: env.place,
        "restore": lambda env, at: setattr(env, "place", at),
    }
    with pytest.raises(InputError, match="a function that makes one"):
        playout.load_simulator(env, **functions)
    simulator = playout.load_simulator(Native, **functions)
    assert plan(simulator, env).principal_variations == [[1, 1]]
    assert env.place == -2
    result = playout.evaluate(lambda seen: (seen[:, 0] < 0) * 1, simulator, 10)
    assert result.mean_return.mean == -3


class Mission(spaces.Space):
    def contains(self, x):
        return True


class Errand(Line):
    observation_space = spaces.Dict(
        {"mission": Mission(), "place": Line.observation_space, "side": spaces.Discrete(2, start=5)}
    )

    def dress(self, seen, *rest):
        return {"mission": "go home", "place": seen, "side": 5 + (self.place < 0)}, *rest

    def reset(self, **keywords):
        return self.dress(*super().reset(**keywords))

    def step(self, action):
        return self.dress(*super().step(action))


@pytest.mark.slow
def test_an_agent_takes_a_dict_with_text_as_the_environment_gives_it():
    agent = playout.train(Errand(), rounds=2, round_states=3000, workers=1)
    env = Errand()
    for seed in range(4):
        seen, _ = env.reset(seed=seed)
        assert agent.act([seen]) == (env.place < 0)
        assert plan(env, policy=agent, observation=seen, simulations=8).actions == (env.place < 0)


def cart(reward):
    env = gymnasium.wrappers.TransformReward(gymnasium.make("CartPole-v1"), reward)
    env.reset(seed=0)
    return env


def worth(*arguments, **options):
    return plan(*arguments, simulations=2, depth=1, rollout=0, **options).values[0]


def test_a_function_that_is_replaced_between_moves_counts():
    def times(factor):
        return lambda reward: factor * reward

    env = cart(times(1))
    simulator = playout.load_simulator(env)
    result = plan(env, simulations=30)
    env.step(result.actions[0])
    env.func = times(-2)
    assert worth(env, reuse=result) == -2
    with pytest.raises(InputError, match="is not like"):
        plan(simulator, env)
    assert worth(simulator, cart(times(1))) == 1


class Toll(Line):
    __slots__ = ("toll",)

    def step(self, action):
        seen, _, *rest = super().step(action)
        return seen, self.toll, *rest


def test_a_slot_that_is_set_between_moves_counts():
    env = Toll()
    env.reset(seed=0)
    for env.toll in (-1, -5):
        assert worth(env) == env.toll


def test_an_attribute_that_cannot_be_saved_is_named_even_if_it_comes_later():
    env = Line()
    env.reset(seed=0)
    plan(env, simulations=2)
    env.window = ctypes.pointer(ctypes.c_int())
    with pytest.raises(SimulatorError, match="attribute window cannot be saved"):
        plan(env, simulations=2)


@pytest.mark.parametrize(
    "given", [{"observation": 0.5}, {"observation": [np.nan] * 4}, {"info": 3}]
)
def test_what_cannot_be_the_environments_last_answer_is_refused(given):
    with pytest.raises(InputError, match=next(iter(given))):
        plan(cart(float), **given)


@pytest.mark.parametrize("policy", [None, lambda seen: np.zeros(len(seen), int)])
def test_with_no_discount_the_search_ends_at_the_time_limit(policy):
    env = gymnasium.make("CartPole-v1", max_episode_steps=4)
    env.reset(seed=0)
    result = None
    for left in (4, 3, 2, 1):
        options = {"policy": policy, "value": lambda seen: np.full(len(seen), 100), "gamma": 1}
        result = plan(env, simulations=8, reuse=result, **options)
        assert result.action_values.tolist() == [[left, left]]
        env.step(result.actions[0])


class Normal(Line):
    def reset(self, *, seed=None, options=None):
        self.random = np.random.RandomState(seed)
        return super().reset(seed=seed)

    def step(self, action):
        return np.zeros(1, "f"), self.random.normal(), True, False, {}


def test_a_normal_number_that_was_drawn_ahead_is_still_chance():
    simulator = ValidatedSimulator(playout.load_simulator(Normal()))
    rng = np.random.default_rng(0)
    states = simulator.reset(4, rng)
    after = step_paired(simulator, states, np.zeros(4, int), np.array([0, 0, 1, 1]), rng)
    assert after.rewards[0] == after.rewards[1] != after.rewards[2] == after.rewards[3]
    assert not after.certain.any()
    assert not any(simulator.step(states[:1], np.zeros(1, int), rng).certain for _ in range(2))


def test_an_engine_that_is_saved_and_restored_is_resampled_too():
    def restore(env, saved):
        env.unwrapped.player, env.unwrapped.dealer = map(list, saved)

    simulator = playout.load_simulator(
        "gym:Blackjack-v1",
        save=lambda env: (env.unwrapped.player, env.unwrapped.dealer),
        restore=restore,
    )
    env = gymnasium.make("Blackjack-v1")
    env.reset(seed=0)
    restore(env, ([10, 9], [10, 7]))
    assert plan(simulator, env, simulations=300).action_values[0, 0] == pytest.approx(0, abs=0.2)


class Logging(Line):
    def __init__(self):
        self.history = []
        self.log = self.history.append

    def step(self, action):
        self.log(action)
        return super().step(action)


def test_a_method_of_the_callers_list_is_not_called():
    env = Logging()
    env.reset(seed=0)
    with suppress(SimulatorError):
        plan(env, simulations=5)
    assert env.history == []
