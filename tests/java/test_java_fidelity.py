"""A Java bot sees what it sees in Java, and is treated as Java's tournament treats it."""

import json
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import playout
from playout import InputError
from playout.envs import MicroRTSGridModeVecEnv, MicroRTSVectorEnv
from playout.microrts.bots.external import java_mirror
from playout.microrts.formats import archive
from playout.runtime.errors import SetupError
from tests.java.competition import in_competition
from tests.support import needs_java

pytestmark = [needs_java, pytest.mark.skipif(not shutil.which("javac"), reason="needs javac")]
PROBES = Path(__file__).with_name("probes")
MAP = "basesWorkers8x8"
RUSH = "ai.abstraction.WorkerRush"


def compile_java(folder, classpath, *sources):
    path = os.pathsep.join(map(str, classpath))
    quick = "-J-XX:TieredStopAtLevel=1"
    subprocess.run(["javac", quick, "-cp", path, "-d", folder, *sources], check=True)
    return folder


@pytest.fixture(scope="module")
def probes(tmp_path_factory):
    sources = [PROBES / f"{name}.java" for name in ("Probes", "Witness", "FolderSetup")]
    engine = archive.fetched_file("microrts.jar")
    return compile_java(tmp_path_factory.mktemp("probes"), [engine], *sources)


@pytest.fixture(scope="module")
def probe(probes):
    return lambda name, *options: ",".join([f"java:bot=Probes${name}", f"jar={probes}", *options])


@pytest.fixture
def corrections(monkeypatch):
    """For each Java bot's game that ends, how often Java's state differed from ours."""
    counts = []
    end = java_mirror.Mirror.end

    def counting(mirror, winner):
        end(mirror, winner)
        counts.append(mirror.contestant.corrections())

    monkeypatch.setattr(java_mirror.Mirror, "end", counting)
    return counts


def test_a_bot_notes_the_same_in_every_cycle_as_in_javas_tournament(probes, tmp_path, corrections):
    """Names, IDs, objects, the dead, the order of collections, fog, and the calls that it gets."""
    cases = [
        (MAP, 0, RUSH, False),
        ("NoWhereToRun9x8", 1, "ai.abstraction.RangedRush", False),
        ("basesWorkers16x16", 1, "ai.abstraction.partialobservability.POHeavyRush", True),
    ]
    games = [
        (name, *(("Witness", rival) if seat == 0 else (rival, "Witness")), fog, tmp_path / name)
        for name, seat, rival, fog in cases
    ]
    ends = in_competition(games, [archive.fetched_file("microrts.jar"), probes])
    for (name, *classes, fog, folder), end in zip(games, ends, strict=True):
        ours = tmp_path / "ours" / name
        specs = [f"java:bot={each},jar={probes},folder={ours}" for each in classes]
        result = playout.play(*specs, name, fog=fog, idle_cycles=3000)
        assert (-1 if result.winner is None else result.winner, result.cycles, -1) == end
        (theirs,) = folder.glob("*/seen")
        assert (ours / "seen").read_text().splitlines() == theirs.read_text().splitlines()
    assert corrections == [0] * 6


@pytest.mark.parametrize("conflicts", [1, 2, 3])
def test_javas_game_needs_no_correction_under_any_conflict_policy(conflicts, corrections):
    bots = "java:bot=ai.RandomBiasedAI", "random-biased"
    playout.play(*bots, "FourBasesWorkers8x8", conflicts=conflicts, max_cycles=800)
    assert corrections == [0]


def test_our_random_damage_prevails_and_the_dead_stay_dead(probe, corrections):
    for seed in range(3):
        ours = playout.play("worker-rush", "light-rush", MAP, seed, table=3)
        javas = playout.play(probe("Mourner"), "light-rush", MAP, seed, table=3)
        assert javas.state.board() == ours.state.board()
    assert sum(corrections) > 0


def test_a_game_starts_from_the_middle_of_another(probe, corrections):
    middle = playout.play("random-biased", "random-biased", MAP, max_cycles=333).state
    assert middle.running_orders()
    ours = playout.play("worker-rush", "light-rush", middle)
    assert playout.play(probe("Mourner"), "light-rush", middle).state.board() == ours.state.board()
    assert corrections == [0]


