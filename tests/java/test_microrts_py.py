"""The adapter beside the live MicroRTS-Py 0.6.0, over 120,000 steps."""

import json
import subprocess
import sys

import pytest

from tests.support import ROOT, needs_java

pytestmark = needs_java


@pytest.mark.parametrize(
    ("path", "slots", "rewarded"),
    [
        ("maps/8x8/FourBasesWorkers8x8.xml", (4, 2), [0, 1, 2, 3, 4]),
        ("maps/16x16/TwoBasesBarracks16x16.xml", (2, 2), [1, 2, 5]),
        ("maps/12x12/melee12x12Mixed12.xml", (4, 2), [4]),
        ("maps/4x4/baseTwoWorkers4x4.xml", (4, 2), [0, 1, 2, 4]),
    ],
)
def test_the_same_actions_give_the_same_arrays(path, slots, rewarded):
    program = [sys.executable, "-m", "tests.java.beside_microrts_py", path, *map(str, slots)]
    tally = json.loads(subprocess.check_output([*program, "30000"], cwd=ROOT))
    assert tally["ends"] > 10 > tally["corners"]
    assert all(tally["rewards"][kind] for kind in rewarded)
