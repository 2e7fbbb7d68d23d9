"""The decorators that compile kernels.

Kernels allocate nothing, so they are compiled without reference counting. An `entry` is called
from Python: it releases the GIL and is cached on disk with all that it calls. The other kinds
can be called only from compiled code, a user's own `@njit` functions included.

Kernels work on raw memory and cannot run as Python, so NUMBA_DISABLE_JIT does not apply to them.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, cast, override

import numba
from numba.core import compiler, compiler_lock, registry, types

from playout.runtime.cache import KernelCache
from playout.runtime.hooks import hooks_into_numba, require_hook
from playout.runtime.lowering import KernelCompiler

type AnyFunction = Callable[..., Any]

_KERNEL = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
# Numba hands these down from a caller to a callee that does not set them.
_ORDINARY = {"error_model": "python", "_nrt": True, "fastmath": False, "forceinline": False}


def kernel[Function: AnyFunction](function: Function) -> Function:
    """Compile a function for other kernels to call."""
    options = _KERNEL | {"no_cpython_wrapper": True, "forceinline": False}
    return cast(Function, _Internal.of(function, options))


def inline[Function: AnyFunction](function: Function) -> Function:
    """Compile a function into each kernel that calls it."""
    options = _KERNEL | {"no_cpython_wrapper": True, "forceinline": True}
    return cast(Function, _Internal.of(function, options))


def accessor[Function: AnyFunction](function: Function) -> Function:
    """`inline` for a function that returns a view, which Numba allows only if it pastes it in."""
    return cast(Function, _Dispatcher.of(function, {"inline": "always"}, compiler.Compiler))


def entry[Function: AnyFunction](function: Function) -> Function:
    """Compile a function for Python to call."""
    return cast(Function, _Dispatcher.of(function, _KERNEL | {"nogil": True}).cached())


def uncached_entry[Function: AnyFunction](function: Function) -> Function:
    """An `entry` that calls a user's code, whose changes the disk cache could not notice."""
    return cast(Function, _Dispatcher.of(function, _KERNEL | {"nogil": True}))


def vector_entry[Function: AnyFunction](function: Function) -> Function:
    """An `entry` with long arithmetic loops, which may be vectorised. They must hold no NaN."""
    options = {"error_model": "numpy", "fastmath": True, "nogil": True}
    return cast(Function, _Dispatcher.of(function, options, compiler.Compiler).cached())


def gateway[Function: AnyFunction](function: Function) -> Function:
    """Compile a function through which kernels call a user's code.

    It has Numba's ordinary settings, so that code inherits none of ours, even if it is inlined.
    """
    return cast(Function, _Dispatcher.of(function, _ORDINARY, compiler.Compiler))


@contextmanager
def _jit_enabled() -> Iterator[None]:
    """Numba compiles its own implementations of NumPy's functions only if the JIT is on."""
    with compiler_lock.global_compiler_lock:
        was_disabled = numba.config.DISABLE_JIT
        numba.config.DISABLE_JIT = False
        try:
            yield
        finally:
            numba.config.DISABLE_JIT = was_disabled


@hooks_into_numba
class _Dispatcher(registry.CPUDispatcher):  # type: ignore[misc]
    @classmethod
    def of(
        cls, function: AnyFunction, options: dict[str, Any], pipeline: type = KernelCompiler
    ) -> _Dispatcher:
        return cls(function, targetoptions=options | {"nopython": True}, pipeline_class=pipeline)

    def cached(self) -> _Dispatcher:
        require_hook(self, "_cache")
        self._cache = KernelCache(self.py_func)
        return self

    @override
    def compile(self, signature: Any) -> Any:
        with _jit_enabled():
            return super().compile(signature)


@hooks_into_numba
class _Internal(_Dispatcher):
    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        raise TypeError(f"{self.py_func.__name__} can be called only from an @njit function")

    @override
    def get_call_template(self, arguments: Any, keywords: Any) -> Any:
        """Numba would compile a copy for each constant argument and each width of integer.

        It would also weigh the copies for other records that start with the same fields, and warn.
        """
        found = super().get_call_template(tuple(map(_widen, arguments)), keywords)
        template, _, widened, _ = found
        template.cases = [self.overloads[tuple(widened)].signature]
        return found


def _widen(argument: Any) -> Any:
    plain = types.unliteral(argument)
    return types.int64 if isinstance(plain, types.Integer) and plain.bitwidth < 64 else plain
