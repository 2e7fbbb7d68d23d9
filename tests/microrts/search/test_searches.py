import copy
from collections import Counter

import numpy as np
import pytest

import playout
from playout import Order
from playout.microrts.search import budget, lsi, workspace
from playout.microrts.search.tree import CHILD, ROOT
from playout.runtime.memory import view
from tests.support import board

SEARCHES = ["naive-mcts", "naive-mcts:greedy=paper", "informed-mcts", "lsi"]


def crowded():
    return playout.play(
        "random-biased", "random-biased", "FourBasesWorkers8x8", max_cycles=100
    ).state


@pytest.mark.parametrize("spec", SEARCHES)
@pytest.mark.parametrize("player", [0, 1])
def test_it_takes_a_win_that_will_not_wait(spec, player):
    state = board(("Light", player, 2, 2, 0, 1), ("Heavy", 1 - player, 3, 2, 0, 2), stocks=(0, 0))
    state.issue(1 - player, [Order.wait(1, 2)])
    for seed in range(5):
        assert playout.make_bot(spec, seed).decide(state, player) == [Order.attack(0, 3, 2)]


@pytest.mark.parametrize(
    ("spec", "signature"),
    [*zip(SEARCHES, [0.04096524, 0.06304518, 0.09664358, 0.06527283], strict=True)],
)
def test_its_signature(spec, signature):
    """A change that moves this changes the games of every seed, so measure the results again."""
    best = playout.make_bot(spec).search(crowded(), 0).candidates[0]
    assert best.mean == pytest.approx(signature, abs=1e-7)


def test_it_expects_the_opponents_best_reply():
    """The Worker is cornered: only a Heavy that fails to attack would let it live."""
    state = board(("Worker", 0, 0, 0), ("Heavy", 1, 1, 0), size=(4, 1), stocks=(0, 0))
    result = playout.make_bot("naive-mcts:playouts=3000,horizon=0,evaluation=true").search(state, 0)
    assert result.candidates[0].mean < -0.9


@pytest.mark.parametrize("spec", SEARCHES)
def test_a_decision_is_whole_fits_repeats_and_leaves_the_state_alone(spec):
    state = crowded()
    before = state.position()
    bot = playout.make_bot(spec, seed=1)
    twin = copy.deepcopy(bot)
    result = bot.search(state, 0)
    assert state.position() == before
    assert [order.unit for order in result.orders] == [unit.id for unit in state.free_units(0)]
    assert result.candidates[0].orders == result.orders
    assert [arm.order for arm in result.arms] == [
        o for u in state.free_units(0) for o in state.legal_orders(u)
    ]
    for candidate in result.candidates:
        trial = state.clone()
        for order in candidate.orders:
            assert trial.fits(order)
            trial.issue(0, [order])
    assert twin.search(state, 0) == result != playout.make_bot(spec, seed=2).search(state, 0)
    state.issue(0, result.orders)
    assert bot.decide(state, 0) == []


@pytest.mark.bounds
def test_root_statistics_add_up():
    state = crowded()
    result = playout.make_bot("naive-mcts:playouts=5000").search(state, 0)
    assert result.playouts == sum(each.visits for each in result.candidates) == 5000
    assert len({tuple(each.orders) for each in result.candidates}) == len(result.candidates)
    assert result.candidates[0].visits == max(each.visits for each in result.candidates)
    for arm in result.arms:
        holders = [each for each in result.candidates if arm.order in each.orders]
        assert arm.visits == sum(each.visits for each in holders)
        assert arm.mean * arm.visits == pytest.approx(
            sum(each.mean * each.visits for each in holders)
        )


def test_every_node_keeps_its_best_child_first_and_its_depth_within_the_limit():
    bot = playout.make_bot("naive-mcts:playouts=3000,depth=4")
    bot.decide(playout.load_state("OneBaseWorker8x8"), 0)
    space = bot._space
    waiting = [ROOT]
    depths = set()
    while waiting:
        node = space.node(waiting.pop())
        depths.add(int(node["depth"]))
        if node["child_count"]:
            children = view(space.tree, CHILD, node["child_count"], node["children"]).tolist()
            assert children[0] == max(children, key=lambda child: (child[0], -child[1]))
            waiting += [offset for _, offset in children]
    assert depths == {0, 1, 2, 3, 4}


def test_javas_rule_tries_every_action_first_and_the_papers_follows_the_prior(model):
    state = board(("Worker", 0, 2, 2), ("Base", 1, 5, 5), stocks=(10, 0))
    count = len(state.legal_orders(0))
    spec = f"naive-mcts:epsilon0=1,epsilon_local=1,playouts={count}"
    java = playout.make_bot(spec, tree=model).search(state, 0)
    assert [arm.visits for arm in java.arms] == [1] * count
    spec = "naive-mcts:epsilon0=1,epsilon_local=1,playouts=8000,greedy=paper"
    paper = playout.make_bot(spec, tree=model).search(state, 0)
    prior = [*playout.probabilities(model, state, 0).values()]
    assert [arm.prior for arm in paper.arms] == pytest.approx(prior)
    assert [arm.visits / 8000 for arm in paper.arms] == pytest.approx(prior, abs=0.02)


