"""Downloads a model's files from the Hugging Face Hub."""

from pathlib import Path

from zoo import storage
from zoo.errors import DownloadError, PresetError
from zoo.importers import added_tokens
from zoo.importers.registry import family_of
from zoo.settings.card import CARD_FILE

# In order of preference: safetensors needs no torch.
WEIGHT_FILES = (
    "model.safetensors",
    "model.safetensors.index.json",
    "pytorch_model.bin",
    "pytorch_model.bin.index.json",
)
_PRESET_FILES = (CARD_FILE, "task.json", "metadata.json", "model.weights.h5")


def _assets(tokenizer: dict[str, object]) -> list[str]:
    """The vocabulary files that belong to one of our tokenizers' configs."""
    if "separate_vocabularies" in tokenizer:
        return ["source.spm", "target.spm", "vocab.json"] + ["target_vocab.json"] * bool(
            tokenizer["separate_vocabularies"]
        )
    return ["vocabulary.spm"] if tokenizer.get("learned", True) else []


def download(repo: str) -> dict[str, Path]:
    """The files that a conversion needs, or those of one of our own presets, by their names in `repo`."""
    import huggingface_hub  # slow to import

    files: dict[str, Path] = {}
    causes: list[Exception] = []

    def fetch(*names: str) -> bool:
        """Fetches the first of `names` that is there."""
        for name in names:
            try:
                files[name] = Path(huggingface_hub.hf_hub_download(repo, name))
                return True
            except huggingface_hub.errors.HFValidationError:
                raise PresetError(f"Expected hf://owner/repo, but got hf://{repo}.") from None
            except Exception as error:  # the Hub's client lets its transport's own errors through
                causes.append(error)
        return False

    def need(*names: str) -> None:
        if not fetch(*names):
            cause = str(causes[-1]).strip().partition("\n")[0] or type(causes[-1]).__name__
            raise DownloadError(f"{' or '.join(names)} of hf://{repo} could not be downloaded: {cause}")

    need("config.json")
    config = storage.read_json(files["config.json"], PresetError)
    if "registered_name" in config:
        for name in _PRESET_FILES:
            need(name)
        task = storage.read_json(files["task.json"], PresetError)
        if not str(task.get("registered_name")).startswith("zoo>"):
            fetch("task.weights.h5")  # a user's subclass may have weights of its own
        if task.get("config", {}).get("preprocessor"):
            need("preprocessor.json")
            need("tokenizer.json")
            for asset in _assets(storage.read_json(files["tokenizer.json"], PresetError).get("config", {})):
                need(f"assets/tokenizer/{asset}")
        return files

    for name in family_of(config, f"hf://{repo}").tokenizer_files(files):
        need(name)
    need(*WEIGHT_FILES)
    if (index := list(files)[-1]).endswith(".json"):
        for shard in sorted(set(storage.read_json(files[index], PresetError).get("weight_map", {}).values())):
            if Path(shard).name != shard:
                raise PresetError(f"{index} of hf://{repo} points to {shard!r}, outside the model's folder.")
            need(shard)
    for name in ("README.md", *added_tokens.FILES):  # the first for the licence
        fetch(name)
    return files
