"""A request's fields, which LibreTranslate takes as JSON, as a form, or in the URL."""

import json
from collections.abc import Sequence
from typing import Any
from urllib.parse import parse_qsl

from python_multipart.multipart import parse_options_header
from starlette.datastructures import UploadFile
from starlette.requests import Request
from starlette.types import Message

from zoo.errors import ConfigError
from zoo.serving.addresses import public_url

MOST_ALTERNATIVES = 10
_LONGEST_NAME = 100
_MOST_FIELDS = 1000


class Fields:
    def __init__(self, values: dict[str, Any], base_url: str) -> None:
        self._values, self.base_url = values, base_url

    @classmethod
    async def of(cls, request: Request, body: bytes) -> "Fields":
        media_type, parameters = parse_options_header(request.headers.get("content-type", "").lower())
        if media_type == b"multipart/form-data":
            values = await _multipart_fields(request, body)
        elif b"json" in media_type or body.startswith(b"{"):  # some clients name no type, or the wrong one
            values = _json_fields(body)
        else:
            values = _form_fields(body, parameters.get(b"charset", b"utf-8").decode("latin-1"))
        return cls(_form_fields(request.scope["query_string"], "utf-8") | values, public_url(request))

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

    def text(self) -> str:
        if self.is_batch:
            raise ConfigError("Invalid request: q parameter must be one text")
        return self.texts()[0]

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


def _json_fields(body: bytes) -> dict[str, Any]:
    try:
        values = json.loads(body)
        json.dumps(values, ensure_ascii=False).encode()  # half of a surrogate pair is no text
    except (ValueError, RecursionError):
        values = None
    if not isinstance(values, dict):
        raise ConfigError("Invalid JSON format: the body must be one object, in UTF-8.")
    return values


def _form_fields(form: bytes, encoding: str) -> dict[str, Any]:
    """Letters may come as they are, as curl sends them, or as percent escapes."""
    try:
        items = parse_qsl(form.decode(encoding), True, encoding=encoding, errors="strict", max_num_fields=_MOST_FIELDS)
    except (UnicodeError, LookupError):
        raise ConfigError(f"Invalid request: its fields cannot be read as {encoding[:20].upper()}") from None
    except ValueError:
        raise ConfigError(f"Invalid request: a form may have {_MOST_FIELDS:,} fields at most") from None
    return _gathered(items)


async def _multipart_fields(request: Request, body: bytes) -> dict[str, Any]:
    async def receive() -> Message:
        return {"type": "http.request", "body": body}

    items: list[tuple[str, str | tuple[str | None, bytes]]] = []
    async with Request(request.scope, receive).form(max_fields=_MOST_FIELDS, max_part_size=len(body)) as form:
        for key, value in form.multi_items():
            items.append((key, (value.filename, await value.read()) if isinstance(value, UploadFile) else value))
    return _gathered(items)


def _gathered(items: Sequence[tuple[str, object]]) -> dict[str, Any]:
    """A form gives a list of texts by repeating `q`."""
    texts = [value for key, value in items if key == "q"]
    return dict(items) | ({"q": texts} if len(texts) > 1 else {})
