"""One output for each input, with nothing lost silently."""

import collections
import functools
import warnings
from collections.abc import Iterable
from typing import NamedTuple, Protocol

from zoo.corpora.lines import MAX_LINE_LENGTH, one_line
from zoo.errors import CorpusError, ZooWarning
from zoo.languages import language_code
from zoo.text.loops import without_loops
from zoo.text.sentence import Attempt, Sentence
from zoo.text.splitting import Part, cut_to_fit, split_text

_PROBLEMS = {
    "long": "was too long for the model, and was translated in parts",
    "limit": "reached the length limit, so its translation is cut short",
    "loop": "made the model loop, so its translation is cut short",
    "foreign": "has no word in letters that the model knows, and is left as it was",
    "empty": "got no words from the model, and is left as it was",
}


class Draft(NamedTuple):
    """What a search made of one sentence."""

    text: str
    reached_limit: bool


class SentenceModel(Protocol):
    """What translates single sentences, as they are."""

    @property
    def source_language(self) -> str: ...

    @property
    def longest_source(self) -> int:
        """The most tokens that a sentence should have."""

    def knows(self, character: str) -> bool: ...

    def count_tokens(self, lines: list[str]) -> list[int]: ...

    def drafts(self, lines: list[str]) -> list[Draft]: ...


def translate_texts(texts: list[str], model: SentenceModel, *, split_sentences: bool) -> list[str]:
    job = _Job(model, split_sentences)
    split = {text: job.parts_of(text) for text in dict.fromkeys(texts)}
    done = job.translate(part for parts in split.values() for part in parts if isinstance(part, Sentence))
    for kind, examples in job.problems.items():
        more = f" The same goes for {len(examples) - 1:,} more." if len(examples) > 1 else ""
        warnings.warn(f"{examples[0][:60]!r} {_PROBLEMS[kind]}.{more}", ZooWarning, stacklevel=3)
    return ["".join(part if isinstance(part, str) else done[part] for part in split[text]) for text in texts]


class _Job:
    """One call's work, and the problems that it meets."""

    def __init__(self, model: SentenceModel, split_sentences: bool) -> None:
        self.model = model
        self.language = language_code(model.source_language) if split_sentences else None
        self.problems: dict[str, list[str]] = collections.defaultdict(list)
        # A prefix counts too, and must leave room for some text.
        self.most_tokens = max(model.longest_source, model.count_tokens([""])[0] + 4)
        self._model_knows = functools.cache(model.knows)

    def knows(self, character: str) -> bool:
        """A typographer's apostrophe must not make a stranger of its word, so it is respelt if need be."""
        return character == "’" or character.isspace() or self._model_knows(character)

    def fits(self, sentence: Sentence) -> bool:
        sources = [attempt.source for attempt in sentence.attempts()]
        return max(self.model.count_tokens(sources)) <= self.most_tokens

    def parts_of(self, text: str) -> list[Part]:
        """The text's sentences, each short enough for the model, and the stretches between them."""
        if max(map(len, text.split("\n"))) > MAX_LINE_LENGTH:
            raise CorpusError(f"A line may have {MAX_LINE_LENGTH:,} characters at most: {text[:40]!r}...")
        parts: list[Part] = []
        for part in split_text(text, language=self.language, knows=self.knows):
            if isinstance(part, str):
                if any(letter.isalpha() and not self.knows(letter) for letter in part):
                    self.problems["foreign"].append(part)
                parts.append(part)
                continue
            pieces = list(cut_to_fit(part, self.fits))
            if len(pieces) > 1:
                self.problems["long"].append(part.text)
            parts += pieces
        return parts

    def translate(self, sentences: Iterable[Sentence]) -> dict[Sentence, str]:
        """Each round searches for the next attempt of every sentence that is not done yet."""
        waiting, done = {sentence: sentence.attempts() for sentence in sentences}, {}
        while waiting:
            attempts = [next(remaining) for remaining in waiting.values()]
            sources = list(dict.fromkeys(attempt.source for attempt in attempts))
            spelt = sources if self._model_knows("’") else [source.replace("’", "'") for source in sources]
            drafts = dict(zip(sources, self.model.drafts(spelt), strict=True))
            for attempt in attempts:
                if (result := self._finished(attempt, drafts[attempt.source])) is not None:
                    done[attempt.sentence] = result
                    del waiting[attempt.sentence]
        return done

    def _finished(self, attempt: Attempt, draft: Draft) -> str | None:
        """The sentence's translation with its spans put back, or None if it needs another attempt."""
        whole = one_line(draft.text).strip()
        text = without_loops(whole, attempt.source).strip()
        if (result := attempt.restore(text)) is None:
            return None
        if not any(map(str.isalnum, text)):
            self.problems["empty"].append(attempt.sentence.text)
            return attempt.sentence.text
        if text != whole:
            self.problems["loop"].append(attempt.sentence.text)
        elif draft.reached_limit:
            self.problems["limit"].append(attempt.sentence.text)
        return result
