"""The moves in the MOBA's replays, for supervised learning."""

from collections.abc import Iterable

import numpy as np

from playout.moba import batch
from playout.moba.duels import MobaReplay, duel
from playout.runtime.memory import Array
from playout.simulators.acting import Demonstrations

MOVES = 100_000  # as in the paper
_GAMES_AT_ONCE = 20


def recorded_moves(replays: Iterable[MobaReplay]) -> Demonstrations:
    """Those in which there was a choice."""
    seen, masks, actions = map(np.concatenate, zip(*map(_moves, replays), strict=True))
    rows = masks.sum(axis=1) > 1
    return Demonstrations(seen[rows], masks[rows], actions[rows])


def scripted_moves(heroes: tuple[str, str], seed: int) -> Demonstrations:
    """`MOVES` of them, from games between the scripted AIs."""
    replays: list[MobaReplay] = []
    steps = 0
    while steps < MOVES:  # a step has two moves, but a dead hero has nothing to choose
        played = duel(games=_GAMES_AT_ONCE, heroes=heroes, seed=(seed + 2 * steps) % 2**63)
        replays += played.replays()
        steps = sum(len(replay.actions) for replay in replays)
    seen, masks, actions, _ = recorded_moves(replays)
    return Demonstrations(seen[:MOVES], masks[:MOVES], actions[:MOVES], steps)


def _moves(replay: MobaReplay) -> tuple[Array, Array, Array]:
    """Those of each side that has the first side's hero."""
    states = replay.states()[:-1]
    seats = [seat for seat in (0, 1) if replay.heroes[seat] == replay.heroes[0]]
    parts = [
        (batch.observe(states, seat), batch.masks(states, seat), replay.actions[:, seat])
        for seat in seats
    ]
    seen, masks, actions = map(np.concatenate, zip(*parts, strict=True))
    is_legal = masks[np.arange(len(actions)), actions]
    return seen[is_legal], masks[is_legal], actions[is_legal].astype(np.int64)
