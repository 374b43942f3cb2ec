"""The one way in which hot loops are compiled."""

import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.extending import register_jitable

F = TypeVar("F", bound=Callable[..., Any])

as_int = cast(Callable[[int], int], np.int64)
"""Make a plain signed integer: numba compiles a callee anew for each constant that it is given."""


def kernel(function: F) -> F:
    """Compile on first use, cache on disk, and release the GIL; arithmetic stays exact."""
    return _compile(function, fastmath=False)


def vector_kernel(function: F) -> F:
    """Compile as `kernel` does, and let sums be reordered so that loops vectorise."""
    return _compile(function, fastmath={"reassoc", "contract", "nsz", "arcp"})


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
    compiled = numba.njit(nogil=True, error_model="numpy", **options)(function)
    # numba raises where it can write neither beside the package nor in the user's cache folder.
    with suppress(RuntimeError):
        compiled.enable_caching()
    return cast(F, compiled)


class _Notice(event.Listener):  # type: ignore[misc]
    """Explains the wait; numba sends this event only where its cache has no machine code."""

    def on_start(self, started: Any) -> None:
        if started.data["dispatcher"].py_func.__module__.startswith("ssitr."):
            _announce()

    def on_end(self, ended: Any) -> None:
        """Say nothing more."""


@cache
def _announce() -> None:
    print(
        "ssitr is compiling its fast loops, which it does once after installing.", file=sys.stderr
    )


event.register("numba:compile", _Notice())
