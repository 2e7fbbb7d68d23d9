import csv
import errno
import os
import random
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import playout
from playout import InputError, Sprt, load_results, tournament
from playout.microrts.arena.entrants import name_bots
from playout.microrts.arena.results import settings_of
from playout.runtime.outputs import locked_folder
from tests.microrts.arena.rogues import Rogue, Wanderer
from tests.support import ROOT, command

SMALL = "basesWorkers8x8"
CHEAP = ["random", "random-biased", "light-rush"]
EXACT = ["map", "player0", "player1", "seed", "winner", "cycles", "game", "digest", "forfeit"]


def rows(table):
    return table.select(EXACT).to_pylist()


def test_every_pairing_plays_each_map_from_both_seats():
    games = tournament(CHEAP, games=2).games
    assert (
        len({(row["map"], row["player0"], row["player1"], row["game"]) for row in rows(games)})
        == 96
    )
    assert len(games) == len(set(games["seed"].to_pylist())) == 96
    gauntlet = tournament("random", ["random", "passive"], SMALL, 3).standings
    assert [gauntlet.tally("random", each).games for each in ("random", "passive")] == [6, 6]


def test_a_row_is_the_game_that_play_gives_for_its_seed(tmp_path):
    bots = ["random", "naive-mcts:playouts=5", "lsi:playouts=5"]
    result = tournament(bots, maps=SMALL, games=2, max_cycles=300, out=tmp_path, replays=True)
    for row in result.games.to_pylist():
        game = playout.play(row["player0"], row["player1"], row["map"], row["seed"], max_cycles=300)
        assert (game.winner, game.cycles) == (row["winner"], row["cycles"])
        saved = playout.load_replay(tmp_path / row["replay"])
        assert saved.orders.tolist() == game.replay.orders.tolist()


def test_games_do_not_depend_on_workers_replays_or_other_entrants(tmp_path):
    bots, options = [*CHEAP, "informed-mcts:playouts=3"], {"games": 3, "maps": SMALL, "table": 3}
    one = rows(tournament(bots, workers=1, **options).games)
    assert (
        rows(tournament(bots[::-1], workers=5, out=tmp_path, replays=True, **options).games) == one
    )
    assert all(row in one for row in rows(tournament(bots[:2], **options).games))
    assert rows(tournament(bots, seed=1, **options).games) != one


def test_a_second_run_plays_only_what_is_missing(tmp_path):
    tournament(CHEAP[:2], games=2, out=tmp_path)
    reports = []
    result = tournament(
        CHEAP, games=3, out=tmp_path, progress=lambda *report: reports.append(report)
    )
    assert (reports[0], reports[-1]) == ((32, 144), (144, 144))
    assert (
        rows(result.games) == rows(load_results(tmp_path)) == rows(tournament(CHEAP, games=3).games)
    )
    assert settings_of(load_results(tmp_path / "results.parquet"))["max_cycles"] == 3000


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"seed": 1}, "seed=0, not 1"),
        ({"table": 2}, "another unit table"),
        ({"max_cycles": 9}, "max_cycles"),
        ({"maps": {SMALL: "OneBaseWorker8x8"}}, "changed in its layout"),
        ({"replays": True}, "without replays"),
    ],
)
def test_other_settings_are_never_mixed_in(tmp_path, change, cause):
    before = tournament(CHEAP, maps=SMALL, out=tmp_path).games
    with pytest.raises(InputError, match=cause):
        tournament(CHEAP, games=2, out=tmp_path, **{"maps": SMALL} | change)
    assert load_results(tmp_path).equals(before, check_metadata=True)


def test_a_changed_model_file_is_never_mixed_in(tmp_path, model):
    playout.save_model(model, path := tmp_path / "model")
    tournament(f"policy:model={path}", "random", SMALL, out=tmp_path / "cup")
    playout.convert("worker-rush", path)
    with pytest.raises(InputError, match="has changed"):
        tournament(f"policy:model={path}", "random", SMALL, 2, out=tmp_path / "cup")


