"""Tags that hold words, as HTML's, XML's and Markdown's do: which two make a pair, and where it goes."""

import bisect
import dataclasses
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import regex

from zoo.text.alignment import best_run
from zoo.text.sentence import Edit
from zoo.text.spans import TAG, Span
from zoo.text.stretches import Stretch, overlaps

_NAME = regex.compile(r"</?([^\s/>]+)")
_BLOCK = regex.compile(r"(?i)</?(?:p|div|[uod]l|li|d[td]|t[rdh]|table|h[1-6]|blockquote|title|option)[\s>]")


@dataclasses.dataclass
class Pair:
    """Two tags, the pairs between them, and once it is placed, the stretch of the translation that it holds."""

    opening: Span
    closing: Span
    inner: list["Pair"]
    place: Stretch = (0, 0)

    def holds(self, span: Span) -> bool:
        return self.opening.end <= span.start and span.end <= self.closing.start

    def with_inner(self) -> Iterator["Pair"]:
        yield self
        for pair in self.inner:
            yield from pair.with_inner()


def tags_in(text: str, spans: Iterable[Span]) -> list[Span]:
    """Each tag by itself, as one span may hold several."""
    return [
        Span(match.start(), match.end(), False)
        for span in spans
        if not span.noun
        for match in TAG.finditer(text, span.start, span.end)
    ]


def block_ends(text: str, spans: Iterable[Span]) -> list[int]:
    """Where each tag such as `<li>` ends, which no sentence runs across."""
    return [tag.end for tag in tags_in(text, spans) if _BLOCK.match(text, tag.start)]


def has_far_partner(text: str, tag: Span) -> bool:
    """Whether a tag that is in no pair still opens or closes something, perhaps in another sentence."""
    return any(meaning_of(text[tag.start : tag.end])[1:])


def pairs_of(text: str, spans: Iterable[Span], *, deepest: int = 50) -> list[Pair]:
    """The outermost pairs. Tags without a partner, or around no word, are in none."""
    spans = list(spans)
    is_protected = np.zeros(len(text), bool)
    for span in spans:
        is_protected[span.start : span.end] = not span.noun
    words_before = np.cumsum([0, *(np.array(list(map(str.isalnum, text)), bool) & ~is_protected)])

    opened: list[tuple[str, Span]] = []
    done: list[Pair] = []
    for tag in tags_in(text, spans):
        name, may_open, may_close = meaning_of(text[tag.start : tag.end])
        names = [own for own, _ in opened]
        if may_close and name in names:
            depth = len(names) - 1 - names[::-1].index(name)
            opening = opened[depth][1]
            del opened[depth:]
            if words_before[tag.start] > words_before[opening.end]:
                first = bisect.bisect(done, opening, key=lambda pair: pair.opening)
                done[first:] = [Pair(opening, tag, done[first:])]
        elif may_open and len(opened) < deepest:
            opened.append((name, tag))
    return done


def meaning_of(tag: str) -> tuple[str, bool, bool]:
    """A tag's name, and whether it can open and close."""
    if tag.startswith("<"):
        return _NAME.match(tag)[1].lower(), not tag.startswith("</") and not tag.endswith("/>"), tag.startswith("</")
    if tag.startswith(("[", "![", "]")):
        return "[", not tag.startswith("]"), tag.startswith("]")
    return tag, True, True


def closed_gaps(text: str, pairs: list[Pair], translation: str) -> Iterator[Edit]:
    """A tag inside a word, as in H<sub>2</sub>O, was shown as a space. Where the parts were copied, that goes again."""
    for pair in (own for outer in pairs for own in outer.with_inner()):
        start, end = pair.place
        before = regex.search(r"(?r)\w+$", text, endpos=pair.opening.start)
        after = regex.match(r"\w+", text, pos=pair.closing.end)
        if before and text[pair.opening.end].isalnum() and translation.endswith(f"{before[0]} ", 0, start):
            yield start - 1, start, ""
        if after and text[pair.closing.start - 1].isalnum() and regex.match(rf" {after[0]}\b", translation, pos=end):
            yield end, end + 1, ""


@dataclasses.dataclass(frozen=True)
class Placer:
    """Gives each pair the run of words that translates its own, inside its parent's and apart from its siblings'.

    Args:
        holdings: For each opening tag, which of the source's words its pair holds.
        words: The translation's.
        is_word, is_source_word: False at punctuation, which ends a run only if it ended the source's.
    """

    strengths: np.ndarray
    holdings: dict[Span, np.ndarray]
    words: list[Stretch]
    is_word: np.ndarray
    is_source_word: np.ndarray

    def place(self, pairs: list[Pair], room: Stretch, walls: Sequence[tuple[Span, int]] = ()) -> None:
        """No pair crosses one of the `walls`, which are tags with their places in the translation."""
        is_free, rooms = np.ones(len(self.words), bool), {}
        for pair in pairs:
            start = max((at for tag, at in walls if tag < pair.opening), default=room[0])
            rooms[pair.opening] = start, min((at for tag, at in walls if tag > pair.closing), default=room[1])

        def best(pair: Pair) -> tuple[float, range]:
            return self._best_run(pair, is_free & overlaps([rooms[pair.opening]], self.words)[0])

        for pair in sorted(pairs, key=lambda pair: -best(pair)[0]):  # the surest chooses first
            (_, run), (_, end) = best(pair), rooms[pair.opening]
            pair.place = (self.words[run[0]][0], self.words[run[-1]][1]) if run else (end, end)
            is_free[run] = False
            self.place(pair.inner, pair.place)

    def _best_run(self, pair: Pair, is_free: np.ndarray) -> tuple[float, range]:
        rows = self.holdings[pair.opening]
        own = self.is_source_word[rows]
        return best_run(self.strengths, rows, is_free, self.is_word | (not own[:1].all() or not own[-1:].all()))


def nested_edits(text: str, pairs: list[Pair], loose: list[tuple[Span, Edit]], room: Stretch) -> list[Edit]:
    """The placed pairs' tags and the other insertions, in order. Each stays within the same pairs as in `text`."""
    groups: list[tuple[Stretch, Span, list[Edit]]] = []
    for span, (start, end, content) in loose:
        if any(pair.holds(span) for pair in pairs):
            continue
        at = min(max(start, room[0]), room[1])
        for pair in pairs:
            first, last = pair.place
            if first < at < last:
                at = first if span < pair.opening else last
        # Any space that it replaces goes by an edit of its own, so that the insertions at one place keep their order.
        removals = [(start, end, "")] if at == start < end else []
        groups.append(((at, at), span, [(at, at, content), *removals]))
    for pair in pairs:
        (start, end), own = pair.place, [(span, edit) for span, edit in loose if pair.holds(span)]
        opening, closing = (text[tag.start : tag.end] for tag in (pair.opening, pair.closing))
        inner = nested_edits(text, pair.inner, own, pair.place)
        groups.append((pair.place, pair.opening, [(start, start, opening), *inner, (end, end, closing)]))
    return [edit for _, _, edits in sorted(groups) for edit in edits]
