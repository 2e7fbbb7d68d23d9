import json
import socket
import subprocess
import threading
from contextlib import contextmanager

import pytest

import playout
from playout import InputError
from playout.bots.server import Server, Service
from playout.formats import wire
from tests.support import ROOT, command, served

SMALL = "basesWorkers8x8"
START = playout.load_state(SMALL)
TABLE, STATE = wire.encode_table(START.table, "json"), wire.encode_state(START.position(), "json")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def game_at(port):
    with socket.create_connection(("127.0.0.1", port), 60) as link, link.makefile("rb") as lines:
        assert lines.readline().startswith(b"playout")

        def ask(*request):
            link.sendall(b"\r\n".join(request) + b"\r\n")
            return lines.readline().strip()

        yield ask


@contextmanager
def strangers_bot(answer):
    """A socket bot written from the protocol alone. `answer` gets each state as JSON."""

    def run(server):
        with server.accept()[0] as link, link.makefile("rwb", 0) as stream:
            stream.write(b"\n")  # any one line will do for a greeting
            for line in stream:
                heard.append(line.decode().strip())
                payload = line.startswith((b"utt", b"get", b"pre")) and json.loads(next(stream))
                if not line.startswith(b"get"):
                    stream.write(b"ack\n")
                elif (reply := answer(payload)) is not None:
                    stream.write(reply.encode() + b"\n")

    heard = []
    with socket.create_server(("127.0.0.1", 0)) as server:
        thread = threading.Thread(target=run, args=(server,))
        thread.start()
        yield server.getsockname()[1], heard
        thread.join()


@pytest.mark.parametrize("form", ["json", "xml"])
@pytest.mark.parametrize("fog", [False, True])
def test_a_rush_over_a_socket_plays_the_game_that_it_plays_here(form, fog):
    here = playout.play("worker-rush", "ranged-rush", "basesWorkers16x16", fog=fog)
    with served("ranged-rush") as port:
        remote = f"socket:port={port},format={form},pregame_ms=10"
        there = playout.play("worker-rush", remote, "basesWorkers16x16", fog=fog)
    assert there.replay.orders.tolist() == here.replay.orders.tolist()


def test_a_produce_order_from_a_socket_client_makes_a_unit():
    def answer(state):
        base = next(unit for unit in state["pgs"]["units"] if unit["type"] == "Base")
        produce = {"type": 4, "parameter": 2, "unitType": "Worker"}
        return json.dumps([{"unitID": base["ID"], "unitAction": produce}][: state["time"] == 0])

    with strangers_bot(answer) as (port, heard):
        result = playout.play(f"socket:port={port}", "passive", SMALL, max_cycles=50)
    assert result.state.units(0)[-1][1:5] == ("Worker", 0, 2, 2)
    assert heard == ["budget 100 -1", "utt", *["getAction 0"] * 50, "gameOver -1"]
    assert result.replay.orders[1][["kind", "first"]].item() == (playout.Kind.WAIT, 10)


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (None, "silent for 0.2 s"),
        ("what?", "not valid JSON"),
        ('[{"unitID": 99, "unitAction": {"type": 0}}]', "no unit 99"),
        ("[" * 10**5, "not valid JSON"),
    ],
    ids=range(4),
)
def test_a_socket_bots_faults_are_named(reply, cause):
    with strangers_bot(lambda state: reply) as (port, _):
        bot = playout.make_bot(f"socket:port={port},timeout=0.2")
        with pytest.raises(InputError, match=cause):
            playout.play(bot, "passive")
        bot.reset(0)


def test_in_a_tournament_an_absent_bot_forfeits_and_a_served_one_plays():
    with served("worker-rush") as port:
        bots = {"there": f"socket:port={port}", "gone": f"socket:port={free_port()}"}
        result = playout.tournament(bots, "passive", SMALL)
    assert [result.standings.tally(name).wins for name in bots] == [2, 0]
    assert sum("refused" in (each or "") for each in result.games["forfeit"].to_pylist()) == 2


