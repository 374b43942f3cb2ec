"""Spread independent tasks over cores, or over the user's joblib backend."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from typing import TypeVar

from joblib import Parallel, delayed, effective_n_jobs
from joblib.parallel import get_active_backend
from tqdm import tqdm

from ssitr.runtime.blocks import on_cores

Item = TypeVar("Item")
Result = TypeVar("Result")

PROGRESS_AFTER_SECONDS = 2.0
_WORTH_SPREADING_SECONDS = {"threads": 0.3, "processes": 4.0}
_SHORTEST_THREADED_TASK_SECONDS = 1e-3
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

    The first tasks are timed, and the rest stay on this thread unless they would repay the cost
    of workers. A backend chosen with `joblib.parallel_config` is always used.
    """
    bar = tqdm(total=len(items), desc=label, delay=PROGRESS_AFTER_SECONDS, leave=False)
    results = []
    with bar, on_cores(n_jobs):
        for result in _results(task, items, -1 if n_jobs is None else n_jobs, prefer):
            results.append(result)
            bar.update()
    return results


def _results(
    task: Callable[[Item], Result], items: Sequence[Item], n_jobs: int, prefer: str
) -> Iterator[Result]:
    if n_jobs == 1 or len(items) < 2:
        yield from map(task, items)
    elif _backend_is_chosen():
        yield from _spread(task, items, n_jobs, prefer)
    else:
        times: list[float] = []
        while len(times) < len(items) and sum(times) < _TIMED_SECONDS:
            started = time.perf_counter()
            yield task(items[len(times)])
            times.append(time.perf_counter() - started)
        each, rest = min(times), items[len(times) :]
        if each < _SHORTEST_THREADED_TASK_SECONDS:
            prefer = "processes"  # Such tasks spend their time in Python, holding the GIL.
        if each * len(rest) > _WORTH_SPREADING_SECONDS[prefer] and effective_n_jobs(n_jobs) > 1:
            yield from _spread(task, rest, n_jobs, prefer)
        else:
            yield from map(task, rest)


def _spread(
    task: Callable[[Item], Result], items: Sequence[Item], n_jobs: int, prefer: str
) -> Iterator[Result]:
    with ExitStack() as stack:
        if client := getattr(get_active_backend(prefer=prefer)[0], "client", None):
            from ssitr.runtime.dask_workers import held_by_workers

            task = stack.enter_context(held_by_workers(client, task))
        pool = Parallel(n_jobs=n_jobs, prefer=prefer, return_as="generator")
        yield from pool(delayed(_run)(task, item) for item in items)


def _run(task: Callable[[Item], Result], item: Item) -> Result:
    with on_cores(1):
        return task(item)


def _backend_is_chosen() -> bool:
    """A hint changes joblib's backend only where the user has not chosen one."""
    threads, processes = (get_active_backend(prefer=hint)[0] for hint in _WORTH_SPREADING_SECONDS)
    return type(threads) is type(processes) and threads.nesting_level == 0