def test_a_bot_can_be_driven_by_hand_with_cycles_left_out(probe):
    state = playout.load_state(MAP)
    bots = [playout.make_bot(probe("Mourner")), playout.make_bot("passive")]
    while not state.game_over and state.time < 3000:
        for player, bot in enumerate(bots):
            if state.has_free_unit(player):
                state.issue(player, bot.decide(state, player))
        state.step()
    assert state.winner == 0


def test_what_a_bot_does_to_its_state_does_not_last_but_for_sorting(probe):
    assert playout.play(probe("Vandal"), "passive", MAP).winner == 0
    assert playout.play(probe("Sorter"), "passive", MAP, max_cycles=30).cycles == 30


def test_an_interruptible_bot_is_continued_but_not_in_microrts_pys_environment(probe):
    assert playout.play(probe("Interruptible"), "passive", MAP).winner == 0
    assert playout.play(probe("Interruptible", "continuing=false"), "passive", MAP).winner is None
    bots = [probe("Interruptible"), probe("Interruptible", "continuing=true")]
    env = MicroRTSGridModeVecEnv(0, 2, ai2s=bots, map_paths=[MAP])
    first = env.reset()
    for _ in range(60):
        last, *_ = env.step(np.zeros((2, 64, 7), int))
    is_new_worker = (last[..., 17] != first[..., 17]).any(axis=(1, 2))
    assert is_new_worker.tolist() == [False, True]


def test_analysis_has_a_folder_by_default_and_one_that_is_named_lasts(probes, probe, tmp_path):
    result = playout.play(f"java:bot=FolderSetup,jar={probes}", "worker-rush", MAP)
    assert (result.winner, result.cycles) == (1, 185)
    playout.play(probe("Diarist"), "passive", max_cycles=1)
    for options in [(), ("pregame_ms=0",), ("pregame_ms=7",)]:
        playout.play(probe("Diarist", f"folder={tmp_path}/new", *options), "passive", max_cycles=1)
    assert (tmp_path / "new" / "diary").read_text().split() == ["1000", "7"]


def test_a_bot_with_no_clone_and_no_argument_plays_and_is_told_the_table(probe):
    assert playout.play(probe("NoClone"), "passive", max_cycles=5).cycles == 5


def test_a_bot_finds_microrts_maps_by_their_paths(probe):
    assert (
        playout.play(probe("Geographer"), "passive", "basesWorkers8x8A", max_cycles=1).cycles == 1
    )


def test_a_tournament_has_fog_and_continues_from_its_folder(probe, tmp_path):
    options = {"fog": True, "max_cycles": 30, "out": tmp_path, "workers": 1}
    for games in (1, 2):
        results = playout.tournament(probe("Blind"), "passive", MAP, games=games, **options)
        assert results.games["forfeit"].to_pylist() == [None] * 2 * games


def test_games_at_the_same_time_share_no_static_field(probe):
    assert playout.play(probe("Static"), probe("Static"), max_cycles=5).cycles == 5
    env = MicroRTSVectorEnv(3, opponent=probe("Static"), max_cycles=4)
    env.reset(seed=0)
    assert sum(env.step(env.action_space.sample() * 0)[3].sum() for _ in range(10)) == 6


def test_fog_holds_in_environments_their_snapshots_and_subclasses(probe):
    env = MicroRTSVectorEnv(1, map="basesWorkers16x16", opponent=probe("Blind"), fog=True)
    env.reset(seed=0)
    waits = env.action_space.sample() * 0
    env.step(waits)
    env.restore_state(env.save_state())
    env.step(waits)
    bot = playout.make_bot(probe("Blind"))
    viewers = []

    class Curious(type(bot)):
        def decide(self, state, player):
            viewers.append(state.viewer)
            return super().decide(state, player)

    playout.play(Curious(bot.options, "curious"), "passive", MAP, fog=True, max_cycles=2)
    assert viewers == [0, 0]
    with pytest.raises(InputError, match="it sees"):
        playout.play(bot, "passive", MAP)


