"""From lines of text to an engine's ids, and back."""

import dataclasses
from typing import Any

from zoo.decoding.engine import Engine, Finished
from zoo.sequences import Ids
from zoo.settings.recipe import Recipe
from zoo.text.translating import Draft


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
        return sources, [min([len(ids) + self.recipe.extra_length, *bounds]) for ids in sources]

    def search(self, lines: list[str], n_best: int = 1) -> list[list[Finished]]:
        sources, limits = self.encode(lines)
        return self.engine.search(sources, limits, self.recipe, n_best)

    def drafts(self, lines: list[str]) -> list[Draft]:
        tokenizer = self.preprocessor.tokenizer
        best = [hypotheses[0].ids for hypotheses in self.search(lines)]
        texts = tokenizer.decode(best)
        return [Draft(text, ids[-1] != tokenizer.end_token_id) for text, ids in zip(texts, best, strict=True)]

    def count_tokens(self, lines: list[str]) -> list[int]:
        return [len(ids) for ids in self.preprocessor.encode_sources(lines)]

    def knows(self, character: str) -> bool:
        return self.preprocessor.tokenizer.knows(character)

    @property
    def source_language(self) -> str:
        return self.recipe.source_language

    @property
    def longest_source(self) -> int:
        if self.engine.length_limit is None:
            return self.recipe.max_length
        # Positions bound the translation too, and that may be the longer side.
        return min(self.recipe.max_length, self.engine.length_limit * 2 // 3)
