"""A speech corpus: a table with a column of sound files, and one or more of text."""

import itertools
import warnings
from collections.abc import Iterator
from pathlib import Path

from zoo.corpora.formats.cells import Row
from zoo.corpora.formats.headings import meanings_of
from zoo.corpora.formats.tables import MOST_TITLES
from zoo.corpora.reading import Pair, Reading, announced
from zoo.errors import CorpusError, ZooWarning
from zoo.languages import language_code

_SOUND_SUFFIXES = (".wav", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".m4a", ".aac", ".webm", ".mp4")
_TEXT_HEADINGS = ("text", "sentence", "transcript", "transcription")


def audio_pairs(rows: Iterator[Row], path: Path, reading: Reading) -> Iterator[Pair]:
    """Each sound file's path and its text. A relative path starts from the table's folder."""
    head = list(itertools.islice(rows, MOST_TITLES + 2))
    if not head:
        return
    start = next((place for place, (_, cells) in enumerate(head) if any(map(_names_sound, cells))), None)
    if start is None:
        raise CorpusError(f"{path} has no column of sound files, such as clips/one.wav. A speech model needs one.")
    first = head[start][1]
    has_header = start > 0 and sum(map(bool, head[start - 1][1])) > 1
    headings = head[start - 1][1] if has_header else [f"column {place + 1}" for place in range(len(first))]
    if titles := head[: start - 1 if has_header else start]:
        shown = "; ".join(" ".join(filter(None, cells))[:40] for _, cells in titles)
        warnings.warn(f"{path} begins with a title, which is left out: {shown}", ZooWarning, stacklevel=2)
    sound, text = _named(headings, path, reading) if reading.columns else _guessed(headings, first, path, reading)

    def pairs() -> Iterator[Pair]:
        for number, cells in itertools.chain(head[start:], rows):
            if len(cells) <= max(sound, text) or any(cells[len(headings) :]):
                raise CorpusError(f"{path}, line {number} has {len(cells)} cells, but the first has {len(headings)}.")
            file = path.parent / Path(cells[sound]).expanduser()
            if not file.is_file():
                raise CorpusError(f"{path}, line {number}: {file} does not exist. Paths start from the table's folder.")
            yield str(file), cells[text]

    yield from announced(pairs(), str(path), headings[sound], headings[text], reading)


def _names_sound(cell: str) -> bool:
    return cell.lower().endswith(_SOUND_SUFFIXES)


def _named(headings: list[str], path: Path, reading: Reading) -> tuple[int, int]:
    places = {heading.lower(): place for place, heading in enumerate(headings)}
    places |= {str(place + 1): place for place in range(len(headings))}
    sound, text = (column.lower() for column in reading.columns or ())
    if missing := [column for column in (sound, text) if column not in places]:
        raise CorpusError(f"{path} has no column {missing[0]!r}. It has {', '.join(headings)}.")
    return places[sound], places[text]


def _guessed(headings: list[str], cells: list[str], path: Path, reading: Reading) -> tuple[int, int]:
    """The text is the column of the written language; else one that names no other language, if there is only one."""
    sounds = [place for place, cell in enumerate(cells) if _names_sound(cell)]
    texts = [place for place, heading in enumerate(headings) if heading and place not in sounds]
    if reading.languages:
        languages = [meaning.language for meaning in meanings_of(headings, reading.languages)]
        written = language_code(reading.languages[1])
        texts = [place for place in texts if languages[place] == written] or [p for p in texts if not languages[p]]
    texts = [place for place in texts if headings[place].lower() in _TEXT_HEADINGS] or texts
    if len(sounds) != 1 or len(texts) != 1:
        raise CorpusError(
            f"{path} has the columns {', '.join(headings)}. Choose the sound and the text with --columns, or name the "
            "spoken and the written language, as in --languages=fr,fr."
        )
    return sounds[0], texts[0]
