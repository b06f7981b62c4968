"""One output for each input, with nothing lost silently."""

import collections
import functools
import warnings
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from zoo.data.formats.sides import language_code
from zoo.data.lines import MAX_LINE_LENGTH, one_line
from zoo.errors import CorpusError, ZooWarning
from zoo.text.loops import without_loops
from zoo.text.sentence import Sentence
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


def translate_texts(
    texts: list[str],
    search: Callable[[list[str]], list[Draft]],
    *,
    preprocessor: Any,
    recipe: Any,
    length_limit: int | None,
    split_sentences: bool,
) -> list[str]:
    """`length_limit` is the last position that the engine can express, if there is one."""
    problems: dict[str, list[str]] = collections.defaultdict(list)
    knows = functools.cache(lambda character: character.isspace() or preprocessor.tokenizer.knows(character))
    # A typographer's apostrophe must not make a stranger of its word.
    plain = str.maketrans({} if knows("’") else {"’": "'"})
    language = language_code(recipe.source_language) if split_sentences else None
    # Positions bound the translation too, and that may be the longer side.
    most = min(recipe.max_length, (length_limit or 2 * recipe.max_length) * 2 // 3)
    most = max(most, len(preprocessor.encode_sources([""])[0]) + 4)

    def fits(sentence: Sentence) -> bool:
        sources = [attempt.source for attempt in sentence.attempts()]
        return max(map(len, preprocessor.encode_sources(sources))) <= most

    def parts_of(text: str) -> list[Part]:
        if max(map(len, text.split("\n"))) > MAX_LINE_LENGTH:
            raise CorpusError(f"A line may have {MAX_LINE_LENGTH:,} characters at most: {text[:40]!r}...")
        parts: list[Part] = []
        for part in split_text(text, language=language, knows=lambda character: character == "’" or knows(character)):
            pieces = [part] if isinstance(part, str) else list(cut_to_fit(part, fits))
            if len(pieces) > 1 and isinstance(part, Sentence):
                problems["long"].append(part.text)
            if isinstance(part, str) and any(letter.isalpha() and not knows(letter) for letter in part):
                problems["foreign"].append(part)
            parts += pieces
        return parts

    split = {text: parts_of(text) for text in dict.fromkeys(texts)}
    sentences = (part for parts in split.values() for part in parts if isinstance(part, Sentence))
    done = _translated(sentences, lambda sources: search([source.translate(plain) for source in sources]), problems)
    for kind, examples in problems.items():
        more = f" The same goes for {len(examples) - 1:,} more." if len(examples) > 1 else ""
        warnings.warn(f"{examples[0][:60]!r} {_PROBLEMS[kind]}.{more}", ZooWarning, stacklevel=4)
    return ["".join(part if isinstance(part, str) else done[part] for part in split[text]) for text in texts]


def _translated(
    sentences: Iterable[Sentence], search: Callable[[list[str]], list[Draft]], problems: dict[str, list[str]]
) -> dict[Sentence, str]:
    """Each round searches for the next attempt of every sentence that is not done yet."""
    waiting, done = {sentence: sentence.attempts() for sentence in sentences}, {}
    while waiting:
        attempts = [next(remaining) for remaining in waiting.values()]
        sources = list(dict.fromkeys(attempt.source for attempt in attempts))
        drafts = dict(zip(sources, search(sources), strict=True))
        for attempt in attempts:
            sentence, draft = attempt.sentence, drafts[attempt.source]
            whole = one_line(draft.text).strip()
            text = without_loops(whole, attempt.source).strip()
            problem = "loop" if text != whole else "limit" if draft.reached_limit else None
            if (result := attempt.restore(text)) is None:
                continue
            if not any(map(str.isalnum, text)):
                result, problem = sentence.text, "empty"
            if problem:
                problems[problem].append(sentence.text)
            done[sentence] = result
            del waiting[sentence]
    return done
