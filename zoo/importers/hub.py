"""Downloads a model's files from the Hugging Face Hub."""

import re
import warnings
from pathlib import Path
from typing import Any, NamedTuple

from zoo import storage
from zoo.errors import DownloadError, PresetError, ZooWarning
from zoo.importers.registry import family_of
from zoo.settings.card import ASSETS, CARD_FILE

PREFIX = "hf://"
# In order of preference.
WEIGHT_FILES = (
    "model.safetensors",
    "model.safetensors.index.json",
    "pytorch_model.bin",
    "pytorch_model.bin.index.json",
)
# The README has the licence, and zoo.json the source prefix of one of our own exports.
_OF_ANY_FAMILY = ("tokenizer_config.json", "added_tokens.json", "generation_config.json", "README.md", "zoo.json")
_PRESET_FILES = (CARD_FILE, "task.json", "metadata.json", "model.weights.h5")
_SOURCE_ASSETS = "assets/source_tokenizer/"
_FIRST_ASSETS = ("vocabulary.spm", "source.spm", "target.spm", "vocab.json", "target_vocab.json")
_ADDRESS = re.compile(rf"{PREFIX}(\w[\w.-]*(?:/\w[\w.-]*)?)(?:@(\w[\w./-]*))?")
_UNAUTHORISED, _FORBIDDEN, _NOT_FOUND, _TOO_MANY = 401, 403, 404, 429


class Address(NamedTuple):
    """`hf://owner/repo`, with perhaps `@revision`: a branch, a tag or a commit."""

    repo: str
    revision: str | None

    @classmethod
    def parse(cls, text: str) -> "Address":
        if not (match := _ADDRESS.fullmatch(text)) or ".." in text:
            raise PresetError(f"Expected hf://owner/repo or hf://owner/repo@revision, but got {text}.")
        return cls(match[1], match[2])

    def __str__(self) -> str:
        return PREFIX + "@".join(filter(None, self))


def download(address: Address) -> dict[str, Path]:
    """The files that a conversion needs, or those of one of our own presets, by their names in the repository."""
    repository = _Repository(address)
    config = storage.read_json(repository.need("config.json"), PresetError)
    if "registered_name" in config:
        _download_preset(repository)
        return repository.files
    repository.fetch_any(*family_of(config, address).files, *_OF_ANY_FAMILY)
    if (index := repository.need(*WEIGHT_FILES)).name.endswith(".json"):
        for shard in sorted(set(storage.read_json(index, PresetError).get("weight_map", {}).values())):
            if Path(shard).name != shard:
                raise PresetError(f"{index.name} of {address} points to {shard!r}, outside the model's folder.")
            repository.need(shard)
    return repository.files


def _download_preset(repository: "_Repository") -> None:
    card, task, *_ = (repository.need(name) for name in _PRESET_FILES)
    task_config = storage.read_json(task, PresetError)
    if not str(task_config.get("registered_name")).startswith("zoo>"):
        repository.fetch_any("task.weights.h5")  # a user's subclass may have weights of its own
    if not task_config.get("config", {}).get("preprocessor"):
        return
    if "source_tokenizer" in storage.read_json(repository.need("preprocessor.json"), PresetError).get("config", {}):
        repository.need("source_tokenizer.json")
    repository.need("tokenizer.json")
    listed = storage.read_json(card, PresetError).get("assets")
    if listed is None:  # the first cards did not list them
        repository.fetch_any(*(f"{ASSETS.as_posix()}/{name}" for name in _FIRST_ASSETS))
    for name in listed or ():
        own_name = name.removeprefix(_SOURCE_ASSETS)
        if Path(own_name).name != own_name or own_name == "..":
            raise PresetError(f"{CARD_FILE} of {repository.address} points to {name!r}, outside the preset's folder.")
        if not name.endswith(".weights.h5"):
            repository.need(name if name != own_name else f"{ASSETS.as_posix()}/{name}")


class _Repository:
    def __init__(self, address: Address) -> None:
        self.address = address
        self.files: dict[str, Path] = {}

    def _fetch(self, name: str) -> Exception | None:
        import huggingface_hub  # slow to import

        options = {"revision": self.address.revision} if self.address.revision else {}
        try:
            self.files[name] = Path(huggingface_hub.hf_hub_download(self.address.repo, name, **options))
        except huggingface_hub.errors.HFValidationError:
            raise PresetError(f"Expected hf://owner/repo, but got {self.address}.") from None
        except Exception as error:  # the Hub's client lets its transport's own errors through
            return error
        return None

    def need(self, *names: str) -> Path:
        """The first of `names` that is there."""
        errors = []
        for name in names:
            if (error := self._fetch(name)) is None:
                return self.files[name]
            errors.append(error)
        raise self._failure(" or ".join(names), next((error for error in errors if not _is_absent(error)), errors[0]))

    def fetch_any(self, *names: str) -> None:
        """Those of `names` that are there. Without a network, those in the Hub's own cache must do."""
        errors = {name: error for name in names if (error := self._fetch(name)) and not _is_absent(error)}
        for name, error in errors.items():
            if _status(error):
                raise self._failure(name, error)
        if errors:
            message = f"The Hub cannot be reached, so {self.address} is taken to have no {', '.join(errors)}."
            warnings.warn(message, ZooWarning, stacklevel=2)

    def _failure(self, name: str, error: Exception) -> DownloadError:
        return DownloadError(f"{name} of {self.address} could not be downloaded: {_cause(error)}")


def _status(error: Any) -> int | None:
    """The client wraps some of the server's answers in an error that speaks of its cache."""
    responses = (getattr(one, "response", None) for one in (error, error.__cause__))
    return next((response.status_code for response in responses if response is not None), None)


def _is_absent(error: Exception) -> bool:
    is_gated = "GatedRepoError" in (type(error).__name__, type(error.__cause__).__name__)
    return not is_gated and _status(error) in (_NOT_FOUND, _FORBIDDEN)


def _cause(error: Exception) -> str:
    from huggingface_hub import errors

    def is_a(kind: type) -> bool:
        return isinstance(error, kind) or isinstance(error.__cause__, kind)

    status, said = _status(error), str(error.__cause__ or error).strip().partition("\n")[0]
    if is_a(errors.GatedRepoError):
        return "the repository is gated. Accept its terms on its page, and log in with `hf auth login` or HF_TOKEN."
    if is_a(errors.RevisionNotFoundError):
        return "the repository has no such revision."
    if is_a(errors.RepositoryNotFoundError) or status == _UNAUTHORISED:
        return "the repository does not exist, or is private. Check its name; a private one needs HF_TOKEN."
    if status == _TOO_MANY:
        return "the Hub's rate limit is reached. Wait some minutes, or raise it by logging in with HF_TOKEN."
    if status == _NOT_FOUND:
        return "it was not found; the repository, its revision or that file does not exist."
    if status:
        return f"the server refused it, with status {status}."
    return f"no network, or the Hub cannot be reached ({said or type(error).__name__})."
