"""Observations, masks and actions as functions of a state, beside the environments' own."""

import numpy as np
import pytest

import playout
from benchmarks.peer import grid_actions
from playout import InputError, Order
from playout.envs import MicroRTSEnv, MicroRTSGridModeVecEnv
from playout.microrts.engine.encoding import Encoding
from tests.support import random_state

pytestmark = pytest.mark.bounds


def step(state, seat, orders):
    for player in (0, 1):
        state.issue(player, orders if player == seat else map(Order.wait, state.free_units(player)))
    state.step()


@pytest.mark.parametrize("seed", range(8))
def test_ours_agrees_with_the_environment(seed):
    start = random_state(seed, density=0.2)
    seat = seed % 2
    fog = seed % 4 > 1
    mirror = seed > 3
    env = MicroRTSEnv(
        map=start, opponent="passive", seat=seat, fog=fog, mirror=mirror, max_cycles=40
    )
    encoding = Encoding(start.table, start.width, start.height, fog, mirrors=mirror)
    (observation, info) = env.reset(seed=seed)
    is_over = False
    env.action_space.seed(seed)
    while not is_over:
        state = env.game_state()
        actions = env.action_space.sample(info["action_mask"])
        assert np.array_equal(encoding.observe(state, seat, (0, 40)), observation)
        assert np.array_equal(encoding.mask(state, seat), info["action_mask"])
        step(state, seat, encoding.orders(state, seat, actions))
        observation, _, terminated, truncated, info = env.step(actions)
        assert env.game_state().position() == state.position()
        is_over = terminated or truncated


def test_microrts_pys_agrees_with_its_adapter():
    env = MicroRTSGridModeVecEnv(0, 1, ai2s=["passive"], map_paths=["FourBasesWorkers8x8"])
    state = playout.load_state("FourBasesWorkers8x8")
    rng = np.random.default_rng(0)
    encoding = Encoding(state.table, 8, 8, has_fog=False, is_grid=True)
    observations = env.reset()
    for _ in range(120):
        masks = env.get_action_mask()
        assert np.array_equal(encoding.observe(state, 0, (0, 1)), observations[0])
        assert np.array_equal(encoding.mask(state, 0), masks[0])
        actions = grid_actions(masks, rng)
        step(state, 0, encoding.orders(state, 0, actions[0]))
        observations = env.step(actions)[0]
    assert state.stocks[0] != 5


@pytest.mark.parametrize(
    ("actions", "cause"), [(np.zeros(63), "expected 64 numbers"), (np.full(64, 69), "0 to 68")]
)
def test_a_wrong_answer_is_named(actions, cause):
    state = playout.load_state("basesWorkers8x8")
    with pytest.raises(InputError, match=cause):
        Encoding(state.table, 8, 8, has_fog=False).orders(state, 0, actions)
