"""Records: the structures that kernels work on.

A subclass of `Record` declares the fields of one, in their order in memory, and `layout` makes its
NumPy type. The class is never instantiated. It stands in kernels' signatures, where mypy checks
that each gets the right record and uses only its fields.
"""

from annotationlib import get_annotations
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple, Protocol, SupportsIndex, cast

import numpy as np

type Flag = Annotated[bool, np.bool_]
type Int8 = Annotated[int, np.int8]
type Int16 = Annotated[int, np.int16]
type Int32 = Annotated[int, np.int32]
type Int64 = Annotated[int, np.int64]
type UInt8 = Annotated[int, np.uint8]
type UInt16 = Annotated[int, np.uint16]
type UInt32 = Annotated[int, np.uint32]
type UInt64 = Annotated[Any, np.uint64]  # kernels must not mix it with signed numbers
type Float32 = Annotated[float, np.float32]
type Float64 = Annotated[float, np.float64]

type Fields = Any  # a record as Python sees it: a NumPy scalar, indexed by the fields' names

CACHE_LINE = 64


class Record:
    """With `padded=True`, a subclass ends in a field that fills up its last cache line."""

    _is_padded = False

    def __init_subclass__(cls, padded: bool = False) -> None:
        cls._is_padded = padded


class Records[Item: Record](Protocol):
    """An array of records, as a kernel sees it."""

    def __len__(self) -> int: ...
    def __iter__(self) -> Iterator[Item]: ...
    def __getitem__(self, index: SupportsIndex | tuple[int, ...], /) -> Item: ...
    def __setitem__(self, index: int, item: Item, /) -> None: ...


if TYPE_CHECKING:

    class Layout[Kind: Record](np.dtype[np.void]):  # type: ignore[misc]
        """The NumPy type of one kind of record."""

        def _kind(self) -> Kind: ...


class _ArrayField(NamedTuple):
    item: Any
    shape: int | tuple[int, ...]


def array(item: Any, shape: int | tuple[int, ...]) -> Any:
    """Declares that a field is an array of this NumPy type."""
    return _ArrayField(item, shape)


def whole_lines(size: int) -> int:
    """A size in bytes, rounded up to whole cache lines."""
    return -(-size // CACHE_LINE) * CACHE_LINE


def layout[Kind: Record](kind: type[Kind]) -> Layout[Kind]:
    """The NumPy type of a record, aligned as a C struct is. A base class's fields come first."""
    return cast("Layout[Kind]", _dtype(kind))  # type: ignore[arg-type]


@cache
def _dtype(kind: Any) -> np.dtype[np.void]:
    fields = [
        (name, _field_type(vars(owner).get(name), annotation))
        for owner in reversed(kind.__mro__)
        for name, annotation in get_annotations(owner).items()
    ]
    if kind._is_padded:
        size = np.dtype(fields, align=True).itemsize
        fields.append(("padding", (np.uint8, whole_lines(size) - size)))
    return np.dtype(fields, align=True)


def _field_type(declared: object, annotation: Any) -> Any:
    if isinstance(declared, _ArrayField):
        return tuple(declared)
    if isinstance(annotation, type):
        return _dtype(annotation)
    return annotation.__value__.__metadata__[0]
