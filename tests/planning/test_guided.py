"""The search when a policy guides it."""

import pickle

import numpy as np
import pytest

import playout
from playout import InputError, SimulatorError, evaluate, plan
from playout.planning import search
from playout.simulators.pairing import step_paired
from playout.simulators.validation import ValidatedSimulator
from tests.tasks import Gamble, random_mdp


class Stormy:
    """The rewards' noise is a thousand times the gap between actions, and the same for all."""

    action_count, gamma = 5, 0.9

    def reset(self, count, rng):
        return np.zeros(count)

    def step(self, states, actions, rng):
        weather = rng.normal(size=len(states)) + rng.poisson(3, len(states))
        return weather, 10 * weather - 0.01 * abs(actions - 3), np.zeros(len(states), bool)

    def observe(self, states):
        return states[:, None]


class OneStormy:
    action_count, gamma = 5, 0.9

    def reset(self, rng):
        return 0.0

    def step(self, state, action, rng):
        weather = rng.normal()
        return weather, 10 * weather - 0.01 * abs(action - 3), False


@pytest.mark.bounds
@pytest.mark.parametrize("task", [Stormy(), OneStormy()])
def test_actions_are_compared_on_the_same_luck(task):
    result = plan(
        task, [0.0] * 20, policy=lambda seen: np.zeros(len(seen), int), simulations=40, rollout=3
    )
    assert (result.actions == 3).all()
    assert (result.visits.sum(axis=1) <= 40).all()


@pytest.mark.parametrize("task", [Stormy(), playout.load_simulator(OneStormy())])
def test_rows_of_one_world_share_their_luck_and_others_do_not(task):
    simulator = ValidatedSimulator(task)
    rng = np.random.default_rng(0)
    worlds = np.array([7, 2, 7, 0, 2, 7])
    after = step_paired(simulator, simulator.reset(6, rng), np.full(6, 3), worlds, rng)
    assert ((after.rewards[:, None] == after.rewards) == (worlds[:, None] == worlds)).all()
    assert not after.certain.any()


class Casino(Stormy):
    """Action 0 is worth 0 for sure. The others are worse on average, with luck of their own."""

    def step(self, states, actions, rng):
        luck = rng.normal(size=(len(states), 5))[np.arange(len(states)), actions]
        return states, (actions > 0) * (luck - 0.1), np.zeros(len(states), bool)


@pytest.mark.parametrize("simulations", [2, 8, 64])
def test_noise_seldom_draws_it_away_from_a_good_policy(simulations):
    options = {"policy": lambda seen: np.zeros(len(seen), int), "simulations": simulations}
    guided = plan(Casino(), np.zeros(400), rollout=2, **options)
    plain = plan(Casino(), np.zeros(400), rollout=2, selection="argmax", **options)
    assert (guided.actions != 0).mean() < 0.06 < 0.4 < (plain.actions != 0).mean()


@pytest.mark.bounds
def test_it_improves_on_a_poor_policy_and_keeps_to_legal_actions():
    free = random_mdp(2, actions=4)
    legal = np.arange(4) != free.R.argmax(axis=1)[:, None]
    mdp = playout.FiniteMdp(free.P, free.R, 0.8, legal=legal)
    worst = np.where(legal, free.R, np.inf).argmin(axis=1)
    result = plan(mdp, np.arange(12), policy=worst.take, simulations=2000)
    assert (np.isfinite(result.action_values) == legal).all()
    assert mdp.gap(result.actions, start=worst) < 0.1


class Lock:
    """Each right digit in a row pays a little, and all six a lot. Nothing is left to chance."""

    action_count, gamma = 3, 1
    code = np.array([2, 0, 1, 1, 2, 0])

    def reset(self, count, rng):
        return np.zeros((count, 2), int)  # the digits given, and those that were right

    def step(self, states, actions, rng):
        is_right = (actions == self.code[states[:, 0]]) & (states[:, 0] == states[:, 1])
        after = states + np.column_stack([np.ones(len(states), int), is_right])
        return after, is_right + 10.0 * (after[:, 1] == 6), after[:, 0] == 6

    def observe(self, states):
        return states


def zeros(seen):
    return np.zeros(len(seen), int)


@pytest.mark.bounds
def test_with_no_chance_it_finds_the_best_line_and_its_exact_value():
    result = plan(Lock(), [[0, 0]], policy=zeros, simulations=1000)
    assert result.principal_variations == [Lock.code.tolist()]
    assert result.values.tolist() == [16]
    _, values, _, _ = copy = pickle.loads(pickle.dumps(result))
    assert (values, copy.principal_variations) == (16, result.principal_variations)


@pytest.mark.bounds
@pytest.mark.parametrize("policy", [zeros, None])
def test_the_subtree_is_reused_for_the_next_move(policy):
    first = plan(Lock(), [[0, 0], [0, 0], [2, 1]], policy=policy, simulations=1000)
    states = [[3, 3], [1, 1]]
    fresh = plan(Lock(), states, policy=policy, simulations=3)
    reused = plan(Lock(), states, policy=policy, simulations=3, reuse=first)
    assert reused.visits[0].sum() == fresh.visits[0].sum()
    assert reused.visits[1].sum() > 100
    assert reused.principal_variations[1] == Lock.code[1:].tolist() != fresh.principal_variations[1]
    assert plan(Lock(), [[2, 2]], policy=policy, simulations=3, reuse=reused).values == 14
    with pytest.raises(InputError, match="another simulator"):
        plan(Gamble(), [[0.0, 0]], reuse=first)


