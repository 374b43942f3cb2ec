"""The threads, the time limit and the progress of one search."""

import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

import numpy as np

from ssitr.arrays import Bools
from ssitr.runtime.parallel import progress_bar
from ssitr.runtime.pool import Pool, on_cores

Result = TypeVar("Result")

_LONG_SECONDS = 10.0


@dataclass(frozen=True)
class Workers:
    """Runs a search's tasks. Once ``stop[0]`` is set, the search hands back the best that it has.

    With `on_step`, a search is cut into short tasks even on one thread, so that it can be
    interrupted, and has progress and a bound to report.
    """

    pool: Pool
    stop: Bools
    on_step: Callable[[], None] | None = None

    def alone(self) -> "Workers":
        """Return the workers for work inside a task, or too brief to repay threads."""
        return Workers(replace(self.pool, n_threads=1), self.stop)

    def run(self, tasks: Iterable[Callable[[], Result]]) -> Iterator[Result]:
        """Start the tasks in order, and yield their results as they come."""
        return self.serve(partial(next, iter(tasks), None))

    def serve(self, next_task: Callable[[], Callable[[], Result] | None]) -> Iterator[Result]:
        """Yield results as `Pool.serve` does, and report each step."""
        for result in self.pool.serve(next_task):
            if self.on_step:
                self.on_step()
            yield result


@contextmanager
def workers_for(n_jobs: int | None, time_limit: float | None) -> Iterator[Workers]:
    """Yield workers that stop after `time_limit` seconds, or once no result is awaited."""
    with on_cores(n_jobs) as pool, ExitStack() as stack:
        if time_limit is None or time_limit >= threading.TIMEOUT_MAX:
            yield Workers(pool, pool.closed)
            return
        stop = np.zeros(1, np.bool_)
        timer = threading.Timer(time_limit, stop.fill, [True])
        stack.callback(stop.fill, True)
        stack.callback(timer.cancel)
        timer.start()
        yield Workers(pool, stop)


@contextmanager
def reporting(workers: Workers, search: str, forecast: float) -> Iterator[Workers]:
    """Announce a long search once: at its start if the forecast is long, and else when it is."""
    started, announced = time.monotonic(), workers.pool.nested

    def announce(length: str) -> None:
        nonlocal announced
        if not announced:
            announced = True
            print(f"{search} {length}. A lower depth or fewer columns is quicker.", file=sys.stderr)

    def on_step() -> None:
        elapsed = time.monotonic() - started
        if elapsed > _LONG_SECONDS:
            announce(f"has taken {_duration(elapsed)}, and continues")
        bar.total = max(forecast, elapsed)
        bar.update(elapsed - bar.n)

    if forecast > _LONG_SECONDS:
        announce(f"may take about {_duration(forecast)}")
    layout = "{desc}: {bar} {n:.0f} s of about {total:.0f} s"
    with progress_bar("Tree search", forecast, bar_format=layout, mininterval=1) as bar:
        yield replace(workers, on_step=on_step)


def _duration(seconds: float) -> str:
    return f"{seconds:.0f} seconds" if seconds < 120 else f"{seconds / 60:.0f} minutes"
