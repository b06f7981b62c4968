"""Models from elsewhere, converted once and kept in `ZOO_HOME` as ordinary presets."""

import contextlib
import errno
import gc
import hashlib
import shutil
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath
from typing import Any

import filelock

from zoo import storage
from zoo.backends.startup import import_keras
from zoo.catalog.definitions import Definition
from zoo.datasets import archives
from zoo.datasets.downloads import Download
from zoo.errors import PresetError
from zoo.importers import fairseq_files, hub
from zoo.importers.fairseq_files import FairseqFiles
from zoo.messages import say
from zoo.settings.card import CARD_FILE

# Raise it when the same folder is converted otherwise, so that kept conversions are made anew.
_REVISION = 4

# The source's and the target's, where the user has named them.
Languages = tuple[str | None, str | None]


def is_foreign(path: Path) -> bool:
    if path.is_file():
        return path.name.endswith(fairseq_files.ARCHIVES) or fairseq_files.holds_fairseq(path)
    return not (path / CARD_FILE).exists() and (_is_hugging_faces(path) or fairseq_files.holds_fairseq(path))


def _is_hugging_faces(path: Path) -> bool:
    config = path / "config.json"
    return config.is_file() and "model_type" in storage.read_json(config, PresetError)


def from_definition(definition: Definition) -> Path:
    source = str(definition.source)
    if source.startswith(hub.PREFIX):
        return from_hub(source, definition)

    def make(destination: Path) -> None:
        say(f"Fetching {source}, once, into {destination}.")
        archive = Download(source, 0).fetch()
        recipe = definition.settings()[1]
        with _unpacked(archive, delete_if_damaged=True) as folder:
            files, languages = FairseqFiles.at(folder, source), (recipe.source_language, recipe.target_language)
            _save(_importers().from_fairseq(files, source, languages), destination, definition)

    return _cached(definition.name, make)


def from_hub(text: str, definition: Definition | None = None) -> Path:
    """Needs the network only the first time."""
    address = hub.Address.parse(text)

    def make(destination: Path) -> None:
        say(f"Fetching {address}, once, into {destination}.")
        files = hub.download(address)
        snapshot = files["config.json"].parent
        # The Hub's cache names a snapshot's folder for its commit.
        origin = f"{address} (commit {snapshot.name})" if snapshot.parent.name == "snapshots" else str(address)
        if CARD_FILE in files:
            _copy_preset(files, destination, origin)
        else:
            _save(_importers().from_hugging_face(snapshot, origin), destination, definition)

    name = str(address).removeprefix(hub.PREFIX).replace("/", "--")
    return _cached(definition.name if definition else f"hf--{name}", make)


def _copy_preset(files: dict[str, Path], destination: Path, origin: str) -> None:
    with storage.atomic_folder(destination) as folder:
        for name, path in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, folder / name)
        card = storage.read_json(folder / CARD_FILE, PresetError)
        card["origin"] = "; ".join(filter(None, [card.get("origin"), f"fetched from {origin}"]))
        storage.write_json(folder / CARD_FILE, card)


def from_path(path: Path, languages: Languages) -> Path:
    """A folder, an archive or a checkpoint. It is converted again whenever a file changes."""
    path = path.resolve()
    is_archive = path.is_file() and path.suffix != ".pt"
    found = [path] if is_archive else sorted((path if path.is_dir() else path.parent).iterdir())
    files = [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in found if file.is_file()]
    # Only fairseq's files may need to be told their direction.
    languages = (None, None) if _is_hugging_faces(path) else languages
    identities = (str(path), languages) if any(languages) else str(path), (_REVISION, files)
    place, state = (hashlib.sha256(repr(value).encode()).hexdigest()[:12] for value in identities)

    def make(destination: Path) -> None:
        if _is_hugging_faces(path):
            _save(_importers().from_hugging_face(path, path.name), destination, None)
        else:
            with _unpacked(path) if is_archive else contextlib.nullcontext(path) as folder:
                _save(_importers().from_fairseq(FairseqFiles.at(folder, path), path.name, languages), destination, None)
        for stale in set(destination.parent.glob(f"folder--{place}--*")) - {destination}:
            shutil.rmtree(stale)

    return _cached(f"folder--{place}--{state}", make)


@contextlib.contextmanager
def _unpacked(archive: Path, *, delete_if_damaged: bool = False) -> Iterator[Path]:
    """A folder with the model's files. It is in `ZOO_HOME`, as the system's temporary one may be in memory."""
    with tempfile.TemporaryDirectory(prefix=".unpacked-", dir=storage.home()) as folder:
        try:
            for name, member in archives.members(archive):
                if fairseq_files.is_wanted(name):
                    with Path(folder, PurePosixPath(name).name).open("xb") as file:
                        shutil.copyfileobj(member, file)
        except FileExistsError:
            raise PresetError(f"{archive} holds several models; unpack it, and name one's folder.") from None
        except (*archives.DAMAGE, OSError) as error:
            if getattr(error, "errno", None) in errno.errorcode:  # bz2's errors are OSErrors without a number
                raise
            if delete_if_damaged:
                archive.unlink()
            raise PresetError(f"{archive} is damaged ({error}){', and is deleted' * delete_if_damaged}.") from None
        yield Path(folder)


def _cached(name: str, make: Callable[[Path], None]) -> Path:
    destination = storage.home() / "converted" / name
    if not (destination / CARD_FILE).exists():
        destination.parent.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(destination.with_name(f".{name}.lock")):
            if not (destination / CARD_FILE).exists():
                make(destination)
                gc.collect()  # a model refers to itself, and would stay in memory beside the one loaded next
    return destination


def _importers() -> Any:
    import_keras()
    from zoo.importers import conversion

    return conversion


def _save(model: Any, destination: Path, definition: Definition | None) -> None:
    if definition is not None:
        model.preprocessor.source_prefix = definition.source_prefix
        model.recipe = model.recipe.replace(**definition.recipe)
        model.card = model.card.replace(
            description=definition.description,
            licence=model.card.licence or definition.licence,
            scores=definition.scores,
            alignment_heads=definition.alignment_heads,
        )
    model.save_to_preset(destination)
