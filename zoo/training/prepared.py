"""A corpus tokenised once, and kept on disk as ids that are memory-mapped."""

import collections
import contextlib
import itertools
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from zoo import storage
from zoo.corpora.reading import Pair
from zoo.errors import CorpusError
from zoo.fitting.encoded import EncodedCorpus, PairEncoder, encode_for_training
from zoo.sequences import Sequences

FORMAT_VERSION = 1
INDEX_FILE = "corpus.json"
_CHUNK = 20_000
_FILES = ("source.ids", "source.lengths", "target.ids", "target.lengths")
_DTYPE = np.dtype("<i4")


def write_prepared(folder: Path, pairs: Iterable[Pair], encode: PairEncoder, max_length: int) -> None:
    """Encodes `pairs` chunk by chunk into `folder`. The index comes last, and marks the rest as whole."""
    left_out: collections.Counter[str] = collections.Counter()
    sizes = dict.fromkeys(_FILES, 0)
    pairs = iter(pairs)
    with contextlib.ExitStack() as stack:
        files = [stack.enter_context(storage.atomic_file(folder / name)) for name in _FILES]
        while chunk := list(itertools.islice(pairs, _CHUNK)):
            part = encode_for_training(
                [pair[0] for pair in chunk], [pair[1] for pair in chunk], encode, max_length, None
            )
            left_out += part.left_out
            arrays = (part.sources.ids, part.sources.lengths, part.targets.ids, part.targets.lengths)
            for name, file, array in zip(_FILES, files, arrays, strict=True):
                file.write(array.astype(_DTYPE).tobytes())
                sizes[name] += len(array)
    if not sizes["source.lengths"]:
        raise CorpusError(f"No pair is left to train on: {', '.join(f'{n:,} {why}' for why, n in left_out.items())}.")
    storage.write_json(folder / INDEX_FILE, {"format_version": FORMAT_VERSION, "sizes": sizes, "left_out": left_out})


def open_prepared(folder: Path) -> EncodedCorpus:
    index = storage.read_json(folder / INDEX_FILE, CorpusError)
    if index.get("format_version") != FORMAT_VERSION:
        raise CorpusError(
            f"{folder / INDEX_FILE} has format_version {index.get('format_version')!r}, "
            f"but this release reads {FORMAT_VERSION}."
        )
    arrays = []
    for name in _FILES:
        path = folder / name
        if not path.is_file() or path.stat().st_size != index["sizes"][name] * _DTYPE.itemsize:
            raise CorpusError(f"{path} is missing or damaged. Delete {folder}, and it will be prepared again.")
        arrays.append(np.asarray(np.memmap(path, _DTYPE, mode="r")))
    return EncodedCorpus(Sequences(*arrays[:2]), Sequences(*arrays[2:]), None, collections.Counter(index["left_out"]))
