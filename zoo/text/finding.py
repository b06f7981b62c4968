"""Finds the codes in prose. The rule: what is not spelt as words are spelt is a code, and is kept."""

import dataclasses
import functools
import unicodedata
from collections.abc import Callable, Iterator

import regex

from zoo.text.segment import MARKER, Code, Role, Segment
from zoo.text.syntaxes import SYNTAXES, UNNAMED, Syntax
from zoo.text.typography import without_typesetting

# The name of a code that is in no syntax of the table.
UNKNOWN = "unknown"
# Only scripts with case have a part in a token, since the others put no space between a code and a word.
_TOKEN = regex.compile(r"(?:--+|\.{3,})(*SKIP)(*FAIL)|(?:(?!--|\.{3})[\p{Cased}\p{M}\d!-~’])+")
_OPENERS, _CLOSERS = "\"'’([,;:!?", "\"'’)].,;:!?"
_CLOSING = regex.compile(r"""[)\]"']*""")
_ORDINARY = regex.compile(
    r"""(?:-|[.*](?=\p{Lu}\p{Ll}))?(?P<part>
            (?:\p{L}\.)++(?:\p{L}\b)? | \p{Lu}\p{Ll}\.\p{Lu}\b                  # U.S., Ph.D
          | (?:\p{Lu}{0,3}\$|[\#~+]|No\.)?\d++(?:[.,:h]\d++)*+[%+]?+(?:[ap]\.m|\p{L}*+)  # 19th, $5m, 14h30
          | [\p{L}\p{M}]++(?:\((?:e?[snr]|e)\b|[:*]in(?:nen)?\b)?                 # words, file(s
        )(?:(?:\.?[-/'’`,;!?")\]]++(?:\.(?=\p{Lu}))?|:(?=\p{Lu}\p{Ll}))(?&part))*+[-*]?""",
    regex.VERBOSE,
)
_WITH_ENDING = regex.compile(r"(.+)['’]s|([\p{L}\d]++)-\p{Ll}{4,}")  # G20's, CO2-neutral
# A model may copy such a name, and then makes better sense of it than of a stand-in.
_READABLE = regex.compile(r"[\p{L}\d][\p{L}\d.&+/-]{0,19}")
_COUNT = regex.compile(r"(?i)%[^%]*[dfiun]|[{%:].{0,60}(?:count|num|total|amount|\bn\b).*")
_UNNAMED = regex.compile(UNNAMED, regex.VERBOSE)
_PROSE = regex.compile(f"(?:(?!{MARKER.pattern}).)+", regex.DOTALL)
_EMOJI = regex.compile(r"[\p{Extended_Pictographic}\p{Regional_Indicator}\p{Emoji_Modifier}\u20e3]")
_NUMBER_BEFORE, _NUMBER_AFTER = regex.compile(r"(?r)(?:\d[.,]?)*\d"), regex.compile(r"\d(?:[.,]?\d)*|(?<=°)[CF]\b")
_START_OF_WORD, _REST_OF_WORD = regex.compile(r"(?r)[\p{Cased}\p{M}\d]*"), regex.compile(r"[\p{Cased}\p{M}\d]*")


def with_codes_found(segment: Segment, declared: tuple[Syntax, ...] = (), further: tuple[Syntax, ...] = ()) -> Segment:
    """With the codes of the `declared` syntaxes, the table's and the `further` ones; then all unknown codes."""
    if segment.has_words:
        segment = segment.with_text(without_typesetting(segment.text))
    found = list(_known_codes(segment.text, declared + SYNTAXES + further))
    segment = segment.with_codes((start, end, code) for start, end, code, _ in found)
    segment = segment.with_codes(_unknown_codes(segment.text))

    syntaxes_found = {syntax for *_, syntax in found}
    used = [*declared, *(syntax for syntax in SYNTAXES + further if syntax in syntaxes_found)]
    # What the source has bare in its prose has no meaning there.
    escapes = [
        escape
        for syntax in used
        for escape in syntax.escapes
        if syntax in declared or not regex.search(escape[0], segment.text)
    ]
    first_of_each = {pattern: next(new for old, new in escapes if old == pattern) for pattern, _ in escapes}
    # An escape such as `%%` begins no code.
    grammar = [f"{regex.escape(new)}(*SKIP)(*FAIL)" for new in first_of_each.values() if new == new[0] * 2]
    grammar += [syntax.pattern for syntax in used if syntax.role == "word" and not syntax.is_harmless]
    return dataclasses.replace(segment, escapes=tuple(first_of_each.items()), grammar="|".join(grammar))


