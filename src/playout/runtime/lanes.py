"""A row of numbers as one value in kernels, which the processor keeps in its vector registers.

The order of every sum is fixed, so results are the same whatever the width of those registers.
"""

from collections.abc import Iterable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, models, register_model


class _Lanes(types.Type):  # type: ignore[misc]
    def __init__(self, number: Any, count: int) -> None:
        super().__init__(f"lanes({number}, {count})")
        self.number = number
        self.count = count


@register_model(_Lanes)
class _Model(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _Lanes) -> None:
        number = manager.lookup(kind.number).get_value_type()
        super().__init__(manager, kind, ir.VectorType(number, kind.count))


def _pick(builder: Any, lanes: Any, places: Iterable[int]) -> Any:
    picks = list(places)
    return builder.shuffle_vector(lanes, lanes, ir.VectorType(cgutils.int32_t, len(picks))(picks))


@intrinsic  # type: ignore[untyped-decorator]
def load(typing: Any, row: Any) -> Any:
    """The numbers in a record whose one field, `lanes`, is an array of a power of 2, up to 64."""
    field = row.typeof("lanes")
    kind = _Lanes(field.dtype, field.nitems)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer = builder.bitcast(args[0], context.get_value_type(kind).as_pointer())
        return builder.load(pointer, align=1)

    return kind(row), generate


@intrinsic  # type: ignore[untyped-decorator]
def add(typing: Any, first: Any, second: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.fadd(*args)

    return first(first, first), generate


@intrinsic  # type: ignore[untyped-decorator]
def above(typing: Any, lanes: Any, bound: Any) -> Any:
    """A bit for each lane of whole numbers that is greater than a bound."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first = builder.insert_element(args[0].type(None), args[1], cgutils.int32_t(0))
        is_above = builder.icmp_signed(">", args[0], _pick(builder, first, [0] * lanes.count))
        return builder.zext(builder.bitcast(is_above, ir.IntType(lanes.count)), ir.IntType(64))

    return types.int64(lanes, lanes.number), generate


@intrinsic  # type: ignore[untyped-decorator]
def rectify(typing: Any, lanes: Any) -> Any:
    """With 0 in place of each negative number."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        zeros = args[0].type(None)
        return builder.select(builder.fcmp_ordered(">", args[0], zeros), args[0], zeros)

    return lanes(lanes), generate


@intrinsic  # type: ignore[untyped-decorator]
def dot(typing: Any, first: Any, second: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        terms = builder.fmul(*args)
        while half := terms.type.count // 2:
            halves = (_pick(builder, terms, range(start, start + half)) for start in (0, half))
            terms = builder.fadd(*halves)
        return builder.extract_element(terms, cgutils.int32_t(0))

    return first.number(first, first), generate
