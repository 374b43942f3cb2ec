"""The one way in which hot loops are compiled."""

import gc
import hashlib
import re
import sys
from collections.abc import Callable
from functools import cache, update_wrapper
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.extending import register_jitable, typeof_impl

from ssitr.runtime.interrupts import call_compiled

F = TypeVar("F", bound=Callable[..., Any])

as_int = cast(Callable[[int], int], np.int64)
"""Make a plain signed integer: numba compiles a callee anew for each constant that it is given."""


def kernel(function: F) -> F:
    """Compile on first use, cache on disk, and release the GIL; arithmetic stays exact."""
    return _compile(function, fastmath=False)


def vector_kernel(function: F) -> F:
    """Compile as `kernel` does, and let sums be reordered so that loops vectorise."""
    return _compile(function, fastmath={"reassoc", "contract", "nsz", "arcp"})


def inlined_kernel(function: F) -> F:
    """Compile as `kernel` does for Python, and as a part of their own source for other kernels.

    Numba optimises a function and generates its code again for each level of callers, so one
    level fewer compiles sooner. The caller counts references, which slows an innermost loop.
    """
    return _compile(function, fastmath=False, inline="always")


def inner_kernel(function: F) -> F:
    """Compile a function that allocates nothing, without reference counts or a Python entry.

    Counting references to the arrays of a node costs more than many of these functions do.
    They are inlined, so their machine code is cached with that of their callers.
    """
    options = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(F, numba.njit(error_model="numpy", forceinline=True, **options)(function))


def shared_kernel(function: F) -> F:
    """Compile as `inner_kernel` does for kernels, and leave the function to Python as it is."""
    return cast(F, register_jitable(_nrt=False, forceinline=True)(function))


def _compile(function: F, **options: Any) -> F:
    name = function.__qualname__
    # numba checks only the function's own file, but names its cache after the function.
    function.__qualname__ = f"{name}_{_source_digest(function.__module__)}"
    options |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    try:
        compiled = numba.njit(cache=True, **options)(function)
    except RuntimeError:  # Neither the package's folder nor the user's cache can be written.
        compiled = numba.njit(**options)(function)
    return cast(F, _Kernel(compiled, function, name))


class _Kernel:
    """A compiled function, which other kernels call directly and Python calls safely."""

    def __init__(self, compiled: Any, function: Callable[..., Any], name: str) -> None:
        update_wrapper(self, function)
        self.compiled, self.py_func, self.name = compiled, function, name
        self.targetoptions = compiled.targetoptions  # With `py_func`, what numba inlines from.

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return call_compiled(self.compiled, *args, **kwargs)

    def __reduce__(self) -> str:
        return self.name


typeof_impl.register(_Kernel, lambda value, context: typeof_impl(value.compiled, context))


@cache
def _source_digest(module: str) -> str:
    """Return a digest of a module's source, and of all that it imports from its own package."""
    source = Path(sys.modules[module].__file__ or "").read_text(encoding="utf-8")
    package = module.partition(".")[0]
    imported = re.findall(rf"^from ({package}\.[\w.]+) import", source, re.MULTILINE)
    return hashlib.sha256("".join([source, *map(_source_digest, imported)]).encode()).hexdigest()[
        :8
    ]


class _Compiling(event.Listener):  # type: ignore[misc]
    """Explains the wait, and pauses the garbage collector, which would add a seventh to it.

    Numba sends this event only where its cache has no machine code, and under its own lock.
    """

    paused_for: Any = None

    def on_start(self, started: Any) -> None:
        if started.data["dispatcher"].py_func.__module__.startswith("ssitr."):
            _announce()
            if gc.isenabled():
                self.paused_for = started.data
                gc.disable()

    def on_end(self, ended: Any) -> None:
        if ended.data is self.paused_for:
            gc.enable()


@cache
def _announce() -> None:
    print(
        "ssitr is compiling its fast loops, which it does once after installing.", file=sys.stderr
    )


event.register("numba:compile", _Compiling())
