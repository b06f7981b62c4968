"""What happens to a user's text around the model, the same for every engine."""

from collections.abc import Callable
from typing import Any

from zoo.tokenizers.strings import as_strings


def translate_text(text: Any, translate_sentences: Callable[[list[str]], list[str]]) -> Any:
    """One output for each input, in order. Blank lines stay as they are, and so do line breaks in a string."""
    texts, single = as_strings(text)
    lines = [item.split("\n") for item in texts]
    sentences = list(dict.fromkeys(line.strip() for item in lines for line in item if line.strip()))
    translations = dict(zip(sentences, translate_sentences(sentences), strict=True))

    def translated(line: str) -> str:
        sentence = line.strip()
        return line.replace(sentence, translations[sentence], 1) if sentence else line

    results = ["\n".join(map(translated, item)) for item in lines]
    return results[0] if single else results
