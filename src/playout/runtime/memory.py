"""Typed views of raw memory, for kernels.

Python owns each structure as a byte array. A kernel sees it as one record, which Numba passes as
a bare pointer, and reaches the arrays of varying length behind that record through `array_at`.
One compiled type therefore serves every size. A view does not keep its byte array alive.
"""

import mmap
from typing import TYPE_CHECKING, Any, overload

import numpy as np
from numba.core import cgutils, types
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array
from numpy.typing import NDArray

from playout.runtime.records import CACHE_LINE, Record, Records

if TYPE_CHECKING:
    from playout.runtime.records import Layout

type Bytes = NDArray[np.uint8]
type Array = NDArray[Any]


def allocate(size: int, zeroed: bool = True) -> Bytes:
    """Bytes that start a cache line, and share none with memory that another thread may write."""
    room = (np.zeros if zeroed else np.empty)(size + 2 * CACHE_LINE, np.uint8)
    start = -address_of(room) % CACHE_LINE
    return room[start : start + size]


def reserve(size: int) -> Bytes:
    """Zeros that take memory only where they are used. NumPy's large arrays ask for huge pages."""
    return np.frombuffer(mmap.mmap(-1, size, access=mmap.ACCESS_COPY), np.uint8)


def view(buffer: Bytes, dtype: np.dtype[Any], count: int = 1, offset: int = 0) -> Array:
    """Python's counterpart of `array_at`."""
    return np.frombuffer(buffer.data, dtype, count, offset)


def address_of(buffer: Bytes) -> int:
    """For one record to point at another. It holds in this process, while the buffer lives."""
    return buffer.__array_interface__["data"][0]


def _address(context: Any, builder: Any, base_type: Any, base: Any, offset: Any) -> Any:
    if isinstance(base_type, types.Array):
        base = context.make_array(base_type)(context, builder, base).data
    return builder.gep(builder.bitcast(base, cgutils.voidptr_t), [offset], inbounds=True)


@intrinsic  # type: ignore[untyped-decorator]
def _record_at(typing: Any, base: Any, offset: Any, dtype: Any) -> Any:
    """The record of type `dtype` that starts `offset` bytes into a record or array."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, base, args[0], args[1])
        return builder.bitcast(address, context.get_value_type(dtype.dtype))

    return dtype.dtype(base, types.int64, dtype), generate


@intrinsic  # type: ignore[untyped-decorator]
def _record_from(typing: Any, address: Any, dtype: Any) -> Any:
    """The record of type `dtype` at an address that `address_of` gave."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.inttoptr(args[0], context.get_value_type(dtype.dtype))

    return dtype.dtype(types.int64, dtype), generate


@intrinsic  # type: ignore[untyped-decorator]
def _array_at(typing: Any, base: Any, offset: Any, dtype: Any, count: Any) -> Any:
    """The `count` items of type `dtype` that start `offset` bytes into a record or array."""
    array_type = types.Array(dtype.dtype, 1, "C")

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        array = context.make_array(array_type)(context, builder)
        item_type = context.get_data_type(dtype.dtype)
        item_size = context.get_constant(types.intp, context.get_abi_sizeof(item_type))
        address = _address(context, builder, base, args[0], args[1])
        data = builder.bitcast(address, item_type.as_pointer())
        populate_array(array, data, [args[3]], [item_size], item_size, meminfo=None)
        return array._getvalue()

    return array_type(base, types.int64, dtype, types.int64), generate


@intrinsic  # type: ignore[untyped-decorator]
def copy_bytes(typing: Any, target: Any, to: Any, source: Any, start: Any, size: Any) -> Any:
    """Copy `size` bytes from offset `start` of `source` to offset `to` of `target`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        destination = _address(context, builder, target, args[0], args[1])
        origin = _address(context, builder, source, args[2], args[3])
        cgutils.raw_memcpy(builder, destination, origin, args[4], 1)
        return context.get_dummy_value()

    return types.none(target, types.int64, source, types.int64, types.int64), generate


if TYPE_CHECKING:
    type _Base = Record | Records[Any] | Array

    def record_at[Kind: Record](base: _Base, offset: int, dtype: Layout[Kind]) -> Kind: ...
    def record_from[Kind: Record](address: int, dtype: Layout[Kind]) -> Kind: ...
    @overload
    def array_at[Kind: Record](
        base: _Base, offset: int, dtype: Layout[Kind], count: int
    ) -> Records[Kind]: ...
    @overload
    def array_at(base: _Base, offset: int, dtype: np.dtype[Any], count: int) -> Array: ...
    def array_at(base: _Base, offset: int, dtype: Any, count: int) -> Any: ...
else:
    record_at = _record_at
    record_from = _record_from
    array_at = _array_at
