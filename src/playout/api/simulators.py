"""Simulators by name: `moba`, `gym:ID`, `FILE.npz` or `package.module:factory`."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol

from playout.runtime.errors import InputError, blame, unknown_name
from playout.runtime.files import PathLike
from playout.runtime.imports import import_factory
from playout.simulators.adapt import as_simulator
from playout.simulators.finite_file import read_mdp
from playout.simulators.protocol import Simulator

RTS = "rts"
_GAMES = ("moba", RTS, "gym:ID", "FILE.npz", "package.module:factory")


class Steppable(Protocol):
    """A Gymnasium environment, or a simulator that handles one state at a time."""

    def reset(self, *arguments: Any, **keywords: Any) -> Any: ...

    def step(self, *arguments: Any, **keywords: Any) -> Any: ...


type SimulatorSource = Simulator | Steppable | PathLike


def is_mdp_file(source: PathLike) -> bool:
    return Path(source).suffix.lower() == ".npz"


def load_simulator(
    source: SimulatorSource | Callable[[], Any],
    *,
    save: Callable[[Any], Any] | None = None,
    restore: Callable[[Any, Any], object] | None = None,
) -> Any:
    """The batched simulator that a name or an object stands for.

    Args:
        source: A `Simulator`, which is returned as it is; a simulator of one state at a time; a
            Gymnasium environment with discrete actions, which is copied and left as it was; or a
            name. The names are "moba", "moba:HERO" against that hero, "gym:ID", "FILE.npz", and
            "package.module:factory" for a class or function that takes no arguments.
        save: For a Gymnasium environment with a native engine: from such an environment to its
            whole state, as anything that pickles. `source` may then be a function that makes one.
        restore: Of an environment and what `save` gave. It puts the environment in that state.

    Returns:
        A `Simulator`. For a file, or an environment that publishes its tables, a `FiniteMdp`.

    Raises:
        InputError: The name is unknown, or its file or module cannot be read.
        SimulatorError: The environment cannot be copied faithfully, or has no discrete actions.
    """
    if save is not None or restore is not None:
        if not (callable(save) and callable(restore)):
            raise InputError("save and restore must both be functions")
        from playout.simulators.gym_loading import from_native

        return from_native(
            source.removeprefix("gym:") if isinstance(source, str) else source, save, restore
        )
    if not isinstance(source, str | os.PathLike):
        return as_simulator(source)
    if is_mdp_file(source):
        with blame(source):
            return read_mdp(source)
    kind, _, rest = str(source).partition(":")
    if kind.lower() == "moba":
        from playout.moba.simulator import Moba

        return Moba(opponent=rest) if rest else Moba()
    if kind.lower() == "gym" and rest:
        from playout.simulators.gym_loading import from_gymnasium  # it is slow to import

        return from_gymnasium(rest)
    if kind.lower() == RTS and not rest:
        raise InputError(
            "rts is no simulator: it is trained by self-play, and measured in tournaments"
        )
    if not rest or kind.startswith("."):
        raise unknown_name("game", str(source), _GAMES)
    with blame(source):
        factory = import_factory(str(source))
    return as_simulator(factory())
