"""Fixed workloads with their results. A change that moves one changes the play of every seed, so
the published figures must then be measured again.
"""

import zlib

import numpy as np
import pytest

import playout
from tests.tasks import Corridor, Gamble, random_mdp, toward_the_middle


def orders_signature(result):
    orders = [orders for _, orders in result.replay.turns()]
    plain = [
        (o.unit, int(o.kind), o.direction and int(o.direction)) for each in orders for o in each
    ]
    return result.cycles, len(plain), zlib.crc32(repr(plain).encode())


@pytest.mark.parametrize(
    ("spec", "options", "signature"),
    [
        ("champion:playouts=60", {"map": "basesWorkers8x8"}, (205, 168, 1194034448)),
        (
            "champion:playouts=20",
            {"map": "basesWorkers16x16", "table": 3, "fog": True},
            (900, 871, 2925644718),
        ),
        ("self-taught:playouts=40", {"map": "TwoBasesWorkers8x8"}, (180, 138, 2074571265)),
        ("lsi:playouts=60", {"map": "TwoBasesWorkers8x8", "fog": True}, (360, 380, 2259246694)),
    ],
)
def test_a_bots_game(spec, options, signature):
    result = playout.play(spec, "light-rush", seed=1, max_cycles=900, **options)
    assert orders_signature(result) == signature


@pytest.mark.parametrize(
    ("simulator", "states", "options", "visits", "value"),
    [
        (random_mdp(0), np.arange(3), {}, [53, 172, 75], 11.11557840),
        (Gamble(), np.zeros((2, 2)), {"selection": "softmax"}, [99, 201], 1.84800000),
        (
            Corridor(),
            np.array([3.0]),
            {"policy": toward_the_middle, "breadth": 0.5},
            [169, 88, 43],
            -3.77184212,
        ),
    ],
)
def test_a_plan_by_uct(simulator, states, options, visits, value):
    plan = playout.plan(simulator, states, simulations=300, seed=1, **options)
    assert plan.visits[0].tolist() == visits
    assert plan.values.sum() == pytest.approx(value, abs=1e-7)
