"""Every command and function that writes, aimed at what it must not destroy."""

import inspect
import io
import json
import shutil
import zipfile
from annotationlib import Format
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
import typer
from matplotlib.figure import Figure
from PIL import Image

import playout
from playout import InputError, cli
from playout.cli.experiment import NAMES as EXPERIMENTS
from playout.report.viewer import View
from tests.support import ROOT
from tests.tasks import random_mdp

STORED = ROOT / "tests" / "formats" / "stored"
MATCH = "tournament passive random --map a.map --max-cycles 5 --workers 1"
TRAIN = "train task.npz --rounds 1 --set roots=20 --set value_steps=500"
OUTPUT_NAMES = {"out", "save", "csv", "target", "path", "force"}
# Commands and functions that only read, or write only in playout's cache.
OTHER_COMMANDS = {"evaluate", "fetch", "list", "serve", "verify"}
OTHER_FUNCTIONS = {"load_simulator", "load_replay", "load_results", "load_tournament"}


def state():
    return playout.load_state("a.map")


def game():
    return playout.load_replay("game.replay")


def results():
    return playout.load_results("cup")


def write_report(out, force):
    playout.write_report(playout.load_tournament(out), force=force)


def tournament(out, force):
    playout.tournament(
        ["passive", "random"], maps="a.map", out=out, max_cycles=5, workers=1, force=force
    )


def train(out, force, **more):
    playout.train("task.npz", out, rounds=1, roots=20, value_steps=500, force=force, **more)


# A command line with {} for the output, or a function of the output and `force`; its own files.
FILE_WRITERS = {
    "convert": ("convert basesWorkers8x8 {}", ["a.map", "map.xml", "map.json"]),
    "convert state": ("convert source.json {}", ["state.xml", "state.json"]),
    "convert table": ("convert finetuned {}", ["table.xml", "table.json"]),
    "convert game": ("convert source.zip {}", ["game.replay", "game.xml", "game.json", "game.zip"]),
    "convert model": ("convert self-taught {}", ["model.safetensors", "neural.safetensors"]),
    "play": ("play passive random --max-cycles 5 --save {}", ["game.replay", "game.xml"]),
    "learn": ("learn source.zip --folds 1 --out {}", ["model.safetensors", "neural.safetensors"]),
    "view": ("view source.zip --out {}", ["game.html", "game.gif"]),
    "tournament": (f"{MATCH} --csv {{}}", ["cup.csv"]),
    "report": ("report cup --csv {}", ["cup.csv"]),
    "tune": ("tune --map a.map --generations 1 --out {}", ["plans.json"]),
    "convert()": (partial(playout.convert, "basesWorkers8x8"), ["map.xml"]),
    "save_map()": (
        lambda path, force: playout.save_map(state(), path, force=force),
        ["a.map", "map.xml"],
    ),
    "save_state()": (
        lambda path, force: playout.save_state(state(), path, force=force),
        ["state.xml"],
    ),
    "save_table()": (
        lambda path, force: playout.save_table(state().table, path, force=force),
        ["table.json"],
    ),
    "save_replay()": (
        lambda path, force: playout.save_replay(game(), path, force=force),
        ["game.replay", "game.zip"],
    ),
    "save_replay() of the MOBA": (
        lambda path, force: playout.save_replay(
            playout.load_replay(STORED / "duel.moba"), path, force=force
        ),
        ["duel.moba"],
    ),
    "save_model()": (
        lambda path, force: playout.save_model(
            playout.load_model("worker-rush"), path, force=force
        ),
        ["model.safetensors", "neural.safetensors"],
    ),
    "View.save()": (
        lambda path, force: playout.view("a.map").save(path, force=force),
        ["game.html", "game.gif"],
    ),
    "export_csv()": (
        lambda path, force: playout.export_csv(results(), path, force=force),
        ["cup.csv"],
    ),
    "tune()": (partial(playout.tune, maps="a.map", generations=1), ["plans.json"]),
}
# Likewise; an earlier run, if there is one here, and files that the run writes.
FOLDER_WRITERS = {
    "tournament": (f"{MATCH} --out {{}}", "cup", ["report.html", "ratings.png", "settings.json"]),
    "report": ("report {}", "cup", ["report.html", "ratings.png", "results.csv"]),
    "train": (f"{TRAIN} --out {{}}", "run", ["metrics.csv", "curves.png", "policy.safetensors"]),
    "train rts": ("train rts --out {}", None, ["metrics.csv", "0001/results.parquet"]),
    "quickstart": ("quickstart --out {}", None, ["tree.safetensors", "test/report.html"]),
    **{
        f"experiment {name}": (f"experiment {name} --out {{}}", None, ["summary.json", "tables.md"])
        for name in EXPERIMENTS
    },
    "tournament()": (tournament, "cup", ["results.parquet"]),
    "write_report()": (write_report, "cup", ["report.html"]),
    "train()": (train, "run", ["metrics.csv"]),
}
TOO_SLOW_TO_FINISH = ("tune", "tune()")
# Files of one kind, as `made` makes them.
KINDS = [
    {"a.map", "map.xml", "map.json"},
    {"state.xml", "state.json"},
    {"table.xml", "table.json"},
    {"game.replay", "game.xml", "game.json", "game.zip", "duel.moba"},
    {"model.safetensors", "neural.safetensors"},
    *({name} for name in ("game.html", "game.gif", "cup.csv", "plans.json", "cup/report.html")),
    *({name} for name in ("cup/results.parquet", "run/policy.safetensors", "run/metrics.csv")),
]


