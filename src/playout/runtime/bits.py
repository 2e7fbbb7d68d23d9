"""Single machine instructions that Python has no operator for."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

# In a kernel `int(x)` keeps an unsigned type, which mixes badly with signed ones.
signed = cast(Callable[[Any], int], np.int64)


@intrinsic  # type: ignore[untyped-decorator]
def lowest_bit(typing: Any, bits: Any) -> Any:
    """The index of the lowest set bit; 64 if there is none."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], cgutils.false_bit)

    return types.int64(types.uint64), generate


@intrinsic  # type: ignore[untyped-decorator]
def count_bits(typing: Any, bits: Any) -> Any:
    """The number of set bits."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.ctpop(args[0])

    return types.int64(types.uint64), generate


@intrinsic  # type: ignore[untyped-decorator]
def folded_product(typing: Any, first: Any, second: Any) -> Any:
    """The two halves of a 128-bit product, joined by exclusive or."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        wide = ir.IntType(128)
        word = args[0].type
        product = builder.mul(builder.zext(args[0], wide), builder.zext(args[1], wide))
        high = builder.lshr(product, wide(word.width))
        return builder.xor(builder.trunc(product, word), builder.trunc(high, word))

    return types.uint64(types.uint64, types.uint64), generate


@intrinsic  # type: ignore[untyped-decorator]
def power_of_two(typing: Any, exponent: Any) -> Any:
    """2 to a whole power from -126 to 127, as a float32 made from its bits."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bias = args[0].type(127)
        fraction_bits = args[0].type(23)
        return builder.bitcast(
            builder.shl(builder.add(args[0], bias), fraction_bits), ir.FloatType()
        )

    return types.float32(types.int32), generate


@intrinsic  # type: ignore[untyped-decorator]
def select(typing: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    """`if_true if condition else if_false` for numbers, without a branch to mispredict."""
    is_float = isinstance(if_true, types.Float) or isinstance(if_false, types.Float)
    number = types.float64 if is_float else types.int64

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        chosen = builder.select(*args)
        chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
        return chosen

    return number(types.boolean, number, number), generate


@intrinsic  # type: ignore[untyped-decorator]
def assume(typing: Any, fact: Any) -> Any:
    """Tell the compiler something that is sure to be true."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.assume(args[0])
        return context.get_dummy_value()

    return types.none(types.boolean), generate
