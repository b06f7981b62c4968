"""Translates with CTranslate2, with the tokenizer and text handling of the Keras engine."""

import functools
import hashlib
import os
from pathlib import Path
from typing import Any

import zoo
from zoo import storage
from zoo.errors import CorpusError, PresetError
from zoo.exporters import ctranslate2_model
from zoo.messages import say
from zoo.models import Translator, preset_folder
from zoo.settings.card import Card
from zoo.text.translating import Draft, translate_texts

_BATCH_SIZE = 32


class Engine:
    """A preset folder on CTranslate2. It is converted on first use, and kept in `ZOO_HOME`."""

    def __init__(self, preset: Path, *, quantize: str | None = None) -> None:
        library = ctranslate2_model.library()
        Card.read(preset)
        architecture, self.recipe = preset_folder.read_settings(preset)
        ctranslate2_model.check_expressible(architecture, self.recipe)
        self.preprocessor = preset_folder.load_preprocessor(preset)
        folder = storage.home() / "ctranslate2" / f"{_content_hash(preset)}-{quantize or 'float32'}"
        if not (folder / ctranslate2_model.MODEL_FILE).exists():
            say(f"Converting the preset for CTranslate2, once, into {folder}.")
            ctranslate2_model.export(Translator.from_preset(preset), folder, quantize=quantize)
        self._translator = library.Translator(str(folder), device="auto", intra_threads=os.cpu_count() or 0)

        tokenizer = self.preprocessor.tokenizer
        self._source_pieces = tokenizer.get_vocabulary()
        self._target_ids = {piece: index for index, piece in enumerate(tokenizer.get_vocabulary(target=True))}
        self._positions = architecture.length_limit or ctranslate2_model.SINUSOID_POSITIONS

    def translate(self, texts: list[str], *, split_sentences: bool = True, **options: Any) -> list[str]:
        return translate_texts(
            texts,
            functools.partial(self._drafts, **options),
            preprocessor=self.preprocessor,
            recipe=self.recipe,
            length_limit=self._positions,
            split_sentences=split_sentences,
        )

    def best_translations(self, lines: list[str], **options: Any) -> list[str]:
        return [draft.text for draft in self._drafts(lines, **options)]

    def _drafts(
        self, lines: list[str], beam_size: int | None = None, length_penalty: float | None = None
    ) -> list[Draft]:
        recipe = self.recipe.for_search(beam_size, length_penalty)
        sources = self.preprocessor.encode_sources(lines)
        if (longest := max(map(len, sources), default=0)) > self._positions:
            raise CorpusError(
                f"A sentence has {longest} tokens, but on CTranslate2 this model takes {self._positions}."
            )
        limits = [min(len(ids) + recipe.extra_length, self._positions) for ids in sources]
        results = self._translator.translate_batch(
            [[self._source_pieces[token] for token in ids] for ids in sources],
            max_batch_size=_BATCH_SIZE,
            beam_size=recipe.beam_size,
            length_penalty=recipe.length_penalty,
            max_input_length=0,  # never truncate
            min_decoding_length=0,
            max_decoding_length=max(limits, default=1),
        )
        best = (result.hypotheses[0][:limit] for result, limit in zip(results, limits, strict=True))
        targets = [[self._target_ids[piece] for piece in pieces] for pieces in best]
        decode = self.preprocessor.tokenizer.decode
        return [Draft(decode([ids])[0], len(ids) == limit) for ids, limit in zip(targets, limits, strict=True)]


def _content_hash(preset: Path) -> str:
    digest = hashlib.sha256(zoo.__version__.encode())
    for path in [preset / "config.json", preset / preset_folder.WEIGHTS_FILE, *sorted(preset.glob("assets/*/*"))]:
        if not path.is_file():
            raise PresetError(f"{path} is missing, so {preset} is not a whole preset.")
        digest.update(storage.fingerprint(path).encode())
    return digest.hexdigest()[:16]
