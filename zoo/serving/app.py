"""The routes, and the limits on who may ask for how much."""

import asyncio
import concurrent.futures
import dataclasses
import secrets
import urllib.parse
from collections.abc import Awaitable, Callable, Mapping, Sequence
from importlib import resources
from typing import Any

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Route

from zoo.documents.translating import EXTENSIONS
from zoo.errors import ConfigError, CorpusError
from zoo.serving.answers import Answers
from zoo.serving.directions import Directions, described
from zoo.serving.downloads import Downloads
from zoo.serving.fields import Fields
from zoo.serving.notes import with_warnings
from zoo.serving.sharing import SharedModel

Endpoint = Callable[[Request], Awaitable[Response]]
_SECONDS_TO_UPLOAD = 60
# The page loads nothing, and talks to this server alone.
_PAGE_POLICY = (
    "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; connect-src 'self'; img-src data:"
)


@dataclasses.dataclass(frozen=True)
class Access:
    """`max_bytes` bounds a request's body, and `max_requests` those that are in progress at once."""

    api_key: str | None
    max_bytes: int
    max_requests: int
    origins: Sequence[str] = ()


class Api:
    def __init__(self, models: Mapping[str, Any], access: Access, options: dict[str, Any]) -> None:
        self.directions = Directions({name: SharedModel(model) for name, model in models.items()})
        self.access, self.downloads = access, Downloads()
        self.answers = Answers(self.directions, self.downloads, options)
        self._threads = concurrent.futures.ThreadPoolExecutor(access.max_requests)
        self._in_progress = 0
        for example in self.directions.examples:  # compiles now, and refuses bad options before any request
            example.model.translate("Hello.", **options, **example.options)

    def app(self) -> Starlette:
        answers = self.answers
        posts = [answers.translate, answers.translate_file, answers.explain, answers.detect, answers.suggest]
        routes = [Route(f"/{answer.__name__}", self._working(answer), methods=["POST"]) for answer in posts]
        routes += [
            Route("/", self.page),
            Route("/health", self.health),
            Route("/languages", self.languages, methods=["GET", "POST"]),
            Route("/frontend/settings", self.settings),
            Route("/download_file/{token}/{name}", self.download_file),
        ]
        cors = Middleware(CORSMiddleware, allow_origins=self.access.origins, allow_methods=["GET", "POST"])
        handlers: Any = dict.fromkeys((HTTPException, ConfigError, CorpusError, ClientDisconnect, Exception), _error)
        return Starlette(routes=routes, middleware=[cors], exception_handlers=handlers)

    def _working(self, answer: Callable[[Fields], Any]) -> Endpoint:
        async def endpoint(request: Request) -> Response:
            if self._in_progress >= self.access.max_requests:
                message = (
                    f"Slow down: the server has {self.access.max_requests} requests in progress, which is its limit"
                )
                raise HTTPException(429, message, {"Retry-After": "1"})
            self._in_progress += 1
            try:
                fields = await self._admitted(request)
                result = await asyncio.wrap_future(self._threads.submit(with_warnings, answer, fields))
            finally:
                self._in_progress -= 1
            return JSONResponse(result)

        return endpoint

    async def _admitted(self, request: Request) -> Fields:
        try:
            fields = await asyncio.wait_for(Fields.of(request, self.access.max_bytes), _SECONDS_TO_UPLOAD)
        except TimeoutError:
            raise HTTPException(408, f"The request did not arrive within {_SECONDS_TO_UPLOAD} seconds") from None
        key = self.access.api_key
        if key and not secrets.compare_digest(fields.api_key.encode(), key.encode()):
            raise HTTPException(
                403, "Invalid API key" if fields.api_key else "This server needs an API key, as api_key"
            )
        return fields

    async def page(self, request: Request) -> Response:
        page = resources.files(__package__).joinpath("page.html").read_bytes()
        return HTMLResponse(page, headers={"Content-Security-Policy": _PAGE_POLICY})

    async def health(self, request: Request) -> Response:
        return JSONResponse({"status": "ok"})

    async def languages(self, request: Request) -> Response:
        return JSONResponse(self.directions.languages())

    async def settings(self, request: Request) -> Response:
        first, needs_key = self.directions.examples[0], bool(self.access.api_key)
        settings = {
            "apiKeys": needs_key,
            "keyRequired": needs_key,
            "charLimit": self.access.max_bytes,
            "frontendTimeout": 500,
            "suggestions": False,
            "filesTranslation": True,
            "supportedFilesFormat": [extension for own in EXTENSIONS.values() for extension in own],
            "language": {"source": described(first.source), "target": described(first.target)},
        }
        return JSONResponse(settings)

    async def download_file(self, request: Request) -> Response:
        if not (file := self.downloads.get(request.path_params["token"])):
            raise HTTPException(404, "There is no such file; translated files are kept for 30 minutes at most")
        # Never shown as a page of this server, whatever it holds.
        disposition = f"attachment; filename*=UTF-8''{urllib.parse.quote(file.name, safe='')}"
        headers = {"Content-Disposition": disposition, "X-Content-Type-Options": "nosniff"}
        return Response(file.content, headers=headers, media_type="application/octet-stream")


async def _error(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return JSONResponse({"error": error.detail}, error.status_code, error.headers)
    if isinstance(error, ConfigError | CorpusError | ClientDisconnect):
        return JSONResponse({"error": str(error)}, 400)
    return JSONResponse({"error": "Cannot translate text: the server's log has the cause"}, 500)