def test_a_folder_in_use_is_refused(tmp_path):
    with locked_folder(tmp_path), pytest.raises(InputError, match="another run is using"):
        tournament(CHEAP, out=tmp_path)


def test_a_full_disk_is_named_and_damages_nothing(tmp_path, monkeypatch):
    before = rows(tournament(CHEAP, out=tmp_path).games)
    writes = iter([None])

    def fsync(descriptor):
        if next(writes, "full"):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        with pytest.raises(InputError, match="No space left"):
            tournament(CHEAP, games=2, out=tmp_path)
    assert rows(load_results(tmp_path)) == before
    assert not list(tmp_path.rglob("*.tmp"))


@pytest.fixture
def interruptible():
    """A shell's background job ignores SIGINT, and so would the processes that it starts."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.slow
@pytest.mark.usefixtures("interruptible")
def test_killed_and_interrupted_runs_resume_to_the_unbroken_runs_games(tmp_path):
    bots, rng = ["random-biased", "naive-mcts:playouts=10"], random.Random(0)
    whole = rows(tournament(bots, games=12).games)
    arguments = command("tournament", *bots, "--games", 12, "--workers", 1, "--out", tmp_path)
    for how, status in [(signal.SIGKILL, -9), (signal.SIGINT, 130)]:
        known = len(list(tmp_path.glob("parts/*.parquet")))
        with subprocess.Popen(arguments, cwd=ROOT, stderr=subprocess.PIPE) as process:
            while len(list(tmp_path.glob("parts/*.parquet"))) == known and process.poll() is None:
                time.sleep(0.01)
            time.sleep(rng.random() / 5)
            process.send_signal(how)
            assert (b"Traceback" in process.stderr.read(), process.wait()) == (False, status)
        assert 0 < len(load_results(tmp_path)) < len(whole)
    assert rows(tournament(bots, games=12, out=tmp_path).games) == whole


@pytest.mark.usefixtures("interruptible")
def test_ctrl_c_in_a_callback_such_as_the_compilers_still_stops_the_command():
    program = """
import ctypes, signal, time, playout.cli as cli
from llvmlite.binding import PassBuilder

@cli.app.command()
def work():
    half_made = PassBuilder.__new__(PassBuilder)
    ctypes.CFUNCTYPE(None)(lambda: signal.raise_signal(signal.SIGINT))()
    for _ in range(6000):
        time.sleep(0.01)