@pytest.fixture(scope="module")
def strangers():
    """Users' files, many of them in the formats that we write."""
    found = [b"print('mine')\n", b"<project/>", b'{"units": "metres"}', b"a,b\n1,2\n", b"\xff\0"]
    found.append(b'<!doctype html>\n<html lang="en">\n<style></style><h1>Mine</h1>')
    found.append(safetensors.numpy.save({"weights": np.ones(2)}))
    Image.new("P", (4, 4)).save(picture := io.BytesIO(), "GIF", loop=0, duration=50)
    Figure((1, 1)).savefig(plot := io.BytesIO(), format="png")
    with zipfile.ZipFile(traces := io.BytesIO(), "w") as archive:
        archive.writestr("a.xml", "<rts.Trace/>")
        archive.writestr("notes.txt", "mine")
    return [*found, picture.getvalue(), plot.getvalue(), traces.getvalue()]


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scene")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        for name in (
            "game.replay",
            "duel.moba",
            "plans.json",
            "model.safetensors",
            "neural.safetensors",
        ):
            shutil.copy(STORED / name, name)
        for name in ("a.map", "map.xml", "map.json"):
            playout.convert("OneBaseWorker8x8", name)
        played = playout.play("random", "random", max_cycles=60)
        for suffix in ("xml", "json"):
            playout.save_state(played.state, f"state.{suffix}")
            playout.convert("original", f"table.{suffix}")
        playout.save_state(played.state, "source.json")
        for name in ("game.xml", "game.json", "game.zip", "source.zip"):
            playout.save_replay(played, name)
        for name in ("game.html", "game.gif"):
            playout.view(played).save(name)
        tournament("cup", False)
        write_report("cup", False)
        playout.export_csv(results(), "cup.csv")
        mdp = random_mdp(0)
        np.savez("task.npz", P=mdp.P, R=mdp.R, gamma=mdp.gamma)
        train("run", False)
    return folder


@pytest.fixture
def write(made, run, tmp_path):
    """Run a writer among files of every kind. A command's refusal is raised, as a function's is."""
    shutil.copytree(made, tmp_path, dirs_exist_ok=True)

    def write(writer, output, force=False):
        if callable(writer):
            writer(output, force=force)
            return
        status, _, errors = run(writer.format(output) + " --force" * force)
        if status:
            assert (status, len(errors.splitlines())) == (2, 1)
            raise InputError(errors)

    return write