def test_bots_that_are_asked_together_play_as_each_does_alone():
    class Alone:
        """Which an environment asks as it asks any Python bot."""

        always_decides = True

        def __init__(self, spec):
            self.bot = playout.make_bot(spec)

        def decide(self, state, player):
            return self.bot.decide(state, player)

    specs = ["java:bot=mayari", f"java:bot={RUSH}", "java:bot=ai.abstraction.LightRush"]
    mixed = [specs[0], Alone(specs[1]), specs[2], "worker-rush", specs[1]]
    alone = [*map(Alone, specs), "worker-rush", Alone(specs[1])]
    envs = [MicroRTSGridModeVecEnv(0, 5, ai2s=each, map_paths=[MAP]) for each in (mixed, alone)]
    ended = 0
    for _ in range(700):
        together, apart = (env.step(np.zeros((5, 64, 7), int)) for env in envs)
        assert np.array_equal(together[0], apart[0])
        ended += together[2]
    assert ended.all()


def test_a_fault_in_a_batch_names_its_bot(probe):
    env = MicroRTSGridModeVecEnv(0, 2, ai2s=[f"java:bot={RUSH}", probe("Crasher")], map_paths=[MAP])
    for _ in range(20):
        env.step(np.zeros((2, 64, 7), int))
    with pytest.raises(InputError, match=r"Crasher.*player 1 in cycle 20: .*oops at Probes"):
        env.step(np.zeros((2, 64, 7), int))


def test_one_bot_plays_from_several_threads():
    bot = playout.make_bot(f"java:bot={RUSH}")
    names = [MAP, "basesWorkers16x16"] * 2

    def last_board(name):
        return playout.play(bot, "light-rush", name).state.board()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(last_board, names)) == list(map(last_board, names))


def test_a_bot_that_cannot_be_started_is_a_fault_of_the_set_up(probes, probe, tmp_path):
    (tmp_path / "text.jar").write_text("no jar")
    compiled = (probes / "Witness.class").read_bytes()
    (tmp_path / "future").mkdir()
    (tmp_path / "future" / "Witness.class").write_bytes(compiled[:6] + b"\0\xff" + compiled[8:])
    for spec, cause in [
        (probe("Absent"), "ClassNotFound.*full name"),
        (f"java:bot=lightrush,jar={probes}", "there is ai/abstraction/LightRush.class"),
        (f"java:bot=Witness,jar={PROBES}", "Witness.java is only its source"),
        (f"java:bot=Witness,jar={tmp_path}/future", "newer JDK"),
        (probe("Native"), "UnsatisfiedLinkError.*java.library.path"),
        (probe("Demanding"), "needs a public constructor"),
        (probe("Stillborn"), "no such weights"),
        (f"java:bot=java.lang.String,jar={probes}", "not a subclass"),
        (f"java:bot=Mine,jar={tmp_path}/absent.jar", "no such file"),
        (f"java:bot=Mine,jar={tmp_path}/text.jar", "neither a jar"),
        (f"java:engine={tmp_path}", "no compiled microRTS"),
        (f"java:folder={tmp_path}/text.jar", "text.jar"),
    ]:
        with pytest.raises(SetupError, match=cause):
            playout.play(spec, "passive")


def test_a_star_stands_for_the_jars_in_a_folder(probes, tmp_path):
    Path(shutil.make_archive(tmp_path / "probes", "zip", probes)).rename(tmp_path / "probes.jar")
    spec = f"java:bot=Probes$Mourner,jar={tmp_path}/*,engine={archive.folder()}/*"
    assert playout.play(spec, "passive", MAP).winner == 0


def test_another_engine_is_asked_for_by_name_and_a_bots_own_classes_come_first(tmp_path):
    """The newer engine here is the fetched one, with a method added to one of its classes."""
    fetched = archive.fetched_file("microrts.jar")
    header = "package ai; public class PassiveAI extends RandomAI {"
    (tmp_path / "PassiveAI.java").write_text(header + " public static void added() {} }")
    (tmp_path / "Modern.java").write_text(
        "public class Modern extends ai.abstraction.WorkerRush {"
        " public Modern(rts.units.UnitTypeTable table) { super(table); }"
        " public void preGameAnalysis(rts.GameState game, long ms) { ai.PassiveAI.added(); } }"
    )
    made = compile_java(tmp_path / "made", [fetched], *tmp_path.glob("*.java"))
    newer = tmp_path / "newer"
    shutil.move(made / "ai", newer / "ai")
    spec = f"java:bot=Modern,jar={made}"
    with pytest.raises(SetupError, match=r"NoSuchMethodError.*added.*engine="):
        playout.play(spec, "passive", MAP)
    with pytest.raises(SetupError, match="engine="):  # and it is no forfeit
        playout.tournament(spec, "passive", MAP, workers=1)
    assert playout.play(f"{spec},engine={newer}{os.pathsep}{fetched}", "passive", MAP).winner == 0
    shutil.move(newer / "ai", made / "ai")  # as when a bot is compiled anew between games
    assert playout.play(spec, "passive", MAP).winner == 0


