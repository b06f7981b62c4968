"""An encoder's vectors for each token, and the batches in which it reads texts."""

import warnings
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from keras import ops

from zoo.backends import Tensor, backend
from zoo.decoding.work import check_work
from zoo.errors import ZooWarning
from zoo.fitting.batches import round_up
from zoo.layers.stacks import Probe
from zoo.models.backbones import EncoderBackbone
from zoo.models.preprocessor import Preprocessor
from zoo.sequences import Ids, Sequences, group_by_length
from zoo.settings.architecture import Architecture
from zoo.settings.base import check_count

_TOKENS_ON_A_CPU, _TOKENS_ON_A_GPU = 1024, 16_384


def encoder_batches(
    texts: Sequence[str], ids: Ids, architecture: Architecture, pad_id: int
) -> Iterator[tuple[np.ndarray, dict[str, np.ndarray]]]:
    """The numbers of some texts, and the backbone's inputs for them. Blank rows may follow theirs."""
    lengths, sequences = list(map(len, ids)), Sequences.of(ids)
    architecture.check_length(max(lengths, default=0))
    check_work(architecture, texts, lengths, [0] * len(ids))
    tokens = _TOKENS_ON_A_GPU if backend.on_gpu() else _TOKENS_ON_A_CPU
    if backend.COMPILES_EACH_SHAPE:
        lengths = [architecture.within_limit(round_up(length)) for length in lengths]
    for rows in group_by_length(lengths, tokens, tokens):
        token_ids, mask = sequences.padded(rows, pad_id)
        if backend.COMPILES_EACH_SHAPE:
            width = lengths[rows[0]]
            count = max(len(rows), min(round_up(len(rows)), tokens // width))
            blanks = ((0, count - len(rows)), (0, width - token_ids.shape[1]))
            token_ids, mask = np.pad(token_ids, blanks), np.pad(mask, blanks)
        yield rows, {"token_ids": token_ids, "padding_mask": mask}


class Tokens(NamedTuple):
    """One text's `(tokens, width)` vectors, each of length 1. `is_text` is false at start and end tokens."""

    vectors: np.ndarray
    is_text: np.ndarray


class TokenReader:
    """Gives the output of block `layer`, counted from 1. By default that is three quarters of the way up."""

    def __init__(self, backbone: EncoderBackbone, preprocessor: Preprocessor, layer: int | None) -> None:
        self._backbone, self._preprocessor = backbone, preprocessor
        self.layer: int = max(1, 3 * backbone.num_layers // 4) if layer is None else layer
        check_count("The encoder's layer", self.layer, backbone.num_layers)
        self._compiled = backend.compile_inference(backbone, self._vectors)

    def _vectors(self, inputs: dict[str, Tensor]) -> Tensor:
        self._backbone.run_stacks(inputs, observe=(probe := Probe()))
        return ops.normalize(ops.cast(probe.encoder[self.layer], "float32"))

    def __call__(self, texts: Sequence[str]) -> list[Tokens]:
        preprocessor, architecture = self._preprocessor, self._backbone.architecture
        ids = [self._within_limit(one) for one in preprocessor.encode_sources(texts)]
        boundaries, found = preprocessor.encode_sources([""])[0], {}
        for rows, inputs in encoder_batches(texts, ids, architecture, preprocessor.tokenizer.pad_token_id):
            for row, vectors in zip(rows, ops.convert_to_numpy(self._compiled(inputs)), strict=False):
                found[row] = Tokens(vectors[: len(ids[row])], ~np.isin(ids[row], boundaries))
        return [found[row] for row in range(len(ids))]

    def _within_limit(self, ids: list[int]) -> list[int]:
        """A hypothesis that loops must not stop a run, so it is cut, as the bert-score package cuts it."""
        limit = self._backbone.architecture.within_limit(len(ids))
        if limit < len(ids):
            message = f"The encoder reads {limit:,} tokens at most, so the end of a longer text is not scored."
            warnings.warn(message, ZooWarning, stacklevel=2)
        return [*ids[: limit - 1], ids[-1]]
