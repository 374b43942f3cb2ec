"""Give each Dask worker a task and its data once, however many items it then runs."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any
from uuid import uuid4

from distributed import WorkerPlugin, get_worker


class _Held(WorkerPlugin):  # type: ignore[misc]
    def __init__(self, task: Callable[[Any], Any]) -> None:
        self.task = task


@contextmanager
def held_by_workers(client: Any, task: Callable[[Any], Any]) -> Iterator[Callable[[Any], Any]]:
    """Yield a light stand-in for `task`.

    A plugin reaches workers that join or restart later too. Scattered data would be lost with
    the worker that held it, and Dask drops and resends spare copies of a future.
    """
    name = f"ssitr-{uuid4().hex}"
    client.register_plugin(_Held(task), name=name)
    try:
        yield partial(_run_held, name)
    finally:
        client.unregister_worker_plugin(name)


def _run_held(name: str, item: Any) -> Any:
    return get_worker().plugins[name].task(item)
