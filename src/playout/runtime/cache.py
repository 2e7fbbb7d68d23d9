"""The disk cache of compiled kernels.

Each signature of a kernel is one file, and there is no index. The file's name holds all that its
machine code depends on, and its content starts with a checksum. So a failed write, another version
of the source or another kind of processor can only miss the cache, never load the wrong code.
"""

import hashlib
import logging
import os
import pickle
import re
import sys
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, override

import llvmlite
import numba
import numpy as np
import platformdirs
from numba.core import caching, compiler, serialize
from numba.core.runtime import rtsys

from playout.runtime.hooks import hooks_into_numba
from playout.runtime.sources import PACKAGE_FOLDER, source_digest

SUFFIX = ".kernel"
KEPT_VERSIONS = 4  # of a kernel's source, since installations may share a folder
KEPT_SECONDS = 30 * 24 * 3600  # after a file's last use

_OUR_FILE = re.compile(rf".+-numba.+-[0-9a-f]{{16}}-[0-9a-f]{{16}}(\.\w+)?{re.escape(SUFFIX)}")
_CHECKSUM_BYTES = hashlib.sha256().digest_size
_NUMBA_SETTINGS = ("BOUNDSCHECK", "OPT", "LOOP_VECTORIZE", "SLP_VECTORIZE", "DEBUGINFO_DEFAULT")

_log = logging.getLogger(__name__)


def cache_folders() -> list[Path]:
    """Kernels are read from any of these, and written to the first that takes them."""
    if numba.config.CACHE_DIR:
        return [Path(numba.config.CACHE_DIR, "playout-kernels")]
    return [
        PACKAGE_FOLDER / "__pycache__" / "kernels",
        platformdirs.user_cache_path("playout", appauthor=False) / "kernels",
    ]


@hooks_into_numba
class KernelCache(caching.NullCache):  # type: ignore[misc]
    """The files of one function."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    @override
    def load_overload(self, signature: Any, context: Any) -> Any:
        """Unlike Numba's, it does not first import all that compiling would need."""
        rtsys.initialize(context)
        if name := self._file_name(signature, context.codegen()):
            for folder in cache_folders():
                if payload := _read(folder / name):
                    return compiler.CompileResult._rebuild(context, *pickle.loads(payload))
        _log.info("Compiling %s", self._function.__name__)
        return None

    @override
    def save_overload(self, signature: Any, compiled: Any) -> None:
        if compiled.library.has_dynamic_globals:
            raise TypeError(f"{self._function.__name__} holds an address, so it cannot be cached")
        if name := self._file_name(signature, compiled.codegen):
            payload = serialize.dumps(compiled._reduce())
            if not any(_write(folder / name, payload) for folder in cache_folders()):
                _warn_of_no_cache()

    def _file_name(self, signature: Any, codegen: Any) -> str | None:
        """kernel-Numba's version-processor-a hash of the signature and platform-source digest."""
        module = self._function.__module__
        digest = source_digest(module)
        if digest is None:
            return None
        _, processor, _ = machine = codegen.magic_tuple()
        versions = sys.implementation.cache_tag, llvmlite.__version__, np.__version__
        settings = [getattr(numba.config, name) for name in _NUMBA_SETTINGS]
        variant = hashlib.sha256(repr((module, signature, machine, versions, settings)).encode())
        kernel = f"{module.rpartition('.')[2]}.{self._function.__name__}"
        target = f"numba{numba.__version__}-{processor}-{variant.hexdigest()[:16]}"
        return f"{kernel}-{target}-{digest[:16]}{SUFFIX}"


def _checksum(path: Path, payload: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + payload).digest()


def _read(path: Path) -> bytes | None:
    try:
        content = path.read_bytes()
    except OSError:
        return None
    with suppress(OSError):
        os.utime(path)  # marks it as in use
    payload = content[_CHECKSUM_BYTES:]
    return payload if content[:_CHECKSUM_BYTES] == _checksum(path, payload) else None


def _write(path: Path, payload: bytes) -> bool:
    """Returns whether the folder took it."""
    temporary = path.with_suffix(f".{uuid.uuid4().hex[:8]}{SUFFIX}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        _prune(path)
        temporary.write_bytes(_checksum(path, payload) + payload)
        temporary.replace(path)
    except OSError:
        with suppress(OSError):
            temporary.unlink()
        return False
    return True


def _prune(new: Path) -> None:
    """Remove the files that have long been unused, and the older versions of a new one."""
    last_used = {}
    for path in new.parent.iterdir():
        if _OUR_FILE.fullmatch(path.name):
            with suppress(OSError):  # another process may be pruning too
                last_used[path] = path.stat().st_mtime
    family = new.name.rpartition("-")[0]
    versions = [path for path in last_used if path.name.startswith(family)]
    superseded = sorted(versions, key=last_used.__getitem__, reverse=True)[KEPT_VERSIONS - 1 :]
    unused = [path for path, when in last_used.items() if when < time.time() - KEPT_SECONDS]
    for path in {*superseded, *unused}:
        with suppress(OSError):
            path.unlink()


@cache
def _warn_of_no_cache() -> None:
    _log.warning(
        "Kernels compile in every run, until NUMBA_CACHE_DIR names a writable folder with room."
    )
