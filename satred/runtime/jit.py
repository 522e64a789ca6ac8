"""Decorators for kernels, which are compiled on first use, cached on disk, and release the GIL."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, cast

from numba import njit
from numba.core import event

from satred.runtime.compilation import report_compilation, track_compilation
from satred.runtime.kernel_cache import KernelCache
from satred.runtime.pipeline import InlineCompiler, KernelCompiler, UnvectorizedCompiler


def _create_dispatcher[Function: Callable[..., Any]](
    function: Function, compiler: type[KernelCompiler], **options: bool
) -> Function:
    decorate = njit(
        nogil=True, error_model="numpy", no_cfunc_wrapper=True, pipeline_class=compiler, **options
    )
    dispatcher = decorate(function)
    with suppress(RuntimeError):  # Numba found no writable cache directory.
        dispatcher._cache = KernelCache(function)
    dispatcher.compile = track_compilation()(dispatcher.compile)
    return cast(Function, dispatcher)


def compile_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that Python calls. Each call must be short, since it cannot be interrupted."""
    return _create_dispatcher(function, KernelCompiler)


def compile_nonallocating[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a kernel that allocates nothing, without reference counting for its arrays."""
    return _create_dispatcher(function, KernelCompiler, _nrt=False)


def compile_unvectorized[Function: Callable[..., Any]](function: Function) -> Function:
    """Like `compile_nonallocating`, in less time, for kernels whose loops are short or use lanes."""
    return _create_dispatcher(function, UnvectorizedCompiler, _nrt=False)


def compile_inline[Function: Callable[..., Any]](function: Function) -> Function:
    """Inline a non-allocating function into the kernels that call it. Python cannot call it."""
    return _create_dispatcher(function, InlineCompiler, _nrt=False, no_cpython_wrapper=True, forceinline=True)


class _CompilationListener(event.Listener):  # type: ignore[misc]
    """Numba broadcasts "numba:compile" on a cache miss, for other libraries' functions too."""

    def on_start(self, compile_event: Any) -> None:
        dispatcher = compile_event.data["dispatcher"]
        if dispatcher.py_func.__module__.startswith("satred."):
            report_compilation(has_cache=isinstance(dispatcher._cache, KernelCache))

    def on_end(self, compile_event: Any) -> None:
        pass


event.register("numba:compile", _CompilationListener())
