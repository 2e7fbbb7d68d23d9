import shutil
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np
import pytest

import playout
from playout import InputError
from playout.learning.checkpoints import load_checkpoint
from playout.microrts.formats.models import BUNDLED_MODELS
from playout.microrts.models import network_fitting
from playout.microrts.training.self_play_options import SelfPlayOptions
from tests.support import run_cli

TINY = {"maps": "basesWorkers8x8", "playouts": 4, "games": 1, "episodes": 2, "max_cycles": 150}
TINY |= {"value_games": 20}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("self-play")
    return folder, playout.train("rts", folder, rounds=3, workers=2, **TINY)


def figures(model):
    return [{key: each for key, each in row.items() if key != "seconds"} for row in model.metrics]


@pytest.mark.slow
def test_a_run_leaves_a_model_that_bots_can_use(run):
    folder, model = run
    assert [row["round"] for row in model.metrics] == [0, 1, 2, 3]
    assert playout.load_model(folder).digest == model.digest
    assert (folder / "curves.png").exists()
    opponents = set(playout.load_results(folder / "games" / "0003")["player1"].to_pylist())
    assert {"teacher", "round 1", "light-rush"} < opponents
    assert playout.play(f"self-taught:model={folder},playouts=20", "passive").winner == 0
    with pytest.raises(InputError, match="self-taught:model="):
        playout.load_policy(folder)


@pytest.mark.slow
def test_one_round_of_search_teaches_a_uniform_policy_to_win():
    first = network_fitting.new_network(playout.load_table(), False, np.random.default_rng(0))
    uniform = playout.NeuralModel(first)
    options = {"maps": "OneBaseWorker8x8", "playouts": 50, "games": 2, "max_cycles": 600}
    taught = playout.train("rts", initial_policy=uniform, rounds=1, **TINY | options)
    bot, opponent = (playout.make_bot("policy", model=each) for each in (taught, uniform))
    result = playout.tournament({"taught": bot}, {"uniform": opponent}, options["maps"], 50)
    low, _ = result.standings.tally("taught").interval()
    assert low > 0.7


@pytest.mark.slow
def test_a_resumed_run_on_other_workers_is_the_same(run, tmp_path):
    folder, model = run
    shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    for number in (2, 3):
        (tmp_path / "rounds" / f"000{number}.safetensors").unlink()
    shutil.rmtree(tmp_path / "games" / "0003")  # so one round's games are there, and one's not
    again = playout.train("rts", tmp_path, rounds=3, workers=1, **TINY)
    assert (again.digest, figures(again)) == (model.digest, figures(model))
    with pytest.raises(InputError, match="playouts=4, not 5"):
        playout.train("rts", tmp_path, rounds=3, **TINY | {"playouts": 5})


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("rts --algorithm dpi", "expected fbts"),
        ("rts --depth 3", "unknown option 'depth'"),
        ("rts --initial-policy worker-rush", "neural model"),
        ("moba --algorithm fbts --workers 2", "no option workers"),
    ],
)
def test_options_that_do_not_apply_are_refused(arguments, cause, tmp_path):
    result = run_cli("train", *arguments.split(), "--out", tmp_path)
    assert (result.returncode, cause in result.stderr) == (2, True)


@pytest.mark.slow
def test_a_broken_round_goes_on_even_if_fitting_does_not_repeat(run, tmp_path, monkeypatch):
    """As on a GPU."""
    shutil.copytree(run[0] / "games", tmp_path / "games")
    monkeypatch.setattr(network_fitting, "_PRECISION", 11.0)
    assert playout.train("rts", tmp_path, rounds=1, **TINY).round == 1


@pytest.mark.slow
def test_the_bundled_model_was_trained_with_the_defaults():
    stored = load_checkpoint(BUNDLED_MODELS["self-taught"]).about
    defaults = msgspec.structs.asdict(SelfPlayOptions())
    assert (stored["round"], [*stored["settings"]["maps"]][8:]) == (
        defaults["rounds"],
        defaults["maps"].split("+")[1:],
    )
    for key in defaults.keys() - {"rounds", "maps", "table"}:
        assert stored["settings"][key] == defaults[key]
    standings = playout.tournament("self-taught:playouts=100", "worker-rush").standings
    assert standings.tally("worker-rush").score < 0.25


@pytest.mark.parametrize("name", ["games", "value_games"])
def test_absurd_numbers_of_games_are_refused_at_once(name):
    with pytest.raises(InputError, match=name):
        playout.train("rts", **{name: 10**9})


def test_a_map_with_one_player_is_refused():
    start = playout.load_state(TINY["maps"]).position()
    lonely = replace(start, units=tuple(unit for unit in start.units if unit.player != 1))
    with pytest.raises(InputError, match="both players"):
        playout.train("rts", maps=[playout.State(lonely, playout.load_table())])


@pytest.mark.slow
def test_games_left_on_other_maps_are_not_learned_from(run, tmp_path):
    shutil.copytree(run[0] / "games" / "0000", tmp_path / "games" / "0000")
    replays = tmp_path / "games" / "0000" / "replays"
    other = playout.play("worker-rush", "light-rush", map="OneBaseWorker8x8").replay
    playout.save_replay(replace(other, bots=("teacher", "light-rush")), replays / "other.replay")
    playout.train("rts", tmp_path, rounds=1, **TINY)
    fresh, again = (
        playout.load_model(folder / "rounds" / "0001.safetensors") for folder in (run[0], tmp_path)
    )
    assert again.digest == fresh.digest


@pytest.mark.slow
def test_a_run_of_the_first_release_goes_on_from_a_broken_round(tmp_path):
    shutil.copytree(Path(__file__).with_name("stored") / "rts", tmp_path, dirs_exist_ok=True)
    for _ in range(2):
        assert len(playout.train("rts", tmp_path, rounds=2, **TINY).metrics) == 3
    old, new = (playout.load_results(tmp_path / "games" / each) for each in ("0002-old-1", "0002"))
    assert len(old) == len(new) > 0
