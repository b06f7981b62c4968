"""`translate`, around a function that stands in for a model."""

import re
import string
import types

from zoo.text.alignment import TokenAlignment
from zoo.text.glossary import as_glossary
from zoo.text.model import Draft
from zoo.text.plain_text import translate_texts


def translate(
    text, model, *, limit=False, most=256, split=True, tags=False, knows=string.printable.__contains__, glossary=None
):
    def search(lines):
        assert all(all(map(knows, line)) and 0 < len(line) < most for line in lines)
        return [Draft(model(line), limit) for line in lines]

    # One token for each character and one to end.
    sentence_model = types.SimpleNamespace(
        source_language="en",
        target_language=lambda line: "de",
        longest_source=most,
        knows=knows,
        leading_tag=lambda line: "".join(re.findall(r"^>>\w+<<", line)) if tags else "",
        count_tokens=lambda lines: [len(line) + 1 for line in lines],
        drafts=search,
        alignments=lambda lines, translations: list(map(TokenAlignment.by_spelling, lines, translations)),
    )
    (result,) = translate_texts(
        [text], sentence_model, split_sentences=split, glossary=as_glossary(glossary, "en", "de")
    )
    return result.text
