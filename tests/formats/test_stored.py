"""The files in `stored` must always open so; never write them anew. Most are of version 1."""

from pathlib import Path

import numpy as np
import pytest

import playout
from playout import Order

STORED = Path(__file__).with_name("stored")


def test_a_replay_with_random_damage_and_conflicts():
    replay = playout.load_replay(STORED / "game.replay")
    replay.verify()
    assert (replay.winner, replay.cycles, len(replay.orders)) == (1, 476, 461)
    assert replay.start == playout.load_state(STORED / "board.map", replay.table).position()


def test_a_moba_replay():
    replay = playout.load_replay(STORED / "duel.moba")
    replay.verify()
    assert (replay.heroes, len(replay.actions)) == (("ranger", "ranger"), 2747)


@pytest.mark.parametrize(("name", "chance"), [("model", 0.85839), ("neural", 0.88751)])
def test_a_model(name, chance):
    model = playout.load_model(STORED / f"{name}.safetensors")
    chances = playout.probabilities(model, playout.load_state("OneBaseWorker8x8"), 61)
    assert chances[Order.harvest(61, 0)] == pytest.approx(chance, abs=1e-4)


def test_a_policy():
    policy = playout.load_policy(STORED / "policy.safetensors")
    assert policy.act([[-5, 1], [0, 1], [5, 1]]).tolist() == [2, 1, 0]


def test_results():
    games = playout.load_results(STORED / "results.parquet")
    assert games["cycles"].to_pylist() == [335, 305, 365, 315]


def test_plans():
    champion = playout.make_bot("champion:playouts=10", plans=STORED / "plans.json")
    assert champion.decide(playout.load_state("OneBaseWorker8x8"), 0)


def test_a_policy_of_version_2():
    policy = playout.load_policy(STORED / "policy-2.safetensors")
    image = np.zeros((3, 6, 6, 2))
    image[[0, 1, 2], [0, 5, 5], [0, 0, 3], 1] = 7
    seen = {"image": image, "sign": [0, 0, 1]}
    assert policy.act(seen).tolist() == [0, 1, 0]
    assert policy.value(seen).round().tolist() == [1, 1, 1]
