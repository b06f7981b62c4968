"""KerasHub's `generate` on ids, which needs no preprocessor. It is the same search as on text."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np

from zoo.decoding.engine import Request
from zoo.decoding.guides import FreeText, Guide
from zoo.decoding.keras_engine import KerasEngine
from zoo.decoding.keras_hub_samplers import sampler_engine
from zoo.decoding.starts import Start
from zoo.decoding.work import check_work
from zoo.errors import ConfigError, CorpusError
from zoo.fitting.inputs import checked_inputs
from zoo.sequences import Ids, Sequences, Source
from zoo.settings.recipe import Recipe


@dataclasses.dataclass(frozen=True)
class _Tokens:
    """All that an engine asks of a preprocessor. A decoder alone has no `start_id`."""

    end_token_ids: list[int]
    banned: list[int]
    start_id: int | None

    def first_inputs(self, sources: Ids) -> list[int]:
        return [source[-1] if self.start_id is None else self.start_id for source in sources]

    def padded_sources(self, sources: Sequences, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return sources.padded(rows, 0)

    def banned_logits(self, table_size: int) -> np.ndarray:
        return np.where(np.isin(np.arange(table_size), self.banned), -np.inf, 0).astype("float32")

    def guide(self, sources: Ids, limits: list[int], table_size: int) -> Guide:
        return FreeText(self.banned_logits(table_size), self.first_inputs(sources))


def continuations(
    task: Any, requests: list[Request], stop_token_ids: Any, recipe: Recipe, start_id: int | None = None
) -> Ids:
    """The ids that the task's sampler, or else the recipe's search, gives for each request."""
    has_text = task.preprocessor is not None and task.preprocessor.tokenizer.has_vocabulary
    if stop_token_ids == "auto" and not has_text:
        raise ConfigError("Without a vocabulary there is no end token, so give stop_token_ids, or None for no stop.")
    ends = task.preprocessor.end_token_ids if stop_token_ids == "auto" else list(stop_token_ids or ())
    tokens = _Tokens(ends, task.banned_token_ids() if has_text else [], start_id)
    task._require_weights()
    engine = KerasEngine(task._compiled(), tokens, task.card, task._batch_of)
    sources, limits = [len(request.source) for request in requests], [request.limit for request in requests]
    lines = [str(request.source[:8]) for request in requests]
    check_work(engine.architecture, lines, sources, limits, beams=recipe.beam_size)
    if task.sampler is None:
        return [best.ids for (best,) in engine.search(requests, recipe, 1)]
    sampler, sampling = sampler_engine(task, engine)
    return [drawn.ids for drawn in sampler.sample(requests, recipe, sampling)]


def generate_ids(
    task: Any,
    inputs: Mapping[str, Any],
    max_length: int | None,
    stop_token_ids: Any,
    strip_prompt: bool,
    recipe: Recipe,
    max_new_tokens: int | None = None,
) -> dict[str, np.ndarray]:
    """Fills the decoder's rows up to `max_length`, which by default is their width, and gives their ids and mask."""
    architecture = task.backbone.architecture
    arrays = checked_inputs(inputs, architecture)
    side = architecture.input_prefixes[-1]
    prompts = _real_ids(arrays, side)
    if max_length is None:
        width = arrays[f"{side}token_ids"].shape[1]
        max_length = width if max_new_tokens is None else max(map(len, prompts)) + max_new_tokens
    if max(map(len, prompts)) >= max_length:
        raise ConfigError(f"The decoder's ids fill all {max_length} places already; give a greater max_length.")
    architecture.check_length(max_length - 1)

    if architecture.stacks == "decoder":
        limits = [min(max_length - len(prompt), max_new_tokens or max_length) for prompt in prompts]
        requests = [Request(prompt, limit, Start([])) for prompt, limit in zip(prompts, limits, strict=True)]
        added = continuations(task, requests, stop_token_ids, recipe)
    else:
        if len({prompt[0] for prompt in prompts}) > 1:
            raise CorpusError("Every row of decoder_token_ids must begin with the same start token.")
        sources = _real_features(arrays) if architecture.reads_features else _real_ids(arrays, "encoder_")
        architecture.check_source_length(max(map(len, sources)))
        each = zip(sources, prompts, strict=True)
        requests = [Request(source, max_length - 1, Start(prompt[1:])) for source, prompt in each]
        found = continuations(task, requests, stop_token_ids, recipe, start_id=prompts[0][0])
        added = [ids[len(prompt) - 1 :] for ids, prompt in zip(found, prompts, strict=True)]

    rows = added if strip_prompt else [prompt + ids for prompt, ids in zip(prompts, added, strict=True)]
    ids, mask = Sequences.of(rows).padded(np.arange(len(rows)), 0)
    room = ((0, 0), (0, max_length - ids.shape[1]))
    return {f"{side}token_ids": np.pad(ids, room), f"{side}padding_mask": np.pad(mask, room)}


def _real_features(arrays: Mapping[str, np.ndarray]) -> list[Source]:
    rows = zip(arrays["encoder_features"], arrays["encoder_padding_mask"], strict=True)
    return [row[is_real] for row, is_real in rows]


def _real_ids(arrays: Mapping[str, np.ndarray], side: str) -> list[list[int]]:
    ids, mask = arrays[f"{side}token_ids"], arrays[f"{side}padding_mask"]
    if ids.ndim != 2 or ids.shape != mask.shape or not ids.size or not mask.any(axis=1).all():
        raise CorpusError(f"{side}token_ids and their mask must be (batch, length), with a real token in every row.")
    return [row[is_real].tolist() for row, is_real in zip(ids, mask, strict=True)]
