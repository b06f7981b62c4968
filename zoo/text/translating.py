"""One output for each input, with nothing lost silently."""

import collections
import warnings

from zoo.corpora.lines import MAX_LINE_LENGTH
from zoo.errors import CorpusError, ZooWarning
from zoo.text import typography
from zoo.text.model import SentenceModel
from zoo.text.rounds import Outcome, Rounds
from zoo.text.sentence import Sentence
from zoo.text.splitting import Part, cut_to_fit, split_text

_PROBLEMS = {
    "long": "was too long for the model, and was translated in parts",
    "limit": "reached the length limit, so its translation is cut short",
    "loop": "made the model loop, so its translation is cut short",
    "foreign": "has no word in letters that the model knows, and is left as it was",
    "empty": "got no words from the model, and is left as it was",
}


def translate_texts(texts: list[str], model: SentenceModel, *, split_sentences: bool) -> list[str]:
    job = _Job(model, split_sentences)
    split = {text: job.parts_of(text) for text in dict.fromkeys(texts)}
    outcomes = job.rounds.translate(part for parts in split.values() for part in parts if isinstance(part, Sentence))
    for sentence, outcome in outcomes.items():
        if outcome.problem:
            job.problems[outcome.problem].append(sentence.text)
        if outcome.lost_numbers:  # one warning each, as each needs a look
            numbers = " and ".join(dict.fromkeys(outcome.lost_numbers))
            message = f"The translation of {sentence.text[:60]!r} lacks {numbers}, or has another number for it."
            warnings.warn(message, ZooWarning, stacklevel=3)
    for kind, examples in job.problems.items():
        more = f" The same goes for {len(examples) - 1:,} more." if len(examples) > 1 else ""
        warnings.warn(f"{examples[0][:60]!r} {_PROBLEMS[kind]}.{more}", ZooWarning, stacklevel=3)
    return [_joined(split[text], outcomes) for text in texts]


def _joined(parts: list[Part], outcomes: dict[Sentence, Outcome]) -> str:
    pieces, gap, previous = [], "", None
    for part in parts:
        if isinstance(part, str):
            gap += part
            continue
        if previous:
            was_unspaced = typography.is_unspaced(previous.blanked(" ", " "))
            gap = typography.respaced(gap, was_unspaced=was_unspaced, is_now_unspaced=outcomes[previous].is_unspaced)
        pieces += [gap, outcomes[part].text]
        gap, previous = "", part
    return "".join([*pieces, gap])


class _Job:
    """One call's sentences, and the problems that they meet."""

    def __init__(self, model: SentenceModel, split_sentences: bool) -> None:
        self.model, self.rounds = model, Rounds(model)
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
        for part in split_text(text, language=self.language, knows=self.knows, leading_tag=self.model.leading_tag):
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
