"""Numba's compiler pipeline, without the work that satred's kernels do not need.

By default, Numba runs three LLVM pipelines on every function and emits its machine code, and repeats both
in each caller. Here an inline function stays LLVM bitcode, and a kernel is optimized once, with its callees.
"""

import copy
import gc
from functools import cache, partial
from importlib import import_module
from typing import Any

from llvmlite import binding
from numba.core import typed_passes, types, untyped_passes
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.registry import cpu_target
from numba.core.types.misc import unliteral
lazy from numba.np import linalg

from satred.runtime.lowering import KernelLowering

# They serve `with`, closures, `literal_unroll`, loop fusion and `inspect_types`, which no kernel uses.
_SKIPPED_PASSES = (
    untyped_passes.WithLifting,
    untyped_passes.InlineClosureLikes,
    untyped_passes.MakeFunctionToJitFunction,
    untyped_passes.InlineInlinables,
    untyped_passes.FindLiterallyCalls,
    untyped_passes.LiteralUnroll,
    untyped_passes.LiteralPropagationSubPipelinePass,
    typed_passes.NopythonRewrites,
    typed_passes.AnnotateTypes,
)


class _KernelLibrary(JITCodeLibrary):  # type: ignore[misc]
    optimizer_options: frozendict[str, int] = frozendict()

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout
        if module.name == "wrapper":
            # It only converts Python's arguments, once per call.
            self._run_passes(module, "sroa", "instruction_combine", "simplify_cfg")
            for function in _list_definitions(module):
                function.add_function_attribute("noinline")
                function.add_function_attribute("optnone")

    def _optimize_final_module(self) -> None:
        pass_manager, pass_builder = self._codegen._module_pass_manager(**self.optimizer_options)
        pass_manager.run(self._final_module, pass_builder)

    def _run_passes(self, module: Any, *pass_names: str) -> None:
        pass_manager = binding.create_new_module_pass_manager()
        for name in pass_names:
            getattr(pass_manager, f"add_{name}_pass")()
        pass_manager.run(module, self._codegen._pass_builder())


class _UnvectorizedLibrary(_KernelLibrary):
    optimizer_options = frozendict(opt=2, loop_vectorize=False)


class _InlineLibrary(_KernelLibrary):
    def _optimize_final_module(self) -> None:
        # This removes the unused addresses of callees' dispatchers, which would prevent caching.
        self._run_passes(self._final_module, "sroa", "dead_code_elimination", "global_dead_code_eliminate")
        # Callers link the shared module. LLVM emits no machine code for the final module's functions.
        self._shared_module = self._final_module.clone()
        for function in _list_definitions(self._shared_module):
            function.linkage = "linkonce_odr"
        for function in _list_definitions(self._final_module):
            function.linkage = "available_externally"


def _list_definitions(module: Any) -> list[Any]:
    """The functions that `module` defines and exports."""
    functions = (function for function in module.functions if not function.is_declaration)
    return [function for function in functions if function.linkage == binding.Linkage.external]


@cache
def _resolve_call(callee: Any, argument_types: tuple[Any, ...], keyword_types: frozendict[str, Any]) -> Any:
    """Type inference resolves every call again in each of its iterations, by trying all overloads."""
    if isinstance(callee, types.Dispatcher):
        # Otherwise the callee is also compiled for a variable's initial value, such as 0.
        argument_types = tuple(map(unliteral, argument_types))
    return cpu_target.typing_context.resolve_function_type(callee, argument_types, dict(keyword_types))


@cache
def _import_array_functions() -> None:
    """On import, Numba tests for BLAS by importing SciPy's linear algebra, which takes 0.2 s."""
    ensure_blas, linalg.ensure_blas = linalg.ensure_blas, partial(import_module, "scipy")
    try:
        import_module("numba.np.arraymath")
    finally:
        linalg.ensure_blas = ensure_blas


class KernelCompiler(CompilerBase):  # type: ignore[misc]
    library_class = _KernelLibrary

    def __init__(self, *arguments: Any) -> None:
        _import_array_functions()
        super().__init__(*arguments)

    def define_pipelines(self) -> list[Any]:
        state = self.state
        state.library = self.library_class(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        state.typingctx = copy.copy(state.typingctx)
        state.typingctx.resolve_function_type = lambda callee, arguments, keywords: _resolve_call(
            callee, tuple(arguments), frozendict(keywords)
        )
        # Legalization inserts the deletions of variables, which only reference counting needs.
        skipped = _SKIPPED_PASSES if state.flags.nrt else (*_SKIPPED_PASSES, typed_passes.IRLegalization)
        pipeline = DefaultPassBuilder.define_nopython_pipeline(state)
        pipeline.passes = [
            (KernelLowering if pass_class is typed_passes.NativeLowering else pass_class, description)
            for pass_class, description in pipeline.passes
            if pass_class not in skipped
        ]
        pipeline.finalize()
        return [pipeline]

    def compile_extra(self, function: Any) -> Any:
        """The garbage collector is paused, since it would traverse the growing IR again and again."""
        was_enabled = gc.isenabled()
        gc.disable()
        try:
            return super().compile_extra(function)
        finally:
            if was_enabled:
                gc.enable()


class UnvectorizedCompiler(KernelCompiler):
    library_class = _UnvectorizedLibrary


class InlineCompiler(KernelCompiler):
    library_class = _InlineLibrary
