"""The rule for writing, on made-up kinds of file and folder."""

import os
import stat
from pathlib import Path

import pytest

from playout.runtime.errors import InputError
from playout.runtime.outputs import (
    FileKind,
    FolderKind,
    check_output,
    check_outputs,
    open_folder,
    remove_file,
    write_file,
)

NOTE = FileKind("a note", lambda path: path.read_bytes().startswith(b"note"))
LOG = FileKind("a log", lambda path: path.read_bytes().startswith(b"log"))
RUN = FolderKind("a run", {"run.log": LOG}, {"notes/[0-9].txt": NOTE})
STUDY = FolderKind("a study", {"study.log": LOG}, runs={"runs/*": RUN})
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX links and modes")


@pytest.fixture(autouse=True)
def _in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def put(name, data):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path


@pytest.mark.parametrize("old", [b"note 1", b""])
def test_a_file_replaces_its_own_kind_or_an_empty_one(old):
    write_file(put("a", old), b"note 2", NOTE)
    assert Path("a").read_bytes() == b"note 2"


def test_another_kind_is_replaced_only_by_force():
    path = put("a.note", b"log")
    with pytest.raises(InputError, match=r"a\.note: it exists and is not a note.*--force"):
        write_file(path, b"note", NOTE)
    assert path.read_bytes() == b"log"
    write_file(path, b"note", NOTE, force=True)
    assert path.read_bytes() == b"note"


@posix
@pytest.mark.parametrize("name", ["in/a", "./in/../in/a", "new/../in/a", "~/in/a", "soft", "hard"])
@pytest.mark.parametrize("source", ["in/a", "soft", "hard"])
def test_an_input_is_known_by_any_name(name, source, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    Path("soft").symlink_to(put("in/a", b"note"))
    Path("hard").hardlink_to("in/a")
    with pytest.raises(InputError, match="one of the inputs"):
        check_output(name, NOTE, inputs=[None, object(), "no\0file", "x" * 999, source])
    check_output(name, NOTE, inputs=[source], force=True)


def test_a_folder_of_inputs_stands_for_the_files_below_it():
    with pytest.raises(InputError, match="one of the inputs"):
        check_output(put("in/deep/a", b"note"), NOTE, inputs=["in"])
    check_output("in/new", NOTE, inputs=["in"])


def test_an_input_may_lie_in_a_run_unless_the_run_writes_it():
    put("out/run.log", b"log")
    check_output("out", RUN, inputs=[put("out/notes/mine.txt", b"note")])
    with pytest.raises(InputError, match=r"1\.txt: it is one of the inputs"):
        check_output("out", RUN, inputs=[put("out/notes/1.txt", b"note")])


@posix
def test_a_link_is_judged_by_its_target_and_stays():
    Path("link").symlink_to(put("a", b"log"))
    with pytest.raises(InputError, match="not a note"):
        write_file("link", b"note", NOTE)
    write_file("link", b"log 2", LOG)
    assert Path("link").is_symlink()
    assert Path("a").read_bytes() == b"log 2"


@posix
@pytest.mark.parametrize("mode", [0o600, 0o664, 0o755, 0o444])
def test_permissions_are_kept_and_heeded(mode):
    path = put("a", b"note")
    path.chmod(mode)
    if mode == 0o444:
        with pytest.raises(InputError, match="read-only"):
            write_file(path, b"note 2", NOTE)
    write_file(path, b"note 2", NOTE, force=mode == 0o444)
    assert stat.S_IMODE(path.stat().st_mode) == mode


@pytest.mark.parametrize("name", ["", ".", "a/below", "x" * 999, "no\0file", os.devnull])
def test_where_no_file_can_be_even_force_is_refused(name):
    put("a", b"note")
    with pytest.raises(InputError):
        check_output(name, NOTE, force=True)


@pytest.mark.parametrize("name", ["out", "out/run.log", "OUT/Run.log", "out/notes", "out/.lock"])
def test_two_outputs_cannot_share_a_path_even_by_force(name):
    with pytest.raises(InputError, match="another output"):
        check_outputs([("out", RUN), (name, LOG)], force=True)


def test_a_file_cannot_be_where_another_output_needs_a_folder():
    with pytest.raises(InputError, match="another output"):
        check_outputs([("a/out", RUN), ("a", LOG)])


def test_an_output_may_go_beside_a_runs_files_and_checking_makes_nothing():
    check_outputs([("out", RUN), ("out/notes/more.txt", NOTE), (None, LOG)])
    assert not [*Path().iterdir()]


@pytest.mark.parametrize("name", ["main.py", "run.log", "notes/1.txt", "deep/er/x", ".lock"])
def test_a_strangers_folder_is_refused_untouched(name):
    path = put(f"out/{name}", b"mine")
    with pytest.raises(InputError, match=r"out: it holds .* not a run"), open_folder("out", RUN):
        pass
    assert [each for each in Path().rglob("*") if each.is_file()] == [path]
    check_output("out", RUN, force=True)


@pytest.mark.parametrize("name", [".DS_Store", "notes/1.txt", f".{'0' * 32}.tmp"])
def test_a_run_that_stopped_before_its_mark_goes_on(name):
    put(f"out/{name}", b"note")
    for _ in range(2):
        with open_folder("out", RUN) as folder:
            assert folder == Path("out")


def test_others_files_may_lie_in_a_run_but_not_under_its_names():
    put("out/runs/a/run.log", b"log")
    put("out/runs/a/analysis.py", b"mine")
    check_output("out", STUDY)
    put("out/runs/a/notes/1.txt", b"mine")
    with pytest.raises(InputError, match=r"1\.txt: it exists and is not a note"):
        check_output("out", STUDY)


def test_a_run_of_another_kind_is_refused():
    put("out/run.log", b"log")
    with pytest.raises(InputError, match="not a study"):
        check_output("out", STUDY)


def test_only_our_own_files_are_removed():
    for path in (put("a", b"note"), put("b", b"mine"), put("c", b""), Path("absent")):
        remove_file(path, NOTE)
    assert sorted(each.name for each in Path().iterdir()) == ["b", "c"]
