"""Agreement with what was recorded from Java's microRTS."""

import csv
import gzip
import json
import math

import numba
import numpy as np
import pytest

import playout
from playout.microrts.engine.copying import copy_state
from playout.microrts.engine.layout import as_state, living_units
from playout.microrts.engine.rules import as_rules
from playout.microrts.formats import schema
from playout.microrts.formats.maps import BUNDLED_MAPS
from playout.microrts.policies.odds_cache import ODDS_CACHE, as_odds_cache
from playout.microrts.policies.stochastic import BIASED, as_policy, compile_policy
from playout.microrts.search.evaluation import material
from playout.microrts.search.rollout import play_out
from playout.runtime.files import validate
from playout.runtime.memory import allocate
from tests.support import DATA, needs_data, spec_of

pytestmark = needs_data


def rows(name, **options):
    return list(csv.DictReader((DATA / "expected" / name).read_text().splitlines(), **options))


@pytest.mark.slow
@pytest.mark.parametrize("folder", ["upstream", "scripted", "random", "sloppy"])
def test_every_trace_replays(folder):
    traces = list((DATA / "traces" / folder).rglob("*.zip"))
    assert traces
    for trace in traces:
        playout.load_replay(trace)  # raises at the first board that differs


@pytest.mark.slow
def test_rushes_give_every_recorded_order():
    traces = list((DATA / "traces" / "scripted").glob("*.zip"))
    assert traces
    for trace in traces:
        _, first, second, version, conflicts = trace.stem.rsplit("-", 4)
        java = playout.load_replay(trace)
        assert java.table == playout.load_table(int(version[1]), int(conflicts[1]))
        ours = playout.play(
            spec_of(first), spec_of(second), java.initial_state(), max_cycles=java.cycles
        )
        assert ours.replay.orders.tolist() == java.orders.tolist(), trace.name


def test_rush_games_end_as_javas():
    for row in rows("rush-games.csv"):
        result = playout.play(spec_of(row["player0"]), spec_of(row["player1"]), row["map"])
        ours = (
            -1 if result.winner is None else result.winner,
            result.cycles,
            len(result.state.units()),
        )
        assert ours == (int(row["winner"]), int(row["cycles"]), int(row["units_left"])), row


def test_every_map_loads_and_the_bundled_ones_are_javas():
    states = {path.stem: playout.load_state(path) for path in (DATA / "maps").rglob("*.xml")}
    for path in BUNDLED_MAPS.values():
        ours = playout.load_state(path.stem)
        java = states[path.stem]
        assert [unit[1:] for unit in ours.units()] == [unit[1:] for unit in java.units()]
        assert (ours.stocks, ours.setting.terrain) == (java.stocks, java.setting.terrain)


def test_a_users_table_loads():
    table = playout.load_table(DATA / "TestUnitTypeTable.json")
    assert (table["Base"].hp, table["Worker"].harvest_time) == (50, 20)


def test_probes():
    names = "WR", "NaiveMCTS10000"
    models = {
        n: playout.load_model(DATA / f"models/ActionInterdependenceModel-{n}.xml") for n in names
    }
    lines = gzip.decompress((DATA / "expected" / "probes.jsonl.gz").read_bytes()).splitlines()
    assert lines
    for probe in map(json.loads, lines):
        doc = validate(probe["state"], schema.StateDoc)
        state = playout.State(schema.state_from(doc))
        assert playout.evaluation(state, 0) == pytest.approx(probe["evaluation"], abs=1e-5)
        free = {unit.id for player in (0, 1) for unit in state.free_units(player)}
        assert free == {unit["ID"] for unit in probe["units"]}
        for unit in probe["units"]:
            legal = [
                schema.order_from(unit["ID"], validate(a, schema.ActionDoc)) for a in unit["legal"]
            ]
            assert state.legal_orders(unit["ID"]) == legal
            for features in ("fs2", "fs3"):
                assert [*playout.feature_values(state, unit["ID"], features).values()] == unit[
                    features
                ]
            for name, model in models.items():
                ours = [*playout.probabilities(model, state, unit["ID"]).values()]
                assert ours == pytest.approx(unit[f"p_{name}"], abs=1e-5)


@numba.njit
def sample_playouts(rules, start, state, policy, odds_cache, count):
    values = np.empty(count)
    units = np.empty(count)
    for index in range(count):
        copy_state(as_state(state), as_state(start))
        play_out(
            as_rules(rules), as_state(state), as_policy(policy), as_odds_cache(odds_cache), 100
        )
        values[index] = material(as_rules(rules), as_state(state), 0, False)
        units[index] = living_units(as_state(state))
    return values, units


@pytest.mark.slow
def test_playouts_are_distributed_as_javas():
    count = 100_000
    for row in rows("playouts.tsv", delimiter="\t"):
        state = playout.load_state(DATA / "positions" / row["position"])
        memory = state.clone().buffer, compile_policy(BIASED), allocate(ODDS_CACHE.itemsize)
        values, units = sample_playouts(state.setting.rules, state.buffer, *memory, count)
        four_errors = 4 * math.sqrt(1 / count + 1 / int(row["playouts"]))
        assert (
            abs(values.mean() - float(row["mean_evaluation"])) < four_errors * values.std() + 1e-5
        )
        assert abs(units.mean() - float(row["mean_units"])) < four_errors * units.std()
        assert values.std() == pytest.approx(float(row["sd_evaluation"]), rel=0.03)


@pytest.mark.slow
def test_scores_of_the_bots_that_do_not_search_agree_with_javas():
    """`benchmarks/strength.py` covers the searches, which take minutes."""
    for row in rows("scores.csv"):
        if row["bot"] not in ("NaiveMCTS", "LSI"):
            result = playout.tournament(
                {"a": spec_of(row["bot"])}, {"b": spec_of(row["opponent"])}, games=20
            )
            ours = result.standings.tally("a")
            java = float(row["score"])
            games = int(row["games"])
            pooled = (ours.score * ours.games + java * games + 1) / (ours.games + games + 2)
            error = math.sqrt(pooled * (1 - pooled) * (1 / games + 1 / ours.games))
            assert abs(ours.score - java) < 3 * error, row


def test_a_model_from_javas_traces_informs_a_search_on_javas_map(tmp_path):
    training = playout.learn(playout.load_dataset(DATA / "traces" / "upstream" / "8x8"))
    assert training.log_likelihood > training.uniform_log_likelihood + 0.5
    playout.save_model(training.model, path := tmp_path / "light")
    spec = f"informed-mcts:playouts=50,tree={path},rollout={path}"
    assert playout.play(
        spec, "passive", DATA / "maps" / "NoWhereToRun9x8.xml", max_cycles=200
    ).cycles