cli.main()
"""
    run = subprocess.run([sys.executable, "-c", program, "work"], capture_output=True)
    assert (run.returncode, run.stderr) == (130, b"")


@pytest.mark.slow
def test_users_bots_play_in_other_processes_as_they_do_here():
    class Local(Wanderer):
        pass

    bots = [Local(), "python:bot=tests.microrts.arena.rogues.Wanderer"]
    for row in rows(tournament(bots, maps=SMALL, games=2, max_cycles=200).games):
        game = playout.play(Wanderer(), Wanderer(), SMALL, row["seed"], max_cycles=200)
        assert (row["forfeit"], row["winner"], row["cycles"]) == (None, game.winner, game.cycles)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "limits", "reason"),
    [
        ("raise", {}, "KeyError: 'oops' (rogues.py"),
        ("crash", {}, "ended with status 3"),
        ("cheat", {}, "belongs to player 0"),
        ("hang", {"hang_seconds": 1}, "no answer in 1 s"),
        ("slow", {"time_limit_ms": 500}, "over 500"),
    ],
)
def test_a_fault_forfeits_that_game_alone(fault, limits, reason):
    games = rows(
        tournament(["passive", Rogue(fault)], maps=SMALL, max_cycles=50, workers=1, **limits).games
    )
    fine, lost = sorted(games, key=lambda row: row["player1"] == "Rogue")
    assert (fine["forfeit"], fine["winner"], fine["cycles"]) == (None, None, 50)
    assert (lost["winner"], lost["cycles"]) == (0, 20)
    assert lost["forfeit"].startswith("player 1: ")
    assert reason in lost["forfeit"]


@pytest.mark.slow
def test_a_slow_bots_time_is_not_charged_to_its_opponent():
    options = {"maps": SMALL, "max_cycles": 21, "workers": 1}
    for limit, forfeits in [(500, {"player 1"}), (5000, {None})]:
        games = tournament("naive-mcts:playouts=9", Rogue("slow"), time_limit_ms=limit, **options)
        (row,) = [each for each in games.games.to_pylist() if each["player1"] == "Rogue"]
        assert {row["forfeit"] and row["forfeit"].partition(":")[0]} == forfeits
        assert row["seconds0"] < row["seconds1"]


def test_a_sequential_test_stops_early_and_the_same_on_any_workers():
    bots, test = ["random-biased", "random"], Sprt(0, 50)
    first, second = (tournament(bots, games=500, sprt=test, workers=count) for count in (1, 3))
    assert first.verdict.accepted == "H1"
    assert len(first.games) < 200
    assert (rows(first.games), first.verdict) == (rows(second.games), second.verdict)
    assert tournament(bots[::-1], games=500, sprt=test).verdict.accepted == "H0"


def test_names_stay_text_in_csv(tmp_path):
    result = tournament({"=1+1": "random", "<b>": "passive"}, maps={"@x,\n": SMALL}, max_cycles=9)
    playout.export_csv(result.games, tmp_path / "games.csv")
    with (tmp_path / "games.csv").open(encoding="utf-8-sig", newline="") as file:
        found = {(row["map"], row["player0"]) for row in csv.DictReader(file)}
    assert found == {("'@x,\n", "'=1+1"), ("'@x,\n", "<b>")}


def test_users_bots_are_told_apart_by_all_that_they_hold():
    class Network:
        def __init__(self, weight):
            self.weight, self.itself = weight, self

        def __call__(self):
            return self.weight

    def settings():
        return [Path("a"), Path("b"), {1}, {2}, Network(1), Network(2), lambda: 1, lambda: 2]

    (first,), (second,) = (name_bots([Rogue(each) for each in settings()]) for _ in range(2))
    assert len({entrant.name for entrant in first}) == 8
    assert [each.fingerprint for each in first] == [each.fingerprint for each in second]


def test_a_home_folder_and_numpy_numbers_work_everywhere(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    tournament(CHEAP[:2], maps=SMALL, out="~/cup", replays=True, max_cycles=np.int64(50))
    playout.save_model(playout.learn(playout.load_dataset("~/cup")).model, "~/model")
    assert len(load_results("~/cup")) == 2
    assert playout.load_model("~/model").digest == playout.load_model(tmp_path / "model").digest


@pytest.mark.parametrize("name", ["time_limit_ms", "hang_seconds"])
@pytest.mark.parametrize(
    "value", [0, -1, np.nan, np.inf, 2**63, pytest.param(10**400, id="beyond floats"), "5"]
)
def test_a_wrong_time_is_named(name, value):
    with pytest.raises(InputError, match=f"{name} must be above 0"):
        tournament(CHEAP, **{name: value})


def test_a_wrong_sequential_test_is_named_before_any_game():
    with pytest.raises(InputError, match="elo1 must be a number"):
        Sprt(0, "10")
    with pytest.raises(InputError, match=r"playout\.Sprt"):
        tournament(CHEAP[:2], sprt=(0, 10))


def test_a_run_resumes_with_numbers_for_names(tmp_path):
    options, done = {"maps": {8: SMALL}, "max_cycles": 9, "out": tmp_path, "replays": True}, []
    bots = {1: "random", 2: "passive"}
    tournament(bots, **options)
    result = tournament(bots, **options, progress=lambda *counts: done.append(counts))
    assert (done, result.standings.tally("1", "2", "8").games) == ([(2, 2)], 2)
