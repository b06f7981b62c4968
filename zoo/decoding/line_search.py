"""From lines of text to an engine's ids, and back."""

import dataclasses
from typing import Any

from zoo.decoding.engine import Engine, Finished
from zoo.decoding.work import check_work
from zoo.languages import language_code, target_language_of
from zoo.sequences import Ids
from zoo.settings.recipe import Recipe
from zoo.text.gaps import restore_letters
from zoo.text.model import Draft


@dataclasses.dataclass(frozen=True)
class LineSearch:
    """One call's search over lines that are taken as they are. It is the `SentenceModel` that `zoo.text` asks for.

    `most_tokens` bounds every translation, beside the recipe's and the engine's own limits.
    """

    engine: Engine
    preprocessor: Any
    recipe: Recipe
    most_tokens: int | None = None

    def encode(self, lines: list[str]) -> tuple[Ids, list[int]]:
        """Each line's ids, and the most tokens that its translation may have."""
        sources = self.preprocessor.encode_sources(lines)
        self.engine.check_length(max(map(len, sources), default=0))
        bounds = [bound for bound in (self.engine.length_limit, self.most_tokens) if bound is not None]
        limits = [min([len(ids) + self.recipe.extra_length, *bounds]) for ids in sources]
        check_work(self.engine.architecture, lines, list(map(len, sources)), limits, beams=self.recipe.beam_size)
        return sources, limits

    def search(self, lines: list[str], n_best: int = 1) -> list[list[Finished]]:
        sources, limits = self.encode(lines)
        return self.engine.search(sources, limits, self.recipe, n_best, self.preprocessor.start_ids(target=True))

    def texts(self, lines: list[str], translations: Ids) -> list[str]:
        """The text of each line's translation, with the letters for which the model wrote its unknown token."""
        texts = [self.preprocessor.text_of(ids, line) for ids, line in zip(translations, lines, strict=True)]
        unknown = self.preprocessor.tokenizer.unknown_token_id
        rows = [row for row, ids in enumerate(translations) if unknown in ids]
        restored = restore_letters([lines[row] for row in rows], [texts[row] for row in rows], self)
        for row, text in zip(rows, restored, strict=True):
            texts[row] = text
        return texts

    def drafts(self, lines: list[str]) -> list[Draft]:
        best, end = [hypotheses[0].ids for hypotheses in self.search(lines)], self.preprocessor.tokenizer.end_token_id
        return [Draft(text, ids[-1] != end) for text, ids in zip(self.texts(lines, best), best, strict=True)]

    def log_probs(self, lines: list[str], translations: list[str]) -> list[float]:
        sources, targets = self.preprocessor.encode_pairs(lines, translations)
        return self.engine.log_probs(sources, [ids[: self.engine.length_limit] for ids in targets])

    def count_tokens(self, lines: list[str]) -> list[int]:
        return [len(ids) for ids in self.preprocessor.encode_sources(lines)]

    def knows(self, character: str) -> bool:
        return self.preprocessor.tokenizer.knows(character)

    def writes(self, character: str) -> bool:
        return not self.preprocessor.tokenizer.unknown_characters(character, target=True)

    def leading_tag(self, line: str) -> str:
        return self.preprocessor.tokenizer.leading_tag(line)

    @property
    def source_language(self) -> str:
        return language_code(self.recipe.source_language)

    def target_language(self, line: str) -> str:
        return target_language_of(
            self.leading_tag(line) or self.preprocessor.source_prefix, self.recipe.target_language
        )

    @property
    def longest_source(self) -> int:
        if self.engine.length_limit is None:
            return self.recipe.max_length
        # Positions bound the translation too, and that may be the longer side.
        return min(self.recipe.max_length, self.engine.length_limit * 2 // 3)
