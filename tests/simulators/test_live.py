"""Planning from a Gymnasium environment that is in play."""

import ctypes
import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

import playout
from playout import InputError, SimulatorError, plan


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
