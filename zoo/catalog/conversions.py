"""Models from elsewhere, converted once and kept in `ZOO_HOME` as ordinary presets."""

import hashlib
import re
import shutil
from collections.abc import Callable
from pathlib import Path

import filelock

from zoo import storage
from zoo.backends.startup import import_keras
from zoo.catalog.definitions import Definition
from zoo.errors import PresetError
from zoo.importers import hub
from zoo.messages import say
from zoo.settings.card import CARD_FILE

HUB_PREFIX = "hf://"
# Raise it when the same folder is converted otherwise, so that kept conversions are made anew.
_REVISION = 2


def is_foreign(folder: Path) -> bool:
    config = folder / "config.json"
    return (
        not (folder / CARD_FILE).exists()
        and config.is_file()
        and "model_type" in storage.read_json(config, PresetError)
    )


def from_hub(address: str, definition: Definition | None = None) -> Path:
    """Needs the network only the first time."""
    repo = address.removeprefix(HUB_PREFIX)
    if not re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)?", repo):
        raise PresetError(f"Expected hf://owner/repo, but got {address}.")

    def make(destination: Path) -> None:
        say(f"Fetching {address}, once, into {destination}.")
        files = hub.download(repo)
        if CARD_FILE in files:
            with storage.atomic_folder(destination) as folder:
                for name, path in files.items():
                    (folder / name).parent.mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(path, folder / name)
        else:
            _convert(files["config.json"].parent, destination, address, definition)

    return _cached(definition.name if definition else f"hf--{repo.replace('/', '--')}", make)


def from_folder(folder: Path) -> Path:
    """Converts again whenever a file in `folder` changes."""
    folder = folder.resolve()
    files = [
        (path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in sorted(folder.iterdir()) if path.is_file()
    ]
    place, state = (
        hashlib.sha256(repr(value).encode()).hexdigest()[:12] for value in (str(folder), (_REVISION, files))
    )

    def make(destination: Path) -> None:
        _convert(folder, destination, folder.name, None)
        for stale in set(destination.parent.glob(f"folder--{place}--*")) - {destination}:
            shutil.rmtree(stale)

    return _cached(f"folder--{place}--{state}", make)


def _cached(name: str, make: Callable[[Path], None]) -> Path:
    destination = storage.home() / "converted" / name
    if not (destination / CARD_FILE).exists():
        destination.parent.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(destination.with_name(f".{name}.lock")):
            if not (destination / CARD_FILE).exists():
                make(destination)
    return destination


def _convert(folder: Path, destination: Path, origin: str, definition: Definition | None) -> None:
    import_keras()
    from zoo.importers.conversion import convert

    model = convert(folder, origin)
    if definition is not None:
        model.preprocessor.source_prefix = definition.source_prefix
        model.recipe = model.recipe.replace(**definition.recipe)
        licence = model.card.licence or definition.licence
        model.card = model.card.replace(description=definition.description, licence=licence, scores=definition.scores)
    model.save_to_preset(destination)