@pytest.fixture
def refuse(write):
    def refuse(writer, output, cause="--force", force=False):
        before = everything()
        with pytest.raises(InputError, match=cause):
            write(writer, output, force)
        assert everything() == before

    return refuse


def everything():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def put(path, data):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(data)
    return path


def test_no_writer_is_left_out():
    listed = {name.split()[0] for name in (*FILE_WRITERS, *FOLDER_WRITERS)}
    for name, command in typer.main.get_command(cli.app).commands.items():
        parameters = {each.name for each in command.params}
        if name in OTHER_COMMANDS:
            assert not parameters & OUTPUT_NAMES, name
        else:
            assert name in listed
            assert "force" in parameters, name
    for name, function in public_functions():
        parameters = inspect.signature(function, annotation_format=Format.STRING).parameters.keys()
        if parameters & OUTPUT_NAMES and name not in OTHER_FUNCTIONS:
            assert f"{name}()" in listed
            assert "force" in parameters, name


def public_functions():
    public = {name: getattr(playout, name) for name in playout.__all__} | {"View": View}
    for name, each in public.items():
        if inspect.isclass(each):
            for key, method in inspect.getmembers(each, inspect.isfunction):
                if not key.startswith("_"):
                    yield f"{name}.{key}", method
        elif inspect.isfunction(each):
            yield name, each


@pytest.mark.slow
@pytest.mark.parametrize("name", FILE_WRITERS)
def test_a_file_of_another_kind_or_a_folder_is_not_replaced(name, refuse, strangers):
    writer, own_files = FILE_WRITERS[name]
    for own in own_files:
        others = [Path(each).read_bytes() for kind in KINDS if own not in kind for each in kind]
        for data in (*strangers, *others):
            refuse(writer, put(f"mine{Path(own).suffix}", data))
    put(f"folder-{own}/notes.txt", b"mine")
    refuse(writer, f"folder-{own}", "cannot be written", force=True)


@pytest.mark.parametrize("name", [each for each in FILE_WRITERS if each not in TOO_SLOW_TO_FINISH])
def test_its_own_kind_is_replaced_and_any_other_by_force(name, write):
    writer, own_files = FILE_WRITERS[name]
    for own in own_files:
        for data, force in [(Path(own).read_bytes(), False), (b"mine", True)]:
            path = Path(put(f"out{Path(own).suffix}", data))
            path.chmod(0o640)
            before = path.stat()
            write(writer, path, force)
            assert path.stat().st_ino != before.st_ino
            assert path.stat().st_mode == before.st_mode


@pytest.mark.parametrize(
    ("writer", "source"),
    [
        ("convert map.xml {}", "map.xml"),
        ("convert game.zip {}", "game.zip"),
        ("convert model.safetensors {}", "model.safetensors"),
        ("convert finetuned {} --table table.xml", "table.xml"),
        (partial(playout.convert, "state.json"), "state.json"),
        ("play passive passive --map map.xml --save {}", "map.xml"),
        ("play passive passive --table table.json --save {}", "table.json"),
        ("play python:bot=mine.Bot,book=game.replay passive --save {}", "game.replay"),
        ("learn game.replay --out {}", "game.replay"),
        ("learn plain --out {}", "plain"),
        ("view game.html --out {}", "game.html"),
        (f"{MATCH} --csv {{}}", "a.map"),
        ("report cup --csv {}", "cup/results.parquet"),
        ("tune --map map.json --out {}", "map.json"),
        (partial(playout.tune, maps="map.json"), "map.json"),
    ],
)
def test_an_input_is_not_replaced(writer, source, refuse):
    shutil.copy("game.replay", "plain")
    link = Path(f"link{Path(source).suffix}")
    link.hardlink_to(source)
    for spelling in (source, f"cup/../{source}", Path(source).absolute(), link):
        refuse(writer, spelling, "one of the inputs|is not|written only in")


