import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import grimp
import pytest

import playout
from playout.runtime import cache, sources

PROBE = """
import logging
logging.basicConfig(level=logging.INFO, format="%(message)s")
from playout.probe import probe
{before}
print(probe(1))
"""
SOURCES = {
    "probe.py": """
from playout.deep.er import (
    step,
)
from playout.runtime.jit import entry

@entry
def probe(number):
    return number + step.SIZE
""",
    "deep/__init__.py": "",
    "deep/er/__init__.py": "",
    "deep/er/step.py": "SIZE = 1\n",
    "deep/er/unrelated.py": "SIZE = 1\n",
}
FULL_DISK = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))"


class Copy:
    """A small package around our runtime, with one kernel."""

    def __init__(self, folder):
        self.folder, self.package = folder, folder / "playout"
        shutil.copytree(Path(playout.__file__).parent / "runtime", self.package / "runtime")
        for name, source in (SOURCES | {"__init__.py": ""}).items():
            (self.package / name).parent.mkdir(exist_ok=True, parents=True)
            (self.package / name).write_text(source)

    def run(self, before="", **variables):
        """The kernel's result, and whether it was compiled."""
        environment = os.environ | {"NUMBA_CACHE_DIR": str(self.folder / "cache")} | variables
        self.done = subprocess.run(
            [sys.executable, "-B", "-c", PROBE.format(before=before)],
            cwd=self.folder,
            env=environment,
            capture_output=True,
            text=True,
        )
        assert self.done.returncode == 0, self.done.stderr
        return int(self.done.stdout), "Compiling probe" in self.done.stderr

    def set_size(self, size, module="step"):
        (self.package / f"deep/er/{module}.py").write_text(f"SIZE = {size}\n")

    def files(self):
        return sorted(path for path in (self.folder / "cache").rglob("*") if path.is_file())


@pytest.fixture
def copy(tmp_path):
    return Copy(tmp_path)


@pytest.mark.slow
def test_a_kernel_is_cached_until_something_that_it_imports_changes(copy):
    assert copy.run() == (2, True)
    copy.set_size(5, "unrelated")
    assert copy.run() == (2, False)
    copy.set_size(5)
    assert copy.run() == (6, True)


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="it fills the disk with a POSIX limit")
def test_a_full_disk_stops_nothing_and_leaves_no_old_code_under_a_new_name(copy):
    copy.run()
    before = copy.files()
    copy.set_size(5)
    assert copy.run(FULL_DISK) == (6, True)
    assert copy.done.stderr.count("NUMBA_CACHE_DIR") == 1
    assert copy.files() == before
    assert copy.run() == (6, True)


@pytest.mark.skipif(os.name == "nt", reason="it fills the disk with a POSIX limit")
def test_a_command_says_that_it_compiles_and_that_the_cache_is_full(tmp_path):
    program = (
        f"{FULL_DISK}; from playout.cli.output import announce_compiling; announce_compiling();"
        "from playout.runtime.rng import stream_seed; stream_seed(1, 2)"
    )
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    done = subprocess.run([sys.executable, "-Bc", program], env=environment, capture_output=True)
    notice, warning = done.stderr.decode().splitlines()
    assert notice.startswith("Compiling. ")
    assert "NUMBA_CACHE_DIR" in warning


@pytest.mark.slow
def test_each_processor_has_its_own_file_and_a_damaged_one_is_made_again(copy):
    copy.run()
    (native,) = copy.files()
    assert copy.run(NUMBA_CPU_NAME="generic") == (2, True)
    assert ["-generic-" in path.name for path in copy.files() if path != native] == [True]
    native.write_bytes(native.read_bytes()[:-100] + bytes(100))
    assert copy.run() == (2, True)


@pytest.mark.slow
def test_code_that_is_edited_while_it_runs_is_not_cached(copy):
    edit = "import pathlib; pathlib.Path('playout/deep/er/step.py').write_text('SIZE = 50')"
    assert copy.run(edit) == (2, True)
    assert copy.run() == (51, True)


def test_old_files_are_pruned_and_only_ours(tmp_path):
    def name(kernel, version):
        return tmp_path / f"{kernel}-numba0.1-cpu-{0:016x}-{version:016x}{cache.SUFFIX}"

    strangers = [tmp_path / "notes.txt", tmp_path / f"linux{cache.SUFFIX}"]
    ages = {name("used", version): version for version in range(1, 8)}
    ages |= dict.fromkeys([name("gone", 1), *strangers], cache.KEPT_SECONDS + 60)
    ages[name("other", 1)] = 1000
    for path, age in ages.items():
        path.touch()
        os.utime(path, (time.time() - age,) * 2)
    assert cache._write(name("used", 0), b"code")
    kept = [name("used", version) for version in range(cache.KEPT_VERSIONS)]
    assert set(tmp_path.iterdir()) == {*kept, name("other", 1), *strangers}


def test_the_digest_sees_every_import_that_a_real_parser_finds():
    graph = grimp.build_graph("playout", cache_dir=None)
    for module in graph.modules:
        assert graph.find_upstream_modules(module) <= sources.modules_below(module)
