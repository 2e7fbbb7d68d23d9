"""The simulator for a Gymnasium environment: by its ID, as an instance, or in play."""

from collections.abc import Callable
from functools import partial
from typing import Any

import gymnasium

from playout.runtime.errors import InputError
from playout.runtime.memo import notes_on
from playout.simulators.finite import FiniteMdp
from playout.simulators.gym_layers import (
    time_limit_of,
)
from playout.simulators.gym_live import LiveSimulator
from playout.simulators.gym_native import Restore, Save, Saved
from playout.simulators.gym_tables import as_finite


def from_gymnasium(environment: Any, **options: Any) -> LiveSimulator | FiniteMdp:
    """A simulator for an environment's ID, with options for `gymnasium.make`, or for an instance.

    An instance is copied, and left as it was. Gymnasium's own that publish their transition
    tables, such as FrozenLake, become a FiniteMdp, which is much faster.
    """
    if isinstance(environment, str):
        environment = _make(environment, **options)
    simulator = LiveSimulator(environment)
    has_masks = simulator.masks is not None
    return as_finite(simulator.layers, has_masks, simulator.time_limit) or simulator


def _make(name: str, **options: Any) -> Any:
    try:
        return gymnasium.make(name, **options)
    except (gymnasium.error.Error, ImportError, TypeError, ValueError) as error:
        raise InputError(f"gym:{name}: {error}") from None


def from_native(source: Any, save: Save, restore: Restore) -> LiveSimulator:
    """For an ID, a function that makes an environment, or one that `gymnasium.make` made."""
    make: Callable[[], Any] = source
    if isinstance(source, str):
        make = partial(_make, source)
    elif isinstance(source, gymnasium.Env) and source.spec:
        make = partial(gymnasium.make, source.spec)
    elif not callable(source):
        raise InputError(
            "playout leaves your environment alone, and cannot make another like it; "
            "give load_simulator a function that makes one"
        )
    return LiveSimulator(Saved(make, save, restore))


def live_simulator(environment: Any) -> LiveSimulator | FiniteMdp:
    """`from_gymnasium` for an environment in play. It is copied and probed only now and then."""
    notes = notes_on(environment)
    known: Any = notes.get("simulator")
    is_known = isinstance(known, LiveSimulator) and known.time_limit == time_limit_of(environment)
    if not (is_known and known.still_fits(environment)):
        notes["simulator"] = from_gymnasium(environment)
    return notes["simulator"]
