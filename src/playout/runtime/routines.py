"""Routines: kernels that other kernels call through an address, as C calls a function pointer.

A routine is compiled and cached by itself, once for all its callers, and only if Python asks for
its address. So a game between rushes does not wait for the networks or the script to compile.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numba
import numpy as np
from numba.core import cgutils, types
from numba.extending import intrinsic


class Signature:
    """The result and the parameters that some routines share, as NumPy types.

    In a kernel, `call(address, arguments)` runs one of them. `call` must be bound to a global name.
    """

    def __init__(self, result: type[np.number], *parameters: Any) -> None:
        self._result = numba.from_dtype(np.dtype(result))
        self._parameters = tuple(numba.from_dtype(np.dtype(each)) for each in parameters)
        self.address_of: Callable[[Callable[..., Any]], int] = cache(self._address_of)
        self.call: Callable[[int, tuple[Any, ...]], Any] = _caller(self._result, self._parameters)

    def _address_of(self, routine: Any) -> int:
        """Compile or load an `entry`. Its address holds in this process only."""
        routine.compile(self._result(*self._parameters))
        compiled = routine.overloads[self._parameters]
        return compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name)


def _caller(result: Any, parameters: tuple[Any, ...]) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        convention = context.call_conv
        pointer = convention.get_function_type(result, parameters).as_pointer()
        arguments = cgutils.unpack_tuple(builder, args[1])
        routine = builder.inttoptr(args[0], pointer)
        status, value = convention.call_function(builder, routine, result, parameters, arguments)
        with cgutils.if_unlikely(builder, status.is_error):
            convention.return_status_propagate(builder, status)
        return value

    @intrinsic  # type: ignore[untyped-decorator]
    def call(typing: Any, address: Any, arguments: Any) -> Any:
        return result(types.int64, types.Tuple(parameters)), generate

    return call
