"""A folder's games are taken up only while they are still those of its bots, maps and rules."""

import re
import shutil
import sys
import sysconfig
from contextlib import chdir, contextmanager
from pathlib import Path

import numba
import pytest

import playout
from playout import InputError, SetupError, load_results, tournament
from playout.microrts.arena.entrants import enter
from playout.microrts.bots.tracing import is_users
from playout.microrts.formats.archive import fetched_file
from playout.microrts.formats.plans import write_plans
from tests.support import needs_java, served

BRIEF = {"maps": "basesWorkers8x8", "max_cycles": 5, "workers": 1}
LEARNER = "python:bot=learner.Learner,weights=w.txt,optional=later.txt,log=log.txt"
PROJECT = {
    "code/learner.py": """
import glob, os, sqlite3, tempfile, warnings
from pathlib import Path
import helper

NETWORK = Path(__file__).parent / "net.onnx"

class Learner:
    def __init__(self, weights, optional, log):
        self.log = log
        Path(weights).read_text()
        Path(__file__).with_name("book.txt").read_text()
        max(glob.glob("checkpoints/*.pt"))

    def decide(self, state, player):
        import lazy.part
        Path("table.txt").read_text()
        return []

    def game_over(self, winner):
        with open(self.log, "a") as log:
            log.write("over")
        memory = Path("memory.txt")
        memory.write_text(memory.read_text() + "more")
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "note").write_text("")
            Path(folder, "note").read_text()
        with sqlite3.connect("games.db") as database:
            database.execute("create table if not exists games (winner)")
            database.execute("insert into games values (1)")
""",
    "code/helper.py": "",
    "code/lazy/__init__.py": "",
    "code/lazy/part.py": "",
    "code/unused.py": "",
    "code/book.txt": "",
    "code/net.onnx": "",
    "work/w.txt": "",
    "work/table.txt": "",
    "work/memory.txt": "",
    "work/checkpoints/1.pt": "",
}


@contextmanager
def inside(root, folder="work"):
    with pytest.MonkeyPatch.context() as patch, chdir(root / folder):
        patch.syspath_prepend(root / "code")
        yield
    for name in ("learner", "helper"):
        sys.modules.pop(name, None)


@contextmanager
def changed(path):
    before = path.read_bytes() if path.exists() else None
    path.write_bytes((before or b"") + b"\n")
    yield
    path.unlink() if before is None else path.write_bytes(before)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    root = tmp_path_factory.mktemp("project")
    for name, text in PROJECT.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    with inside(root):
        games = tournament(LEARNER, "passive", out=root / "cup", **BRIEF).games
    assert games["forfeit"].null_count == 2
    return root


@pytest.mark.parametrize(
    "name",
    [
        "code/learner.py",
        "code/helper.py",
        "code/lazy/part.py",
        "code/book.txt",
        "code/net.onnx",
        "work/w.txt",
        "work/table.txt",
        "work/later.txt",
        "work/checkpoints/2.pt",
    ],
)
def test_a_change_in_any_file_of_a_python_bot_is_refused_by_name(project, name):
    before = (project / "cup/settings.json").read_text()
    shown = re.escape(str(project / name.replace("2.pt", "*.pt")))
    with inside(project), changed(project / name), pytest.raises(InputError, match=shown) as error:
        tournament(LEARNER, "passive", out=project / "cup", **BRIEF)
    assert "playout report" in str(error.value)
    assert (project / "cup/settings.json").read_text() == before


def test_an_unchanged_bot_resumes_whatever_it_writes_and_from_anywhere(project, tmp_path):
    (project / "work/w.txt").touch()
    with inside(project), changed(project / "code/unused.py"):
        assert len(tournament(LEARNER, "passive", games=2, out=project / "cup", **BRIEF).games) == 4
    with inside(project, "code"):
        assert len(tournament(LEARNER, "passive", out=project / "cup", **BRIEF).games) == 4
    shutil.copytree(project, copy := tmp_path / "copy")
    with inside(copy):
        assert len(tournament(LEARNER, "passive", out=copy / "cup", **BRIEF).games) == 4
    for name in ("code/helper.py", "code/book.txt", "work/w.txt"):
        with inside(copy), changed(copy / name), pytest.raises(InputError, match=f"copy/{name}"):
            tournament(LEARNER, "passive", out=copy / "cup", **BRIEF)


@pytest.mark.slow
def test_a_changed_library_is_refused_by_name_if_the_bot_itself_imports_it(tmp_path, monkeypatch):
    scheme = sysconfig.get_preferred_scheme("user")
    site = Path(sysconfig.get_path("purelib", scheme, {"userbase": tmp_path}))

    def install(name, code, checksum):
        for folder in (name, f"{name}-1.dist-info"):
            (site / folder).mkdir(parents=True, exist_ok=True)
        (site / name / "__init__.py").write_text(code)
        (site / f"{name}-1.dist-info/RECORD").write_text(f"{name}/__init__.py,sha256={checksum},9")

    class Importer:
        def decide(self, state, player):
            __import__("openings")
            return []

    install("openings", "import plumbing", "old")
    install("plumbing", "", "old")
    monkeypatch.setenv("PYTHONUSERBASE", str(tmp_path))
    monkeypatch.syspath_prepend(site)
    options = {"out": tmp_path / "cup", **BRIEF}
    tournament(Importer(), "passive", **options)
    install("plumbing", "VERSION = 2", "new")
    assert len(tournament(Importer(), "passive", games=2, **options).games) == 4
    install("openings", "BOOK = 2", "new")
    with pytest.raises(InputError, match=re.escape(f"changed in {site / 'openings'} since")):
        tournament(Importer(), "passive", **options)


