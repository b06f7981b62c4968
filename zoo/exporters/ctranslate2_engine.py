"""Translates with CTranslate2, with the tokenizer and the text handling that Keras has."""

import hashlib
import os
import shutil
import warnings
from pathlib import Path
from typing import Any

import zoo
from zoo import storage
from zoo.decoding.directions import directed
from zoo.decoding.engine import Engine, Finished
from zoo.decoding.translating import Translating
from zoo.errors import CorpusError, PresetError, ZooWarning
from zoo.exporters import ctranslate2_model
from zoo.messages import say
from zoo.models import Translator
from zoo.models.preset_configs import read_settings
from zoo.models.preset_folder import load_preprocessor
from zoo.models.preset_weights import WEIGHTS_FILE
from zoo.sequences import Ids
from zoo.settings.architecture import Architecture
from zoo.settings.base import check_choice
from zoo.settings.card import Card
from zoo.settings.recipe import Recipe

_BATCH_SIZE = 32


class CTranslate2Translator(Translating):
    """A preset folder on CTranslate2. It is converted on first use, and kept in `ZOO_HOME`."""

    def __init__(
        self,
        preset: Path,
        *,
        quantize: str | None = None,
        source_prefix: str | None = None,
        source_language: str | None = None,
        target_language: str | None = None,
    ) -> None:
        ctranslate2_model.library()  # a missing extra is the first thing to say
        check_choice("quantize", quantize, (None, "int8"))
        self.card = Card.read(preset)
        architecture, recipe = read_settings(preset)
        ctranslate2_model.check_expressible(architecture, recipe)
        preprocessor = load_preprocessor(preset)
        if source_prefix is not None:
            preprocessor.source_prefix = source_prefix
        self.preprocessor, self.recipe = directed(preprocessor, recipe, source_language, target_language)
        self.preprocessor.warn_without_prefix()
        self.card.warn_of_licence()
        folder = storage.home() / "ctranslate2" / f"{_content_hash(preset)}-{quantize or 'float32'}"
        if not ctranslate2_model.is_whole(folder):
            why = "again, as the kept copy is damaged," if folder.exists() else "once,"
            say(f"Converting the preset for CTranslate2, {why} into {folder}.")
            shutil.rmtree(folder, ignore_errors=True)
            with warnings.catch_warnings(action="ignore", category=ZooWarning):  # they are given above
                model = Translator.from_preset(preset)
            ctranslate2_model.export(model, folder, quantize=quantize)
        self._engine = CTranslate2Engine(folder, self.preprocessor.tokenizer, architecture)

    def engine(self) -> Engine:
        return self._engine


class CTranslate2Engine:
    """CTranslate2's own search. A hypothesis's score is its log-probability over its length to the power α."""

    def __init__(self, folder: Path, tokenizer: Any, architecture: Architecture) -> None:
        self.architecture = architecture
        self.length_limit = architecture.length_limit or ctranslate2_model.SINUSOID_POSITIONS
        library = ctranslate2_model.library()
        self._translator = library.Translator(str(folder), device="auto", intra_threads=os.cpu_count() or 0)
        self._source_pieces = tokenizer.get_vocabulary()
        self._target_pieces = tokenizer.get_vocabulary(target=True)
        self._target_ids = {piece: index for index, piece in enumerate(self._target_pieces)}

    def check_length(self, length: int) -> None:
        if length > self.length_limit:
            raise CorpusError(
                f"A sentence has {length} tokens, but on CTranslate2 this model takes {self.length_limit}."
            )

    def log_probs(self, sources: Ids, targets: Ids) -> list[float]:
        results = self._translator.score_batch(
            [[self._source_pieces[token] for token in ids] for ids in sources],
            [[self._target_pieces[token] for token in ids[:-1]] for ids in targets],  # it adds the end token itself
            max_batch_size=_BATCH_SIZE,
            max_input_length=0,
        )
        return [sum(result.log_probs) for result in results]

    def search(
        self, sources: Ids, limits: list[int], recipe: Recipe, n_best: int, start: list[int]
    ) -> list[list[Finished]]:
        results = self._translator.translate_batch(
            [[self._source_pieces[token] for token in ids] for ids in sources],
            target_prefix=[[self._target_pieces[token] for token in start]] * len(sources) if start else None,
            max_batch_size=_BATCH_SIZE,
            beam_size=recipe.beam_size,
            length_penalty=recipe.length_penalty,
            num_hypotheses=n_best,
            max_input_length=0,  # never truncate
            min_decoding_length=0,
            max_decoding_length=max(limits, default=1),
            return_end_token=True,
            return_scores=True,
        )
        found = []
        for result, limit in zip(results, limits, strict=True):
            hypotheses = []
            for pieces, score in zip(result.hypotheses, result.scores, strict=True):
                # It takes one limit for the whole batch, so a longer hypothesis is cut here.
                ids = [self._target_ids[piece] for piece in pieces[:limit]]
                hypotheses.append(Finished(ids, score * len(pieces) ** recipe.length_penalty, score))
            found.append(hypotheses)
        return found


def _content_hash(preset: Path) -> str:
    digest = hashlib.sha256(f"{zoo.__version__} {ctranslate2_model.REVISION}".encode())
    for path in [
        preset / "config.json",
        preset / "tokenizer.json",
        preset / WEIGHTS_FILE,
        *sorted(preset.glob("assets/*/*")),
    ]:
        if not path.is_file():
            raise PresetError(f"{path} is missing, so {preset} is not a whole preset.")
        digest.update(storage.fingerprint(path).encode())
    return digest.hexdigest()[:16]
