"""`zoo eval` on files of hypotheses, against sacreBLEU."""

import json
import re

import pytest
import sacrebleu

from tests.support.commands import zoo

pytestmark = pytest.mark.any_backend


def scores(*flags):
    result = zoo("eval", "--json", *flags)
    assert result.code == 0, result.err
    return json.loads(result.out), result.err


def lines(path, count=None):
    return path.read_text("utf-8").split("\n")[:-1][:count]


@pytest.fixture
def wmt22(data, monkeypatch):
    monkeypatch.chdir(data / "wmt22")
    return data / "wmt22"


def test_the_tokeniser_follows_the_language(wmt22, monkeypatch):
    found, said = scores(
        "--test=en-zh.src.en,en-zh.ref.A.zh", "--hypotheses=en-zh.hyp.Online-B.zh", "--languages=en,zh-CN"
    )
    assert (round(found["bleu"], 2), found["paper_bleu"]) == (49.10, None)
    assert "tok:zh" in found["signature"] and "warning" not in said
    monkeypatch.setattr("zoo.metrics.bleu_tokenisers._is_installed", lambda _: False)
    japanese = "--test=en-ja.src.en,en-ja.ref.A.ja", "--hypotheses=en-ja.hyp.Online-B.ja", "--target_language=ja"
    found, said = scores(*japanese)
    assert round(found["bleu"], 2) == 41.17
    assert "tok:char" in found["signature"] and "`ja` extra" in said
    assert "`ja` extra" in zoo("eval", *japanese, "--tokenize=ja-mecab").err


@pytest.mark.parametrize(
    ("text", "language", "advice"),
    [
        ("你好，世界", "de", "--target_language"),
        ("これは猫です", "zh", "--target_language"),
        ("สวัสดีครับ", "th", "--tokenize=char"),
    ],
)
def test_references_that_contradict_the_language_are_warned_of(text, language, advice, tmp_path):
    (path := tmp_path / "text").write_text(text, "utf-8")
    assert advice in scores(f"--test={path},{path}", f"--hypotheses={path}", f"--target_language={language}")[1]


def test_without_a_preset_the_files_names_give_the_direction(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for language, text in {"en": "Hello, world", "de": "Hallo, Welt", "zh": "你好，世界"}.items():
        (tmp_path / f"test.{language}").write_text(text, "utf-8")
    assert "tok:zh" in scores("--test=test.en,test.zh", "--hypotheses=test.zh")[0]["signature"]
    assert scores("--test=test.de,test.en", "--hypotheses=test.en")[0]["exact_match"] == 100


def test_further_references_and_another_systems_file(wmt22, tmp_path, monkeypatch):
    texts = {name: lines(wmt22 / f"en-zh.{name}.zh", 60) for name in ("ref.A", "ref.B", "hyp.Online-B")}
    texts["worse"] = [line[::2] for line in texts["hyp.Online-B"]]
    monkeypatch.chdir(tmp_path)
    for name, text in texts.items():
        (tmp_path / name).write_text("\n".join(text), "utf-8")
    flags = ["--test=worse,ref.A", "--reference=ref.B", "--tokenize=13a", "--hypotheses=hyp.Online-B"]
    found, said = scores(*flags, "--baseline_hypotheses=worse", "--tokenize=char", "--target_language=zh")
    references = [texts["ref.A"], texts["ref.B"]]
    ours, theirs = (
        sacrebleu.corpus_bleu(texts[name], references, tokenize="char") for name in ("hyp.Online-B", "worse")
    )
    assert (found["bleu"], found["baseline"]["bleu"]["baseline"]) == pytest.approx((ours.score, theirs.score))
    assert found["baseline"]["bleu"]["p_value"] < 0.01 and found["signature"].startswith("nrefs:2")
    assert "--tokenize is given 2 times, and only the last counts" in said


def test_wmts_xml_scores_as_its_text_does_in_any_order_of_documents(wmt22, tmp_path):
    def first_documents(name, order):
        documents = re.findall(r"<doc .*?</doc>", (wmt22 / name).read_text("utf-8"), re.DOTALL)[:2]
        (tmp_path / name).write_text(f"<dataset>{''.join(documents[::order])}</dataset>", "utf-8")
        return tmp_path / name, "".join(re.findall(r"<ref .*?</ref>", "".join(documents), re.DOTALL))

    (test, markup), (hypotheses, _) = first_documents("sample-src-ref.xml", 1), first_documents("sample-hyp.xml", -1)
    references = re.findall(r"<seg [^>]*>(.*)</seg>", markup)
    expected = sacrebleu.corpus_bleu(lines(wmt22 / "sample-hyp.ha", len(references)), [references]).score
    assert scores(f"--test={test}", f"--hypotheses={hypotheses}")[0]["bleu"] == pytest.approx(expected)
    assert "holds no <hyp>" in zoo("eval", f"--test={test}", f"--hypotheses={test}").err
    assert "lacks segment" in zoo("eval", "--test=sample-src-ref.xml", f"--hypotheses={hypotheses}").err


@pytest.mark.parametrize(("languages", "warns"), [("de,en", True), ("en,de", False)])
def test_a_test_set_against_the_models_direction_is_warned_of(languages, warns, tmp_path):
    (tmp_path / "test.tsv").write_text("de\ten\nJa.\tYes.\n")
    _, said = scores("--preset=transformer_tiny_ende", f"--test={tmp_path / 'test.tsv'}", f"--languages={languages}")
    assert ("translates en to de, but is scored on de to en" in said) == warns