def test_the_bot_can_be_the_one_that_connects():
    port, service = free_port(), Service("worker-rush")

    def join():
        while True:
            try:
                return service.connect(port=port)
            except InputError:
                continue

    (thread := threading.Thread(target=join, daemon=True)).start()
    assert playout.play(f"socket:port={port},listen=true", "passive", SMALL).winner == 0
    thread.join()


def test_later_states_may_leave_out_the_terrain():
    short = json.loads(STATE)
    for key in ("width", "height", "terrain"):
        del short["pgs"][key]
    with served("worker-rush") as port, game_at(port) as ask:
        for _ in range(2):
            assert ask(b"budget 100 0") == ask(b"utt", TABLE) == b"ack"
        assert ask(b'preGameAnalysis 1000  "a folder"', STATE) == b"ack"
        orders = wire.decode_orders(ask(b"getAction 1", json.dumps(short).encode()))
        assert ask(b"gameOver -1") == b"ack"
    assert orders == playout.make_bot("worker-rush").decide(START, 1)


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ([b"hello"], "unknown request"),
        ([b"getAction 0", STATE], "before utt"),
        ([b"getAction 2"], "from 0 to 1"),
        ([b"budget x 1"], "not a whole number"),
        ([b"utt", b"<a>"], "not valid XML"),
        ([b"utt", b"[]"], "Expected"),
        ([b"utt"], "silent for 0.3 s"),
        ([b"x" * 5001], "more than the limit"),
    ],
    ids=range(8),
)
def test_a_bad_client_is_dropped_and_the_server_goes_on(lines, cause, caplog, monkeypatch):
    monkeypatch.setattr(wire, "MAX_LINE_BYTES", 5000)
    with served("passive", silence=0.3) as port:
        with game_at(port) as ask:
            assert ask(*lines) == b""
        with game_at(port) as ask:
            assert ask(b"budget 1 1") == b"ack"
    assert cause in caplog.text


def test_the_command_listens_on_loopback():
    arguments = command("serve", "naive-mcts:playouts=20", "--port", 0)
    with subprocess.Popen(arguments, cwd=ROOT, stderr=subprocess.PIPE, text=True) as server:
        try:
            host, port = server.stderr.readline().split()[-1].split(":")
            assert host == "127.0.0.1"
            assert playout.play(f"socket:port={port}", "passive", SMALL).winner == 0
        finally:
            server.kill()


def test_with_its_seat_known_a_bot_prepares_before_its_first_turn():
    class Planner:
        def pregame(self, state, player):
            calls.append(("pregame", player))

        def decide(self, state, player):
            calls.append(("decide", player))
            return []

    calls = []
    with served(Planner(), player=1) as port, game_at(port) as ask:
        ask(b"utt", TABLE), ask(b"preGameAnalysis 1000", STATE)
        assert calls == [("pregame", 1)]
        assert [each.cycles for each in wire.decode_orders(ask(b"getAction 1", STATE))] == [1, 1]
    assert calls == [("pregame", 1), ("decide", 1)]


@pytest.mark.parametrize("host", ["127..0.1", "é" * 70])
def test_a_malformed_host_is_named_before_any_socket_opens(host, monkeypatch):
    monkeypatch.setattr(socket, "getaddrinfo", None)
    monkeypatch.setattr(socket, "socket", None)
    with pytest.raises(InputError, match="not a valid name or address"):
        playout.make_bot(f"socket:host={host}").pregame(START, 0)
    with pytest.raises(InputError, match="not a valid name or address"):
        Server(None, host, 0)


@pytest.mark.parametrize("silence", [0, float("nan"), None])
def test_a_wrong_silence_is_named(silence):
    with pytest.raises(InputError, match="the silence must be above 0"):
        Service("passive", silence=silence)