def test_the_papers_rule_breaks_ties_at_random():
    state = board(("Light", 0, 2, 2), ("Base", 1, 5, 5))
    bot = playout.make_bot("naive-mcts:epsilon_local=0,playouts=1,greedy=paper")
    counts = Counter(bot.decide(state, 0)[0] for _ in range(1000))
    assert len(counts) == 5
    assert min(counts.values()) > 150


@pytest.mark.parametrize(("evaluation", "own_base"), [("java", 0), ("true", 400 * 0.4**0.5)])
def test_values_are_discounted_evaluations(evaluation, own_base):
    state = board(("Base", 0, 0, 0, 0, 4), ("Barracks", 0, 2, 0), ("Base", 1, 5, 5), stocks=(0, 0))
    result = playout.make_bot(f"naive-mcts:playouts=1,evaluation={evaluation}").search(state, 0)
    own = own_base + 200
    assert result.candidates[0].mean == pytest.approx((2 * own / (own + 400) - 1) * 0.99**10)


@pytest.mark.bounds
def test_a_tree_grows_without_changing_the_search_and_then_stops_growing(monkeypatch):
    state = crowded()
    bot = playout.make_bot("naive-mcts:playouts=8000")
    first = bot.search(state, 0)
    assert len(bot._space.tree) > workspace._FIRST_TREE_BYTES
    bot.reset(0)
    assert bot.search(state, 0) == first

    monkeypatch.setattr(workspace, "MAX_TREE_BYTES", workspace._FIRST_TREE_BYTES)
    bot = playout.make_bot("naive-mcts:playouts=8000")
    assert sum(each.visits for each in bot.search(state, 0).candidates) == 8000
    assert bot._space.header["used"] <= len(bot._space.tree) == workspace._FIRST_TREE_BYTES


def test_lsi_spends_its_budget_as_java_does():
    assert lsi.candidate_count(125) == 16
    assert lsi.halving_plan(125, 16) == [(16, 2), (8, 4), (4, 7), (2, 16)]
    state = crowded()
    result = playout.make_bot("lsi").search(state, 0)
    assert [each.visits for each in result.candidates] == [29] * 2 + [13] * 2 + [6] * 4 + [2] * 8
    assert result.candidates[0].mean >= result.candidates[1].mean
    for unit in state.free_units(0):
        arms = [arm for arm in result.arms if arm.order.unit == unit.id]
        assert sum(arm.visits for arm in arms) == 375
        weights = np.array([arm.mean for arm in arms]) - min(arm.mean for arm in arms) + 0.01
        assert [arm.prior for arm in arms] == pytest.approx(weights / weights.sum())


@pytest.mark.parametrize("name", ["lsi", "naive-mcts"])
def test_any_small_budget_is_kept(name):
    state = crowded()
    for playouts in range(1, 40):
        result = playout.make_bot(f"{name}:playouts={playouts}").search(state, 0)
        assert playouts / 2 <= result.playouts <= playouts
    assert playout.make_bot(name).search(state, 0, deadline=0).orders


@pytest.mark.parametrize("spec", ["lsi:ms=50", "lsi:ms=50,split=0", "naive-mcts:ms=50"])
def test_a_time_budget_is_used_and_kept(spec, monkeypatch):
    """On a clock that only playouts advance, by 0.01 ms each."""
    bot = playout.make_bot(spec)
    clock = [0.0]
    run = bot._run

    def timed_run(playouts):
        clock[0] += playouts * 1e-5
        run(playouts)

    monkeypatch.setattr(bot, "_run", timed_run)
    monkeypatch.setattr(budget.time, "monotonic", lambda: clock[0])
    assert 4800 < bot.search(crowded(), 0).playouts <= 5000


def test_search_beats_its_own_playout_policy():
    result = playout.tournament("naive-mcts:playouts=100", "random-biased", "basesWorkers8x8", 4)
    assert result.standings.tally("random-biased").score < 0.1


@pytest.mark.bounds
def test_the_filter_zeroes_its_share_of_the_priors_but_never_the_wait():
    state = board(("Light", 0, 2, 2), ("Base", 1, 5, 5))
    bot = playout.make_bot("naive-mcts:playouts=20,filter=0.25")
    counts = Counter(
        arm.order for _ in range(800) for arm in bot.search(state, 0).arms if arm.prior
    )
    assert counts.pop(Order.wait(0)) == 800
    assert [*counts.values()] == pytest.approx([800 * (1 - 1.25 / 4)] * 4, rel=0.1)
