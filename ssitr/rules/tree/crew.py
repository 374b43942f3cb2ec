"""Threads, a clock and a progress bar for one search.

A kernel cannot be interrupted, and numba can crash if KeyboardInterrupt is raised while one
returns. So a search runs on its own thread; the caller waits, and sets a flag that kernels watch.
"""

import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field, replace
from functools import partial
from queue import SimpleQueue
from typing import Any, TypeVar

import numpy as np
from tqdm import tqdm

from ssitr.arrays import Bools
from ssitr.runtime.blocks import thread_count
from ssitr.runtime.parallel import PROGRESS_AFTER_SECONDS

Result = TypeVar("Result")

_WAKE_SECONDS = 0.1


@dataclass
class _Status:
    steps: int = 0
    abandoned: bool = False


@dataclass(frozen=True)
class Crew:
    """Runs tasks on `n_threads` threads; with one, on the thread that asks.

    Once ``stop[0]`` is set, a search hands back the best that it has. A `watched` search is cut
    into short tasks even on one thread, so that it has progress and a bound to report.
    """

    pool: ThreadPoolExecutor
    n_threads: int
    watched: bool = True
    stop: Bools = field(default_factory=lambda: np.zeros(1, np.bool_))
    status: _Status = field(default_factory=_Status)

    def alone(self) -> "Crew":
        """Return the crew for work inside a task, or too brief to repay threads."""
        return replace(self, n_threads=1, watched=False) if self.watched else self

    def run(self, tasks: Iterable[Callable[[], Result]]) -> Iterator[Result]:
        """Start the tasks in order, and yield their results as they come."""
        return self.serve(partial(next, iter(tasks), None))

    def serve(self, next_task: Callable[[], Callable[[], Result] | None]) -> Iterator[Result]:
        """Ask for a task whenever there is room, and yield results until none is left or due."""
        results = (
            self._spread(next_task)
            if self.n_threads > 1
            else (task() for task in iter(next_task, None))
        )
        for result in results:
            self.status.steps += 1
            yield result

    def _spread(self, next_task: Callable[[], Callable[[], Result] | None]) -> Iterator[Result]:
        finished: SimpleQueue[Future[Result]] = SimpleQueue()
        n_due = 0
        while True:
            while n_due <= self.n_threads and (task := next_task()):
                self.pool.submit(task).add_done_callback(finished.put)
                n_due += 1
            if n_due == 0:
                return
            yield finished.get().result()
            n_due -= 1


def supervise(search: Callable[[Crew], Result], n_jobs: int | None, seconds: float) -> Result:
    """Return ``search(crew)``, and tell the crew to stop after `seconds` or on Ctrl-C."""
    n_threads, deadline = (
        thread_count(n_jobs),
        time.monotonic() + seconds,
    )
    crew = Crew(ThreadPoolExecutor(n_threads), n_threads)
    leader = ThreadPoolExecutor(1)
    try:
        crew.stop[0] = time.monotonic() >= deadline
        future = leader.submit(search, crew)
        if not _finishes_soon(future, crew, deadline):
            _show_progress(future, crew, deadline)
        return future.result()
    finally:
        crew.stop[0] = crew.status.abandoned = True
        leader.shutdown(wait=False)
        crew.pool.shutdown(wait=False)


def run_at_once(search: Callable[[Crew], Result]) -> Result:
    """Run a search that costs little more than a thread does, and put off Ctrl-C until it ends."""
    crew, handler = Crew(ThreadPoolExecutor(1), 1, watched=False), signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(handler):
        return search(crew)
    interrupts: list[Any] = []
    signal.signal(signal.SIGINT, lambda *interrupt: interrupts.append(interrupt))
    try:
        return search(crew)
    finally:
        signal.signal(signal.SIGINT, handler)
        if interrupts:
            handler(*interrupts[0])


def _finishes_soon(future: Future[Any], crew: Crew, deadline: float) -> bool:
    remaining = deadline - time.monotonic()
    if remaining <= 0:
        crew.stop[0] = True
    return bool(wait([future], remaining if 0 < remaining < _WAKE_SECONDS else _WAKE_SECONDS).done)


def _show_progress(future: Future[Any], crew: Crew, deadline: float) -> None:
    options = {"delay": PROGRESS_AFTER_SECONDS, "leave": False, "miniters": 0}
    with tqdm(desc="Tree search", unit=" steps", **options) as bar:
        while not _finishes_soon(future, crew, deadline):
            bar.update(crew.status.steps - bar.n)
