import json

import pytest

from tests.support.commands import zoo

pytestmark = pytest.mark.any_backend
TINY = "--preset=transformer_tiny_ende"


@pytest.fixture
def glossary(tmp_path):
    (tmp_path / "terms.tsv").write_text("station\tHaltepunkt\n", "utf-8")
    return f"--glossary={tmp_path / 'terms.tsv'}"


def test_translate_with_everything_at_once(glossary):
    flags = [TINY, glossary, "--ensemble=transformer_tiny_ende", "--mbr=8", "--n_best=3"]
    result = zoo("translate", *flags, "--json", stdin=b"Where is the <b>station</b>?\n\n")
    first, blank = map(json.loads, result.out.splitlines())
    assert first["text"] == first["n_best"][0]["text"] == "Wo ist der <b>Haltepunkt</b>?"
    assert [3, 3] in first["alignment"]
    assert len(first["word_confidences"]) == 4
    assert (blank["text"], blank["alignment"]) == ("", [])
    assert "would overwrite" in zoo("translate", TINY, glossary, glossary.replace("glossary", "output", 1)).err
    assert "no ensemble" in zoo("translate", *flags, "--engine=ctranslate2").err


def test_an_n_best_list_has_the_searchs_scores(tiny):
    lines = ["I am tired.", "Where is the station?"]
    rows = zoo("translate", TINY, "--n_best=2", stdin="\n".join(lines).encode()).out.splitlines()
    expected = [(number, one) for number, found in enumerate(tiny.search(lines, 2)) for one in found]
    for row, (number, one) in zip(rows, expected, strict=True):
        cells = row.split(" ||| ")
        assert cells[:2] == [str(number), one.text]
        assert list(map(float, cells[2:])) == pytest.approx([one.log_prob, one.score], abs=1e-3)


def test_eval_reports_term_use(glossary, tmp_path):
    (tmp_path / "test.tsv").write_text(
        "Where is the station?\tWo ist der Haltepunkt?\nA station, a station!\tJa\n", "utf-8"
    )
    (tmp_path / "out.txt").write_text("Wo ist der Bahnhof?\nEines Haltepunkts, ein Bahnhof!\n", "utf-8")
    test = f"--test={tmp_path / 'test.tsv'}"
    scores = json.loads(zoo("eval", test, glossary, f"--hypotheses={tmp_path / 'out.txt'}", "--json").out)
    assert (scores["terms"], scores["term_use"]) == (3, pytest.approx(100 / 3))
    scores = json.loads(zoo("eval", test, glossary, TINY, "--json").out)
    assert (scores["term_use"], scores["exact_match"]) == (100, 50)
