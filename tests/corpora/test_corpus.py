import gzip
import io
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from zoo.corpora.encodings import decode_stream
from zoo.corpora.lines import line_arrivals
from zoo.data import read_corpus
from zoo.errors import CorpusError

pytestmark = pytest.mark.any_backend
TEXT = '"Hi," he said.\t„Grüß dich“\nNo.\tNein.\n'
CLEAN = (['"Hi," he said.', "No."], ["„Grüß dich“", "Nein."])


@pytest.mark.parametrize(
    "content",
    [
        TEXT.encode(),
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.rstrip().encode(),
        TEXT.replace("\n", "\r\n").encode(),
        TEXT.replace("\n", "\n\n\t\n").encode(),
        TEXT.replace("\n", "\t\t\n").encode(),
        TEXT.replace("\n", "\tCC-BY 2.0 (France) Attribution: tatoeba.org #1\n").encode(),
        TEXT.replace("he said", "he\u2028said").replace("ß d", "ß\rd").encode(),
        unicodedata.normalize("NFD", TEXT).encode(),
        gzip.compress(TEXT.encode()),
    ],
    ids=range(11),
)
def test_each_way_of_saving_gives_the_same_pairs(content, tmp_path):
    (tmp_path / "pairs").write_bytes(content)
    assert read_corpus(tmp_path / "pairs") == CLEAN


def test_aligned_files_keep_tabs_and_empty_sides(tmp_path):
    (tmp_path / "a").write_text("one\ttab\n\nthree\n\n\n")
    (tmp_path / "b").write_text("eins\nzwei\ndrei\n")
    expected = (["one\ttab", "", "three"], ["eins", "zwei", "drei"])
    assert (
        read_corpus(f"{tmp_path / 'a'},{tmp_path / 'b'}") == read_corpus([tmp_path / "a", tmp_path / "b"]) == expected
    )


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ([b"a\nb\nc\n", b"a\nb\n"], r"0 has 3 lines but .*1 has 2"),
        ([b"a\tb\nno tab\n"], "line 2: expected a source and a target"),
        ([b"a\tb\tc\n"], "has 3 columns.*--columns"),
        (["a\tb\nfür\tc\n".encode("cp1252")], "line 2: this is not UTF-8"),
        (["a\tb\n".encode("utf-16-le")], "a NUL byte"),
        ([gzip.compress(TEXT.encode())[:-9]], "cannot be read"),
        ([b""], "holds no pairs"),
        ([b"a\rb\r", b"c\rd\r"], "ends its lines with CR alone"),
        ([b"a\rb\n", b"c\rd\n"], "ends its lines with CR alone"),
        ([b"a\tb\r" * 300_000], "ends its lines with CR alone"),
    ],
    ids=range(10),
)
def test_bad_files_are_named(contents, message, tmp_path):
    for number, content in enumerate(contents):
        (tmp_path / str(number)).write_bytes(content)
    with pytest.raises(CorpusError, match=message):
        read_corpus(sorted(tmp_path.iterdir()))


@given(st.lists(st.text(st.characters(exclude_characters="\n\0", codec="utf-8")), min_size=2), st.integers(1, 9))
def test_no_line_is_lost_however_the_bytes_arrive(lines, size):
    class Trickle(io.BytesIO):
        def read1(self, _):
            return self.read(size)

    numbered = [f"{number} {line}" for number, line in enumerate(lines)]
    pieces = decode_stream(Trickle("".join(f"{line}\n" for line in numbered).encode()), "x")
    found = [line for part in line_arrivals(pieces, "x") for line in part]
    assert [line.split() for line in found] == [unicodedata.normalize("NFC", line).split() for line in numbered]


@pytest.mark.parametrize("name", ["c.{}", "news.de-en.{}.gz", "train_{}.txt", "{}/train.txt"])
def test_files_the_wrong_way_round_are_refused(name, tmp_path):
    english, german = (tmp_path / name.format(language) for language in ("en", "de"))
    for path, text in ((english, "Yes."), (german, "Ja.")):
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
    with pytest.raises(CorpusError, match=r"is de to en by its names.*languages as de,en"):
        read_corpus([german, english], languages="en,de")
    assert read_corpus([english, german], languages="en,de") == (["Yes."], ["Ja."])
    assert read_corpus([german, english], languages="de,en") == read_corpus([german, english]) == (["Ja."], ["Yes."])
