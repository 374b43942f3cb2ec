"""Spread independent tasks over cores, or over the user's joblib backend."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from functools import cache
from typing import Any, TypeVar, cast

from joblib import Parallel, delayed, effective_n_jobs
from joblib.parallel import get_active_backend
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

Item = TypeVar("Item")
Result = TypeVar("Result")

PROGRESS_AFTER_SECONDS = 2.0
_WORTH_SPREADING_SECONDS = {"threads": 0.3, "processes": 4.0}
_SHORTEST_THREADED_TASK_SECONDS = 1e-3


def run_tasks(
    task: Callable[[Item], Result],
    items: Sequence[Item],
    *,
    n_jobs: int | None,
    label: str,
    prefer: str = "threads",
) -> list[Result]:
    """Return ``[task(item) for item in items]``, with a progress bar once that takes long.

    The first task is timed, and the rest stay on this thread unless they would repay the cost
    of workers. A backend chosen with `joblib.parallel_config` is always used.
    """
    bar = tqdm(total=len(items), desc=label, delay=PROGRESS_AFTER_SECONDS, leave=False)
    results = []
    with bar, single_threaded_blas():
        for result in _results(task, items, -1 if n_jobs is None else n_jobs, prefer):
            results.append(result)
            bar.update()
    return results


def single_threaded_blas() -> AbstractContextManager[Any]:
    """Hold BLAS to one thread, so that numbers do not depend on the core count."""
    return cast(AbstractContextManager[Any], _controller().limit(limits=1, user_api="blas"))


@cache
def _controller() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  # SciPy's own BLAS must be loaded to be found.

    return ThreadpoolController()


def _results(
    task: Callable[[Item], Result], items: Sequence[Item], n_jobs: int, prefer: str
) -> Iterator[Result]:
    if not items:
        return
    started = time.perf_counter()
    yield task(items[0])
    each, rest = time.perf_counter() - started, items[1:]
    worthwhile = (
        each * len(rest) > _WORTH_SPREADING_SECONDS[prefer]
        and each > _SHORTEST_THREADED_TASK_SECONDS
    )
    if (worthwhile or _backend_is_chosen()) and effective_n_jobs(n_jobs) > 1:
        pool = Parallel(n_jobs=n_jobs, prefer=prefer, return_as="generator")
        yield from pool(delayed(task)(item) for item in rest)
    else:
        yield from map(task, rest)


def _backend_is_chosen() -> bool:
    """A hint changes joblib's backend only where the user has not chosen one."""
    threads, processes = (get_active_backend(prefer=hint)[0] for hint in _WORTH_SPREADING_SECONDS)
    return type(threads) is type(processes) and threads.nesting_level == 0
