"""Gymnasium's own environments that publish their transition tables, as finite MDPs."""

from typing import Any

import numpy as np
from gymnasium import spaces

from playout.simulators.finite import FiniteMdp
from playout.simulators.protocol import DEFAULT_GAMMA


def as_finite(layers: list[Any], has_masks: bool, time_limit: int | None) -> FiniteMdp | None:
    """None unless the tables tell all that the environment and its wrappers do."""
    environment = layers[0]
    if len(layers) > 1 or not _is_tabled(environment):
        return None
    size = int(environment.observation_space.n)
    chances = np.zeros((size, environment.action_space.n, size))
    earned = np.zeros_like(chances)
    terminal = np.zeros(size, bool)
    for state, by_action in environment.P.items():
        for action, outcomes in by_action.items():
            for chance, after, reward, terminated in outcomes:
                chances[state, action, after] += chance
                earned[state, action, after] += chance * reward
                terminal[after] |= terminated
    legal = [environment.action_mask(state) for state in range(size)] if has_masks else None
    rewards = np.divide(earned, chances, out=np.zeros_like(earned), where=chances > 0)
    start = environment.initial_state_distrib
    return FiniteMdp(chances, rewards, DEFAULT_GAMMA, start, terminal, legal, time_limit)


def _is_tabled(environment: Any) -> bool:
    return (
        type(environment).__module__.startswith("gymnasium.")
        and isinstance(environment.observation_space, spaces.Discrete)
        and hasattr(environment, "P")
        and hasattr(environment, "initial_state_distrib")
        and not getattr(environment, "fickle_passenger", False)
    )
