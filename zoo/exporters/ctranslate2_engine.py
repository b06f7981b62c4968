"""Translates with CTranslate2, with the tokenizer and the text handling that Keras has."""

import hashlib
import shutil
import warnings
from pathlib import Path
from typing import Any

import numpy as np

import zoo
from zoo import storage
from zoo.decoding.directions import directed
from zoo.decoding.engine import Engine, Finished, Request
from zoo.errors import ConfigError, CorpusError, PresetError, ZooWarning
from zoo.exporters import ctranslate2_model
from zoo.exporters.ctranslate2_device import check_device, load_on
from zoo.messages import say
from zoo.models import Translator
from zoo.models.preset_configs import read_settings
from zoo.models.preset_folder import load_preprocessor
from zoo.models.preset_weights import WEIGHTS_FILE
from zoo.models.translator import Translating
from zoo.sequences import Ids
from zoo.settings.architecture import Architecture
from zoo.settings.base import check_choice
from zoo.settings.card import Card
from zoo.settings.recipe import Recipe
from zoo.settings.sampling import Sampling

_BATCH_SIZE = 32


class CTranslate2Translator(Translating):
    """A preset folder on CTranslate2. It is converted on first use, and kept in `ZOO_HOME`."""

    runs_on_keras = False

    def __init__(
        self,
        preset: Path,
        *,
        quantize: str | None = None,
        device: str | None = None,
        source_prefix: str | None = None,
        source_language: str | None = None,
        target_language: str | None = None,
        task: str | None = None,
    ) -> None:
        ctranslate2_model.library()  # a missing extra is the first thing to say
        check_choice("quantize", quantize, (None, "int8"))
        check_device(device)
        self.card = Card.read(preset)
        architecture, recipe = read_settings(preset)
        ctranslate2_model.check_expressible(architecture, recipe)
        preprocessor = load_preprocessor(preset)
        if source_prefix is not None:
            preprocessor.source_prefix = source_prefix
        self.preprocessor, self.recipe = directed(preprocessor, recipe, source_language, target_language)
        self.recipe = self.recipe.for_task(task or preprocessor.task_of_prefix())
        self.preprocessor.warn_without_prefix()
        self.card.warn_of_licence()
        folder = storage.home() / "ctranslate2" / f"{_content_hash(preset, self.card)}-{quantize or 'float32'}"
        if not ctranslate2_model.is_whole(folder):
            why = "again, as the kept copy is damaged," if folder.exists() else "once,"
            say(f"Converting the preset for CTranslate2, {why} into {folder}.")
            shutil.rmtree(folder, ignore_errors=True)
            with warnings.catch_warnings(action="ignore", category=ZooWarning):  # those that apply are given above
                ctranslate2_model.export(Translator.from_preset(preset), folder, quantize=quantize)
        self._engine = CTranslate2Engine(folder, self.preprocessor.tokenizer, architecture, self.card, device)

    def engine(self) -> Engine:
        return self._engine


