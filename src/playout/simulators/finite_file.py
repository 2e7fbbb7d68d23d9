"""Finite MDPs in NumPy's .npz files."""

import zipfile

import numpy as np

from playout.runtime.errors import InputError
from playout.runtime.files import ZIP_ERRORS, PathLike, check_length, open_file
from playout.simulators.finite import FiniteMdp

_NEEDED = ("P", "R", "gamma")
_OPTIONAL = ("initial", "terminal", "legal")


def read_mdp(path: PathLike) -> FiniteMdp:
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
