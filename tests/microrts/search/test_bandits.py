import math

import numpy as np
import pytest
from numba import njit

import playout
from playout import InputError, Kind, uniform
from tests.support import board

pytestmark = pytest.mark.bounds
START = playout.load_state("TwoBasesWorkers8x8")


def priors(options):
    arms = playout.make_bot(f"informed-mcts:playouts=1,{options}").search(START, 0).arms
    return np.array([arm.prior for arm in arms if arm.order.unit == START.units(0)[1].id])


def test_temperature_and_a_uniform_share_shape_the_prior():
    plain = priors("temperature=1")
    assert priors("temperature=2") == pytest.approx(plain**0.5 / (plain**0.5).sum())
    assert priors("uniform=0.25") == pytest.approx(0.75 * plain + 0.25 / len(plain))
    assert priors("temperature=0.01").max() == pytest.approx(1)


def test_puct_follows_its_formula():
    """With no playout cycles and no depth, every value is the same, so only the priors count."""
    state = board(("Worker", 0, 2, 2), ("Worker", 1, 5, 5), stocks=(0, 0))
    spec = "informed-mcts:bandit=puct,playouts=200,epsilon0=1,depth=1,horizon=0"
    arms = playout.make_bot(spec).search(state, 0).arms
    visits = [0] * len(arms)
    for done in range(200):
        scores = [
            arm.prior * math.sqrt(done + 1) / (1 + n) for arm, n in zip(arms, visits, strict=True)
        ]
        visits[np.argmax(scores)] += 1
    assert [arm.visits for arm in arms] == visits
    assert len(set(visits)) > 2


@pytest.mark.parametrize("seed", range(4))
def test_puct_finds_the_kill_and_never_tries_what_does_not_fit(seed):
    state = board(("Worker", 0, 2, 2), ("Worker", 1, 3, 2), ("Worker", 0, 1, 1))
    state.issue(0, [playout.Order.move(2, 1)])
    state.issue(1, [playout.Order.wait(1, 6)])  # so an attack wins the game
    result = playout.make_bot("naive-mcts:bandit=puct,exploration=2,playouts=300", seed).search(
        state, 0
    )
    assert [order.kind for order in result.orders] == [Kind.ATTACK]
    assert {bool(arm.visits) for arm in result.arms if not state.fits(arm.order)} == {False}


@njit
def careless(arms, weights, rng):
    for index in range(len(arms)):
        weights[index] = (np.nan, -1.0, np.inf, 1.0)[int(4 * uniform(rng))]


@pytest.mark.slow
def test_a_users_bandit_can_be_named_in_a_spec_and_cannot_break_the_rules():
    spec = "naive-mcts:playouts=30,bandit=tests.microrts.search.test_bandits.careless"
    replay = playout.play(spec, "passive", "FourBasesWorkers8x8", max_cycles=200).replay
    for state, orders in replay.turns():
        for order in orders:
            assert state.fits(order)


@pytest.mark.parametrize(
    ("bandit", "cause"),
    [("ptuc", "did you mean 'puct'"), ("math.sqrt", "njit"), ("a.b", "No module")],
)
def test_a_wrong_bandit_is_named(bandit, cause):
    with pytest.raises(InputError, match=cause):
        playout.make_bot(f"naive-mcts:bandit={bandit}")


@njit
def share(part, whole):
    return part / whole


@njit(inline="always")
def ordinary(arms, weights, rng):
    """It allocates, takes the last arm by a negative index, and may divide by zero."""
    weights[:] = np.zeros(len(arms))
    weights[-1] = share(3.0, len(arms) - 2.0)


@pytest.mark.slow
def test_a_users_bandit_gets_numbas_ordinary_behaviour():
    state = board(("Light", 0, 2, 2), ("Light", 1, 5, 5))
    bot = playout.make_bot("naive-mcts:playouts=50,epsilon0=1,depth=1", bandit=ordinary)
    assert [arm.visits for arm in bot.search(state, 0).arms] == [0, 0, 0, 0, 50]
    with pytest.raises(ZeroDivisionError):
        share(1.0, 0.0)
    with pytest.raises(ZeroDivisionError):
        bot.decide(board(("Light", 0, 0, 0), ("Light", 1, 5, 0), size=(6, 1)), 0)


def test_a_bandit_that_does_not_compile_is_named_in_a_line():
    @njit
    def misspelt(arms, weights, rng):
        weights[0] = arms[0].vists

    @njit
    def mistyped(arms, weights, rng):
        weights[0] = weights.largest()

    with pytest.raises(InputError, match="misspelt: an arm has no field 'vists'"):
        playout.make_bot("naive-mcts", bandit=misspelt)
    with pytest.raises(InputError, match=r"mistyped: .*largest.*test_bandits\.py.*\d$"):
        playout.make_bot("naive-mcts", bandit=mistyped)
