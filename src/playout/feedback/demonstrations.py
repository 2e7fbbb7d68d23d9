"""Recorded moves, for supervised learning."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from playout.formats.replays import find_games, load_replay
from playout.mdp.checked import Checked
from playout.moba import batch
from playout.moba.duels import MobaReplay, duel
from playout.moba.simulator import Moba
from playout.runtime.errors import InputError, blame
from playout.runtime.memory import Array

MOVES = 100_000  # as in the paper
_GAMES_AT_ONCE = 20


def load_demonstrations(source: Any, simulator: Checked, seed: int) -> tuple[Array, Array, Array]:
    """Observations, masks and actions.

    `source` is a pair of arrays (observations, actions), or MOBA replays and folders of them. With
    none, the MOBA's scripted AI plays some games.
    """
    if (
        isinstance(source, tuple)
        and len(source) == 2
        and all(isinstance(each, np.ndarray) for each in source)
    ):
        return _from_arrays(*source, simulator)
    if not isinstance(simulator.inner, Moba):
        raise InputError("sl needs demonstrations: a pair of arrays, (observations, actions)")
    parts = [
        _moves(replay)
        for replay in (_scripted(simulator, seed) if source is None else _read(source))
    ]
    seen, masks, actions = map(np.concatenate, zip(*parts, strict=True))
    rows = np.flatnonzero(masks.sum(axis=1) > 1)[: MOVES if source is None else None]
    return seen[rows], masks[rows], actions[rows]


def _from_arrays(seen: Array, actions: Array, simulator: Checked) -> tuple[Array, Array, Array]:
    like = simulator.observe(simulator.reset(1, np.random.default_rng(0)))
    is_actions = actions.ndim == 1 and actions.dtype.kind in "iu" and len(actions) > 0
    if not is_actions or actions.min() < 0 or actions.max() >= simulator.action_count:
        raise InputError(
            f"the demonstrations' actions must be a list of numbers below {simulator.action_count}"
        )
    is_finite = seen.dtype.kind in "biuf" and np.isfinite(seen).all()
    if seen.size != len(actions) * like.size or not is_finite:
        raise InputError(f"the demonstrations need {like.size} finite features for each action")
    seen = seen.reshape(-1, *like.shape[1:]).astype(like.dtype)
    if (
        simulator.observation_count
        and not 0 <= seen.min() <= seen.max() < simulator.observation_count
    ):
        raise InputError(
            f"the demonstrations' observations must be below {simulator.observation_count}"
        )
    return seen, np.ones((len(seen), simulator.action_count), bool), actions


def _scripted(simulator: Checked, seed: int) -> Iterable[MobaReplay]:
    moves = 0
    while moves < 2 * MOVES:  # some are of a dead hero, with nothing to choose
        for replay in duel(
            games=_GAMES_AT_ONCE, heroes=simulator.inner.heroes, seed=(seed + moves) % 2**63
        ).replays():
            moves += 2 * len(replay.actions)
            simulator.steps += len(replay.actions)
            yield replay


def _read(source: Any) -> Iterable[MobaReplay]:
    for path in find_games(source):
        replay = load_replay(path)
        with blame(path):
            if not isinstance(replay, MobaReplay):
                raise InputError("it is no replay of the MOBA")
            replay.verify()
        yield replay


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
