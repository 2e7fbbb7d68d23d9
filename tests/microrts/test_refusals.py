"""The errors that the docstrings of microRTS's public names promise."""

from dataclasses import replace

import pytest

import playout
from playout import InputError, Order, State, UnitTable, UnitType
from playout.microrts.engine.position import RunningOrder
from tests.support import board

PILE = 2  # its ID


@pytest.fixture
def state():
    return board(("Worker", 0, 1, 1), ("Worker", 1, 4, 4), ("Resource", -1, 0, 0, 5))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"stocks": (1, 2, 3)}, "two stocks"),
        ({"running": (RunningOrder(Order.wait(PILE), 0),)}, "belongs to no player"),
    ],
)
def test_an_impossible_position(state, changes, cause):
    with pytest.raises(InputError, match=cause):
        State(replace(state.position(), **changes))


def test_a_later_position_on_another_map(state):
    with pytest.raises(InputError, match="not the one that the game began on"):
        state.followed_by(board(("Worker", 0, 1, 1), walls=[(3, 3)]).position())


def test_a_pile_takes_no_orders_and_has_no_features(state):
    assert state.legal_orders(PILE) == []
    assert not state.fits(Order.wait(PILE))
    with pytest.raises(InputError, match="belongs to no player"):
        playout.feature_values(state, PILE)
    with pytest.raises(InputError, match="belongs to no player"):
        playout.probabilities("worker-rush", state, PILE)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [({"name": " "}, "printable name"), ({"name": "A", "produces": ("A", "A")}, "product twice")],
)
def test_an_impossible_unit_type(fields, cause):
    with pytest.raises(InputError, match=cause):
        UnitType(**fields)


def test_too_many_walls():
    with pytest.raises(InputError, match="share of walls"):
        playout.generate_map(8, 8, walls=0.5)


def test_a_trace_of_a_game_that_starts_with_orders_under_way(state, tmp_path):
    state.issue(0, [Order.wait(0)])
    result = playout.play("passive", "passive", state, max_cycles=20)
    with pytest.raises(InputError, match="orders under way"):
        playout.save_replay(result, tmp_path / "game.xml")
    assert list(tmp_path.iterdir()) == []


def test_a_replay_of_the_other_game(games, tmp_path):
    playout.save_replay(games[0], path := tmp_path / "game.replay")
    assert playout.load_replay(path, kind=playout.Replay).end == games[0].end
    with pytest.raises(InputError, match=r"game\.replay: it is no replay of the MOBA"):
        playout.load_replay(path, kind=playout.MobaReplay)
    with pytest.raises(InputError, match="kind is"):
        playout.load_replay(path, kind="moba")


def test_games_under_tables_with_other_actions_in_one_dataset(games):
    types = [replace(each, attack_range=2 * each.attack_range) for each in games[0].table.types]
    other = playout.play("random", "random", table=UnitTable(types), max_cycles=50)
    with pytest.raises(InputError, match="game 2: its unit table has other types or ranges"):
        playout.load_dataset([games[0], other])


@pytest.mark.parametrize(
    ("features", "folds", "cause"), [("fs2", 1, "two folds"), ("neural", 2, "no features")]
)
def test_selecting_features_that_cannot_be_selected(games, features, folds, cause):
    with pytest.raises(InputError, match=cause):
        playout.learn(playout.load_dataset(games[:2], features), folds=folds, select=True)


def test_a_search_with_no_free_unit_has_no_candidates(state):
    state.issue(0, [Order.wait(0)])
    assert playout.make_bot("lsi").search(state, 0) == playout.SearchResult([], 0, [], [])
