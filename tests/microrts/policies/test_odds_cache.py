from dataclasses import replace

import pytest

import playout
from tests.support import board

pytestmark = pytest.mark.bounds
SENSES = "fs2,stock,hp,enemy-direction,load:cell+0+1,cell+1+1"


def policy_for(features, games):
    if features is None:
        return "random-biased"
    return playout.learn(playout.load_dataset(games, features=features), folds=1).model


def melee(load=0, table=1):
    """Player 0 has a rich Worker, a Barracks and a Ranged with more than sixteen actions."""
    ring = [(x, y) for x in range(1, 6) for y in range(1, 6) if abs(x - 3) + abs(y - 3) > 1]
    enemies = [("Worker", 1, x, y) for x, y in ring[:14]]
    own = ("Ranged", 0, 3, 3), ("Worker", 0, 7, 7, load), ("Barracks", 0, 7, 5)
    return board(*own, ("Ranged", 0, 6, 0), *enemies, size=(9, 9), stocks=(11, 6), table=table)


@pytest.mark.parametrize("features", [None, "fs1", "fs2", SENSES])
def test_what_a_bot_has_searched_before_changes_no_search(features, games):
    rollout = policy_for(features, games)
    table = playout.load_table()
    types = (replace(each, produces=each.produces[:1]) for each in table.types)
    states = [next(each.states([min(150, each.cycles - 1)])) for each in games[:4]]
    states += [melee(), melee(1), melee(2), melee(table=replace(table, types=tuple(types)))]
    states += [playout.load_state("basesWorkers8x8", table=number) for number in (1, 2)]
    veteran = playout.make_bot("naive-mcts:playouts=300", rollout=rollout)
    for state in states:
        while not state.has_free_unit(0):
            state.step()
        veteran.reset(1)
        veteran.decide(state, 0)
        veteran.reset(0)
        fresh = playout.make_bot("naive-mcts:playouts=300", seed=0, rollout=rollout)
        assert veteran.search(state, 0) == fresh.search(state, 0)


@pytest.mark.parametrize("features", [None, "fs2"])
@pytest.mark.parametrize("crowd", [0, 14])
def test_playouts_draw_by_the_policys_odds(features, crowd, games):
    """Only if the Ranged shoots the one Base that is hurt does anything change in five cycles."""
    ring = [(x, y) for x in range(1, 6) for y in range(1, 6) if abs(x - 3) + abs(y - 3) > 1]
    bases = [("Base", 0, x, y, 0, 3) for x, y in ring[:crowd]]
    units = ("Ranged", 1, 3, 3), ("Base", 0, 3, 6, 1, 1), ("Base", 0, 0, 0), *bases
    state = board(*units, size=(7, 7), stocks=(0, 0))
    rollout = policy_for(features, games)
    shot = playout.Order.attack(0, 3, 6)
    wanted = 5 / (5 * (1 + crowd) + 5)
    if features:
        wanted = playout.probabilities(rollout, state, 0)[shot]
    spec = "naive-mcts:playouts=20000,depth=1,horizon=5,discount=1"
    mean = playout.make_bot(spec, rollout=rollout).search(state, 0).candidates[0].mean
    missed = playout.evaluation(state)
    state.issue(1, [shot])
    state.step(5)
    assert (missed - mean) / (missed - playout.evaluation(state)) == pytest.approx(wanted, abs=0.01)