def test_playouts_own_modules_are_not_a_users():
    assert not is_users(Path(playout.__file__))


def test_a_file_that_changes_during_a_run_stops_it(tmp_path):
    class Reader:
        def __init__(self, folder):
            self.folder = folder

        def reset(self, seed):
            (self.folder / "w.txt").read_text()

        def decide(self, state, player):
            return []

    def retrain(done, total):
        if done == 1:
            (tmp_path / "w.txt").write_text("new")

    (tmp_path / "w.txt").write_text("old")
    options = {"out": tmp_path / "cup", "games": 10, **BRIEF}
    with pytest.raises(SetupError, match=r"Reader has changed in .*w\.txt"):
        tournament(Reader(tmp_path), "passive", progress=retrain, **options)
    assert 1 <= len(load_results(tmp_path / "cup")) <= 2
    with pytest.raises(InputError, match=r"w\.txt since it played here"):
        tournament(Reader(tmp_path), "passive", **options)


NOTEBOOK = """
import numpy as np
WEIGHTS = np.zeros((2, 3))

def helper(x):
    return sorted(x, key=lambda each: each + 1)

class Base:
    depth = 4

    @property
    def pace(self):
        return min(5, 6)

class Bot(Base):
    def decide(self, state, player, *, greed=7):
        return helper(WEIGHTS)
"""


@pytest.mark.parametrize(
    ("old", "new"),
    [("(2, 3)", "(3, 2)"), ("+ 1", "- 1"), ("= 4", "= 8"), ("min", "max"), ("=7", "=9")],
)
def test_a_bot_from_a_notebook_changes_with_all_that_it_refers_to(old, new):
    def fingerprint(text):
        exec(compile(text, "<cell>", "exec"), scope := {"__name__": "__main__"})
        return enter(scope["Bot"](), "bot").fingerprint

    same = fingerprint(NOTEBOOK)
    assert fingerprint(f"unrelated = 1\n\n{NOTEBOOK}") == same
    assert fingerprint(NOTEBOOK.replace(old, new)) != same


def test_a_bandit_changes_with_what_it_calls(tmp_path, monkeypatch):
    def entrant(bonus):
        (tmp_path / "bonuses.py").write_text(
            f"import numba\nbonus = numba.njit(lambda: {bonus})\n{'#' * bonus}"
        )
        sys.modules.pop("bonuses", None)
        scope = {"bonuses": __import__("bonuses")}
        exec("def bandit(arms, weights, rng): return bonuses.bonus()", scope)
        return enter(playout.make_bot("naive-mcts", bandit=numba.njit(scope["bandit"])), "bot")

    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr("playout.microrts.bots.searching.SearchBot.load_kernels", lambda self: None)
    first, same, other = map(entrant, (0, 0, 1))
    assert first.fingerprint == same.fingerprint != other.fingerprint
    assert str(tmp_path / "bonuses.py") in other.files


@pytest.mark.slow
def test_a_changed_model_map_or_table_is_refused_by_name(tmp_path, model):
    paths = [tmp_path / name for name in ("mine.safetensors", "board.xml", "rules.json")]
    playout.save_model(model, paths[0])
    playout.save_map(playout.load_state("basesWorkers8x8"), paths[1])
    playout.save_table(playout.load_table(1), paths[2])
    bots = {"mine": f"policy:model={paths[0]}", "other": "passive"}
    options = {"maps": {"m": paths[1]}, "table": paths[2], "max_cycles": 5, "out": tmp_path / "cup"}
    tournament(bots, **options)
    for path, change in zip(
        paths,
        [
            lambda: playout.save_model(playout.load_model("worker-rush"), paths[0]),
            lambda: playout.save_map(playout.load_state("OneBaseWorker8x8"), paths[1]),
            lambda: playout.save_table(playout.load_table(2), paths[2]),
        ],
        strict=True,
    ):
        change()
        with pytest.raises(InputError, match=re.escape(str(path))):
            tournament(bots, **options)


def test_a_changed_plans_file_is_a_changed_bot(tmp_path, monkeypatch):
    def entrant(gatherers):
        write_plans(tmp_path / "plans.json", {"only": {"gatherers": gatherers}})
        return enter(f"champion:plans={tmp_path / 'plans.json'}", "bot")

    monkeypatch.setattr("playout.microrts.bots.champion.Champion.load_kernels", lambda self: None)
    first, other = entrant(1), entrant(2)
    assert first.fingerprint != other.fingerprint
    assert first.files[str(tmp_path / "plans.json")] != other.files[str(tmp_path / "plans.json")]


@pytest.mark.slow
@needs_java
def test_a_changed_jar_is_refused_by_name(tmp_path):
    jar = Path(shutil.copy(fetched_file("lib/bots/Coac.jar"), tmp_path))
    options = {"out": tmp_path / "cup", **BRIEF}
    tournament(f"java:bot=ai.coac.CoacAI,jar={jar}", "passive", **options)
    with changed(jar), pytest.raises(InputError, match=f"changed in {re.escape(str(jar))}"):
        tournament(f"java:bot=ai.coac.CoacAI,jar={jar}", "passive", **options)


def test_a_run_says_that_it_counts_a_socket_bots_earlier_games(tmp_path, caplog):
    with served("passive") as port:
        bots = {"mine": f"socket:port={port}", "other": "passive"}
        tournament(bots, out=tmp_path, **BRIEF)
    assert not caplog.messages
    tournament(bots, out=tmp_path, **BRIEF)
    (message,) = caplog.messages
    assert "the earlier games of mine count" in message
