"""The one way in which hot loops are compiled."""

import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar, cast

import numba
from numba.core import event

F = TypeVar("F", bound=Callable[..., Any])


def kernel(function: F) -> F:
    """Compile on first use, cache on disk, and release the GIL; arithmetic stays exact."""
    return _compile(function, fastmath=False)


def vector_kernel(function: F) -> F:
    """Compile as `kernel` does, and let sums be reordered so that loops vectorise."""
    return _compile(function, fastmath={"reassoc", "contract", "nsz", "arcp"})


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
