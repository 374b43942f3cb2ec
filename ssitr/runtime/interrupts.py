"""Put off Ctrl-C while compiled code runs.

Compiled code calls Python to build its result. A KeyboardInterrupt raised there comes out as a
SystemError, or crashes the process.
"""

import signal
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from types import FrameType
from typing import Any

_deferred: dict[int, Callable[[], Any]] = {}


def call_compiled(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """Return what `function` does, and then handle any interrupt that was put off."""
    try:
        return function(*args, **kwargs)
    finally:
        if _deferred and (handle := _deferred.pop(threading.get_ident(), None)):
            handle()


@contextmanager
def safe_interrupts() -> Iterator[None]:
    """Put off an interrupt that comes inside `call_compiled`, and handle any other at once."""
    handler = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(handler):
        yield
        return

    def on_interrupt(number: int, frame: FrameType | None) -> None:
        callers = [caller.f_code for caller, _ in traceback.walk_stack(frame)][1:]
        if call_compiled.__code__ in callers and threading.get_ident() not in _deferred:
            _deferred[threading.get_ident()] = partial(handler, number, frame)
        else:
            _deferred.clear()  # A second Ctrl-C ends a long compilation.
            handler(number, frame)

    signal.signal(signal.SIGINT, on_interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
