import random

import numpy as np
import pytest

import playout


@pytest.mark.parametrize("seed", range(40))
def test_generated_maps_are_fair_and_connected(seed):
    rng = random.Random(seed)
    size = rng.choice([6, 7, 8, 13, 32]), rng.choice([6, 7, 9, 16])
    state = playout.generate_map(*size, seed, rng.choice([None, 0, 0.3]))
    walls = state.setting.walls()
    units = {(unit.x, unit.y): unit for unit in state.units()}
    assert np.array_equal(walls, walls[::-1, ::-1])
    for (x, y), unit in units.items():
        twin = units[size[0] - 1 - x, size[1] - 1 - y]
        assert (twin.type, twin.resources) == (unit.type, unit.resources)
        assert twin.player == (-1 if unit.player < 0 else 1 - unit.player)
    free = {(x, y) for y, x in np.argwhere(~walls).tolist()}
    free -= {cell for cell, unit in units.items() if unit.type != "Worker"}
    edge = [free.pop()]
    for x, y in edge:
        edge += (new := free & {(x + 1, y), (x - 1, y), (x, y + 1), (x, y - 1)})
        free -= new
    assert not free
    assert playout.play("worker-rush", "passive", state).winner == 0


def test_a_generated_map_has_a_name_and_stays_the_same():
    state = playout.load_state("Generated12x9-5")
    assert state.position() == playout.generate_map(12, 9, 5).position()
    assert state.position() != playout.generate_map(12, 9, 6).position()
    assert playout.play("passive", "passive", "Generated12x9-05").map == "generated12x9-5"
    assert (state.setting.terrain.count("1"), [unit[3:5] for unit in state.units(0)]) == (
        8,
        [(10, 6), (9, 6)],
    )
