from collections import Counter

import pytest

import playout
from playout import Direction, Kind, Order
from tests.support import RUSHES, board

DRAWS = 6000
FORK = ("Worker", 0, 1, 1), ("Resource", -1, 0, 1, 9), ("Worker", 1, 1, 0), ("Worker", 1, 3, 1)


def shares(bot, state):
    counts = Counter(order for _ in range(DRAWS) for order in bot.decide(state, 0))
    return {order: count / DRAWS for order, count in counts.items()}


def reserved_fork():
    state = board(*FORK)
    state.issue(1, [Order.move(3, Direction.LEFT)])
    return state


def expected(weights, state, redraws):
    fitting = {order: weight for order, weight in weights.items() if state.fits(order)}
    if not redraws:
        fitting[Order.wait(0)] += sum(weights.values()) - sum(fitting.values())
    return {order: weight / sum(fitting.values()) for order, weight in fitting.items()}


def assert_near(found, wanted):
    assert set(found) <= set(wanted)
    assert {order: found.get(order, 0) for order in wanted} == pytest.approx(wanted, abs=0.025)


def test_random_draws_uniformly_among_what_fits():
    state = reserved_fork()
    wanted = expected(dict.fromkeys(state.legal_orders(0), 1), state, redraws=True)
    assert_near(shares(playout.make_bot("random"), state), wanted)


def test_random_biased_draws_once():
    state = reserved_fork()
    weights = {
        each: 5 if each.kind in (Kind.ATTACK, Kind.HARVEST) else 1 for each in state.legal_orders(0)
    }
    assert_near(shares(playout.make_bot("random-biased"), state), expected(weights, state, False))


@pytest.mark.parametrize("sampler", ["java", "paper"])
def test_a_model_policy_draws_by_its_probabilities(games, sampler):
    model = playout.learn(playout.load_dataset(games, player=0), folds=1).model
    state = reserved_fork()
    wanted = expected(playout.probabilities(model, state, 0), state, redraws=sampler == "paper")
    assert_near(shares(playout.make_bot(f"policy:sampler={sampler}", model=model), state), wanted)


@pytest.mark.parametrize(("sampler", "second_share"), [("java", 1 / 4), ("paper", 3 / 8)])
def test_only_the_papers_sampler_treats_rivals_for_a_cell_alike(sampler, second_share):
    units = ("Light", 0, 0, 0), ("Light", 0, 2, 0), ("Base", 1, 5, 5)
    state = board(*units, walls={(0, 1), (2, 1), (3, 0)})
    found = shares(playout.make_bot(f"policy:model=random-biased,sampler={sampler}"), state)
    assert found[Order.move(1, Direction.LEFT)] == pytest.approx(second_share, abs=0.025)


def test_while_a_player_is_overcommitted_random_biased_only_waits():
    bases = [("Base", 1, x, 5) for x in (0, 2, 4)]
    state = board(("Worker", 0, 1, 1), *bases, stocks=(5, 2))
    state.issue(1, [Order.produce(unit, Direction.UP, "Worker") for unit in (1, 2, 3)])
    assert shares(playout.make_bot("random-biased"), state) == {Order.wait(0): 1}


@pytest.mark.parametrize("spec", [*RUSHES, "random", "random-biased", "passive", "policy"])
def test_a_bot_plays_the_same_game_from_python_as_inside_the_kernel(spec):
    class Relay:
        def __init__(self):
            inner = playout.make_bot(spec)
            self.reset = inner.reset
            self.decide = inner.decide
            self.observe = inner.observe

    inside, outside = (
        playout.play("light-rush", bot, "ThreeBasesWorkers12x12", 7) for bot in (spec, Relay())
    )
    assert inside.replay.orders.tolist() == outside.replay.orders.tolist()
    assert (inside.winner, inside.cycles) == (outside.winner, outside.cycles)
