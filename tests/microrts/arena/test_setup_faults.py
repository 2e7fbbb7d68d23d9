"""A bot that cannot be started or reached loses no game, and forfeits can be played again."""

import json
import os
import socket

import pytest

from playout import InputError, SetupError, load_results, tournament
from tests.microrts.arena.rogues import Compiler, Dependent
from tests.microrts.arena.test_tournament import rows
from tests.support import run_cli

BRIEF = {"maps": "basesWorkers8x8", "max_cycles": 5, "workers": 1}
needs_signals = pytest.mark.skipif(os.name == "nt", reason="it sends POSIX signals")


def spec(fault):
    return f"python:bot=tests.microrts.arena.rogues.Dependent,fault={fault}"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("construct", "could not be started: RuntimeError: no GPU"),
        ("import", "No module named 'not_installed'"),
        ("file", "no-weights"),
        ("reach", "nobody answers"),
        ("model", "no-model.safetensors: no such file"),
        ("server", "no policy"),
        ("permission", "weights.pt"),
        pytest.param("ended", "told to end", marks=needs_signals),
    ],
)
def test_a_fault_of_the_setup_stops_the_run_and_forfeits_nothing(
    tmp_path, monkeypatch, fault, cause
):
    monkeypatch.setenv(Dependent.SWITCH, "1")
    bots = {"first": "random", "mine": spec(fault)}
    with pytest.raises(SetupError, match=f"^mine.*{cause}.*keeps the 2 finished games"):
        tournament(bots, "passive", out=tmp_path, **BRIEF)
    assert load_results(tmp_path)["forfeit"].to_pylist() == [None] * 2


def test_a_socket_bot_that_is_not_there_forfeits_nothing(tmp_path):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        bot = f"socket:host=127.0.0.1,port={silent.getsockname()[1]},timeout=1"
        with pytest.raises(SetupError, match="keeps the 0 finished games"):
            tournament(bot, "passive", out=tmp_path, **BRIEF)
    assert len(tournament({bot: "random"}, "passive", out=tmp_path, **BRIEF).games) == 2


def test_a_mute_socket_bot_forfeits_nothing_though_the_tournament_is_less_patient():
    with socket.create_server(("127.0.0.1", 0)) as mute:
        bot = f"socket:port={mute.getsockname()[1]},timeout=2"
        with pytest.raises(SetupError):
            tournament(bot, "passive", hang_seconds=1, **BRIEF)


def test_compiling_is_not_a_bots_time():
    games = tournament(Compiler(), "passive", time_limit_ms=500, **BRIEF).games
    assert games["forfeit"].to_pylist() == [None] * 2


@pytest.mark.slow
@needs_signals
def test_a_suspended_run_forfeits_nothing():
    bots = ["python:bot=tests.microrts.arena.rogues.Suspender", "passive"]
    options = ["--map", BRIEF["maps"], "--max-cycles", 5, "--workers", 1, "--hang-seconds", 2]
    summary = json.loads(run_cli("tournament", *bots, *options, "--json").stdout)
    assert (summary["games"], summary["forfeits"]) == (2, [])


@pytest.mark.slow
def test_the_command_fails_and_the_next_run_plays_the_rest(tmp_path):
    options = ["--against", "passive", "--map", BRIEF["maps"], "--max-cycles", 5, "--out", tmp_path]
    broken = os.environ | {Dependent.SWITCH: "1"}
    run = run_cli("tournament", "random", spec("import"), *options, "--workers", 1, env=broken)
    assert (run.returncode, len(run.stderr.splitlines())) == (2, 1)
    done = []
    games = tournament(
        ["random", spec("import")],
        "passive",
        out=tmp_path,
        progress=lambda *now: done.append(now),
        **BRIEF,
    ).games
    assert (done[0], games["forfeit"].null_count) == ((2, 4), 4)


@pytest.mark.slow
def test_forfeits_are_played_again_on_request_and_kept_until_then(tmp_path, monkeypatch):
    def forfeits():
        return [row["player0"] for row in rows(load_results(tmp_path)) if row["forfeit"]]

    options = {"out": tmp_path, "replays": True, **BRIEF}
    with monkeypatch.context() as patch:
        patch.setenv(Dependent.SWITCH, "1")
        tournament({"mine": spec("play")}, "passive", games=2, **options)
    tournament({"mine": spec("play")}, "passive", games=2, **options)
    assert forfeits() == ["passive"] * 2
    with pytest.raises(InputError, match="has changed"):  # its other games would be stale
        tournament({"mine": "random"}, "passive", games=2, replay_forfeits=True, **options)

    def interrupt(done, total):
        if done == 3:
            raise KeyboardInterrupt

    options |= {"games": 2, "replay_forfeits": True}
    with pytest.raises(KeyboardInterrupt):
        tournament({"mine": spec("play")}, "passive", progress=interrupt, **options)
    assert (forfeits(), len(load_results(tmp_path))) == (["passive"], 4)
    result = tournament({"mine": spec("play")}, "passive", **options)
    assert (forfeits(), result.standings.tally("mine").draws) == ([], 4)


def test_a_bot_that_only_ever_forfeited_may_be_mended(tmp_path):
    class Broken:
        def decide(self, state, player):
            raise KeyError

    tournament({"mine": Broken()}, "passive", out=tmp_path, **BRIEF)
    result = tournament({"mine": "random"}, "passive", out=tmp_path, replay_forfeits=True, **BRIEF)
    assert result.games["forfeit"].to_pylist() == [None] * 2
