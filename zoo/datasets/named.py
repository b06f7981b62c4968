"""The datasets that `--dataset` names, kept in `ZOO_HOME`."""

import functools
import hashlib
import tarfile
from collections.abc import Callable
from pathlib import Path

import filelock

from zoo import storage
from zoo.corpora.corpus import stream_pairs
from zoo.corpora.reading import Pair
from zoo.datasets import numbers
from zoo.datasets.downloads import Download
from zoo.errors import ConfigError, DownloadError
from zoo.messages import say
from zoo.settings.base import nearest

# Each corpus of a split, as its one or two files.
Files = list[list[Path]]

_WMT = "https://www.statmt.org"
# The checksums are those that TensorFlow Datasets records.
_EUROPARL = Download(
    f"{_WMT}/wmt13/training-parallel-europarl-v7.tgz",
    660,
    "0224c7c710c8a063dfd893b0cc0830202d61f4c75c17eb8e31836103d27d96e7",
)
_COMMON_CRAWL = Download(
    f"{_WMT}/wmt13/training-parallel-commoncrawl.tgz",
    920,
    "c7a74e2ea01ac6c920123108627e35278d4ccb5701e15428ffa34de86fa3a9e5",
)
_NEWS = Download(
    f"{_WMT}/wmt14/training-parallel-nc-v9.tgz", 80, "cb8953f292298e6877ae433c98912b927cb0766b303f4540512ddd286c748485"
)
_UN = Download(f"{_WMT}/wmt13/training-parallel-un.tgz", 2400)
_GIGA = Download(f"{_WMT}/wmt10/training-giga-fren.tar", 2600)
_MULTI30K = "https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d2/data/task1/raw"
_TATOEBA = "https://www.manythings.org/anki"


def fetch(name: str, split: str) -> Files:
    """The files of the `"train"`, `"dev"` or `"test"` split, downloaded or generated if need be."""
    check_name(name)
    folder = storage.home() / "datasets" / name
    folder.mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(folder / ".lock"):
        return _DATASETS[name](folder, split)


def languages(name: str) -> dict[str, str]:
    """The recipe's fields for a dataset's languages, which end its name."""
    check_name(name)
    return {"source_language": name[-4:-2], "target_language": name[-2:]}


def check_name(name: str) -> None:
    if name not in _DATASETS:
        raise ConfigError(f"There is no dataset {name!r}. {nearest(name, _DATASETS)}")


def _unpacked(folder: Path, members: dict[Download, list[str]]) -> Files:
    wanted = {source: {name: folder / Path(name).name for name in names} for source, names in members.items()}
    missing = [source for source, paths in wanted.items() if not all(path.exists() for path in paths.values())]
    if size := sum(source.megabytes for source in missing if not source.path.exists()):
        say(f"Downloading about {size:,.{0 if size >= 10 else 1}f} MB for {folder.name} into {storage.home()}.")
    for source in missing:
        source.unpack(wanted[source])
    return [list(paths.values()) for paths in wanted.values()]


def _written(folder: Path, split: str, make_splits: Callable[[], dict[str, list[Pair]]]) -> Files:
    if not (folder / f"{split}.tsv").exists():
        for name, pairs in make_splits().items():
            with storage.atomic_file(folder / f"{name}.tsv") as file:
                file.writelines(f"{source}\t{target}\n".encode() for source, target in pairs)
    return [[folder / f"{split}.tsv"]]


def _wmt14(language: str, folder: Path, split: str) -> Files:
    if split != "train":
        return [_sacrebleu_files("wmt13" if split == "dev" else "wmt14/full", f"en-{language}")]
    patterns = {
        _EUROPARL: f"training/europarl-v7.{language}-en.{{}}",
        _COMMON_CRAWL: f"commoncrawl.{language}-en.{{}}",
        _NEWS: f"training/news-commentary-v9.{language}-en.{{}}",
    }
    if language == "fr":
        patterns |= {_UN: "un/undoc.2000.fr-en.{}", _GIGA: "giga-fren.release2.fixed.{}.gz"}
    return _unpacked(folder, {source: [name.format("en"), name.format(language)] for source, name in patterns.items()})


def _sacrebleu_files(test_set: str, languages: str) -> list[Path]:
    import sacrebleu

    try:
        names = [sacrebleu.get_source_file(test_set, languages), sacrebleu.get_reference_files(test_set, languages)[0]]
    except (OSError, tarfile.TarError, SystemExit) as error:  # sacreBLEU exits on a wrong checksum
        raise DownloadError(
            f"sacreBLEU could not fetch {test_set} ({error}). Give the files with --dev or --test."
        ) from None
    return [Path(name) for name in names]


def _multi30k(folder: Path, split: str) -> Files:
    stem, size = {"train": ("train", 0.6), "dev": ("val", 0.03), "test": ("test_2016_flickr", 0.03)}[split]
    names = [f"{stem}.{language}" for language in ("en", "de")]
    source, target = _unpacked(folder, {Download(f"{_MULTI30K}/{name}.gz", size): [name] for name in names})
    return [source + target]


def _tatoeba(code: str, folder: Path, split: str) -> Files:
    def splits() -> dict[str, list[Pair]]:
        (files,) = _unpacked(folder, {Download(f"{_TATOEBA}/{code}-eng.zip", 10): [f"{code}.txt"]})
        parts: dict[str, list[Pair]] = {"train": [], "dev": [], "test": []}
        # By English sentence, so that no test source is in training, whichever year's file this is.
        for pair in stream_pairs(files):
            bucket = int(hashlib.sha256(pair[0].encode()).hexdigest(), 16) % 128
            parts[{0: "test", 1: "dev"}.get(bucket, "train")].append(pair)
        return parts

    return _written(folder, split, splits)


_DATASETS: dict[str, Callable[[Path, str], Files]] = {
    "numbers_ende": functools.partial(_written, make_splits=numbers.splits),
    "wmt14_ende": functools.partial(_wmt14, "de"),
    "wmt14_enfr": functools.partial(_wmt14, "fr"),
    "multi30k_ende": _multi30k,
    "tatoeba_ende": functools.partial(_tatoeba, "deu"),
    "tatoeba_enfr": functools.partial(_tatoeba, "fra"),
}
