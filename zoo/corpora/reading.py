"""What a user says about how to read a corpus."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any, Self

from zoo.corpora.encodings import check_encoding
from zoo.errors import ConfigError
from zoo.messages import say

Pair = tuple[str, str]


@dataclasses.dataclass(frozen=True)
class Reading:
    """The options of `read_corpus`, checked."""

    languages: Pair | None = None
    columns: Pair | None = None
    encoding: str | None = None
    trees: bool | None = None
    quiet: bool = False
    texts_alone: bool = False
    audio: bool = False

    @classmethod
    def of(cls, *, languages: Any = None, columns: Any = None, encoding: str | None = None, **others: Any) -> Self:
        check_encoding(encoding)
        columns = _two("columns", columns, "1,2")
        if columns and columns[0].lower() == columns[1].lower():
            raise ConfigError(f"--columns takes a source and a target, as in --columns=1,2, not {','.join(columns)!r}.")
        return cls(_two("languages", languages, "en,de"), columns, encoding, **others)

    @property
    def has_one_language(self) -> bool:
        return self.languages is not None and self.languages[0].lower() == self.languages[1].lower()

    def for_recipe(self, recipe: Any) -> Self:
        """With a preset's task, and its languages unless others were given or it does not know its own."""
        of_recipe = (recipe.source_language, recipe.target_language)
        if recipe.task == "transcription":
            languages = self.languages or (None if "und" in of_recipe else of_recipe)
            return dataclasses.replace(self, languages=languages, audio=True)
        languages = self.languages or (None if "und" in of_recipe or of_recipe[0] == of_recipe[1] else of_recipe)
        kinds = {"trees": recipe.task == "parsing", "texts_alone": recipe.task == "language_modelling"}
        return dataclasses.replace(self, languages=languages, **kinds)


def announced(pairs: Iterator[Pair], name: str, source: str, target: str, reading: Reading) -> Iterator[Pair]:
    """The same pairs. With the first, it says which part of the file became which side."""
    for first in pairs:
        if not reading.quiet:
            say(
                f"{name}: the source is {source}, and the target {target}. First: {first[0][:60]!r} → {first[1][:60]!r}"
            )
        yield first
        yield from pairs


def _two(name: str, value: str | Sequence[Any] | None, example: str) -> Pair | None:
    if value is None:
        return None
    parts = [str(part).strip() for part in (value.split(",") if isinstance(value, str) else value)]
    if len(parts) != 2 or not all(parts):
        raise ConfigError(f"--{name} takes a source and a target, as in --{name}={example}, not {','.join(parts)!r}.")
    return parts[0], parts[1]
