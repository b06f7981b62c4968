"""A request's fields, which LibreTranslate takes as JSON, as a form, or in the URL."""

import json
from typing import Any

from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.requests import Request

from zoo.errors import ConfigError

MOST_ALTERNATIVES = 10
_LONGEST_NAME = 100


class Fields:
    def __init__(self, request: Request, values: dict[str, Any]) -> None:
        self._values, self.base_url = dict(request.query_params) | values, request.base_url
        if "q" not in values and len(texts := request.query_params.getlist("q")) > 1:
            self._values["q"] = texts

    @classmethod
    async def of(cls, request: Request, max_bytes: int) -> "Fields":
        body = await _body(request, max_bytes)
        content_type = request.headers.get("content-type", "").lower()
        if "json" in content_type or ("multipart" not in content_type and body.startswith(b"{")):
            try:
                values = json.loads(body)
                json.dumps(values, ensure_ascii=False).encode()  # half of a surrogate pair is no text
            except (ValueError, RecursionError):
                values = None
            if not isinstance(values, dict):
                raise ConfigError("Invalid JSON format: the body must be one object, in UTF-8.")
            return cls(request, values)

        async def receive() -> dict[str, Any]:
            return {"type": "http.request", "body": body}

        # Some clients name no type for their form.
        headers = (
            request.scope["headers"] if content_type else [(b"content-type", b"application/x-www-form-urlencoded")]
        )
        async with Request({**request.scope, "headers": headers}, receive).form(max_part_size=max_bytes) as form:
            values = {}
            for key, value in form.multi_items():
                values[key] = (value.filename, await value.read()) if isinstance(value, UploadFile) else value
            if len(texts := form.getlist("q")) > 1:
                values["q"] = texts
        return cls(request, values)

    def _required(self, key: str) -> Any:
        if self._values.get(key) in (None, "", []):
            raise ConfigError(f"Invalid request: missing {key} parameter")
        return self._values[key]

    def name(self, key: str, default: str | None = None) -> str:
        """A short string, such as a language's code."""
        value = self._required(key) if default is None else self._values.get(key) or default
        if not isinstance(value, str) or len(value) > _LONGEST_NAME:
            raise ConfigError(f"Invalid request: {key} parameter must be text of at most {_LONGEST_NAME} characters")
        return value

    @property
    def api_key(self) -> str:
        return str(self._values.get("api_key") or "")

    @property
    def is_batch(self) -> bool:
        return isinstance(self._values.get("q"), list)

    def texts(self) -> list[str]:
        texts = self._required("q") if self.is_batch else [self._required("q")]
        if not all(isinstance(text, str) for text in texts):
            raise ConfigError("Invalid request: q parameter must be text, or a list of texts")
        return texts

    def alternatives(self) -> int:
        try:
            count = max(0, int(self._values.get("alternatives") or 0))
        except (ValueError, TypeError, OverflowError):
            raise ConfigError("Invalid request: alternatives parameter is not a number") from None
        if count > MOST_ALTERNATIVES:
            raise ConfigError(f"Invalid request: alternatives parameter must be <= {MOST_ALTERNATIVES}")
        return count

    def file(self) -> tuple[str, bytes]:
        """Its name, without any folder, and its content."""
        if not isinstance(upload := self._required("file"), tuple):
            raise ConfigError("Invalid request: file parameter must be an uploaded file")
        return (upload[0] or "").replace("\\", "/").rpartition("/")[2][-_LONGEST_NAME:], upload[1]


async def _body(request: Request, max_bytes: int) -> bytes:
    too_large = HTTPException(413, f"Invalid request: it exceeds the limit of {max_bytes:,} bytes")
    if int(request.headers.get("content-length", 0)) > max_bytes:
        raise too_large
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > max_bytes:
            raise too_large
    return bytes(body)
