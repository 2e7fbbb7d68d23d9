"""Gives the adapter and the live MicroRTS-Py the same actions, and stops at the first difference.

Arguments: a map's path, self-play slots, games against the passive bot, and steps of all slots.
It prints what happened, as JSON. The peer needs a process of its own for its JVM.
"""

import json
import sys

import numpy as np

from benchmarks.peer import grid_actions, microrts_py
from playout import Kind
from playout.envs import MicroRTSGridModeVecEnv, microrts_ai
from playout.microrts.engine.actions import DIRECTIONS

OWNER, PILE = slice(10, 13), 14
MAX_STEPS = 1500


def with_illegal_ones(actions, rng):
    """Some parts are drawn with no regard for the mask, and a few are out of range too."""
    share = rng.choice([0, 0.02, 0.3], (len(actions), 1, 1), p=[0.9, 0.09, 0.01])
    wild = rng.integers([-1, -1, -1, -1, -1, 0, -9], [7, 5, 5, 5, 5, 7, 58], actions.shape)
    return np.where(rng.random(actions.shape) < share, wild, actions)


def is_near_a_corner(state):
    """Whether an order ends now that the release's rules could treat otherwise than ours."""
    piles = {(unit.x, unit.y) for unit in state.units(-1)}
    for order, _, due in state.running_orders():
        unit = state.unit(order.unit)
        if due == state.time + 1 and order.kind == Kind.PRODUCE:
            if state.table[order.product].cost > state.stocks[unit.player]:
                return True
        elif due == state.time + 1 and order.kind == Kind.HARVEST:
            dx, dy = DIRECTIONS[order.direction]
            if (unit.x + dx, unit.y + dy) not in piles:
                return True
    return False


def without_the_fault(observations, selfplay):
    """The release gives piles an owner in player 1's view."""
    second = observations[1:selfplay:2]
    second[..., OWNER][second[..., PILE] == 1] = 1, 0, 0
    return observations


def compare(path, selfplay, bots, steps):
    peer_class, peer_bots = microrts_py()
    rng, slots = np.random.default_rng(0), selfplay + bots
    options = {"max_steps": MAX_STEPS, "map_paths": [path]}
    options["reward_weight"] = np.array([10, 1, 1, 0.2, 1, 4])
    tally = {"steps": 0, "ends": 0, "corners": 0, "rewards": np.zeros(6)}
    while tally["steps"] < steps:
        theirs = peer_class(selfplay, bots, ai2s=[peer_bots.passiveAI] * bots, **options)
        ours = MicroRTSGridModeVecEnv(
            selfplay, bots, ai2s=[microrts_ai.passiveAI] * bots, channels=27, **options
        )
        assert np.array_equal(ours.reset(), without_the_fault(theirs.reset(), selfplay))
        while tally["steps"] < steps:
            masks = ours.get_action_mask()
            assert np.array_equal(masks, theirs.get_action_mask()), tally
            assert np.array_equal(ours.source_unit_mask, theirs.source_unit_mask), tally
            actions = with_illegal_ones(grid_actions(masks, rng), rng)
            states = [ours._batch.state(game).clone() for game in range(selfplay // 2 + bots)]
            (seen, *numbers, infos), (their_seen, *their_numbers, their_infos) = (
                each.step(actions.copy()) for each in (ours, theirs)
            )
            raw, their_raw = ([each["raw_rewards"] for each in it] for it in (infos, their_infos))
            if not np.array_equal(seen, without_the_fault(their_seen, selfplay)):
                assert any(map(is_near_a_corner, states)), tally
                tally["corners"] += 1
                break
            assert np.array_equal(raw, their_raw), tally
            assert np.allclose(numbers, their_numbers), tally
            tally["steps"] += slots
            tally["ends"] += int(numbers[1].sum())
            tally["rewards"] += np.abs(raw).sum(axis=0)
    return tally | {"rewards": tally["rewards"].tolist()}


if __name__ == "__main__":
    print(json.dumps(compare(sys.argv[1], *map(int, sys.argv[2:]))))
