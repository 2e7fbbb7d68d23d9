import json
import socket
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest

import playout
from playout import InputError
from playout.microrts.bots import server as serving
from playout.microrts.bots.protocol import BotFailedError
from playout.microrts.bots.server import Server
from playout.microrts.bots.service import Service
from playout.microrts.formats import wire
from playout.runtime.errors import SetupError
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
def strangers_bot(answer, greeting=b"\n", late_greeting=b""):
    """A socket bot written from the protocol alone. `answer` gets each state as JSON."""

    def run(server):
        with server.accept()[0] as link, link.makefile("rwb", 0) as stream:
            stream.write(greeting)
            for line in stream:
                heard.append(line.decode().strip())
                if line.startswith(b"budget"):
                    stream.write(late_greeting)
                    time.sleep(0.05 * bool(late_greeting))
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


@pytest.mark.slow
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
    analysis, _, folder = heard.pop(2).partition("  ")
    assert analysis == "preGameAnalysis 0"
    assert Path(json.loads(folder)).is_absolute()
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


@pytest.mark.parametrize(
    "greetings",
    [{"greeting": b"Hello\r\n\n[1] ready\n"}, {"late_greeting": b"loading\nready\n"}],
    ids=["at once", "late"],
)
def test_extra_lines_of_greeting_do_not_delay_a_bots_orders(greetings):
    def answer(state):
        worker = next(unit for unit in state["pgs"]["units"] if unit["type"] == "Worker")
        wait = {"type": 0, "parameter": 7}
        return json.dumps([{"unitID": worker["ID"], "unitAction": wait}][: state["time"] == 0])

    with strangers_bot(answer, **greetings) as (port, _):
        result = playout.play(f"socket:port={port}", "passive", SMALL, max_cycles=5)
    assert result.replay.orders[0][["time", "first"]].item() == (0, 7)


def test_a_bots_folder_is_there_for_its_game_only():
    def answer(state):
        folders.append(Path(heard[2].split('"')[1]))
        (folders[0] / "notes").write_text("mine")
        return "[]"

    folders = []
    with strangers_bot(answer) as (port, heard):
        playout.play(f"socket:port={port}", "passive", SMALL, max_cycles=2)
    assert len(folders) == 2
    assert not folders[0].exists()


def test_a_bot_that_cannot_be_reached_is_a_fault_of_the_set_up():
    with pytest.raises(SetupError, match="refused"):
        playout.play(f"socket:port={free_port()}", "passive")
    with pytest.raises(SetupError, match="timed out"):
        playout.play(f"socket:port={free_port()},listen=true,timeout=0.05", "passive")


def test_a_mute_bot_is_given_up_before_a_tournament_with_the_same_limit_calls_it_hung():
    with socket.create_server(("127.0.0.1", 0)) as mute:
        bot = f"socket:port={mute.getsockname()[1]},timeout=0.1"
        with pytest.raises(SetupError, match=r"silent for 0\.09 s"):
            playout.play(bot, "passive")


def test_a_bot_that_breaks_off_in_mid_game_has_failed():
    with served(Quitter()) as port, pytest.raises(BotFailedError, match=r"in cycle 3.*closed"):
        playout.play(f"socket:port={port}", "passive")


class Quitter:
    always_decides = True

    def decide(self, state, player):
        assert state.time < 3
        return []


@pytest.mark.slow
def test_in_a_tournament_a_bot_that_breaks_off_forfeits_and_a_sound_one_plays():
    with served("worker-rush") as port, served(Quitter()) as other:
        bots = {"sound": f"socket:port={port}", "quitter": f"socket:port={other}"}
        result = playout.tournament(bots, "passive", SMALL)
    assert [result.standings.tally(name).wins for name in bots] == [2, 0]
    assert sum("closed" in (each or "") for each in result.games["forfeit"].to_pylist()) == 2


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


@pytest.mark.slow
def test_the_command_listens_on_loopback():
    arguments = command("serve", "naive-mcts:playouts=20", "--port", 0)
    with subprocess.Popen(arguments, cwd=ROOT, stderr=subprocess.PIPE, text=True) as server:
        try:
            host, port = server.stderr.readline().split()[-1].split(":")
            assert host == "127.0.0.1"
            assert playout.play(f"socket:port={port}", "passive", SMALL).winner == 0
        finally:
            server.kill()


