"""Numba's pipeline, adjusted for kernels with short loops and many look-ups.

- An index is never negative, so the code that makes `a[-1]` the last item is left out. With
  NUMBA_BOUNDSCHECK=1, a negative index is an error like any other out of bounds.
- Loops mostly run a handful of times, so they are neither vectorised nor partly unrolled.
- A function is inlined only if it asks to be, which keeps rare paths out of hot loops.
- A function that only kernels call becomes machine code with them, and not also by itself.
"""

from types import SimpleNamespace
from typing import Any, override

from llvmlite import ir
from numba.core import codegen, compiler, compiler_machinery, lowering, typed_passes, types

from playout.runtime.hooks import hooks_into_numba, require_hook

require_hook(typed_passes.NativeLowering, "lowering_class")
require_hook(codegen.JITCodeLibrary, "codegen")


def _unsigned(index: Any) -> Any:
    if isinstance(index, types.Integer):
        return types.uintp
    if isinstance(index, types.BaseTuple):
        return types.BaseTuple.from_types([_unsigned(each) for each in index])
    return index


def _with_unsigned_index(signature: Any) -> Any:
    container, index, *value = signature.args
    if not isinstance(container, types.Array):
        return signature
    return signature.replace(args=(container, _unsigned(index), *value))


@hooks_into_numba
class _Lower(lowering.Lower):  # type: ignore[misc]
    @override
    def setup_function(self, descriptor: Any) -> None:
        super().setup_function(descriptor)
        self.function.attributes.add("noimplicitfloat")
        if not self.flags.forceinline:
            self.function.attributes.add("noinline")

    @override
    def post_lower(self) -> None:
        super().post_lower()
        hint = self.module.add_metadata(["llvm.loop.unroll.runtime.disable"])
        loop = ir.MDValue(self.module, [], name=str(len(self.module.metadata)))
        loop.operands = (loop, hint)  # LLVM wants a loop's hints to start with themselves
        for block in self.function.blocks:
            if block.terminator is not None and block.terminator.opname == "br":
                block.terminator.set_metadata("llvm.loop", loop)

    @override
    def lower_getitem(
        self, result: Any, expression: Any, value: Any, index: Any, typed: Any
    ) -> Any:
        return super().lower_getitem(result, expression, value, index, _with_unsigned_index(typed))

    @override
    def lower_setitem(self, target: Any, index: Any, value: Any, typed: Any) -> Any:
        return super().lower_setitem(target, index, value, _with_unsigned_index(typed))


@hooks_into_numba
class _LinkedOnly(codegen.JITCodeLibrary):  # type: ignore[misc]
    """LLVM's code for a function, which is copied into its callers and never runs where it is."""

    codegen = SimpleNamespace(set_env=lambda name, environment: None)

    @override
    def _finalize_final_module(self) -> None:
        self._finalized = True


@hooks_into_numba
class _InlinedOnly(_LinkedOnly):
    """It is optimised where it is inlined."""

    @override
    def _optimize_final_module(self) -> None:
        pass


@compiler_machinery.register_pass(mutates_CFG=True, analysis_only=False)
@hooks_into_numba
class _LoweringPass(typed_passes.NativeLowering):  # type: ignore[misc]
    _name = "playout_lowering"
    lowering_class = _Lower

    @override
    def run_pass(self, state: Any) -> Any:
        if state.flags.no_cpython_wrapper:
            library = _InlinedOnly if state.flags.forceinline else _LinkedOnly
            state.library = library(state.targetctx.codegen(), state.func_id.func_qualname)
        return super().run_pass(state)


@hooks_into_numba
class KernelCompiler(compiler.CompilerBase):  # type: ignore[misc]
    @override
    def define_pipelines(self) -> list[Any]:
        pipeline = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        if not any(step is typed_passes.NativeLowering for step, _ in pipeline.passes):
            raise RuntimeError("this Numba's pipeline has no NativeLowering for playout to replace")
        pipeline.passes = [
            (_LoweringPass if step is typed_passes.NativeLowering else step, description)
            for step, description in pipeline.passes
        ]
        pipeline.finalize()
        return [pipeline]
