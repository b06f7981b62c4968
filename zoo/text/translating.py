"""One output for each input, with nothing lost silently."""

import collections
import dataclasses
import itertools
import warnings
from typing import NamedTuple

from zoo.corpora.lines import MAX_LINE_LENGTH
from zoo.errors import CorpusError, ZooWarning
from zoo.text import typography
from zoo.text.glossary import Glossary
from zoo.text.model import SentenceModel
from zoo.text.rounds import Outcome, Rounds
from zoo.text.sentence import Sentence
from zoo.text.splitting import Part, cut_to_fit, split_text
from zoo.text.terms import warn_of_lost_terms

_PROBLEMS = {
    "long": "was too long for the model, and was translated in parts",
    "limit": "reached the length limit, so its translation is cut short",
    "loop": "made the model loop, so its translation is cut short",
    "foreign": "has no word in letters that the model knows, and is left as it was",
    "empty": "got no words from the model, and is left as it was",
}


class Translated(NamedTuple):
    """A sentence, and where it starts in its text and in the translation."""

    source: str
    outcome: Outcome
    source_start: int
    start: int


class Translation(NamedTuple):
    source: str
    text: str
    sentences: list[Translated]


def translate_texts(
    texts: list[str],
    model: SentenceModel,
    *,
    split_sentences: bool = True,
    glossary: Glossary | None = None,
    each_anew: bool = False,
    warn: bool = True,
) -> list[Translation]:
    """Equal sentences are translated once, unless `each_anew` says that the model draws at random."""
    job = _Job(model, split_sentences, glossary or Glossary())
    known = {text: job.parts_of(text) for text in dict.fromkeys(texts)}
    split = [known[text] for text in texts]
    if each_anew:
        copies = itertools.count()
        split = [
            [part if isinstance(part, str) else dataclasses.replace(part, copy=next(copies)) for part in parts]
            for parts in split
        ]
    outcomes = job.rounds.translate(part for parts in split for part in parts if isinstance(part, Sentence))
    if warn:
        job.warn(outcomes)
    return [_joined(parts, outcomes) for parts in split]


def _joined(parts: list[Part], outcomes: dict[Sentence, Outcome]) -> Translation:
    source, text, gap, sentences, previous = "", "", "", [], None
    for part in parts:
        if isinstance(part, str):
            source += part
            gap += part
            continue
        if previous:
            was_unspaced = typography.is_unspaced(previous.blanked(" ", " "))
            gap = typography.respaced(gap, was_unspaced=was_unspaced, is_now_unspaced=outcomes[previous].is_unspaced)
        sentences.append(Translated(part.text, outcomes[part], len(source), len(text) + len(gap)))
        source += part.text
        text += gap + outcomes[part].text
        gap, previous = "", part
    return Translation(source, text + gap, sentences)


class _Job:
    """One call's sentences, and the problems that they meet."""

    def __init__(self, model: SentenceModel, split_sentences: bool, glossary: Glossary) -> None:
        self.model, self.glossary, self.rounds = model, glossary, Rounds(model, glossary)
        self.language = model.source_language if split_sentences else None
        self.problems: dict[str, list[str]] = collections.defaultdict(list)
        # A prefix and a tag count too, and must leave room for some text.
        self.most_tokens = max(model.longest_source, model.count_tokens([""])[0] + 5)

    def knows(self, character: str) -> bool:
        return character in typography.RESPELT or character.isspace() or self.rounds.knows(character)

    def fits(self, sentence: Sentence) -> bool:
        return max(self.model.count_tokens(self.rounds.lines(sentence))) <= self.most_tokens

    def parts_of(self, text: str) -> list[Part]:
        """The text's sentences, each short enough for the model, and the stretches between them."""
        if max(map(len, text.split("\n"))) > MAX_LINE_LENGTH:
            raise CorpusError(f"A line may have {MAX_LINE_LENGTH:,} characters at most: {text[:40]!r}...")
        parts: list[Part] = []
        for part in split_text(
            text, language=self.language, knows=self.knows, leading_tag=self.model.leading_tag, glossary=self.glossary
        ):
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

    def warn(self, outcomes: dict[Sentence, Outcome]) -> None:
        for sentence, outcome in outcomes.items():
            if outcome.problem:
                self.problems[outcome.problem].append(sentence.text)
            if outcome.lost_numbers:  # one warning each, as each needs a look
                numbers = " and ".join(dict.fromkeys(outcome.lost_numbers))
                message = f"The translation of {sentence.text[:60]!r} lacks {numbers}, or has another number for it."
                warnings.warn(message, ZooWarning, stacklevel=5)
        warn_of_lost_terms((sentence.text, outcome.draft) for sentence, outcome in outcomes.items())
        for kind, examples in self.problems.items():
            more = f" The same goes for {len(examples) - 1:,} more." if len(examples) > 1 else ""
            warnings.warn(f"{examples[0][:60]!r} {_PROBLEMS[kind]}.{more}", ZooWarning, stacklevel=5)
