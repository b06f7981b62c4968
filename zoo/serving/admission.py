"""Who may ask for how much. A request gets a thread only once it has arrived whole, with the key."""

import asyncio
import concurrent.futures
import dataclasses
import secrets
import threading
from collections.abc import Callable, Sequence

from starlette.exceptions import HTTPException
from starlette.requests import Request

from zoo.serving.fields import Fields
from zoo.serving.leaving import client_left
from zoo.serving.notes import with_warnings

_SECONDS_TO_UPLOAD = 60


@dataclasses.dataclass(frozen=True)
class Access:
    """`max_bytes` bounds a request's body, and `max_requests` those that are in progress at once.

    `origins` are the other sites that may use the server. `is_local` says that it listens on loopback.
    """

    api_key: str | None
    max_bytes: int
    max_requests: int
    origins: Sequence[str] = ()
    is_local: bool = True


class Admission:
    def __init__(self, access: Access) -> None:
        self.access = access
        self.in_progress = 0
        self.uploads: list[asyncio.Task[bytes]] = []  # oldest first
        self._threads = concurrent.futures.ThreadPoolExecutor(access.max_requests)

    async def run(self, answer: Callable[[Fields], object], request: Request) -> object:
        fields = await Fields.of(request, await self._uploaded(request))
        self._check_key(fields.api_key)
        if self.in_progress >= self.access.max_requests:
            raise _busy(f"{self.access.max_requests} requests in progress, which is its limit")
        has_left = threading.Event()

        def work() -> object:
            client_left.set(has_left)
            return with_warnings(answer, fields)

        # After the body, the only message that can come is that the connection has closed.
        closing = asyncio.ensure_future(request.receive())
        closing.add_done_callback(lambda _: has_left.set())
        self.in_progress += 1
        try:
            return await asyncio.wrap_future(self._threads.submit(work))
        finally:
            self.in_progress -= 1
            closing.cancel()

    async def _uploaded(self, request: Request) -> bytes:
        """The key is in the body, so anyone may upload. To bound the memory, the oldest upload gives way."""
        upload = asyncio.create_task(_body(request, self.access.max_bytes))
        self.uploads.append(upload)
        if len(self.uploads) > self.access.max_requests:
            self.uploads.pop(0).cancel()
        await asyncio.wait([upload])
        if upload in self.uploads:
            self.uploads.remove(upload)
        if upload.cancelled():
            raise _busy("too many uploads at once, and this one was the slowest")
        return upload.result()

    def _check_key(self, given: str) -> None:
        key = self.access.api_key
        if key and not secrets.compare_digest(given.encode(), key.encode()):
            raise HTTPException(403, "Invalid API key" if given else "This server needs an API key, as api_key")

    def close(self) -> None:
        self._threads.shutdown()


def _busy(what: str) -> HTTPException:
    return HTTPException(429, f"Slow down: the server has {what}", {"Retry-After": "1"})


async def _body(request: Request, max_bytes: int) -> bytes:
    too_large = HTTPException(413, f"Invalid request: it exceeds the limit of {max_bytes:,} bytes")
    if int(request.headers.get("content-length", 0)) > max_bytes:
        raise too_large
    body = bytearray()
    try:
        async with asyncio.timeout(_SECONDS_TO_UPLOAD):
            async for chunk in request.stream():
                body += chunk
                if len(body) > max_bytes:
                    raise too_large
    except TimeoutError:
        raise HTTPException(408, f"The request did not arrive within {_SECONDS_TO_UPLOAD} seconds") from None
    return bytes(body)
