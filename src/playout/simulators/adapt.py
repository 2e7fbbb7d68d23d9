"""Whatever a user gives as a task, as a Simulator."""

import inspect
import sys
from typing import Any

import numpy as np

from playout.runtime.errors import InputError
from playout.simulators.protocol import DEFAULT_GAMMA
from playout.simulators.unbatched import UnbatchedSimulator
from playout.simulators.validation import ValidatedSimulator


def as_simulator(task: Any) -> Any:
    """A Simulator as it is. A Gymnasium environment or a one-state simulator gets its adapter."""
    if inspect.isclass(task):
        raise InputError(f"give an instance of {task.__name__}, not the class")
    if "gymnasium" in sys.modules and isinstance(task, sys.modules["gymnasium"].Env):
        from playout.simulators.gym_loading import from_gymnasium

        return from_gymnasium(task)
    if callable(reset := getattr(task, "reset", None)):
        parameters = inspect.signature(reset).parameters.values()
        needed = [each for each in parameters if each.default is each.empty]
        if len(needed) < 2 and not (needed and needed[0].name != "rng" and len(parameters) > 1):
            return UnbatchedSimulator(task)  # its `reset` takes no count
    return task


def discount_of(simulator: ValidatedSimulator, gamma: float | None) -> float:
    """`gamma`, or else the simulator's own, or else the default."""
    if gamma is None:
        gamma = getattr(simulator.inner, "gamma", None)
    if gamma is not None and not (isinstance(gamma, int | float | np.floating) and 0 <= gamma <= 1):
        raise InputError(f"gamma must be from 0 to 1, not {gamma!r}")
    return DEFAULT_GAMMA if gamma is None else float(gamma)