@pytest.mark.parametrize("policy", [zeros, None])
def test_milliseconds_are_a_budget(monkeypatch, policy):
    class Timed(Stormy):
        now = 0.0

        def monotonic(self):
            return self.now

        def step(self, states, actions, rng):
            self.now += 1e-4
            return super().step(states, actions, rng)

    task = Timed()
    monkeypatch.setattr(search, "time", task)
    plan(task, [0.0], simulations=1)
    task.now = 0
    assert plan(task, [0.0], policy=policy, rollout=2, ms=200).visits.sum() > 400
    assert 0.18 < task.now < 0.21


@pytest.mark.slow
def test_a_trained_agent_is_prior_and_value_by_object_or_by_path(tmp_path):
    mdp = random_mdp(0)
    agent = playout.train(mdp, tmp_path, rounds=3, workers=1)
    states = np.arange(12)
    by_object, by_path = (plan(mdp, states, policy=each, rollout=0) for each in (agent, tmp_path))
    assert (by_object.action_values == by_path.action_values).all()
    assert by_object.values == pytest.approx(mdp.optimal_values(), rel=0.05)
    assert mdp.gap(by_object.actions) < 0.01
    with pytest.raises(InputError, match="has 3 actions"):
        plan(random_mdp(0, actions=4), states, policy=agent)


def test_evaluate_plays_with_search_and_compares_with_the_policy_alone():
    result = evaluate(zeros, Lock(), 4, compare={"alone": zeros}, simulations=100)
    assert result.lead_over("alone").mean == 16


class Shell:
    """Peek at a cost or pass, and then name the cup that hides the ball."""

    action_count, gamma = 2, 1

    def reset(self, count, rng):
        return np.column_stack([np.zeros((count, 2), int), rng.integers(2, size=count)])

    def step(self, states, actions, rng):
        stage, has_peeked, cup = states.T
        rewards = np.where(stage == 0, -0.25 * actions, actions == cup)
        return np.column_stack([stage + 1, has_peeked | actions, cup]), rewards, stage == 1

    def observe(self, states):
        return np.column_stack([states[:, 0], np.where(states[:, 1], states[:, 2], -1)])


class FairShell(Shell):
    def resample(self, states, rng):
        states[:, 2] = np.where(states[:, 1], states[:, 2], rng.integers(2, size=len(states)))
        return states


@pytest.mark.parametrize("policy", [zeros, None])
def test_stored_luck_is_refused_unless_it_is_resampled_or_may_be_seen(policy):
    states = [[0, 0, 0], [0, 0, 1]]
    with pytest.raises(SimulatorError, match=r"resample.*peek=True"):
        plan(Shell(), states, policy=policy)
    with pytest.raises(SimulatorError, match="resample"):
        evaluate(policy, Shell(), simulations=10)
    assert plan(Shell(), states, policy=policy, peek=True).values.tolist() == [1, 1]
    fair = plan(FairShell(), states, policy=policy, simulations=4000)
    assert fair.actions.tolist() == [1, 1]
    assert fair.action_values == pytest.approx(np.array([[0.5, 0.75]] * 2), abs=0.08)


class Savings:
    """Take 1 now, or put it by for 3 in the next step. A state is what has been put by."""

    action_count = 2
    gamma = 1
    time_limit = 3

    def __init__(self, interest=3):
        self.interest = interest

    def reset(self, count, rng):
        return np.zeros(count, int)

    def step(self, states, actions, rng):
        return actions, self.interest * states + 1.0 - actions, np.zeros(len(states), bool)

    def observe(self, states):
        return states


@pytest.mark.parametrize("policy", ["random", lambda seen: np.ones(len(seen), int)])
def test_with_no_discount_evaluate_searches_only_to_the_time_limit(policy):
    assert playout.evaluate(policy, Savings(), 2, simulations=60).mean_return.mean == 7


def test_trees_are_reused_only_from_a_simulator_with_the_same_rules():
    last = playout.plan(Savings(), [0], simulations=50)
    same, other = (
        playout.plan(Savings(interest), [1], simulations=50, reuse=last) for interest in (3, 0)
    )
    assert same.visits.sum() > other.visits.sum() == 50


class Album:
    """Its states are large, and are kept outside their array."""

    action_count = 2

    def reset(self, rng):
        return bytes(2**20), 0

    def step(self, state, action, rng):
        return (state[0], state[1] + 1), 0.0, False

    def observe(self, state):
        return [state[1]]


def test_the_memory_of_a_tree_counts_what_its_states_refer_to():
    with pytest.raises(playout.InputError, match="one tree would take"):
        playout.plan(
            Album(), [Album().reset(None)], simulations=5000, depth=1, rollout=0, peek=True
        )
