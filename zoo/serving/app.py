"""The routes, and what an error looks like to a client."""

import urllib.parse
from collections.abc import Awaitable, Callable, Mapping
from importlib import resources
from pathlib import Path, PurePath

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from zoo.documents.reading import EXTENSIONS
from zoo.errors import ConfigError, CorpusError
from zoo.models.translator import Translating
from zoo.serving.addresses import LocalOnly
from zoo.serving.admission import Access, Admission
from zoo.serving.answers import Answers
from zoo.serving.directions import Directions, described
from zoo.serving.fields import Fields
from zoo.serving.glossaries import glossaries_by_pair
from zoo.serving.leaving import ClientLeft
from zoo.serving.sharing import SharedModel

Endpoint = Callable[[Request], Awaitable[Response]]
_CLIENTS_FAULTS = (ConfigError, CorpusError, ClientDisconnect, ClientLeft)
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
# The page talks to this server alone, and runs no script that is written into it.
_PAGE_HEADERS = {"Content-Security-Policy": "default-src 'self'; img-src data:", "Cache-Control": "no-cache"}


class Api:
    """`search` has the options for every search. Close it once its server has stopped."""

    def __init__(
        self,
        models: Mapping[str, Translating],
        access: Access,
        search: Mapping[str, float | None],
        glossary: Path | None = None,
    ) -> None:
        self.directions = Directions({name: SharedModel(model) for name, model in models.items()})
        self.access, self.admission = access, Admission(access)
        glossaries = glossaries_by_pair(glossary, self.directions) if glossary else {}
        self.answers = Answers(self.directions, search, glossaries)
        self._languages = self.directions.listed()
        for example in self.directions.examples:  # compiles now, and refuses bad options before any request
            example.model.translate("Hello.", **self.answers.options(example))

    def close(self) -> None:
        self.admission.close()
        self.answers.processes.close()

    def app(self) -> Starlette:
        names = ("translate", "translate_file", "detect", "suggest", "explain", "sentences")
        routes = [Route(f"/{name}", self._admitted(getattr(self.answers, name)), methods=["POST"]) for name in names]
        routes += [
            Route("/health", self.health),
            Route("/languages", self.languages, methods=["GET", "POST"]),
            Route("/frontend/settings", self.settings),
            Route("/download_file/{token}/{name}", self.download_file),
            *_page_routes(),
        ]
        middleware = [Middleware(LocalOnly, origins=self.access.origins)] if self.access.is_local else []
        middleware.append(Middleware(CORSMiddleware, allow_origins=self.access.origins, allow_methods=["GET", "POST"]))
        handlers = dict.fromkeys((HTTPException, *_CLIENTS_FAULTS, Exception), _error)
        return Starlette(routes=routes, middleware=middleware, exception_handlers=handlers)

    def _admitted(self, answer: Callable[[Fields], object]) -> Endpoint:
        async def endpoint(request: Request) -> Response:
            return JSONResponse(await self.admission.run(answer, request))

        return endpoint

    async def health(self, request: Request) -> Response:
        return JSONResponse({"status": "ok"})

    async def languages(self, request: Request) -> Response:
        return JSONResponse(self._languages)

    async def settings(self, request: Request) -> Response:
        first, needs_key = self.directions.examples[0], bool(self.access.api_key)
        settings = {
            "apiKeys": needs_key,
            "keyRequired": needs_key,
            "charLimit": self.access.max_bytes,
            "frontendTimeout": 500,
            "suggestions": False,
            "filesTranslation": True,
            "supportedFilesFormat": [extension for extensions in EXTENSIONS.values() for extension in extensions],
            "language": {"source": described(first.source), "target": described(first.target)},
        }
        return JSONResponse(settings)

    async def download_file(self, request: Request) -> Response:
        if not (file := self.answers.downloads.get(request.path_params["token"])):
            raise HTTPException(404, "There is no such file; translated files are kept for 30 minutes at most")
        # Never shown as a page of this server, whatever it holds.
        disposition = f"attachment; filename*=UTF-8''{urllib.parse.quote(file.name, safe='')}"
        headers = {"Content-Disposition": disposition, "X-Content-Type-Options": "nosniff"}
        return Response(file.content, headers=headers, media_type="application/octet-stream")


def _page_routes() -> list[Route]:
    routes = []
    for file in resources.files(__package__).joinpath("page").iterdir():
        if media_type := _MEDIA_TYPES.get(PurePath(file.name).suffix):
            path = "/" if file.name == "index.html" else f"/page/{file.name}"
            routes.append(Route(path, _file_endpoint(file.read_bytes(), media_type)))
    return routes


def _file_endpoint(content: bytes, media_type: str) -> Endpoint:
    async def endpoint(request: Request) -> Response:
        return Response(content, headers=_PAGE_HEADERS, media_type=media_type)

    return endpoint


async def _error(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return JSONResponse({"error": error.detail}, error.status_code, error.headers)
    if isinstance(error, _CLIENTS_FAULTS):
        return JSONResponse({"error": str(error)}, 400)
    return JSONResponse({"error": "Cannot translate text: the server's log has the cause"}, 500)
