"""Threads, a clock and a progress bar for one search."""

import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass, field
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
    bar: Any = None

    def alone(self) -> "Crew":
        """Return the crew for work inside a task: one thread, under the same flag and clock."""
        return Crew(self.stop, self.deadline)

    def stopped(self) -> bool:
        """Look at the clock, and say whether the search must end."""
        if time.monotonic() >= self.deadline:
            self.stop[0] = True
        return bool(self.stop[0])

    def run(self, tasks: Sequence[Callable[[], Result]]) -> list[Result]:
        """Return the results of the tasks, in their order."""
        if self.pool is None:
            return [task() for task in tasks]
        futures = [self.pool.submit(task) for task in tasks]
        self.bar.total += len(futures)
        waiting = set(futures)
        while waiting:
            done, waiting = wait(waiting, timeout=_WAKE_SECONDS)
            self.bar.update(len(done))
            self.stopped()
        return [future.result() for future in futures]


@contextmanager
def hire(n_jobs: int | None, deadline: float, *, brief: bool) -> Iterator[Crew]:
    """Yield a crew, with threads unless the search is too `brief` to repay them."""
    if brief:
        yield Crew(deadline=deadline)
        return
    pool = ThreadPoolExecutor(effective_n_jobs(-1 if n_jobs is None else n_jobs))
    with tqdm(total=0, desc="Tree search", delay=PROGRESS_AFTER_SECONDS, leave=False) as bar:
        crew = Crew(deadline=deadline, pool=pool, bar=bar)
        try:
            yield crew
        finally:
            crew.stop[0] = True
            pool.shutdown(wait=False, cancel_futures=True)
