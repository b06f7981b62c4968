"""A corpus tokenised once, and kept on disk as ids that are memory-mapped."""

import collections
import contextlib
import itertools
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np

from zoo import storage
from zoo.corpora.reading import Pair
from zoo.errors import CorpusError
from zoo.fitting.encoded import EncodedCorpus
from zoo.sequences import Sequences

FORMAT_VERSION = 1
INDEX_FILE = "corpus.json"
_CHUNK = 20_000
_FILES = ("source.ids", "source.lengths", "target.ids", "target.lengths")
_DTYPE = np.dtype("<i4")

# A preprocessor's `encode_for_training`.
PairEncoder = Callable[[Sequence[str], Sequence[str], int], EncodedCorpus]


def write_prepared(folder: Path, parts: Iterable[tuple[Iterable[Pair], PairEncoder]], max_length: int) -> None:
    """Encodes each part's pairs chunk by chunk into `folder`. The index comes last, and marks the rest as whole."""
    left_out: collections.Counter[str] = collections.Counter()
    sizes, counts = dict.fromkeys(_FILES, 0), []
    with contextlib.ExitStack() as stack:
        files = [stack.enter_context(storage.atomic_file(folder / name)) for name in _FILES]
        for pairs, encode in parts:
            counts.append(0)
            remaining = iter(pairs)
            while chunk := list(itertools.islice(remaining, _CHUNK)):
                sources, targets = zip(*chunk, strict=True)
                kept = encode(sources, targets, max_length)
                left_out += kept.left_out
                counts[-1] += len(kept)
                arrays = (kept.sources.ids, kept.sources.lengths, kept.targets.ids, kept.targets.lengths)
                for name, file, array in zip(_FILES, files, arrays, strict=True):
                    file.write(array.astype(_DTYPE).tobytes())
                    sizes[name] += len(array)
    if not sum(counts):
        raise CorpusError(f"No pair is left to train on: {', '.join(f'{n:,} {why}' for why, n in left_out.items())}.")
    index = {"format_version": FORMAT_VERSION, "sizes": sizes, "left_out": left_out, "parts": counts}
    storage.write_json(folder / INDEX_FILE, index)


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
    sides = Sequences(*arrays[:2]), Sequences(*arrays[2:])
    return EncodedCorpus(*sides, None, collections.Counter(index["left_out"]), index.get("parts", []))
