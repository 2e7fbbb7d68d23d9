import os
import shutil
import subprocess
import sys
from pathlib import Path

import numba
import pytest

import playout
from playout.rts.layout import as_state, unit_at
from playout.runtime.rng import stream_seed

PROBE = """
import logging
logging.basicConfig(level=logging.INFO, format="%(message)s")
from playout.search.probe import probe
print(probe(1))
"""
PROBE_SOURCE = """
from playout.runtime.jit import entry
from playout.runtime.rng import derive_seed

@entry
def probe(seed):
    return derive_seed(seed, 0)
"""


def test_a_kernel_is_cached_until_a_room_below_it_changes(tmp_path):
    package = tmp_path / "playout"
    shutil.copytree(
        Path(playout.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__")
    )
    (package / "search" / "probe.py").write_text(PROBE_SOURCE)

    def run():
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        done = subprocess.run(
            [sys.executable, "-c", PROBE], cwd=tmp_path, env=environment, capture_output=True
        )
        return int(done.stdout), b"Compiling probe" in done.stderr

    def edit(name, old, new):
        (package / name).write_text((package / name).read_text().replace(old, new))

    value, compiled = run()
    assert compiled
    edit("arena/loop.py", "DRAW = -1", "DRAW = -2")
    assert run() == (value, False)
    edit("runtime/rng.py", "stream + 1", "stream + 2")
    assert run()[0] != value


@pytest.mark.bounds
@pytest.mark.skipif(not numba.config.BOUNDSCHECK, reason="bounds checks are off in this run")
def test_bounds_checks_know_each_states_own_size():
    read = numba.njit(lambda buffer, slot: unit_at(as_state(buffer), slot).hp)
    state = playout.load_state("OneBaseWorker8x8")
    assert read(state.buffer, 3) == 10
    for slot in (-1, state.setting.capacity):
        with pytest.raises(IndexError):
            read(state.buffer, slot)


def test_with_nowhere_to_cache_kernels_still_run():
    program = """
from numba.core import caching
def refuse(self):
    raise PermissionError
caching._CacheLocator.ensure_cache_path = refuse
from playout.runtime.rng import stream_seed
print(stream_seed(1, 2))
"""
    run = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (run.stdout, run.stderr.count("NUMBA_CACHE_DIR")) == (f"{stream_seed(1, 2)}\n", 1)
