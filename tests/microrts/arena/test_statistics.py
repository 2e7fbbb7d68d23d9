"""Intervals and sequential tests, on seeded simulations and on real games."""

import random
from functools import cache
from itertools import combinations

import numpy as np
import pyarrow as pa
import pytest
from scipy.stats import binom

import playout
from playout import Sprt, tournament
from playout.microrts.arena.ratings import expected_score, rate
from playout.microrts.arena.results import stamped
from playout.microrts.arena.scores import Standings, Tally
from playout.microrts.arena.sequential import Trial, looks
from playout.report.standings import tournament_tables
from playout.report.summary import summarise
from playout.runtime.statistics import log_likelihood_ratio
from tests.microrts.arena.rogues import Gambler
from tests.support import RUSHES

SMALL = "basesWorkers8x8"
# How many different games end in the first bot's loss, a draw and its win. A bot that forfeits in
# its first cycle always loses the very same game.
VARIETY = {
    "often": (2, 1, 1),
    "rarely": (300, 300, 300),
    "never": (2**60, 2**60, 2**60),
    "forfeits": (1, 2**60, 2**60),
}


def simulate(rng, scores, games, variety="never", draws=0.0, seat_lead=0.0):
    """Results of pairings with these true scores, with `games` games from each seat."""
    tables = []
    for (bot, opponent), score in scores.items():
        for seat, players in enumerate([(bot, opponent), (opponent, bot)]):
            wins = score - draws / 2 + seat_lead * (-1) ** seat
            halves = rng.choice(3, games, p=[1 - wins - draws, draws, wins])
            columns = {
                "map": ["m"] * games,
                "player0": [players[0]] * games,
                "player1": [players[1]] * games,
                "game": np.arange(games),
                "winner": pa.array(np.where(halves == 2, seat, 1 - seat), mask=halves == 1),
                "cycles": halves,
                "digest": rng.integers(np.take(VARIETY[variety], halves)),
            }
            tables.append(pa.table(columns))
    return pa.concat_tables(tables)


def match(wins, losses):
    winners = [0] * wins + [1] * losses
    names = {"map": "m", "player0": "a", "player1": "b"}
    return Standings(pa.Table.from_pylist([names | {"winner": each} for each in winners]))


@pytest.mark.slow
@pytest.mark.parametrize("variety", VARIETY)
def test_scores_and_ratings_are_covered_however_often_games_repeat(variety):
    rng = np.random.default_rng(0)
    elos = {"a": 200, "b": -50, "c": -150}
    scores = {(a, b): expected_score(elos[a] - elos[b]) for a, b in combinations(elos, 2)}
    covered = []
    for _ in range(100):
        standings = Standings(simulate(rng, scores, 60, variety, draws=0.05, seat_lead=0.05))
        truths = [*scores.values(), *elos.values()]
        ratings = rate(standings)
        intervals = [standings.tally(*pair).interval() for pair in scores]
        intervals += [(ratings[bot].low, ratings[bot].high) for bot in elos]
        covered.append([low < x < high for x, (low, high) in zip(truths, intervals, strict=True)])
    of_scores, of_ratings = np.reshape(covered, (-1, 2, 3)).mean(axis=(0, 2))
    assert 0.93 <= of_scores < 0.995
    assert 0.93 <= of_ratings < 0.995


@pytest.mark.parametrize("games", [2, 10, 40])
def test_a_rating_is_covered_with_few_games_and_at_any_lead(games):
    ratings = [rate(match(wins, games - wins))["a"] for wins in range(games + 1)]
    for elo in range(0, 700, 2):
        chances = binom.pmf(range(games + 1), games, expected_score(2 * elo))
        assert chances @ [each.low <= elo <= each.high for each in ratings] >= 0.93


def test_an_unbeaten_bot_is_rated_surely_above_its_opponent():
    assert 0 < rate(match(10, 0))["a"].low < rate(match(100, 0))["a"].low


def test_ratings_are_covered_where_results_go_in_circles():
    rng = np.random.default_rng(1)
    scores = {("a", "b"): 0.9, ("b", "c"): 0.9, ("c", "a"): 0.9}
    ratings = [rate(Standings(simulate(rng, scores, 20))) for _ in range(40)]
    assert np.mean([each[bot].low < 0 < each[bot].high for each in ratings for bot in "abc"]) > 0.93


