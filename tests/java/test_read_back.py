"""Java's microRTS reads what we write."""

from dataclasses import replace

import pytest

import playout
from tests.support import java, needs_java

pytestmark = needs_java


def through_java(*paths):
    """Each file as Java writes it again, in JSON."""
    lines = java("ReadBack", *paths)
    copies = [path.with_name(f"{path.name}.again.json") for path in paths]
    for copy, line in zip(copies, lines, strict=True):
        copy.write_text(line)
    return copies


@pytest.mark.parametrize("suffix", ["xml", "json"])
def test_maps_states_and_tables(tmp_path, suffix):
    start, table = playout.load_state("FourBasesWorkers8x8"), playout.load_table(3, conflicts=3)
    middle = playout.play("random-biased", "light-rush", start, max_cycles=333).state
    paths = [tmp_path / f"{name}.{suffix}" for name in ("map", "state", "table")]
    playout.save_map(start, paths[0])
    playout.save_state(middle, paths[1])
    playout.save_table(table, paths[2])
    board, state, types = through_java(*paths)
    assert playout.load_state(board).position() == start.position()
    assert playout.load_state(state).position() == middle.position()
    if suffix == "json":  # Java's JSON reader takes the harvest time from the produce time
        faulty = tuple(replace(each, harvest_time=each.produce_time) for each in table.types)
        table = replace(table, types=faulty)
    assert playout.load_table(types) == table


@pytest.mark.parametrize("name", ["trace.xml", "trace.zip"])
def test_java_plays_our_trace_to_the_same_end(tmp_path, name):
    replay = playout.play("ranged-rush", "light-rush", "basesWorkers16x16").replay
    playout.save_replay(replay, tmp_path / name)
    end = playout.load_state(*through_java(tmp_path / name))
    assert [unit[1:] for unit in end.units()] == [unit[1:] for unit in replay.end.units]
    assert (end.stocks, end.time) == (replay.end.stocks, replay.cycles)
