import io
import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import playout
from playout.experiments import action_models, moba, quickstart, sharpness
from playout.runtime.outputs import check_output
from tests.support import run_cli
from tests.tasks import random_mdp


@pytest.fixture
def result(run):
    def result(line):
        status, output, _ = run(f"{line} --json")
        assert status == 0
        return json.loads(output)

    return result


@pytest.mark.slow
def test_from_games_to_a_model_to_a_bot(result, run):
    cup = result(
        "tournament worker-rush --against random --games 2 --out cup --replays --csv cup.csv"
    )
    assert (cup["games"], cup["bots"][0]["name"], cup["bots"][0]["score"]) == (32, "worker-rush", 1)
    assert result("verify cup") == {"ok": True, "verified": 32, "difference": None}
    learned = result("learn cup --bot worker-rush --features fs2,hp --select --out m.safetensors")
    assert learned["folds"] == 10
    assert learned["uniform_log_likelihood"] < learned["log_likelihood"] < 0
    spec = "informed-mcts:playouts=20,tree=m.safetensors,rollout=m.safetensors"
    game = result(f"play {spec} passive --map basesworkers8x8 --seed 3 --save game.replay")
    assert (game["winner"], game["map"], game["seed"]) == (0, "basesWorkers8x8", 3)
    assert result("convert game.replay game.zip")["content"] == "recorded game"
    assert run("verify game.zip") == (0, "1 game replays exactly.\n", "")


@pytest.mark.parametrize(
    ("line", "text"),
    [
        ("play worker-rush light-rush", "Player 0 (worker-rush) wins at cycle 205."),
        ("tournament random passive light-rush", "1. light-rush"),
        ("tournament random-biased random --games 99 --sprt 0 50", "H1"),
        ("", "Commands:"),
        ("list", "epsilon0=0.4"),
        ("list maps", "basesWorkers16x16"),
        ("convert finetuned table.json", "unit table"),
    ],
)
def test_output_for_people(run, line, text):
    status, output, errors = run(line)
    assert (status, errors) == (0, "")
    assert text in output


def test_verify_exits_1_at_a_difference(run, games):
    playout.save_replay(replace(games[0], orders=games[0].orders[:40]), "cut.replay")
    status, _, errors = run("verify cut.replay")
    assert status == 1
    assert errors.startswith(f"cut.replay: cycle {games[0].cycles}: unit ")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("play random wroker-rush", "did you mean 'worker-rush'"),
        ("play random random --map OneBaseWorker8", "did you mean 'OneBaseWorker8x8'"),
        ("play random random --map a.xml", "a.xml: no such file"),
        ("play random random --map .", "directory"),
        ("play random random --seed -1", "seed"),
        ("play random random --table 7", "version"),
        ("play random random --max-cycles 0", "max_cycles"),
        ("play random random --save /dev/null/x.replay", "/dev/null/x.replay"),
        ("tournament random", "needs two bots"),
        ("tournament random passive --games 0", "number of games"),
        ("tournament random passive --workers 0", "workers"),
        ("tournament random passive --replays", "need a folder"),
        ("tournament random passive lsi --sprt 0 10", "exactly two"),
        ("learn missing", "missing: No such file"),
        ("learn .", "holds no replays"),
        ("verify missing.zip", "missing.zip"),
        ("convert basesWorkers8x8 out.zip", "a map is saved as"),
        ("convert worker-rush out.xml", "only in playout's format"),
        ("train mobba --out x", "did you mean 'moba'"),
        ("train moba:sniperr --out x", "did you mean 'sniper'"),
        ("train gym:CartPol-v1 --out x", "CartPole"),
        ("train gym:Pendulum-v1 --out x", "Discrete"),
        ("train no.such:thing --out x", "No module named"),
        ("train moba --out x --algorithm ppo", "fbts"),
        ("train moba --out x --gamma 1.5", "gamma"),
        ("train moba --out x --set root=5", "did you mean 'roots'"),
        ("evaluate .", "policy.safetensors"),
        ("experiment moba --out x --scale big", "unknown scale"),
        ("convert worker-rush mine.map", "only in playout's format"),
        ("play random random --save game.html", "saved as .replay"),
        ("play random random --map ~nobody-at-all/x.map", "no such file"),
        ("tournament random passive --csv /dev/null/x.csv", "x.csv"),
        ("train moba --out x --set out=y", "unknown option"),
        ("train gym:a:b:c --out x", "gym:a:b:c"),
        ("train moba --out x --workers 0", "number of workers"),
        ("train moba --out x --set Seed=1 --gamma 1 --algorithm fbts", "gamma"),
        ("LIST bost --JSON", "did you mean 'bots'"),
        ("list bost", "did you mean 'bots'"),
        ("quickstart --playouts 0", "playouts"),
        ("quickstart --games 0", "games"),
        ("tournament random --against papr", "did you mean 'paper'"),
        ("tournament random passive --map papr", "did you mean 'paper'"),
        ("train rst --out x", "did you mean 'rts'"),
        ("play random random --sed 1", "--seed"),
        ("play random random --seed x", "--seed"),
        ("play random", "player1"),
        ("paly", "'play'"),
    ],
)
def test_bad_input_exits_2_with_one_line(run, line, cause):
    status, output, errors = run(line)
    assert (status, output, len(errors.splitlines())) == (2, "", 1)
    assert cause in errors


