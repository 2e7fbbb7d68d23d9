"""LANES float32s as one value in kernels, which the processor keeps in its vector registers.

The order of every sum is fixed, so results are the same whatever the width of those registers.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, models, register_model

LANES = 64
ROW = np.dtype([("lanes", np.float32, LANES)])
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


class _Lanes(types.Type):  # type: ignore[misc]
    pass


@register_model(_Lanes)
class _Model(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


_LANES = _Lanes("lanes")


@intrinsic  # type: ignore[untyped-decorator]
def load(typing: Any, row: Any) -> Any:
    """The numbers in a ROW record."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(builder.bitcast(args[0], _VECTOR.as_pointer()), align=4)

    return _LANES(row), generate


@intrinsic  # type: ignore[untyped-decorator]
def add(typing: Any, first: Any, second: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.fadd(*args)

    return _LANES(_LANES, _LANES), generate


@intrinsic  # type: ignore[untyped-decorator]
def rectify(typing: Any, lanes: Any) -> Any:
    """With 0 in place of each negative number."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        zeros = _VECTOR(None)
        return builder.select(builder.fcmp_ordered(">", args[0], zeros), args[0], zeros)

    return _LANES(_LANES), generate


@intrinsic  # type: ignore[untyped-decorator]
def dot(typing: Any, first: Any, second: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        terms = builder.fmul(*args)
        while half := terms.type.count // 2:
            picks = ir.VectorType(cgutils.int32_t, half)
            halves = (picks(list(range(start, start + half))) for start in (0, half))
            terms = builder.fadd(*(builder.shuffle_vector(terms, terms, each) for each in halves))
        return builder.extract_element(terms, cgutils.int32_t(0))

    return types.float32(_LANES, _LANES), generate
