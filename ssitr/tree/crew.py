"""Threads, a clock and a progress bar for one search."""

import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

import numpy as np
from joblib import effective_n_jobs
from tqdm import tqdm

from ssitr.arrays import Bools
from ssitr.parallel import PROGRESS_AFTER_SECONDS

Result = TypeVar("Result")

_WAKE_SECONDS = 0.05


@dataclass(frozen=True)
class Crew:
    """Runs batches of tasks; with no pool, on the calling thread.

    A kernel cannot be interrupted, so a long search runs in the pool and watches `stop`. The
    calling thread stays free to set that flag at the deadline or on Ctrl-C.
    """

    stop: Bools = field(default_factory=lambda: np.zeros(1, np.bool_))
    deadline: float = np.inf
    pool: ThreadPoolExecutor | None = None
    n_threads: int = 1
    bar: Any = None

    def alone(self) -> "Crew":
        """Return the crew for work inside a task: one thread, under the same flag and clock."""
        return Crew(self.stop, self.deadline)

    def stopped(self) -> bool:
        """Look at the clock, and say whether the search must end."""
        if time.monotonic() >= self.deadline:
            self.stop[0] = True
        return bool(self.stop[0])

    def run(self, tasks: Iterable[Callable[[], Result]]) -> Iterator[Result]:
        """Start the tasks in order, and yield their results as they come."""
        return self.serve(partial(next, iter(tasks), None))

    def serve(self, next_task: Callable[[], Callable[[], Result] | None]) -> Iterator[Result]:
        """Ask for a task whenever there is room, and yield results until none is left or due."""
        if self.pool is None:
            while task := next_task():
                self.stopped()
                yield task()
            return
        finished: SimpleQueue[Future[Result]] = SimpleQueue()
        n_due = 0
        while True:
            while n_due <= self.n_threads and (task := next_task()):
                self.pool.submit(task).add_done_callback(finished.put)
                n_due += 1
            if n_due == 0:
                return
            yield self._wait(finished)
            n_due -= 1

    def _wait(self, finished: SimpleQueue[Future[Result]]) -> Result:
        while True:
            self.stopped()
            try:
                future = finished.get(timeout=_WAKE_SECONDS)
            except Empty:
                self.bar.update(0)
            else:
                self.bar.update()
                return future.result()


@contextmanager
def hire(n_jobs: int | None, deadline: float, *, brief: bool) -> Iterator[Crew]:
    """Yield a crew, with threads unless the search is too `brief` to repay them."""
    if brief:
        yield Crew(deadline=deadline)
        return
    n_threads = effective_n_jobs(-1 if n_jobs is None else n_jobs)
    pool = ThreadPoolExecutor(n_threads)
    bar = tqdm(
        desc="Tree search", unit=" steps", miniters=0, delay=PROGRESS_AFTER_SECONDS, leave=False
    )
    with bar:
        crew = Crew(deadline=deadline, pool=pool, n_threads=n_threads, bar=bar)
        try:
            yield crew
        finally:
            crew.stop[0] = True
            pool.shutdown(wait=False, cancel_futures=True)
