import os
import subprocess
import sys
from typing import override

import numba
import pytest

import playout
from playout.microrts.engine.layout import as_state, unit_at
from playout.runtime.hooks import hooks_into_numba

UNCOMPILED_USER = """
import numba, playout
from playout.runtime.rng import stream_seed
mine = numba.njit(lambda: 0)
print(stream_seed(1, 2), playout.load_state("OneBaseWorker8x8").stocks, type(mine).__name__)
"""


@pytest.mark.bounds
@pytest.mark.skipif(not numba.config.BOUNDSCHECK, reason="bounds checks are off in this run")
def test_bounds_checks_know_each_states_own_size():
    read = numba.njit(lambda buffer, slot: unit_at(as_state(buffer), slot).hp)
    state = playout.load_state("OneBaseWorker8x8")
    assert read(state.buffer, 3) == 10
    for slot in (-1, state.setting.capacity):
        with pytest.raises(IndexError):
            read(state.buffer, slot)


@pytest.mark.slow
def test_disabling_the_jit_applies_to_users_code_and_not_to_kernels(tmp_path):
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1", "NUMBA_CACHE_DIR": str(tmp_path)}
    printed = subprocess.check_output([sys.executable, "-c", UNCOMPILED_USER], env=environment)
    assert printed.decode().strip() == "4042455525428423763 (5, 5) function"


def test_an_override_that_numba_would_never_call_fails_at_once():
    class Lower(numba.core.lowering.Lower):
        @override
        def renamed_since(self):
            pass

    with pytest.raises(ImportError, match="lacks renamed_since"):
        hooks_into_numba(Lower)


def test_a_kernel_says_that_python_cannot_call_it():
    with pytest.raises(TypeError, match="@njit"):
        playout.uniform(None)