def first_verdict(test, results, games):
    results = results.sort_by("game")
    verdicts = (test.judge(results[: 2 * look], "a", "b") for look in looks(games, 1))
    return next(each.accepted for each in verdicts if each.accepted)


@pytest.mark.slow
@pytest.mark.parametrize(("lead", "wrong"), [(0, "H1"), (100, "H0")])
def test_the_sequential_test_errs_at_about_its_rates(lead, wrong):
    rng = np.random.default_rng(2)
    test = Sprt(0, 100, alpha=0.1, beta=0.1)
    errors = {}
    for variety in VARIETY:
        score = {("a", "b"): expected_score(lead)}
        runs = (simulate(rng, score, 500, variety, draws=0.1, seat_lead=0.1) for _ in range(60))
        errors[variety] = np.mean([first_verdict(test, run, 500) == wrong for run in runs])
    assert max(errors.values()) < 0.2
    assert 0.03 < np.mean([*errors.values()]) < 0.12


def stopping_points(test, lead, runs):
    """The wins and games at which simulated matches without draws end."""
    means = expected_score(test.elo0), expected_score(test.elo1)
    ratio = cache(lambda *counts: log_likelihood_ratio([0, 0.5, 1], counts, *means))
    bound = np.log((1 - test.beta) / test.alpha)
    rng = np.random.default_rng(4)
    for _ in range(runs):
        pairs = rng.binomial(2, expected_score(lead), 20_000)
        look = next(
            look
            for look in looks(len(pairs), 1)
            if abs(ratio(*np.bincount(pairs[:look], minlength=3))) >= bound
        )
        yield int(pairs[:look].sum()), 2 * look


@pytest.mark.slow
def test_a_score_is_covered_though_a_test_chose_when_to_stop():
    truth = expected_score(10)  # between the hypotheses, where stopping misleads most
    covered = []
    for wins, games in stopping_points(Sprt(0, 20), 10, runs=600):
        tallies = (Tally(wins, 0, games - wins, tested_games=count) for count in (0, games))
        covered.append([low < truth < high for low, high in map(Tally.interval, tallies)])
    plain, widened = np.mean(covered, axis=0)
    assert plain < 0.93 < widened


def test_a_tested_pairings_intervals_stay_widened_and_others_are_plain(tmp_path):
    bots = ["random-biased", "random"]
    options = {"maps": SMALL, "out": tmp_path}
    tested = tournament(bots, games=500, sprt=Sprt(0, 100), **options)
    plain = Standings(stamped(tested.games, {}))
    widened = plain.tally("random").interval(0.99)
    assert tested.standings.tally("random").interval() == pytest.approx(widened)
    assert tested.ratings["random"] == pytest.approx(rate(plain, 0.99)["random"])
    assert "widened" in tournament_tables(summarise(tested))[0].note
    later = tournament(["random", "passive"], **options).standings
    assert later.tally(*bots).tested_games == len(tested.games)
    assert later.tally("random", "passive").tested_games == 0


def test_a_match_that_was_broken_off_gets_no_verdict_from_some_of_its_maps():
    maps = [SMALL, "OneBaseWorker8x8"]
    bots = "worker-rush", "passive"
    games = tournament(bots, maps=maps).games
    trial = Trial(Sprt(), bots, tuple(maps), 1)
    assert trial.first_verdict(games).accepted == "H1"
    assert trial.first_verdict(games[:2]).accepted is None


@pytest.mark.parametrize(
    ("score", "variety", "right"), [(0.85, "often", "H1"), (0.28, "forfeits", "H0")]
)
def test_a_clear_lead_gets_its_verdict_though_games_repeat(score, variety, right):
    rng = np.random.default_rng(3)
    runs = (simulate(rng, {("a", "b"): score}, 500, variety) for _ in range(10))
    assert {first_verdict(Sprt(0, 30), run, 500) for run in runs} == {right}


@pytest.mark.slow
@pytest.mark.parametrize(("bot", "score", "right"), [("Mixed", 0.85, "H1"), ("Flaky", 0.28, "H0")])
def test_a_bot_that_often_repeats_a_game_gets_the_right_verdict(bot, score, right):
    bots = {"mine": f"python:bot=tests.microrts.arena.repeaters.{bot}", "other": "light-rush"}
    result = tournament(bots, maps="OneBaseWorker8x8", games=500, sprt=Sprt(0, 100), workers=1)
    low, high = result.standings.tally("mine").interval()
    assert result.verdict.accepted == right
    assert low < score < high


