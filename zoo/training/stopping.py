"""Ctrl-C and SIGTERM, held back until the run has saved."""

import contextlib
import signal
import threading
from collections.abc import Iterator
from typing import Any

from zoo.errors import TrainingError
from zoo.messages import say


class InterruptedRunError(TrainingError):
    """The run saved and stopped because it was asked to."""


@contextlib.contextmanager
def deferred_signals() -> Iterator[threading.Event]:
    """An event that the first signal sets. A second signal acts at once."""
    requested = threading.Event()
    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()

    def restore() -> None:
        for number, handler in previous.items():
            signal.signal(number, handler)

    def defer(*_: Any) -> None:
        requested.set()
        restore()
        say("Stopping in a moment, to save first.")

    previous = {number: signal.signal(number, defer) for number in numbers}
    try:
        yield requested
    finally:
        restore()
