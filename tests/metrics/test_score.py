"""`zoo.metrics.score`, against each metric's own library."""

import math

import jiwer
import numpy as np
import pytest
import sacrebleu
from rouge_score.rouge_scorer import RougeScorer

from tests.support.models import text_encoder, translator
from zoo.errors import ConfigError, CorpusError, ZooWarning
from zoo.metrics import BertScore, score

pytestmark = pytest.mark.any_backend
HYPOTHESES = ["It rained. The café was shut.", "", "Well-known CATS sat, didn't they?"]
REFERENCES = ["The café was closed. It rained all day.", "Nothing came.", "well-known cats sat didn't they"]
FURTHER = ["It rained and the café was shut.", "", ""]


def test_the_papers_bleu_splits_compounds():
    found = score(["Ein Rot-Kreuz Wagen steht hier."], ["Ein Rot-Kreuz Wagen steht dort."], language="de")
    # Counted by n-gram: Ein Rot ##AT##-##AT## Kreuz Wagen steht hier .
    assert found["paper_bleu"] == pytest.approx(100 * math.prod([7 / 8, 5 / 7, 4 / 6, 3 / 5]) ** 0.25)
    assert found["bleu"] == pytest.approx(100 * math.prod([5 / 6, 3 / 5, 2 / 4, 1 / 3]) ** 0.25)


def test_a_system_does_not_differ_from_itself():
    versus = score(HYPOTHESES, REFERENCES, ["bleu"], baseline=HYPOTHESES)["baseline"]["bleu"]
    assert (versus["difference"], versus["p_value"]) == (0, 1)


def test_ter_finds_the_characters_of_chinese():
    assert score(["我爱猫"], ["我爱大猫"], ["ter"], language="zh")["ter"] == 25


def test_rouge_is_rouge_scores():
    found = score(HYPOTHESES, [REFERENCES, FURTHER], ["rouge"], language="en", segments=True)
    scorer = RougeScorer(["rouge1", "rouge2", "rougeL", "rougeLsum"])
    lines = [[text.replace(". ", ".\n") for text in line] for line in zip(HYPOTHESES, REFERENCES, FURTHER, strict=True)]
    for kind in scorer.rouge_types:
        expected = [100 * scorer.score_multi(right, line)[kind].fmeasure for line, *right in lines]
        assert [found[kind], *found["segments"][kind]] == pytest.approx([np.mean(expected), *expected])
    swapped = score(HYPOTHESES[:1], REFERENCES[:1], ["rouge"], language="en")
    assert swapped["rougeLsum"] > swapped["rougeL"]


@pytest.mark.parametrize(("hypothesis", "reference"), [("Кот спит.", "Наш кот спит."), ("猫睡。", "大猫睡。")])
def test_rouge_counts_the_words_of_other_scripts(hypothesis, reference):
    assert score([hypothesis], [reference], ["rouge"])["rouge1"] == pytest.approx(80)


def test_wer_is_jiwers_over_the_whole_set():
    hypotheses, references = [*HYPOTHESES, "Er, um"], [*REFERENCES, "..."]
    plain = jiwer.Compose([jiwer.ToLowerCase(), jiwer.RemovePunctuation(), jiwer.wer_default])
    found = score(hypotheses, references, ["wer"], segments=True)
    assert found["wer"] == pytest.approx(100 * jiwer.wer(references, hypotheses, plain, plain))
    assert found["segments"]["wer"][1:3] == [100, 0]


def test_a_function_gets_the_same_interval_and_test_as_a_built_in_metric():
    references = [f"line {number}" for number in range(40)]
    hypotheses, baseline = ([line if n % every else "no" for n, line in enumerate(references)] for every in (5, 3))

    def same(hypotheses, references, sources):
        return 100 * (np.array(hypotheses) == references) * (sources == baseline)

    found = score(hypotheses, references, ["exact_match", same], sources=baseline, baseline=baseline)
    assert found["same"] == found["exact_match"] == 80
    assert found["baseline"]["same"] == found["baseline"]["exact_match"]
    assert found["intervals"]["same"] == found["intervals"]["exact_match"]


