"""Spread independent tasks over cores, or over the user's joblib backend."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from itertools import chain
from typing import Any, TypeVar

from joblib import Parallel, delayed, effective_n_jobs
from joblib.parallel import get_active_backend
from tqdm import tqdm

from ssitr.runtime.pool import Pool, job_count, on_cores

Item = TypeVar("Item")
Result = TypeVar("Result")

_PROGRESS_AFTER_SECONDS = 2.0
_WORTH_THREADS_SECONDS, _WORTH_PROCESSES_SECONDS = 0.1, 4.0
_SHORTEST_THREADED_TASK_SECONDS = 3e-4
_TIMED_SECONDS = 0.02


def run_tasks(
    task: Callable[[Item], Result],
    items: Sequence[Item],
    *,
    n_jobs: int | None,
    label: str,
    prefer: str = "threads",
) -> list[Result]:
    """Return ``[task(item) for item in items]``, with a progress bar once that takes long.

    A backend chosen with `joblib.parallel_config` is always used. Otherwise the first tasks are
    timed, and the rest go to threads, or to processes if they hold the GIL and repay the start.
    """
    results = []
    with progress_bar(label, len(items)) as bar, on_cores(n_jobs) as pool:
        for result in _results(task, items, pool, job_count(n_jobs), prefer):
            results.append(result)
            bar.update()
    return results


def progress_bar(label: str, total: float, **options: Any) -> Any:
    """Return a bar that appears once work has taken long, and only on a terminal."""
    delay = _PROGRESS_AFTER_SECONDS
    return tqdm(desc=label, total=total, delay=delay, leave=False, disable=None, **options)


def _results(
    task: Callable[[Item], Result], items: Sequence[Item], pool: Pool, n_jobs: int, prefer: str
) -> Iterator[Result]:
    backend = get_active_backend()[0]
    # A hint changes joblib's backend only where none is chosen.
    chosen = type(backend) is type(get_active_backend(prefer="threads")[0])
    if pool.nested or len(items) < 2 or (chosen and effective_n_jobs(n_jobs) == 1):
        yield from map(task, items)
    elif chosen and not getattr(backend, "uses_threads", False):
        yield from _on_backend(task, items, backend, n_jobs)
    elif chosen and backend.nesting_level == 0:
        yield from pool.map(task, items)
    else:
        times: list[float] = []
        while len(times) < len(items) and sum(times) < _TIMED_SECONDS:
            started = time.perf_counter()
            yield task(items[len(times)])
            times.append(time.perf_counter() - started)
        each, rest = min(times), items[len(times) :]
        # Little work, or very short tasks, spend their time in Python, holding the GIL.
        long = each >= _SHORTEST_THREADED_TASK_SECONDS and each * len(rest) > _WORTH_THREADS_SECONDS
        if prefer == "threads" and long:
            size = 1 + int(_TIMED_SECONDS / each)
            batches = [rest[at : at + size] for at in range(0, len(rest), size)]
            yield from chain.from_iterable(pool.map(lambda some: list(map(task, some)), batches))
        elif each * len(rest) > _WORTH_PROCESSES_SECONDS and pool.n_threads > 1:
            yield from _on_backend(task, rest, backend, n_jobs)
        else:
            yield from map(task, rest)


def _on_backend(
    task: Callable[[Item], Result], items: Sequence[Item], backend: Any, n_jobs: int
) -> Iterator[Result]:
    with ExitStack() as stack:
        if client := getattr(backend, "client", None):
            from ssitr.runtime.dask_workers import held_by_workers

            task = stack.enter_context(held_by_workers(client, task))
        return_as = "generator" if backend.supports_return_generator else "list"
        yield from Parallel(n_jobs, return_as=return_as)(delayed(_run)(task, at) for at in items)


def _run(task: Callable[[Item], Result], item: Item) -> Result:
    with on_cores(1):
        return task(item)
