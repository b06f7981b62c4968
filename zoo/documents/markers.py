"""Shows a segment to a translator as one line, with a marker for each code, and reads its answer."""

import collections
import itertools
import warnings

import regex

from zoo.documents.breaks import with_breaks
from zoo.documents.parts import Code, Piece, Segment, plain_text, with_text_joined
from zoo.errors import ZooWarning

# `translate` moves these as tags and placeholders; it takes `{1}` for a number, and `{x1}` for a name.
_MARKER = regex.compile(r"(</?g\d+>|<x\d+/>|\{x?\d+\})", regex.IGNORECASE)
_CONTROL = regex.compile(r"[\p{Cc}\p{Cs}\u2028\u2029\ufffe\uffff]+")


class MarkedLine:
    """`text` is what the translator sees."""

    def __init__(self, segment: Segment) -> None:
        self._pieces = segment.pieces
        codes = [piece for piece in segment.pieces if isinstance(piece, Code) and piece.role != "break"]
        self._openings = _openings(codes)
        self._markers = _markers(codes, self._openings)
        line = "".join(piece if isinstance(piece, str) else self._markers.get(piece, " ") for piece in segment.pieces)
        self.text = line.strip()
        self._before, self._after = line[: len(line) - len(line.lstrip())], line[len(line.rstrip()) :]

    @property
    def has_words(self) -> bool:
        return any(map(str.isalpha, plain_text(self._pieces)))

    def pieces_of(self, translation: str) -> list[Piece]:
        """Every code is there once, and all else is text, whatever the translator did."""
        translation = _CONTROL.sub(" ", translation).strip()
        if self._markers and "&amp;" not in self.text:  # `translate` took our markers for HTML
            translation = translation.replace("&amp;", "&")
        codes = {marker: code for code, marker in self._markers.items()}
        pieces: list[Piece] = [codes.get(part.lower(), part) for part in _MARKER.split(translation)]
        if not self._is_whole(pieces):
            self._warn("lost or muddled some markup, which now stands at its ends")
            pieces = self._with_codes_at_the_ends(pieces)
        pieces = with_breaks(with_text_joined(self._in_order(pieces)), self._pieces)
        return with_text_joined([self._before, *pieces, self._after])

    def _is_whole(self, pieces: list[Piece]) -> bool:
        codes = [piece for piece in pieces if isinstance(piece, Code)]
        if not (len(codes) == len(set(codes)) == len(self._markers) and _openings(codes) == self._openings):
            return False
        return _loose_ends(codes, self._openings) == _loose_ends(list(self._markers), self._openings)

    def _with_codes_at_the_ends(self, pieces: list[Piece]) -> list[Piece]:
        is_code = self._markers.__contains__
        leading = list(itertools.takewhile(is_code, self._pieces))
        return [*leading, plain_text(pieces), *list(self._markers)[len(leading) :]]

    def _in_order(self, pieces: list[Piece]) -> list[Piece]:
        own = (code for code in self._markers if code.keeps_order)
        ordered = [next(own) if isinstance(piece, Code) and piece.keeps_order else piece for piece in pieces]
        if ordered != pieces:
            self._warn("needs its placeholders in another order, but they have no names, and so keep theirs")
        return ordered

    def _warn(self, fault: str) -> None:
        warnings.warn(f"The translation of {plain_text(self._pieces)[:60]!r} {fault}.", ZooWarning, stacklevel=2)


def _openings(codes: list[Code]) -> dict[Code, Code]:
    """For each code that closes a pair, the one that opens it."""
    opened: list[Code] = []
    counts: collections.Counter[str] = collections.Counter()
    openings = {}
    for code in codes:
        if code.closes and counts[code.name]:
            while (opening := opened.pop()).name != code.name:
                counts[opening.name] -= 1
            counts[code.name] -= 1
            openings[code] = opening
        elif code.opens:
            opened.append(code)
            counts[code.name] += 1
    return openings


def _loose_ends(codes: list[Code], openings: dict[Code, Code]) -> list[tuple[Code, int]]:
    """The codes whose partners are in other segments, each with the number of pairs around it."""
    with_partner, depth, loose = set(openings.values()), 0, []
    for code in codes:
        depth += (code in with_partner) - (code in openings)
        if (code.opens or code.closes) and code not in with_partner and code not in openings:
            loose.append((code, depth))
    return loose


def _markers(codes: list[Code], openings: dict[Code, Code]) -> dict[Code, str]:
    markers: dict[Code, str] = {}
    with_partner = set(openings.values())
    for number, code in enumerate(codes, start=1):
        if code in openings:
            markers[code] = markers[openings[code]].replace("<", "</")
        elif code.role == "mark":
            # No pair crosses a tag that is left open, so these stay nested as they were.
            markers[code] = f"<g{number}>" if code in with_partner or code.opens or code.closes else f"<x{number}/>"
        else:
            markers[code] = f"{{{number}}}" if code.role == "number" else f"{{x{number}}}"
    return markers