def test_a_run_does_not_replace_its_own_input(refuse):
    for source in ("run", "run/policy.safetensors"):
        refuse(f"{TRAIN} --initial-policy {source} --out {{}}", "run", "one of the inputs")
        refuse(partial(train, initial_policy=source), "run", "one of the inputs")


@pytest.mark.parametrize("name", ["results.parquet", "report.html", "settings.json", "parts"])
def test_a_csv_file_cannot_take_the_place_of_a_tournaments_own(name, refuse):
    refuse(f"{MATCH} --out new --csv {{}}", f"new/{name}", "another output", force=True)


@pytest.mark.slow
@pytest.mark.parametrize("name", FOLDER_WRITERS)
def test_a_strangers_folder_is_left_alone(name, refuse, strangers):
    writer, earlier, own_files = FOLDER_WRITERS[name]
    cause = "tournament|results" if "report" in name else "--force"
    for number, file in enumerate(["notes.txt", "parts/mine.parquet", *own_files]):
        put(f"mine{number}/{file}", b"mine")
        refuse(writer, f"mine{number}", cause)
    for other in {"cup", "run"} - {earlier}:
        if name != "train rts" or other != "run":  # which is refused for its settings
            refuse(writer, other, cause)
    refuse(writer, "a.map", "folder|results|Parquet", force=True)
    for file in own_files if earlier else ():
        shutil.copytree(earlier, "mixed", dirs_exist_ok=True)
        for data in strangers:
            put(f"mixed/{file}", data)
            refuse(writer, "mixed")
        shutil.rmtree("mixed")


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name, row in FOLDER_WRITERS.items() if row[1]])
@pytest.mark.parametrize("force", [False, True])
def test_a_users_files_in_a_run_are_never_removed(name, force, write):
    writer, earlier, _ = FOLDER_WRITERS[name]
    mine = ["notes.txt", "parts/mine.parquet", "rounds/best.safetensors", "views/mine.html"]
    paths = [Path(put(f"{earlier}/{each}", b"mine")) for each in mine]
    write(writer, earlier, force)
    assert [path.read_bytes() for path in paths] == [b"mine"] * len(mine)


@pytest.mark.parametrize("name", ["tournament", "train"])
def test_a_users_file_is_not_taken_for_a_runs_lock(name, refuse):
    writer, earlier, _ = FOLDER_WRITERS[name]
    put(f"{earlier}/.lock", b"mine")
    refuse(writer, earlier)


@pytest.mark.parametrize("name", ["tournament", "train", "tournament()", "train()"])
def test_force_uses_a_strangers_folder_and_removes_nothing(name, write):
    writer, _, own_files = FOLDER_WRITERS[name]
    for file in ("notes.txt", "parts/mine.parquet", *own_files):
        put(f"mine/{file}", b"mine")
    write(writer, "mine", force=True)
    kept = {path.name for path, data in everything().items() if data == b"mine"}
    assert kept == {"notes.txt", "mine.parquet"}


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_one_experiment_does_not_replace_anothers_figures(name, refuse):
    summary = {"format": "playout-experiment", "version": 1, "overall": {}}
    put("first/summary.json", json.dumps(summary).encode())
    refuse(f"experiment {name} --out {{}}", "first")


@pytest.mark.slow
def test_what_version_0_1_made_is_our_own(write):
    shutil.copytree(Path(__file__).with_name("released"), "old")
    before = everything()
    write("view source.zip --out {}", "old/map.html")
    write("view source.zip --out {}", "old/map.gif")
    write("experiment chain --scale smoke --out {}", "old/chain")
    files = [path for path in before if path.is_relative_to("old") and path.is_file()]
    assert [path.read_bytes() != before[path] for path in files] == [True] * 6
