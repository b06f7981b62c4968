"""Tells a damaged file of weights from one that its user has rewritten with Keras's own calls.

A file that the zoo writes ends with a seal, which HDF5 ignores: the checksum of all before it. The card keeps that too,
and the file's size. Keras writes no seal, so its file has another size; damage leaves the size as it was.
"""

import hashlib
import re
from pathlib import Path
from typing import Any

from zoo.errors import PresetError

_SEAL = re.compile(rb"\nzoo sha256 ([0-9a-f]{16})\n")
_SEAL_BYTES = 29
_BLOCK = 1 << 20


def _seal_of(path: Path) -> str | None:
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - _SEAL_BYTES))
        match = _SEAL.fullmatch(file.read())
    return match[1].decode() if match else None


def checksum(path: Path) -> str:
    """Of the file without its seal, and so the same for the same weights, whoever wrote them."""
    digest, left = hashlib.sha256(), path.stat().st_size - (_SEAL_BYTES if _seal_of(path) else 0)
    with path.open("rb") as file:
        while block := file.read(min(left, _BLOCK)):
            digest.update(block)
            left -= len(block)
    return digest.hexdigest()[:16]


def seal(path: Path) -> dict[str, Any]:
    """Seals the file, and gives its entry for the card."""
    digest = checksum(path)
    if not _seal_of(path):
        with path.open("ab") as file:
            file.write(f"\nzoo sha256 {digest}\n".encode())
    return {"checksum": digest, "bytes": path.stat().st_size}


def check_seal(path: Path, entry: Any) -> None:
    """A card without an `entry` vouches for any file."""
    if not isinstance(entry, dict):
        return
    sealed_as = _seal_of(path)
    if sealed_as is None and path.stat().st_size != entry.get("bytes"):
        return
    if checksum(path) != (sealed_as or entry.get("checksum")):
        raise PresetError(f"{path} is damaged: its checksum is not the one that it was saved with.")
