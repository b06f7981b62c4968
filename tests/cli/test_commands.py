import gzip
import json
import math
import os
import sys
import zipfile

import pytest
import sacrebleu

from tests.support.commands import ROOT, python, start, zoo
from tests.support.models import translator

pytestmark = pytest.mark.any_backend
TINY = "--preset=transformer_tiny_ende"
SOURCES = ["I am hungry.", "Where is the station?", "We do not know who wrote this book."]
TARGETS = ["Ich habe Hunger.", "Wo ist der Bahnhof?", "Wir wissen nicht, wer dieses Buch verfasst hat."]


@pytest.fixture
def test_set(tmp_path):
    for name, lines in (("test.en", SOURCES), ("test.de", TARGETS)):
        (tmp_path / name).write_text("\n".join(lines), "utf-8")
    return f"--test={tmp_path / 'test.en'},{tmp_path / 'test.de'}"


def test_translate_files_into_a_file(tmp_path, tiny):
    (tmp_path / "a.txt").write_text(f"{SOURCES[0]}\n\n")
    (tmp_path / "b.gz").write_bytes(gzip.compress(SOURCES[1].encode()))
    assert zoo("translate", TINY, tmp_path / "a.txt", tmp_path / "b.gz", f"--output={tmp_path / 'out'}").code == 0
    expected = "{}\n\n{}\n".format(*tiny.translate(SOURCES[:2]))
    assert (tmp_path / "out").read_text("utf-8") == expected
    (tmp_path / "out").chmod(0o600)
    assert zoo("translate", TINY, tmp_path / "a.txt", tmp_path / "b.gz", f"--output={tmp_path / 'out'}").code == 0
    assert (tmp_path / "out").stat().st_mode & 0o777 == 0o600
    assert "overwrite the input" in zoo("translate", TINY, tmp_path / "out", f"--output={tmp_path / 'out'}").err
    assert "line 2" in zoo("translate", TINY, f"--output={tmp_path / 'out'}", stdin=b"ok\n\xff").err
    assert (tmp_path / "out").read_text("utf-8") == expected


def test_a_wheel_answers_line_by_line_without_noise_and_leaves_a_closed_pipe_quietly(tmp_path, tiny):
    python("-m", "build", "--wheel", "--no-isolation", f"--outdir={tmp_path}", ROOT)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    assert (tmp_path / "site/zoo/presets/transformer_tiny_ende/model.weights.h5").exists()
    options = {"cwd": tmp_path, "PYTHONPATH": str(tmp_path / "site"), "LC_ALL": "C"}
    with start("-m", "zoo", "translate", TINY, **options) as process:
        for line in ("I am tired.", SOURCES[1]):
            print(line, file=process.stdin, flush=True)
            assert process.stdout.readline() == tiny.translate(line) + "\n"
        process.stdout.close()
        print("One more.", file=process.stdin, flush=True)
        assert process.stderr.read() == ""


def test_a_command_that_is_ended_leaves_no_partial_file(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    command = ["-m", "zoo", "eval", "--test=pipe", "--hypotheses=pipe", "--output=out"]
    # The pipe opens once the command reads it, and so has begun its output.
    with start(*command, cwd=tmp_path) as process, (tmp_path / "pipe").open("w"):
        assert list(tmp_path.glob(".out*"))
        process.terminate()
        assert process.wait() == 143
    assert [path.name for path in tmp_path.iterdir()] == ["pipe"]


@pytest.mark.parametrize(("words", "beam"), [(8000, 4), (9, 10_000)])
def test_too_much_work_is_refused_at_once(words, beam, tmp_path):
    (tmp_path / "test.tsv").write_text(f"Yes.\tJa.\n{'the ' * words}\tder\n")
    said = zoo("eval", TINY, f"--test={tmp_path / 'test.tsv'}", f"--beam_size={beam}").err
    assert "Line 2" in said and "the limit is 2.0 GB" in said


def test_eval_agrees_with_sacrebleu_and_with_scoring_a_file(test_set, tmp_path, tiny):
    translator().save_to_preset(tmp_path / "noise")
    flags = [f"--output={tmp_path / 'hyp'}", f"--baseline={tmp_path / 'noise'}"]
    scores = json.loads(zoo("eval", TINY, test_set, "--json", *flags).out)
    hypotheses = tiny.translate(SOURCES)
    assert scores["bleu"] == pytest.approx(sacrebleu.corpus_bleu(hypotheses, [TARGETS]).score)
    assert scores["chrf"] == pytest.approx(sacrebleu.corpus_chrf(hypotheses, [TARGETS]).score)
    assert "tok:13a" in scores["signature"]
    tokens = tiny.preprocessor(SOURCES, TARGETS)[2].sum()
    assert scores["perplexity"] == pytest.approx(math.exp(-tiny.score(SOURCES, TARGETS).sum() / tokens))
    versus = scores.pop("baseline")["bleu"]
    assert versus["difference"] == pytest.approx(scores["bleu"] - versus["baseline"]) != 0

    from_file = zoo("eval", test_set, f"--hypotheses={tmp_path / 'hyp'}", "--json")
    assert json.loads(from_file.out) == scores | {"perplexity": None}
    assert f"{scores['paper_bleu']:.2f}" in zoo("eval", test_set, f"--hypotheses={tmp_path / 'hyp'}").out
    (tmp_path / "hyp").write_text("one line\n")
    assert "1 hypotheses for 3 references" in zoo("eval", test_set, f"--hypotheses={tmp_path / 'hyp'}").err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["tranlsate"], "Did you mean translate"),
        (["translate"], "--preset is missing"),
        (["translate", "--preset=transformer_big_ende"], "has no trained weights"),
        (["translate", TINY, "--beam_size=many"], "beam_size"),
        (["translate", TINY, "--beam_size=0"], "above 0"),
        (["translate", TINY, "--length_penalty=1000"], "at most 50"),
        (["translate", TINY, "--quantize=int8"], "needs --engine=ctranslate2"),
        (["translate", TINY, "missing.txt"], "missing.txt does not exist"),
        (["eval", TINY], "--test"),
        (["eval", "--hypotheses=a.de,b.de", "--reference=c.de"], "repeat it"),
        (["train", "--epochs=3"], "Did you mean --set=finetune_epochs=VALUE?"),
        (["train", "--train", "a.en", "a.de"], "with a comma"),
    ],
)
def test_a_mistake_gets_one_message(arguments, message):
    result = zoo(*arguments)
    assert (result.code, result.out, result.err.count("\n")) == (1, "", 1)
    assert message in result.err


def test_a_missing_extra_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "ctranslate2", None)
    assert 'pip install ".[ctranslate2]"' in zoo("translate", TINY, "--engine=ctranslate2").err
