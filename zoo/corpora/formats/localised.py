"""What PO and XLIFF files share as corpora: a direction of their own."""

from collections.abc import Iterable, Iterator

from zoo.corpora.lines import one_line
from zoo.corpora.reading import Pair, Reading, announced
from zoo.errors import CorpusError
from zoo.languages import declared_language, language_code


def turned(
    pairs: Iterable[Pair], declared: tuple[str | None, str | None], name: str, reading: Reading
) -> Iterator[Pair]:
    """The pairs, each on one line, in the direction that is asked for. `declared` has the file's languages."""
    if reading.columns:
        raise CorpusError(f"{name} has no columns; choose its sides with --languages.")
    declared = declared_language(declared[0]), declared_language(declared[1])

    def fits(languages: Pair) -> bool:
        return all(
            not one or language_code(one) == language_code(other)
            for one, other in zip(declared, languages, strict=True)
        )

    lines = ((one_line(source).strip(), one_line(target).strip()) for source, target in pairs)
    if not reading.languages or fits(reading.languages):
        return announced(lines, name, "the original", "its translation", reading)
    if fits(reading.languages[::-1]):
        return announced(
            ((target, source) for source, target in lines), name, "the translation", "its original", reading
        )
    original, translation = declared[0] or "an original", declared[1] or "a language that it does not name"
    raise CorpusError(
        f"{name} is {original} translated into {translation}, "
        f"not {' and '.join(reading.languages)}; choose with --languages."
    )
