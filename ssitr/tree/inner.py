"""Compile the kernels that only other kernels call."""

from collections.abc import Callable
from typing import cast

import numba
import numpy as np
from numba.extending import register_jitable

from ssitr.jit import F

as_int = cast(Callable[[int], int], np.int64)
"""Make a plain signed integer: numba compiles a callee anew for each constant that it is given."""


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
