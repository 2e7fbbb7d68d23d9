import numpy as np
import pytest

import playout
from playout import InputError
from tests.tasks import Gamble, random_mdp


def exact(mdp, depth, leaves):
    for _ in range(depth - 1):
        leaves = mdp.action_values(leaves).max(axis=1)
    return mdp.action_values(leaves)


@pytest.mark.bounds
@pytest.mark.parametrize("options", [{}, {"selection": "softmax"}, {"breadth": 0.5}])
def test_root_values_converge_to_the_exact_depth_d_values(options):
    mdp, leaves = random_mdp(0, states=4), np.array([0.0, 3, 1, 2])
    wanted, errors = exact(mdp, 3, leaves).max(axis=1), []
    for simulations in (100, 30_000):
        plan = playout.plan(
            *(mdp, np.arange(4).repeat(2)),
            value=leaves.take,
            **{"depth": 3, "rollout": 0, "simulations": simulations} | options,
        )
        errors.append(np.abs(plan.values - wanted.repeat(2)).mean())
        assert (plan.visits.sum(axis=1) == simulations).all()
    assert errors[1] < min(errors[0] / 2, 0.02)


def test_a_leaf_is_worth_its_rollout_and_then_the_discounted_value():
    mdp, leaves, policy = random_mdp(1, states=4), np.array([0.0, 3, 1, 2]), np.array([2, 0, 1, 1])
    wanted = leaves
    for _ in range(3):
        wanted = mdp.action_values(wanted)[np.arange(4), policy]
    options = {"depth": 1, "rollout": 3, "simulations": 20_000}
    plan = playout.plan(
        mdp, np.arange(4), policy=lambda seen: policy[seen], value=leaves.take, **options
    )
    assert plan.values == pytest.approx(mdp.action_values(wanted).max(axis=1), abs=0.04)


@pytest.mark.bounds
@pytest.mark.parametrize("roots", [1, 300])
def test_the_second_action_can_depend_on_a_continuous_first_outcome(roots):
    plan = playout.plan(Gamble(), np.zeros((roots, 2)), depth=2, rollout=0)
    assert (plan.actions == 1).all()
    assert plan.values.mean() == pytest.approx(0.99, abs=0.08)
    assert plan.action_values[:, 0] == pytest.approx(0.5)


def test_illegal_actions_are_never_tried():
    free = random_mdp(2, states=5)
    legal = np.arange(3) != free.R.argmax(axis=1)[:, None]

    class Strict(playout.FiniteMdp):
        def step(self, states, actions, rng):
            assert legal[states, actions].all()
            return super().step(states, actions, rng)

    plan = playout.plan(Strict(free.P, free.R, 0.9, legal=legal), np.arange(5))
    assert (np.isfinite(plan.action_values) == legal).all()


def test_a_truncated_state_keeps_its_value_and_is_not_stepped():
    class Short:
        action_count = 1

        def reset(self, count, rng):
            return np.zeros(count)

        def step(self, states, actions, rng):
            assert (states < 2).all()
            return playout.Transition(states + 1, np.ones(len(states)), False, states == 1)

        def observe(self, states):
            return states

    for depth in (1, 5):
        plan = playout.plan(
            Short(), [0.0], value=lambda seen: 10 * seen[:, 0], gamma=0.5, depth=depth
        )
        assert plan.values == pytest.approx(1 + 0.5 + 0.25 * 20)


def test_the_same_seed_gives_the_same_plan_at_any_scale_of_rewards():
    small = random_mdp(3)
    large = playout.FiniteMdp(small.P, small.R * 2.0**40, small.gamma)
    plans = [
        playout.plan(mdp, np.arange(12), seed=seed)
        for mdp, seed in [(small, 1), (large, 1), (small, 2)]
    ]
    assert (plans[0].visits == plans[1].visits).all()
    assert (plans[0].visits != plans[2].visits).any()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"depth": 0}, "depth"),
        ({"simulation": 5}, "did you mean 'simulations'"),
        ({"gamma": 2}, "gamma"),
        ({"value": np.zeros(12)}, "must be a function"),
        ({"value": lambda seen: seen * np.nan}, "finite"),
        ({"policy": lambda seen: seen * 0 + 3}, "outside 0 to 2"),
    ],
)
def test_bad_options_are_named(options, cause):
    with pytest.raises(InputError, match=cause):
        playout.plan(random_mdp(0), [0], **options)


class Narrow(Gamble):
    def reset(self, count, rng):
        return np.zeros((count, 2), np.int8)


@pytest.mark.parametrize(
    ("simulator", "states", "cause"),
    [
        (random_mdp(0), [12], "from 0 to 11"),
        (random_mdp(0), [-1], "from 0 to 11"),
        (random_mdp(0), 3, "a batch"),
        (Gamble(), [[0, 0], [0]], "lengths differ"),
        (Narrow(), [[0, 300]], "do not fit reset's int8"),
        (playout.Moba(), playout.Moba().reset(1, None) | 64, "hero's number"),
    ],
)
def test_bad_states_are_named(simulator, states, cause):
    with pytest.raises(InputError, match=cause):
        playout.plan(simulator, states)
