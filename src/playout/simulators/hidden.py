"""Finding luck that a state stores but its observation hides, such as a card that lies face down.

A search from such a state would know what no player can.
"""

import numpy as np
from numpy.random import Generator

from playout.runtime.memo import remembered
from playout.runtime.memory import Array
from playout.simulators.acting import random_actions
from playout.simulators.pairing import step_paired
from playout.simulators.protocol import SimulatorError
from playout.simulators.validation import ValidatedSimulator, hash_rows

_GAMES = 128
_STEPS = 8  # of the games, after each of which those that look alike are compared
_LOOK_AHEAD = 12
_FEWEST_CASES = 3
_LEAST_SHARE = 0.05  # of those that look alike; a sticky action's effect is far below this


def check_nothing_is_hidden(simulator: ValidatedSimulator) -> None:
    if remembered(simulator.source, "hides luck", lambda: _hides_luck(simulator)):
        raise SimulatorError(
            f"{simulator.name} stores luck that its observations do not show, and the search would "
            "see it. Give it a method resample that draws the hidden part anew, or pass peek=True "
            "to let the search see it"
        )


def _hides_luck(simulator: ValidatedSimulator) -> bool:
    """Whether games that have looked alike so far go on differently, on the same random numbers."""
    rng = np.random.default_rng(0)
    states = simulator.reset(_GAMES, rng)
    histories = np.zeros(_GAMES, np.int64)
    for _ in range(_STEPS):
        histories = hash_rows(np.column_stack([histories, hash_rows(simulator.observe(states))]))
        _, firsts, groups = np.unique(histories, return_index=True, return_inverse=True)
        keys = simulator.keys(states)
        twins = firsts[groups]
        if (rows := np.flatnonzero(keys != keys[twins])).size:
            cases = _count_divergent(simulator, states[rows], states[twins[rows]], rng)
            if cases >= max(_FEWEST_CASES, _LEAST_SHARE * (len(states) - len(firsts))):
                return True
        actions = _shared_actions(simulator, states, twins, rng)
        after = simulator.step(states, actions, rng)
        is_live = ~(after.terminated | after.truncated)
        if not is_live.any():
            break
        states = after.states[is_live]
        histories = (histories ^ hash_rows(after.rewards))[is_live]
    return False


def _shared_actions(
    simulator: ValidatedSimulator, states: Array, twins: Array, rng: Generator
) -> Array:
    """Random actions, which are those of each state's twin where that is legal."""
    masks = simulator.full_masks(states)
    own = random_actions(masks, len(states), simulator.action_count, rng)
    return np.where(masks[np.arange(len(own)), own[twins]], own[twins], own)


def _count_divergent(
    simulator: ValidatedSimulator, first: Array, second: Array, rng: Generator
) -> int:
    cases = 0
    states = np.concatenate([first, second])
    for _ in range(_LOOK_AHEAD):
        pairs = np.tile(np.arange(len(states) // 2), 2)
        actions = _shared_actions(simulator, states, pairs, rng)
        after = step_paired(simulator, states, actions, pairs, rng)
        is_live = ~(after.terminated | after.truncated)
        signs = hash_rows(np.column_stack([after.rewards, is_live]))
        if is_live.any():
            signs[is_live] ^= hash_rows(simulator.observe(after.states[is_live]))
        differs = np.not_equal(*signs.reshape(2, -1))
        cases += int(differs.sum())
        states = after.states[is_live & ~differs[pairs]]
        if not len(states):
            break
    return cases
