"""Work stops when the client that asked for it has left."""

import contextvars
import threading

_NEVER = threading.Event()
# Each request's thread has its own event, which is set once the connection closes.
client_left: contextvars.ContextVar[threading.Event] = contextvars.ContextVar("client_left", default=_NEVER)


class ClientLeft(Exception):
    """Nobody waits for the answer any more."""


def check_client() -> None:
    if client_left.get().is_set():
        raise ClientLeft