class CTranslate2Engine:
    """CTranslate2's own search. A hypothesis's score is its log-probability over its length to the power α."""

    def __init__(
        self, folder: Path, tokenizer: Any, architecture: Architecture, card: Card, device: str | None = None
    ) -> None:
        self.architecture, self.card = architecture, card
        self.length_limit = architecture.length_limit or ctranslate2_model.SINUSOID_POSITIONS
        self._source_pieces = tokenizer.get_vocabulary()
        self._translator = load_on(device, folder, self._source_pieces[-1])
        self._target_pieces = tokenizer.get_vocabulary(target=True)
        self._target_ids = {piece: index for index, piece in enumerate(self._target_pieces)}

    def check_lengths(self, source: int, target: int) -> None:
        if (length := max(source, target)) > self.length_limit:
            raise CorpusError(
                f"A sentence has {length} tokens, but on CTranslate2 this model takes {self.length_limit}."
            )

    def log_probs(self, sources: Ids, targets: Ids) -> list[np.ndarray]:
        results = self._translator.score_batch(
            _pieces(sources, self._source_pieces),
            _pieces([ids[:-1] for ids in targets], self._target_pieces),  # it adds the end token itself
            max_batch_size=_BATCH_SIZE,
            max_input_length=0,
        )
        return [np.array(result.log_probs) for result in results]

    def alignment_weights(self, sources: Ids, targets: Ids) -> list[np.ndarray]:
        """It shows its attention only while it searches, so the whole target is forced."""
        results = self._translate(
            sources, targets, max(map(len, targets)), beam_size=1, min_decoding_length=0, return_attention=True
        )
        first = int(self.card.aligns_at_input(self.architecture.decoder.num_layers))
        each = zip(results, targets, strict=True)
        return [np.array(result.attention[0])[first : first + len(ids) - 1] for result, ids in each]

    def search(self, requests: list[Request], recipe: Recipe, n_best: int) -> list[list[Finished]]:
        return self._finished(requests, recipe, beam_size=recipe.beam_size, num_hypotheses=n_best)

    def sample(self, requests: list[Request], recipe: Recipe, sampling: Sampling) -> list[Finished]:
        if sampling.epsilon or sampling.seed is not None:
            raise ConfigError("CTranslate2 samples without epsilon or a seed, and so has no mbr; use the Keras engine.")
        found = self._finished(
            requests,
            recipe,
            beam_size=1,
            sampling_temperature=sampling.temperature,
            sampling_topk=sampling.top_k or 0,
            sampling_topp=sampling.top_p or 1,
        )
        return [drawn for (drawn,) in found]

    def _translate(self, sources: Ids, starts: Ids, limit: int, **options: Any) -> Any:
        return self._translator.translate_batch(
            _pieces(sources, self._source_pieces),
            target_prefix=_pieces(starts, self._target_pieces) if any(starts) else None,
            max_batch_size=_BATCH_SIZE,
            max_input_length=0,  # never truncate
            max_decoding_length=limit,
            return_end_token=True,
            **options,
        )

    def _finished(self, requests: list[Request], recipe: Recipe, **options: Any) -> list[list[Finished]]:
        if not requests:
            return []
        sources, limits, starts = map(list, zip(*requests, strict=True))
        options |= {"length_penalty": recipe.length_penalty, "return_scores": True}
        options["min_decoding_length"] = min(max(0, recipe.min_output_length - 1), max(limits))
        options["no_repeat_ngram_size"] = recipe.no_repeat_ngram_size
        results = self._translate(sources, [start.ids for start in starts], max(limits), **options)
        found = []
        for result, limit in zip(results, limits, strict=True):
            hypotheses = []
            for pieces, score in zip(result.hypotheses, result.scores, strict=True):
                # It takes one limit for the whole batch, so a longer hypothesis is cut here.
                ids = [self._target_ids[piece] for piece in pieces[:limit]]
                hypotheses.append(Finished(ids, score * len(pieces) ** recipe.length_penalty, score))
            found.append(hypotheses)
        return self._rescored(sources, found, recipe.length_penalty) if any(start.ids for start in starts) else found

    def _rescored(self, sources: Ids, found: list[list[Finished]], alpha: float) -> list[list[Finished]]:
        """Its search counts nothing for the tokens that it is given."""
        # One id more is cut off and scored as the end, and then dropped.
        pairs = [
            (source, [*one.ids, 0]) for source, candidates in zip(sources, found, strict=True) for one in candidates
        ]
        log_probs = iter(self.log_probs([source for source, _ in pairs], [target for _, target in pairs]))
        results = []
        for candidates in found:
            totals = [(one.ids, float(next(log_probs)[:-1].sum())) for one in candidates]
            hypotheses = [Finished(ids, total, total / len(ids) ** alpha) for ids, total in totals]
            results.append(sorted(hypotheses, key=lambda one: -one.score))
        return results


def _pieces(sequences: Ids, vocabulary: list[str]) -> list[list[str]]:
    return [[vocabulary[token] for token in ids] for ids in sequences]


def _content_hash(preset: Path, card: Card) -> str:
    settings = zoo.__version__, ctranslate2_model.REVISION, card.alignment_heads, card.alignment_step
    digest = hashlib.sha256(repr(settings).encode())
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
