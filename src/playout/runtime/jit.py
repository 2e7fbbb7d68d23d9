"""The decorators that compile kernels, and their disk cache.

Kernels allocate nothing, so they are compiled without reference counting. An `entry` is called
from Python: it releases the GIL and is cached on disk with all that it calls. The other kinds
can be called only from compiled code, a user's own `@njit` functions included.
"""

import hashlib
import logging
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import caching, types
from numba.core.runtime import rtsys

from playout.runtime.lowering import KernelCompiler

Function = TypeVar("Function", bound=Callable[..., Any])

COMPILED_ROOMS = (
    "runtime",
    "mdp",
    "rts",
    "moba",
    "models",
    "policies",
    "search",
    "strategy",
    "arena",
    "envs",
    "feedback",
)  # lowest first
_OPTIONS = {
    "error_model": "numpy",
    "pipeline_class": KernelCompiler,
    "_nrt": False,
    "no_cfunc_wrapper": True,
}

_log = logging.getLogger(__name__)


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function for other kernels to call."""
    return _internal(function, forceinline=False)


def inline[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function into each kernel that calls it."""
    return _internal(function, forceinline=True)


def accessor[Function: Callable[..., Any]](function: Function) -> Function:
    """`inline` for a function that returns a view, which Numba allows only if it pastes it in."""
    return cast(Function, numba.njit(inline="always")(function))


def entry[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function for Python to call."""
    return _cached(function, _OPTIONS)


def uncached_entry[Function: Callable[..., Any]](function: Function) -> Function:
    """An `entry` that calls a user's code, whose changes the disk cache could not notice."""
    return cast(Function, numba.njit(nogil=True, **_OPTIONS)(function))


def vector_entry[Function: Callable[..., Any]](function: Function) -> Function:
    """An `entry` with long arithmetic loops, which may be vectorised. They must hold no NaN."""
    return _cached(function, {"error_model": "numpy", "fastmath": True})


def _cached[Function: Callable[..., Any]](function: Function, options: dict[str, Any]) -> Function:
    dispatcher = numba.njit(nogil=True, **options)(function)
    try:
        dispatcher._cache = _RoomCache(function)
    except RuntimeError:  # Numba can write neither beside the package nor in the user's cache
        _warn_of_no_cache()
    return cast(Function, dispatcher)


@cache
def _warn_of_no_cache() -> None:
    _log.warning("Kernels compile in every run, until NUMBA_CACHE_DIR names a writable folder.")


def _internal[Function: Callable[..., Any]](function: Function, forceinline: bool) -> Function:
    dispatcher = numba.njit(no_cpython_wrapper=True, forceinline=forceinline, **_OPTIONS)(function)
    resolve = dispatcher.get_call_template
    # Numba would compile a copy for each constant argument and each width of integer.
    dispatcher.get_call_template = lambda args, kws: resolve(tuple(map(_widen, args)), kws)
    return cast(Function, dispatcher)


def _widen(argument: Any) -> Any:
    plain = types.unliteral(argument)
    return types.int64 if isinstance(plain, types.Integer) and plain.bitwidth < 64 else plain


@cache
def _source_digest(room: str) -> bytes:
    """A hash of the sources of `room` and of the rooms below it."""
    depth = COMPILED_ROOMS.index(room)
    digest = hashlib.sha256(_source_digest(COMPILED_ROOMS[depth - 1]) if depth else b"")
    for source in sorted((Path(__file__).parents[1] / room).glob("*.py")):
        digest.update(source.read_bytes())
    return digest.digest()


class _RoomCache(caching.FunctionCache):  # type: ignore[misc]
    """Numba's cache notices edits to a function's own file only; this one, to its callees' too."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        variant = "-checked" if numba.config.BOUNDSCHECK else ""
        self._cache_file = caching.IndexDataCacheFile(
            cache_path=self._cache_path,
            filename_base=self._impl.filename_base + variant,
            source_stamp=_source_digest(function.__module__.split(".")[1]),
        )

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Unlike Numba's, it does not first import all that compiling would need."""
        rtsys.initialize(context)
        compiled = None
        with self._guard_against_spurious_io_errors():
            compiled = self._load_overload(signature, context)
        if compiled is None:
            _log.info("Compiling %s", self._py_func.__name__)
        return compiled