@pytest.mark.slow
def test_a_bot_in_the_working_folder_may_print_without_spoiling_json(tmp_path):
    (tmp_path / "mine.py").write_text(
        "print()\nprint(1)\nclass Bot:\n def decide(self, s, p): print('hi'); return []"
    )
    for name in ("play", "tournament"):
        done = run_cli(
            name, "python:bot=mine.Bot", "passive", "--max-cycles", 2, "--json", cwd=tmp_path
        )
        assert json.loads(done.stdout).get("forfeits", []) == []
        assert "hi" in done.stderr


def test_help_loads_nothing_heavy():
    code = "import sys, playout.cli; print([m for m in ('numpy', 'numba') if m in sys.modules])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"


@pytest.mark.slow
def test_quickstart(result, run):
    summary = result("quickstart --out first --playouts 4")
    assert [cell["games"] for cell in summary["scores"].values()] == [16] * 5
    assert summary["overall"]["low"] < summary["overall"]["score"] < summary["overall"]["high"]
    assert result(summary["command"].removeprefix("playout "))["cycles"] > 0
    status, output, _ = run("quickstart --out first --playouts 4")
    assert status == 0
    assert f"{summary['overall']['score']:.3f}" in output
    check_own("first", quickstart)


@pytest.mark.slow
def test_train_and_evaluate(result, run):
    mdp = random_mdp(0)
    np.savez("task.npz", P=mdp.P, R=mdp.R, gamma=mdp.gamma)
    line = "train task.npz --out run --rounds 2 --set roots=100 --set value-steps=100000"
    assert len(result(line)["metrics"]) == 3
    assert "2 (kept)" in run(line)[1]
    measured = result("evaluate run --episodes 200 --compare random")
    assert measured["compared"]["random"]["lead"]["low"] > 0
    assert "Lead" in run("evaluate run --compare random")[1]
    assert "run with search" in run("evaluate run --episodes 2 --simulations 2 --compare run")[1]


@pytest.mark.slow
def test_a_policy_file_cannot_make_evaluate_import_a_module(result, run):
    result("train tests.tasks:Gamble --out run --rounds 1 --set roots=20 --set value_steps=500")
    status, _, errors = run("evaluate run")
    assert status == 2
    assert "--game tests.tasks:Gamble" in errors
    assert result("evaluate run --game tests.tasks:Gamble")["episodes"] == 100


def check_own(folder, experiment):
    """A run is its experiment's own, even if it was broken off before its summary."""
    check_output(folder, experiment._FOLDER)
    Path(folder, "summary.json").unlink()
    check_output(folder, experiment._FOLDER)


@pytest.mark.slow
def test_the_moba_experiment(result, tmp_path):
    agents = result("experiment moba --scale smoke --out moba")["agents"]
    assert list(agents) == ["fbts-0", "nr", "avi", "dpi", "sl", "scripted", "initial"]
    assert agents["scripted"]["frames"][0] < agents["initial"]["frames"][0] == 20_000
    assert {"moba.png", "tables.md", "summary.json"} < {
        each.name for each in (tmp_path / "moba").iterdir()
    }
    assert "score" in result("evaluate moba/sl --episodes 2")
    check_own("moba", moba)


@pytest.mark.slow
def test_the_action_model_experiments(result, run, tmp_path):
    tables = result("experiment action-models --scale smoke --out models")["tables"]
    assert [len(cells) for cells in tables.values()] == [44, 30, 40, 15, 24]
    assert (tmp_path / "models" / "report.html").exists()
    alone = result("experiment action-models --scale smoke --out other --table 4")["tables"]
    assert alone == {"4. Branching factor": tables["4. Branching factor"]}
    assert run("experiment action-models --scale smoke --out models --seed 1")[0] == 2
    check_own("models", action_models)


@pytest.mark.slow
def test_the_sharpness_experiment(result, tmp_path):
    summary = result("experiment sharpness --scale smoke --out sharp")
    assert (len(summary["cells"]), [*summary["likelihoods"]][-1]) == (24, "neural")
    assert "PUCT" in (tmp_path / "sharp" / "report.html").read_text()
    check_own("sharp", sharpness)


def test_view(result, run, tmp_path):
    result("play random light-rush --save game.zip")
    assert result("view game.zip --model worker-rush") == {"file": "game.zip.html"}
    assert result("view basesWorkers8x8 --out map.gif") == {"file": "map.gif"}
    assert (tmp_path / "map.gif").read_bytes().startswith(b"GIF")
    assert run("view game.zip --out game.zip")[0] == 2


def test_a_letter_that_the_output_lacks_is_escaped(run, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", output := io.TextIOWrapper(io.BytesIO(), "ascii"))
        assert run("convert original é.json")[0] == 0
    output.flush()
    assert rb"\xe9.json" in output.buffer.getvalue()