@pytest.mark.parametrize(("seat", "prepared"), [(1, [1]), (None, [0, 1])])
def test_a_bot_is_made_and_prepared_before_its_clock_runs(seat, prepared):
    class Planner:
        def __deepcopy__(self, memo):
            calls.append("made")
            return Planner()

        def pregame(self, state, player):
            self.seat = player
            calls.append(player)

        def decide(self, state, player):
            calls.append(f"decides as {self.seat}")
            return []

    calls = []
    with served(Planner(), player=seat) as port, game_at(port) as ask:
        ask(b"utt", TABLE)
        assert calls == ["made"]
        ask(b"preGameAnalysis 1000", STATE)
        assert calls == ["made"] * len(prepared) + prepared
        calls.clear()
        assert [each.cycles for each in wire.decode_orders(ask(b"getAction 1", STATE))] == [1, 1]
    assert calls == ["decides as 1"]


def test_a_game_may_be_idle_between_requests_for_longer_than_the_silence():
    with served("passive", silence=0.05) as port, game_at(port) as ask:
        for request in ([b"utt", TABLE], [b"preGameAnalysis 1", STATE], [b"getAction 0", STATE]):
            time.sleep(0.15)
            assert ask(*request)


def test_connections_left_open_after_their_games_make_room_and_others_are_kept(monkeypatch):
    monkeypatch.setattr(serving, "MAX_CONNECTIONS", 3)
    with served("passive") as port, ExitStack() as left_open:
        waiting = left_open.enter_context(game_at(port))
        for _ in range(10):
            assert left_open.enter_context(game_at(port))(b"gameOver 0") == b"ack"
        assert waiting(b"budget 1 1") == b"ack"


def test_connections_that_were_abandoned_in_mid_game_make_room_after_the_silence(monkeypatch):
    monkeypatch.setattr(serving, "MAX_CONNECTIONS", 2)
    with served("passive", silence=0.05) as port, ExitStack() as left_open:
        for _ in range(4):
            assert left_open.enter_context(game_at(port))(b"utt", TABLE) == b"ack"


@pytest.mark.skipif(not hasattr(socket, "TCP_QUICKACK"), reason="the system has no quick ACKs")
def test_each_part_of_a_long_line_is_acknowledged_at_once():
    class Watched(socket.socket):
        def recv(self, size):
            was_quick.append(self.getsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK))
            return super().recv(min(size, 8192))

    was_quick = []
    with socket.create_server(("127.0.0.1", 0)) as server:
        game = socket.create_connection(server.getsockname())
        ours = Watched(fileno=server.accept()[0].detach())
    with game, closing(wire.Channel(ours, 60)) as channel:
        for _ in range(30):  # after some exchanges, the system starts to put off its ACKs
            game.sendall(b"x" * 9000 + b"\n")
            assert len(channel.receive()) == 9000
            channel.send(b"ack")
            game.recv(4)
    assert len(was_quick) >= 60
    assert all(was_quick)


@pytest.mark.parametrize(("system", "reuses"), [("posix", True), ("nt", False)])
def test_an_address_is_reused_only_where_that_does_not_share_the_port(system, reuses, monkeypatch):
    monkeypatch.setattr(socket, "os", SimpleNamespace(name=system))
    with Server(None, port=0) as server:
        assert bool(server.socket.getsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR)) == reuses
        with pytest.raises(InputError, match="in use"):
            Server(None, port=server.server_address[1])


def test_games_from_many_threads_get_the_answers_that_they_would_alone():
    def play(_):
        return playout.play(f"socket:port={port}", "light-rush", SMALL).replay.orders.tolist()

    with served("worker-rush") as port, ThreadPoolExecutor(4) as pool:
        assert list(pool.map(play, range(4))) == [play(0)] * 4


def test_threads_that_share_a_socket_bot_take_turns():
    with served("worker-rush") as port, ThreadPoolExecutor(4) as pool:
        bot = playout.make_bot(f"socket:port={port}")
        answers = list(pool.map(lambda _: len(bot.decide(START, 0)), range(200)))
        bot.game_over(None)
    assert answers == [2] * 200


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
