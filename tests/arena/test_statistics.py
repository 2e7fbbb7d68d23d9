import numpy as np
import pyarrow as pa
import pytest

from playout import Sprt
from playout.arena.ratings import expected_score, rate
from playout.arena.scores import Standings, Tally


def simulate(rng, elos, games):
    rows = [
        {
            "player0": a,
            "player1": b,
            "game": game,
            "map": "m",
            "cycles": 1,
            "digest": rng.integers(2**62),
        }
        | {"winner": int(rng.random() > expected_score(elos[a] - elos[b]))}
        for a in elos
        for b in elos
        for game in range(games * (a != b))
    ]
    return pa.Table.from_pylist(rows)


def test_the_interval_is_wilsons():
    assert Tally(81, 0, 182, 263).interval() == pytest.approx((0.2553, 0.3662), abs=1e-4)
    assert Tally(0, 0, 20, 20).interval() == pytest.approx((0, 0.1611), abs=1e-4)


def test_rating_intervals_cover_the_truth_about_as_often_as_they_say():
    rng, truth = np.random.default_rng(0), {"a": 200, "b": -50, "c": -150}
    ratings = [rate(Standings(simulate(rng, truth, 30))) for _ in range(100)]
    covered = [
        abs(each[bot].elo - truth[bot]) < each[bot].margin for each in ratings for bot in truth
    ]
    assert 0.9 < np.mean(covered) < 0.99


@pytest.mark.parametrize(("lead", "wrong"), [(0, "H1"), (100, "H0")])
def test_the_sequential_test_keeps_its_error_rates(lead, wrong):
    rng, errors = np.random.default_rng(1), 0
    for _ in range(60):
        games = simulate(rng, {"a": lead, "b": 0}, 300).sort_by("game")
        verdicts = (
            Sprt(0, 100).judge(games[:count], "a", "b").accepted for count in range(20, 601, 20)
        )
        errors += next(filter(None, verdicts)) == wrong
    assert errors <= 7


def test_a_tally_sums_the_pairings_that_are_asked_for():
    rng = np.random.default_rng(2)
    tables = [simulate(rng, dict.fromkeys("abc", 0), count).drop_columns("map") for count in (2, 3)]
    standings = Standings(
        pa.concat_tables(
            table.append_column("map", [[name] * len(table)])
            for name, table in zip("mn", tables, strict=True)
        )
    )
    for opponents in (None, [], "b", ["b", "c", "b"], ["nobody"]):
        for where in (None, "m", "n", "nowhere"):
            parts = (
                tally
                for pairing, tally in standings.tallies.items()
                if pairing.bot == "a" and where in (None, pairing.map)
                if not opponents or pairing.opponent in opponents
            )
            assert standings.tally("a", opponents, where) == sum(parts, Tally())
    assert (standings.tally("a").games, standings.tally("a", "b", "n").games) == (20, 6)