def test_two_scripts_under_fixed_rules_have_an_exact_result_and_a_verdict():
    bots = ["light-rush", "heavy-rush"]
    once = tournament(bots, games=1, sprt=Sprt())
    tally = once.standings.tally(bots[0])
    assert tally.interval() == (tally.score, tally.score)
    assert (once.verdict.accepted, once.verdict.exact) == ("H1", True)
    assert tournament(bots[::-1], games=1000, sprt=Sprt()).verdict[:4:3] == ("H0", 8)
    assert tournament(bots, games=3).ratings == once.ratings
    assert once.ratings[bots[0]].margin == 0
    assert "(exact)" in tournament_tables(summarise(once))[0].rows[0][1]


@pytest.mark.parametrize("rules", [{}, {"fog": True}, {"table": 2, "conflicts": 3}])
def test_what_is_called_exact_is_the_same_game_under_every_seed(rules):
    result = tournament(
        [*RUSHES, "passive"], maps=[SMALL, "TwoBasesWorkers12x12"], games=3, **rules
    )
    assert all(tally.is_exact for tally in result.standings.tallies.values())
    different = result.games.group_by(["map", "player0", "player1", "digest"]).aggregate([])
    assert 3 * len(different) == len(result.games)


@pytest.mark.parametrize("rules", [{"conflicts": 2}, {"table": 3}])
def test_random_rules_make_scripts_games_samples_and_a_test_ends(rules):
    bots = ["light-rush", "heavy-rush"]
    result = tournament(bots, maps=SMALL, games=2500, sprt=Sprt(0, 30), **rules)
    assert (result.verdict.accepted is not None, result.verdict.exact) == (True, False)
    assert len(result.games) < 4000
    assert result.standings.tally("light-rush").exact_games == 0


def test_a_bot_is_exact_by_what_it_is_and_not_by_its_name_or_equal_games():
    disguised = playout.make_bot("random")
    disguised.name = "light-rush"
    bots = {"worker-rush": "random", "heavy-rush": disguised, "mine": "ranged-rush"}
    standings = tournament(bots, "passive", SMALL, 2, max_cycles=1).standings
    assert [standings.tally(bot).is_exact for bot in bots] == [False, False, True]


def test_exact_games_count_towards_a_score_but_not_its_error():
    standings = tournament("light-rush", ["passive", "random-biased"], SMALL, 5).standings
    low, high = standings.tally("light-rush", "random-biased").interval()
    assert standings.tally("light-rush").interval() == pytest.approx(
        ((1 + low) / 2, (1 + high) / 2)
    )


def test_groups_that_never_met_are_not_ranked_together(tmp_path):
    tournament(["random", "passive"], maps=SMALL, max_cycles=400, out=tmp_path)
    result = tournament(RUSHES[:3], maps=SMALL, max_cycles=400, out=tmp_path)
    assert [rating.group for rating in result.ratings.values()] == [1, 1, 1, 2, 2]
    assert sum(result.ratings[bot].elo for bot in RUSHES[:3]) == pytest.approx(0, abs=1e-6)
    tables = [each for each in tournament_tables(summarise(result)) if "Standings" in each.title]
    assert [[row[0][:2] for row in table.rows] for table in tables] == [
        ["1.", "2.", "3."],
        ["1.", "2."],
    ]
    assert tables[1].title == "Group 2 of 2: Standings after 2 games"


def test_a_tally_sums_the_pairings_that_are_asked_for():
    rng = np.random.default_rng(2)
    tables = [
        simulate(rng, dict.fromkeys(combinations("abc", 2), 0.5), count).drop_columns("map")
        for count in (2, 3)
    ]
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


@pytest.mark.slow
@pytest.mark.parametrize("make", [random.Random, np.random.default_rng, np.random.RandomState])
def test_a_bot_object_that_does_not_seed_itself_plays_independent_games(make):
    games = tournament(Gambler(make()), "passive", SMALL, 5, max_cycles=2, workers=1).games
    assert len(set(games["digest"].to_pylist())) == 10


@pytest.mark.slow
def test_workers_do_not_repeat_the_draws_of_a_generator_that_is_seeded_on_import():
    bot = "python:bot=tests.microrts.arena.rogues.Gambler"
    alone, shared = (
        tournament(bot, "passive", SMALL, 5, max_cycles=2, workers=count).games["digest"]
        for count in (1, 2)
    )
    assert alone == shared
    assert len(set(shared.to_pylist())) == 10
