"""Lets threads share a model's batches. Each handles its own text, and one thread runs the engine for all."""

import collections
import concurrent.futures
import dataclasses
import threading
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np

from zoo.decoding.engine import Engine, Finished, Request
from zoo.decoding.explaining import Explainer, Explanation
from zoo.decoding.line_search import LineSearch
from zoo.models.translator import Translating
from zoo.sequences import Ids
from zoo.serving.leaving import ClientLeft, check_client, client_left
from zoo.settings.recipe import LIMITS, Recipe
from zoo.settings.sampling import Sampling
from zoo.text.glossary import Glossary
from zoo.text.plain_text import translate_texts

# Of the sources in one batch. A newcomer waits for the batch that is running, so batches are small.
_BATCH_TOKENS = 400
_SECONDS_TO_GATHER = 0.06


class SharedModel(Translating):
    """A model on any engine, for many threads at once."""

    def __init__(self, model: Translating) -> None:
        self.preprocessor, self.recipe = model.preprocessor, model.recipe
        self._engine = _SharedEngine(model.engine())

    def engine(self) -> Engine:
        return self._engine

    def _line_search(self, *arguments: Any, **options: Any) -> LineSearch:
        return _ClientsLineSearch(**vars(super()._line_search(*arguments, **options)))

    def in_sentences(self, text: str, *, glossary: Glossary | None, **options: Any) -> list[str | Explanation]:
        """The translation in parts: an `Explanation` of each sentence, and the text between them."""
        line_search = self._line_search(**options)
        (translation,) = translate_texts([text], line_search, glossary=glossary)
        explainer, done = Explainer([translation], line_search), 0
        parts: list[str | Explanation] = []
        for sentence in translation.sentences:
            parts += [translation.text[done : sentence.start], explainer.sentence(sentence)]
            done = sentence.start + len(sentence.outcome.text)
        return [part for part in [*parts, translation.text[done:]] if part]


class _ClientsLineSearch(LineSearch):
    def count_tokens(self, lines: list[str]) -> list[int]:
        """A long text takes seconds to prepare. Each sentence is counted then, so here that work can stop."""
        check_client()
        return super().count_tokens(lines)


class _SharedEngine:
    def __init__(self, engine: Engine) -> None:
        self._engine, self._turns = engine, Turns()
        self.architecture, self.length_limit = engine.architecture, engine.length_limit

    def check_lengths(self, source: int, target: int) -> None:
        self._engine.check_lengths(source, target)

    def search(self, requests: list[Request], recipe: Recipe, n_best: int) -> list[list[Finished]]:
        kind = recipe.beam_size, recipe.length_penalty, n_best, *(getattr(recipe, name) for name in LIMITS)
        sizes = [len(request.source) for request in requests]
        return self._turns.map(kind, lambda batch: self._engine.search(batch, recipe, n_best), requests, sizes)

    def sample(self, requests: list[Request], recipe: Recipe, sampling: Sampling) -> list[Finished]:
        """A seed's draws depend on which requests are equal, so they stay together."""
        return self._engine.sample(requests, recipe, sampling)

    def log_probs(self, sources: Ids, targets: Ids) -> list[np.ndarray]:
        return self._for_pairs(self._engine.log_probs, sources, targets)

    def alignment_weights(self, sources: Ids, targets: Ids) -> list[np.ndarray]:
        return self._for_pairs(self._engine.alignment_weights, sources, targets)

    def _for_pairs(self, method: Callable[[Ids, Ids], list[np.ndarray]], sources: Ids, targets: Ids) -> list[Any]:
        def run(pairs: list[Any]) -> list[np.ndarray]:
            return method([source for source, _ in pairs], [target for _, target in pairs])

        return self._turns.map(method, run, list(zip(sources, targets, strict=True)), list(map(len, sources)))


@dataclasses.dataclass(eq=False)
class _Call:
    """`waiting` has the places of the items that have had no turn yet, shortest first."""

    kind: Hashable
    run: Callable[[list[Any]], list[Any]]
    items: Sequence[Any]
    sizes: Sequence[int]
    waiting: collections.deque[int]
    client_left: threading.Event = dataclasses.field(default_factory=client_left.get)
    results: dict[int, Any] = dataclasses.field(default_factory=dict)
    done: concurrent.futures.Future[None] = dataclasses.field(default_factory=concurrent.futures.Future)

    def take(self, share: int) -> list[int]:
        places = [self.waiting.popleft()]
        while self.waiting and (len(places) + 1) * self.sizes[self.waiting[0]] <= share:
            places.append(self.waiting.popleft())
        return places


class Turns:
    """In each batch, every waiting call of one kind has an equal share. A long call goes to the back after each."""

    def __init__(self, batch_size: int = _BATCH_TOKENS) -> None:
        self._batch_size = batch_size
        self._calls: list[_Call] = []
        self._recent_callers = 0
        self._changed = threading.Condition()
        threading.Thread(target=self._work, daemon=True).start()

    def map(
        self, kind: Hashable, run: Callable[[list[Any]], list[Any]], items: Sequence[Any], sizes: Sequence[int]
    ) -> list[Any]:
        """`run(items)`, perhaps in parts, and together with other threads' items of this kind."""
        if not items:
            return []
        call = _Call(kind, run, items, sizes, collections.deque(sorted(range(len(items)), key=sizes.__getitem__)))
        with self._changed:
            self._calls.append(call)
            self._changed.notify()
        call.done.result()
        return [call.results[place] for place in range(len(items))]

    def _work(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._calls)
                # Those that were just answered tend to ask again. Without them, callers would split into two shifts.
                self._changed.wait_for(lambda: len(self._calls) >= self._recent_callers, _SECONDS_TO_GATHER)
                chosen = [call for call in self._calls if call.kind == self._calls[0].kind]
                self._calls = [call for call in self._calls if call.kind != chosen[0].kind]
            unfinished = self._run_batch(chosen)
            with self._changed:
                self._recent_callers = len(self._calls) + len(chosen)
                self._calls += unfinished

    def _run_batch(self, calls: list[_Call]) -> list[_Call]:
        for call in calls:
            if call.client_left.is_set():
                call.done.set_exception(ClientLeft())
        if not (calls := [call for call in calls if not call.done.done()]):
            return []
        self._run([(call, place) for call in calls for place in call.take(self._batch_size // len(calls))])
        for call in calls:
            if not call.waiting and not call.done.done():
                call.done.set_result(None)
        return [call for call in calls if not call.done.done()]

    def _run(self, batch: list[tuple[_Call, int]]) -> None:
        """If a shared batch fails, each call's part runs alone, so that only the one at fault fails."""
        calls = list(dict.fromkeys(call for call, _ in batch))
        try:
            results = calls[0].run([call.items[place] for call, place in batch])
        except Exception as error:  # it belongs to a caller, and this thread must go on
            if len(calls) == 1:
                calls[0].done.set_exception(error)
                return
            for call in calls:
                self._run([entry for entry in batch if entry[0] is call])
            return
        for (call, place), result in zip(batch, results, strict=True):
            call.results[place] = result
