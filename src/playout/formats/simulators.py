"""Simulators by name: `moba`, `gym:ID`, `FILE.npz` or `package.module:factory`."""

import os
import zipfile
from typing import Any

import numpy as np

from playout.formats.contents import suffix
from playout.mdp.adapt import as_simulator
from playout.mdp.finite import FiniteMdp
from playout.moba.simulator import Moba
from playout.runtime.errors import InputError, blame, unknown_name
from playout.runtime.files import ZIP_ERRORS, PathLike, check_length, open_file
from playout.runtime.imports import import_factory

_GAMES = ("moba", "rts", "gym:ID", "FILE.npz", "package.module:factory")
_NEEDED, _OPTIONAL = ("P", "R", "gamma"), ("initial", "terminal", "legal")


def load_simulator(source: Any) -> Any:
    """The simulator that a name stands for; or a user's object, with the adapter that it needs.

    `moba:HERO` plays against that hero. A factory is called with no arguments.
    """
    if not isinstance(source, str | os.PathLike):
        return as_simulator(source)
    if suffix(source) == ".npz":
        with blame(source):
            return _read_mdp(source)
    kind, _, rest = str(source).partition(":")
    if kind.lower() == "moba":
        return Moba(opponent=rest) if rest else Moba()
    if kind.lower() == "gym" and rest:
        from playout.mdp.gym import from_gymnasium  # Gymnasium is slow to import

        return from_gymnasium(rest)
    if kind.lower() == "rts" and not rest:
        raise InputError(
            "rts is no simulator: it is trained by self-play, and measured in tournaments"
        )
    if not rest or kind.startswith("."):
        raise unknown_name("game", str(source), _GAMES)
    with blame(source):
        factory = import_factory(str(source))
    return as_simulator(factory())


def _read_mdp(path: PathLike) -> FiniteMdp:
    try:
        with open_file(path) as file:
            with zipfile.ZipFile(file) as archive:
                check_length(sum(member.file_size for member in archive.infolist()))
            file.seek(0)
            with np.load(file, allow_pickle=False) as arrays:
                known = {name.lower(): name for name in _NEEDED + _OPTIONAL}
                given = {
                    known[name.lower()]: arrays[name] for name in arrays if name.lower() in known
                }
    except InputError:
        raise
    except (*ZIP_ERRORS, ValueError, MemoryError) as error:
        raise InputError(f"it is not a readable .npz of number arrays: {error}") from None
    if missing := [name for name in _NEEDED if name not in given]:
        raise InputError(f"it needs the arrays P[s,a,s'], R[s,a] and gamma, and lacks {missing[0]}")
    return FiniteMdp(**given)