@functools.cache
def _any_of(syntaxes: tuple[Syntax, ...]) -> regex.Pattern[str]:
    rows = (f"(?P<row{number}>{syntax.pattern})" for number, syntax in enumerate(syntaxes))
    return regex.compile("|".join(rows), regex.VERBOSE | regex.DOTALL)


def _known_codes(text: str, syntaxes: tuple[Syntax, ...]) -> Iterator[tuple[int, int, Code, Syntax]]:
    pattern, closed = _any_of(syntaxes), {name.lower() for name in regex.findall(r"[<\[]/([\w:.-]+)", text)}
    opened: set[str] = set()
    for match in (found for prose in _PROSE.finditer(text) for found in pattern.finditer(text, *prose.span())):
        syntax = next(candidate for row, candidate in enumerate(syntaxes) if match[f"row{row}"])
        start, end = match.span()
        role, name = syntax.role, (match["name"] or "").lower()
        if syntax.name == "emphasis":  # the same mark opens and closes
            role = "close" if name in opened else role
            opened = opened - {name} if role == "close" else opened | {name}
        elif role == "open" and name and name not in closed and _stands_apart(text, start, end):
            role = "word"  # as in "Press <sprite=3> to go on"
        elif role == "word" and _COUNT.fullmatch(match[0]):
            role = "number"
        keeps_order = syntax.name == "Lisp's directive" or bool(_UNNAMED.search(match[0]))
        shown = match[0] if syntax.is_harmless and _READABLE.fullmatch(match[0]) else ""
        yield start, end, Code(match[0], role, f"{syntax.name} {name}".strip(), keeps_order, shown), syntax


def _stands_apart(text: str, start: int, end: int) -> bool:
    return not text[start - 1 : start].strip() and text[end : end + 1] in " .,;:!?"


def _unknown_codes(text: str) -> Iterator[tuple[int, int, Code]]:
    for token in _TOKEN.finditer(text):
        start = token.end() - len(token[0].lstrip(_OPENERS))
        core = text[start : token.end()].rstrip(_CLOSERS)
        if not any(map(str.isalpha, core)) or _ORDINARY.fullmatch(core):
            continue
        if ending := _WITH_ENDING.fullmatch(core):
            core = ending[1] or ending[2]
        # It takes back what closes its own brackets and quotes.
        unclosed = sum(map(core.count, "([")) - sum(map(core.count, ")]"))
        unclosed += sum(core.count(quote) % 2 for quote in "\"'")
        end = start + len(core)
        end = _CLOSING.match(text, end, end + max(unclosed, 0)).end()
        if start > token.start() and text[start - 1] + text[end : end + 1] == "[]":
            start, end = start - 1, end + 1
        found = text[start:end]
        shown = found if _READABLE.fullmatch(found) else ""
        yield start, end, Code(found, "word", UNKNOWN, bool(_UNNAMED.search(found)), shown)


def unreadable(segment: Segment, knows: Callable[[str], bool]) -> Iterator[tuple[int, int, Role]]:
    """Emoji, and whatever holds a character that the model does not know."""
    text, end = segment.masked("\n", "\n"), 0
    if not _EMOJI.search(text) and all(map(knows, set(text))):
        return
    for match in regex.finditer(r"\X", text):
        cluster = unicodedata.normalize("NFC", match[0])
        is_emoji = bool(_EMOJI.search(cluster))
        if match.start() < end or (not is_emoji and all(map(knows, cluster))):
            continue
        if is_emoji or cluster in "()[]":
            end = match.end()
            yield match.start(), end, "mark"
        elif cluster[0].isalnum():
            start, end = (
                _START_OF_WORD.match(text, end, match.start()).start(),
                _REST_OF_WORD.match(text, match.end()).end(),
            )
            yield start, end, "word" if any(map(str.isalpha, text[start:end])) else "number"
        else:  # a sign or a unit must stay with its number
            before, after = _NUMBER_BEFORE.match(text, end, match.start()), _NUMBER_AFTER.match(text, match.end())
            end = (after or match).end()
            yield (before or match).start(), end, "number" if before or after else "mark"
