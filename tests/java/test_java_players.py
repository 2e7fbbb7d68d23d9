"""Our bots in Java's games, and Java's bots in ours."""

import shutil
import subprocess
import sys

import pytest

import playout
from playout import InputError
from playout.envs import MicroRTSGridModeVecEnv, microrts_ai
from playout.microrts.bots.external.java_classpath import JAVA_BOTS
from playout.microrts.formats import archive
from playout.microrts.formats.maps import MAP_NAMES
from tests.support import java, needs_java, run_cli, served

pytestmark = needs_java
RIVALS = [f"lib/bots/{JAVA_BOTS[bot][1]}.jar" for bot in ("coac", "mayari")]
WHOLE = {"idle_cycles": 3000}


def in_java(games, jars=()):
    maps = archive.fetched_maps()
    return java("Referee", *(w for name, *rest in games for w in (maps[name], *rest)), jars=jars)


def ending(result):
    units = (f"{unit.type},{unit.x},{unit.y}" for unit in result.state.units())
    return " ".join(
        [str(-1 if result.winner is None else result.winner), str(result.cycles), *units]
    )


@pytest.mark.parametrize("form", ["json", "xml"])
def test_javas_socket_client_plays_our_served_bots_to_the_end_of_our_own_game(form):
    names = ["basesWorkers8x8", "basesWorkers16x16", "NoWhereToRun9x8"]
    with served("light-rush") as first, served("ranged-rush") as second:
        ends = in_java([(each, f"{form}:{first}", f"{form}:{second}", "clear") for each in names])
    assert ends == [ending(playout.play("light-rush", "ranged-rush", m, **WHOLE)) for m in names]


@pytest.mark.parametrize("spec", ["light-rush", "informed-mcts:playouts=50"])
def test_a_served_bot_finds_its_enemy_under_javas_fog(spec):
    with served(spec) as port:
        games = [
            ("basesWorkers16x16", f"{form}:{port}", "ai.PassiveAI", "fog")
            for form in ("json", "xml")
        ]
        assert [end.split()[0] for end in in_java(games)] == ["0", "0"]


def test_the_served_champion_wins_a_whole_game_in_java():
    with served("champion:playouts=50") as port:
        (end,) = in_java(
            [("basesWorkers16x16", "ai.abstraction.HeavyRush", f"xml:{port}", "timed")]
        )
    assert end.split()[0] == "1"


def test_games_without_chance_end_as_in_java():
    """CoacAI has chance, but not in this one game, which it plays by the IDs of the units."""
    names = ["basesWorkers8x8A", "FourBasesWorkers8x8", "basesWorkers16x16A"]
    mayari, rush = JAVA_BOTS["mayari"][0], "ai.abstraction.LightRush"
    games = [(name, *pair) for name in names for pair in [(mayari, rush), (rush, mayari)]]
    games.append(("basesWorkers16x16A", mayari, JAVA_BOTS["coac"][0]))
    specs = {kind: f"java:bot={name}" for name, (kind, _) in JAVA_BOTS.items()}
    specs[rush] = f"java:bot={rush}"
    ours = [
        playout.play(specs[first], specs[second], name, **WHOLE) for name, first, second in games
    ]
    assert in_java([(*game, "clear") for game in games], RIVALS) == list(map(ending, ours))


@pytest.mark.parametrize("bot", JAVA_BOTS)
def test_each_competition_bot_plays(bot):
    result = playout.play(f"java:bot={bot},ms=1", "passive", "basesWorkers8x8", max_cycles=12)
    assert any(order.kind != playout.Kind.WAIT for order, *_ in result.state.running_orders())


def test_java_bots_play_in_tournaments_under_fog_and_in_environments():
    games = playout.tournament(
        "java:bot=ai.abstraction.partialobservability.POLightRush",
        "passive",
        "basesWorkers8x8",
        fog=True,
    ).games
    assert [(row["forfeit"], row[f"player{row['winner']}"][:4]) for row in games.to_pylist()] == [
        (None, "java")
    ] * 2
    env = MicroRTSGridModeVecEnv(
        0, 1, ai2s=[microrts_ai.coacAI], map_paths=["maps/8x8/basesWorkers8x8.xml"]
    )
    waits, losses = env.action_space.sample() * 0, 0
    while losses < 2:
        _, _, done, infos = env.step(waits)
        assert infos[0]["raw_rewards"][0] == -int(done[0])
        losses += done[0]


MINE = """
public class Mine extends ai.PassiveAI {
  public rts.PlayerAction getAction(int player, rts.GameState game) {
    System.out.println("thinking");
    if (game.getTime() == 20) throw new IllegalStateException("oops");
    return super.getAction(player, game);
  }
}
"""


@pytest.mark.skipif(not shutil.which("javac"), reason="needs javac")
def test_a_users_jar_plays_and_its_faults_are_named(tmp_path):
    (tmp_path / "Mine.java").write_text(MINE)
    engine = archive.fetched_file("microrts.jar")
    subprocess.run(["javac", "-cp", engine, "Mine.java"], cwd=tmp_path, check=True)
    shutil.move(
        shutil.make_archive(tmp_path / "made", "zip", tmp_path), jar := tmp_path / "my bot.jar"
    )
    spec = f"java:bot=Mine,jar={jar}"
    short = run_cli("play", spec, "passive", "--max-cycles", 20, "--json")
    assert (short.stdout[0], short.stderr.count("thinking")) == ("{", 20)
    with pytest.raises(
        InputError, match=r"cycle 20: java.lang.IllegalStateException: oops at Mine"
    ):
        playout.play(spec, "passive")
    for wrong, cause in [("Mien", "ClassNotFound"), ("java.lang.String", "not a subclass")]:
        with pytest.raises(InputError, match=cause):
            playout.make_bot(f"java:bot={wrong},jar={jar}")


def test_the_archive_unpacks_from_a_file_and_its_maps_load_by_name(tmp_path, monkeypatch):
    file = archive.folder() / archive.ARCHIVE
    monkeypatch.setenv("PLAYOUT_CACHE", str(tmp_path))
    for need in (lambda: playout.load_state("NoWhereToRun9x8"), lambda: playout.make_bot("java")):
        with pytest.raises(InputError, match="playout fetch"):
            need()
    (tmp_path / "cut.tar.gz").write_bytes(file.read_bytes()[:-1])
    with pytest.raises(InputError, match="SHA-256"):
        playout.fetch(tmp_path / "cut.tar.gz")
    assert not archive.folder().exists()
    assert run_cli("fetch", "--archive", file).returncode == 0
    assert playout.load_state("nowheretorun9x8").width == 9
    assert playout.play("passive", "passive", "(4)BloodBath.scmB").map == "(4)BloodBath.scmB"
    for name in MAP_NAMES:
        ours, theirs = map(playout.load_state, (name, archive.fetched_maps()[name]))
        assert ours.position() == theirs.position()


def test_a_forked_process_is_told_why_it_cannot_have_java():
    program = """
import os, playout
playout.make_bot("java")
if not os.fork():
    try:
        playout.make_bot("java")
    except playout.InputError as error:
        print(error, flush=True)
    os._exit(0)
os.wait()
"""
    assert b"spawn" in subprocess.check_output([sys.executable, "-c", program], timeout=120)