def test_a_function_may_score_the_whole_set_alone():
    def whole(hypotheses, references):
        return sacrebleu.corpus_chrf(hypotheses, [references]).score

    found = score(HYPOTHESES, REFERENCES, ["chrf", whole], baseline=REFERENCES, segments=True)
    assert found["baseline"]["whole"]["difference"] == pytest.approx(found["chrf"] - 100)
    assert found["baseline"]["whole"]["p_value"] is None
    assert list(found["intervals"]) == list(found["segments"]) == ["chrf"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((["a"], ["a", "b"]), "1 hypotheses for 2 references"),
        ((["a", "b"], [["a"], ["b"]]), "a list for each line"),
        (("a b", ["a"]), "must be a list of strings"),
        ((["a", None], ["a", "b"]), r"hypotheses\[1\] must be a string"),
        ((["a", "b"], [["a"], ["b", "c"]]), "have 1, 2 lines"),
        ((["a"], ["a"], "bleu"), "takes a list"),
        ((["a"], ["a"], ["blue"]), "Did you mean bleu"),
        ((["a"], ["a"], ["ter", "TER"]), "Two of the metrics are named ter"),
        ((["a"], ["a"], [lambda hypotheses: 1]), r"must take \(hypotheses, references\)"),
        ((["a"], ["a"], [lambda hypotheses, references, sources: 1]), "needs the sources"),
        ((["a"], ["a"], [lambda hypotheses, references: [1, 2]]), "for each of the 1 lines"),
        ((["a"], ["a"], [lambda hypotheses, references: None]), "but gave None"),
        ((["a"], ["a"], [lambda hypotheses, references: 1 / 0]), "failed: ZeroDivisionError"),
    ],
)
def test_a_mistake_is_named(arguments, message):
    with pytest.raises((ConfigError, CorpusError), match=message):
        score(*arguments)


@pytest.mark.on_torch
def test_bertscore_is_the_packages(tmp_path):
    import bert_score
    import transformers

    from tests.support import peers

    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *"it rained the was shut closed all day cats sat .".split()]
    vocabulary = {word: number for number, word in enumerate(words)}
    transformers.BertTokenizer(vocab=vocabulary, model_max_length=16).save_pretrained(tmp_path)
    sizes = {"hidden_size": 16, "num_hidden_layers": 4, "num_attention_heads": 2, "intermediate_size": 24}
    config = transformers.BertConfig(vocab_size=len(words), max_position_embeddings=16, **sizes)
    peers.randomised(transformers.BertModel(config)).save_pretrained(tmp_path)

    hypotheses = [HYPOTHESES[0], HYPOTHESES[2], "cats sat " * 20]
    with pytest.warns(ZooWarning, match="reads 16 tokens at most"):
        found = score([*hypotheses, ""], [[*REFERENCES, "it"], [*FURTHER, ""]], [BertScore(tmp_path)], segments=True)
    answers = [list(filter(None, right)) for right in zip(REFERENCES, FURTHER, strict=True)]
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path)  # the package takes any path with "t5" in it for a T5
        expected = bert_score.score(hypotheses, answers, model_type=".", num_layers=3)
    for key, values in zip(("bertscore_precision", "bertscore_recall", "bertscore"), expected, strict=True):
        assert found["segments"][key] == pytest.approx([*values.tolist(), 0], abs=1e-5)


@pytest.mark.on_torch
def test_bertscore_refuses_what_it_cannot_read():
    with pytest.raises(ConfigError, match="needs an encoder alone"):
        BertScore(translator())
    with pytest.raises(ConfigError, match="layer must be from 1 to 1"):
        BertScore(text_encoder(), layer=2)
