"""Work through many rows in blocks, which threads share.

Blocks depend on the number of rows alone, so the number of cores never changes a result.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any, TypeVar, cast

import numpy as np
from joblib import cpu_count
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")
Scalar = TypeVar("Scalar", bound=np.generic)

BLOCK_ROWS = 1 << 14

_pool: ContextVar[ThreadPoolExecutor | None] = ContextVar("pool", default=None)


@contextmanager
def on_cores(n_jobs: int | None) -> Iterator[None]:
    """Let `in_threads` use these cores, and hold BLAS to one thread."""
    count = thread_count(n_jobs)
    # The pool starts its threads only when it gets work.
    with single_threaded_blas(), ThreadPoolExecutor(count, initializer=_work_alone) as pool:
        token = _pool.set(pool if count > 1 else None)
        try:
            yield
        finally:
            _pool.reset(token)


def thread_count(n_jobs: int | None) -> int:
    """Return the number of this machine's cores that `n_jobs` asks for, as joblib counts them."""
    n_jobs = -1 if n_jobs is None else n_jobs
    return n_jobs if n_jobs > 0 else max(_cpu_count() + 1 + n_jobs, 1)


def row_blocks(total: int, most: int = BLOCK_ROWS) -> list[slice]:
    """Return one block, or an even number of about equal size, with at most `most` rows each.

    Examples
    --------
    >>> row_blocks(10, 4)
    [slice(0, 2, None), slice(2, 5, None), slice(5, 7, None), slice(7, 10, None)]
    """
    count = min(total, 1) if total <= most else 2 * -(-total // (2 * most))
    return [slice(at * total // count, (at + 1) * total // count) for at in range(count)]


def in_threads(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Return ``[function(item) for item in items]``; a thread's own work is not spread again."""
    pool = _pool.get()
    spread = map if pool is None or len(items) < 2 else pool.map
    return list(spread(function, items))


def block_total(function: Callable[[slice], Result], total: int) -> Result:
    """Return the sum of a function of each block of rows."""
    if total <= BLOCK_ROWS:
        return function(slice(0, total))
    parts: list[Any] = in_threads(function, row_blocks(total))
    return cast(Result, sum(parts))


def by_block(function: Callable[[slice], NDArray[Scalar]], total: int) -> NDArray[Scalar]:
    """Return a function of each block of rows, joined along the last axis."""
    if total <= BLOCK_ROWS:
        return function(slice(0, total))
    first = function(slice(0, 1))
    joined = np.empty((*first.shape[:-1], total), first.dtype)

    def fill(rows: slice) -> None:
        joined[..., rows] = function(rows)

    in_threads(fill, row_blocks(total))
    return joined


def single_threaded_blas() -> AbstractContextManager[Any]:
    """Hold BLAS to one thread, so that numbers do not depend on the core count."""
    return cast(AbstractContextManager[Any], _controller().limit(limits=1, user_api="blas"))


def _work_alone() -> None:
    """A thread that inherited the pool could wait on itself."""
    _pool.set(None)


@cache
def _controller() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  # SciPy's own BLAS must be loaded to be found.

    return ThreadpoolController()


@cache
def _cpu_count() -> int:
    return int(cpu_count())
