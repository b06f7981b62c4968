import csv

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from zoo.corpora.writing import output_files, write_pairs
from zoo.data import read_corpus
from zoo.errors import ConfigError

pytestmark = pytest.mark.any_backend
SIDE = st.text('"""\',;=+-@ aä', min_size=1, max_size=8).map(str.strip).filter(bool)


@pytest.mark.parametrize("name", ["a.tsv", "a.tsv.zst", "a.jsonl.gz"])
@given(st.lists(st.tuples(SIDE, SIDE), min_size=1, max_size=5))
@example([('"Come here, Tom."', '"Komm her, Tom."'), ('"Go, now."', '"Geh, jetzt."'), ("I am tired.", "Ich bin müde.")])
@example([("=1+1", "' =1+1"), ("'=' expected", "- ' -")])
@example([("it", "es"), ("a house", "ein Haus")])
@example([("A word.", "Ein Wort."), ("Source", "Ziel"), ("A line.", "Eine Zeile.")])
def test_pairs_read_back_the_same(name, tmp_path_factory, pairs):
    pairs = [*pairs, ("Good morning, Tom.", "Guten Morgen, Tom.")]
    write_pairs([path := tmp_path_factory.getbasetemp() / name], pairs)
    for languages in (None, "en,de"):
        assert list(zip(*read_corpus(path, languages=languages), strict=True)) == pairs


def test_a_spreadsheet_finds_text_and_no_formula(tmp_path):
    pairs = [("=1+1", '=HYPERLINK("a")'), ("- Yes, Tom.", "+49 30"), ("@tom", 'Say "no".')]
    write_pairs([tmp_path / "a.tsv"], pairs)
    with (tmp_path / "a.tsv").open(newline="") as file:
        cells = [cell for row in csv.reader(file, "excel-tab") for cell in row]
    assert [cell.removeprefix("' ") for cell in cells] == [side for pair in pairs for side in pair]
    assert not any(cell.strip()[0] in "=+-@" for cell in cells)


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx", "a.po.gz", "a.tsv.zip", "a.tsv,b.tsv"])
def test_a_name_that_promises_another_format_is_refused(name):
    with pytest.raises(ConfigError):
        output_files(name, [])