def test_a_process_ends_though_threads_run_and_its_output_stays_its_own(probe):
    program = """
import sys, threading
from playout.cli import main
import playout
game = threading.Thread(target=lambda: playout.play(sys.argv[2], "passive", max_cycles=2))
game.start()
game.join()
main()
"""
    words = ["play", probe("Restless"), "passive", "--max-cycles", "2", "--json"]
    run = subprocess.run(
        [sys.executable, "-c", program, *words], capture_output=True, text=True, timeout=300
    )
    assert (run.returncode, run.stderr.count("thinking")) == (0, 2)
    assert json.loads(run.stdout)["cycles"] == 2


def test_pythons_main_thread_keeps_its_stack():
    program = """
import json, playout
playout.make_bot("java")
try:
    json.loads("[" * 60_000)
except (RecursionError, json.JSONDecodeError):
    pass
"""
    subprocess.run([sys.executable, "-c", program], check=True, timeout=300)


def test_a_pass_of_javas_collector_starts_none_of_pythons():
    program = """
import gc, time, jpype, playout
playout.make_bot("java")
gc.set_threshold(0)
gc.callbacks.append(lambda *_: print("a pass"))
for _ in range(20):
    jpype.JClass("java.lang.System").gc()
    time.sleep(0.1)
gc.callbacks.clear()
"""
    assert subprocess.check_output([sys.executable, "-c", program], timeout=300) == b""


@pytest.mark.skipif(os.name != "posix", reason="needs the C library's exit handlers")
def test_java_keeps_out_of_a_python_that_has_ended(probe):
    """The process lingers after the interpreter, while a bot's thread keeps Java collecting."""
    program = """
import ctypes, sys, playout
from playout.microrts.bots.external import jvm
jvm._unlink_collectors = lambda: None  # as with a JPype that has no sentinel to replace
playout.play(sys.argv[1], "passive", max_cycles=2)
c = ctypes.CDLL(None)
c.__cxa_atexit(c.sleep, ctypes.c_void_p(2), None)
"""
    command = [sys.executable, "-c", program, probe("Restless")]
    run = subprocess.run(command, capture_output=True, timeout=300)
    assert (run.returncode, run.stderr) == (0, b"thinking\n")


@pytest.mark.parametrize("lack", ["machine", "compiler"])
def test_a_missing_jdk_is_a_fault_of_the_set_up(lack, tmp_path):
    program = """
import sys, jpype, playout
from playout.runtime.errors import SetupError
start = jpype.startJVM
def start_poorly(*options, **keywords):
    if sys.argv[1] == "machine":
        start(jvmpath="absent")
    start("--limit-modules=java.base,java.sql", *options, **keywords)
jpype.startJVM = start_poorly
try:
    playout.make_bot("java:bot=ai.PassiveAI,engine=" + sys.argv[2])
except SetupError as error:
    print(error)
"""
    command = [sys.executable, "-c", program, lack, archive.fetched_file("microrts.jar")]
    variables = os.environ | {"PLAYOUT_CACHE": str(tmp_path)}
    assert b"install a JDK" in subprocess.check_output(command, env=variables, timeout=300)


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_signals_stay_pythons():
    program = """
import os, signal, time, playout
playout.make_bot("java")
try:
    os.kill(os.getpid(), signal.SIGINT)
    time.sleep(60)
except KeyboardInterrupt:
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(60)
"""
    run = subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=300)
    assert (run.returncode, run.stderr) == (-signal.SIGTERM, b"")
