"""Translated files, which wait in memory until their URLs are fetched."""

import collections
import secrets
import threading
import time
from typing import NamedTuple

_SECONDS, _MOST_FILES, _MOST_BYTES = 30 * 60, 1000, 100_000_000


class Download(NamedTuple):
    name: str
    content: bytes
    expiry: float


class Downloads:
    """The oldest give way to the newest. A token cannot be guessed, so fetching needs no API key."""

    def __init__(self) -> None:
        self._files: collections.OrderedDict[str, Download] = collections.OrderedDict()
        self._adding = threading.Lock()

    def add(self, name: str, content: bytes) -> str:
        token = secrets.token_urlsafe(24)
        with self._adding:
            self._make_room(len(content))
            self._files[token] = Download(name, content, time.monotonic() + _SECONDS)
        return token

    def get(self, token: str) -> Download | None:
        found = self._files.get(token)
        return found if found and found.expiry > time.monotonic() else None

    def _make_room(self, size: int) -> None:
        size += sum(len(file.content) for file in self._files.values())
        for token, oldest in list(self._files.items()):
            if size <= _MOST_BYTES and len(self._files) < _MOST_FILES and oldest.expiry > time.monotonic():
                return
            size -= len(self._files.pop(token).content)
