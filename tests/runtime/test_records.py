import subprocess
import sys

import numpy as np
import pytest

from playout.runtime.memory import Array
from playout.runtime.records import CACHE_LINE, Flag, Int32, Record, Records, array, layout
from tests.support import ROOT

MISTAKES = """
from playout.microrts.engine.clock import advance_once
from playout.microrts.engine.layout import as_state, unit_at
from playout.microrts.engine.rules import as_rules
from playout.runtime.memory import Bytes
from playout.runtime.rng import RngRecord

def step(buffer: Bytes, rng: RngRecord) -> int:
    advance_once(as_rules(buffer), as_state(buffer), rng, 1)
    advance_once(as_state(buffer), as_rules(buffer), rng, 1)
    return unit_at(as_state(buffer), 1).health
"""


def test_a_class_gives_its_layout_with_its_bases_fields_first():
    class Point(Record):
        is_set: Flag
        x: Int32

    class Path(Point, padded=True):
        end: Point
        stops: Records[Point] = array(layout(Point), 2)
        costs: Array = array(np.float32, (2, 3))

    point = np.dtype([("is_set", "?"), ("x", "i4")], align=True)
    path = layout(Path)
    assert path.names == ("is_set", "x", "end", "stops", "costs", "padding")
    assert (path["end"], path["stops"], path["costs"].shape) == (point, (point, 2), (2, 3))
    assert path.itemsize == CACHE_LINE


@pytest.mark.slow
def test_mypy_rejects_swapped_records_and_unknown_fields(tmp_path):
    (tmp_path / "mistakes.py").write_text(MISTAKES)
    words = [sys.executable, "-m", "mypy", tmp_path / "mistakes.py"]
    said = subprocess.run(words, cwd=ROOT, capture_output=True, text=True).stdout.splitlines()
    assert [
        (line.partition("mistakes.py:")[2].split(":")[0], line.split()[-1])
        for line in said
        if ": error" in line
    ] == [
        ("10", "[arg-type]"),
        ("10", "[arg-type]"),
        ("11", "[attr-defined]"),
    ]
