"""Prefixes, alignments, confidence and ensembles."""

import json

import numpy as np
import pytest

import zoo
from tests.support import reference
from tests.support.models import SOURCES, perturb, searched, translator
from zoo.errors import ConfigError, CorpusError, PresetError
from zoo.models import Ensemble

LINES = [
    "Where is the station?",
    "Tom said that he would come back before the end of the week.",
    "I have not read the book.",
]


def test_the_models_own_beginning_changes_nothing_and_another_is_continued(tiny):
    own = [best.text for (best,) in tiny.search(LINES, beam_size=1)]
    for length in (2, 7, 15):
        again = tiny.search(LINES, beam_size=1, prefix=[text[:length] for text in own])
        assert [best.text for (best,) in again] == own
    found = tiny.search(LINES, 2, prefix=["Wo befin", "", "Das Buch "])
    assert found[0][0].text == "Wo befindet sich der Bahnhof?"
    assert found[1][0].text == tiny.search(LINES, 2)[1][0].text
    assert all(one.text.startswith("Das Buch ") for one in found[2])
    best = [hypotheses[0] for hypotheses in found]
    assert [one.log_prob for one in best] == pytest.approx(tiny.score(LINES, [one.text for one in best]), abs=1e-3)


@pytest.mark.any_backend
def test_a_prefix_with_fairseqs_pieces_and_bad_prefixes(data, tiny):
    model, line = zoo.from_preset(data / "fairseq-small", source_language="en"), "A man is playing the guitar."
    (own,) = model.search(line, beam_size=1)
    for length in range(1, len(own.text), 3):
        assert model.search(line, beam_size=1, prefix=own.text[:length])[0].text == own.text
    assert (1, 1) in model.align(line, own.text)
    with pytest.raises(CorpusError, match="3 lines but 2 prefixes"):
        tiny.search(LINES, prefix=["a", "b"])
    with pytest.raises(CorpusError, match=r"prefix 'Wo Wo .* has 300 tokens"):
        tiny.search(LINES[0], prefix="Wo " * 300)


@pytest.mark.parametrize(("step", "rows"), [("input", slice(1, None)), (None, slice(-1))])
def test_alignment_reads_the_cards_heads_at_its_step(step, rows):
    model = translator(num_layers=2)
    model.card = model.card.replace(alignment_heads=[[0, 1], [1, 0]], alignment_step=step)
    pairs = SOURCES[5:7], ["acht", "neun und zehn"]
    for source, target, found in zip(
        *pairs, model.engine().alignment_weights(*model.preprocessor.encode_pairs(*pairs)), strict=True
    ):
        cross = model.attention(source, target).cross
        np.testing.assert_allclose(found, (cross[0, 1, rows] + cross[1, 0, rows]) / 2, atol=1e-5)
    model.card = model.card.replace(alignment_heads=[[2, 0]])
    with pytest.raises(PresetError, match=r"hold \[2, 0\], which is no"):
        model.align(*pairs)


@pytest.mark.any_backend
@pytest.mark.parametrize("engine", ["keras", "ctranslate2"])
def test_links_confidence_and_tags_on_each_engine(engine, tiny):
    model = zoo.from_preset("transformer_tiny_ende", engine=engine)
    links = [(0, 0), (1, 1), (2, 4), (3, 5), (4, 2), (5, 3)]
    assert model.align(LINES[2], "Ich habe das Buch nicht gelesen.") == model.align(LINES[2]) == links
    assert model.align(["", "Hello"], ["Hallo", ""]) == [[], []]

    tagged = "I have <em>not</em> read the <strong>book</strong>."
    first, second = model.explain(f"- {tagged} {LINES[0]}")
    assert (first.source, first.text) == (tagged, "Ich habe das <strong>Buch</strong> <em>nicht</em> gelesen.")
    assert first.alignment == links
    (target,) = tiny.preprocessor.encode_pairs([""], [second.text])[1]
    (source,) = tiny.preprocessor.encode_sources([second.source])
    start = tiny.preprocessor.tokenizer.start_token_id
    log_probs = reference.log_softmax(reference.logits(tiny.backbone, source, [start, *target[:-1]]))[
        range(len(target)), target
    ]
    assert second.confidence == pytest.approx(np.exp(log_probs.mean()), abs=1e-3)
    assert second.word_confidences[0] == pytest.approx(np.exp(log_probs[0]), abs=1e-3)
    assert np.prod(second.word_confidences) == pytest.approx(np.exp(log_probs[:-1].sum()), abs=1e-3)

    best, other = model.alternatives(f"- {tagged} {LINES[0]}", 2)
    assert best.text == f"- {first.text} {second.text}" != other.text
    assert best.alignment == [(i + 1, j + 1) for i, j in links] + [(i + 7, j + 7) for i, j in second.alignment]
    assert best.word_confidences == pytest.approx([1, *first.word_confidences, *second.word_confidences], abs=1e-4)
    assert model.explain("---") == []

    (continued,) = model.search(LINES[0], prefix="Wo befindet")
    assert continued.log_prob == pytest.approx(tiny.score(LINES[0], "Wo befindet sich der Bahnhof?")[0], abs=1e-3)
    assert model.translate("Open a ticket.", glossary={"ticket": "Störungsmeldung"}).count(" Störungsmeldung") == 1
    assert len({one.text for one in model.sample(LINES[1], 20, top_p=0.95)}) > 1
    if engine == "ctranslate2":
        with pytest.raises(ConfigError, match="has no mbr"):
            model.translate(LINES[0], mbr=4)


@pytest.mark.any_backend
def test_the_shipped_model_aligns_better_than_the_diagonal(data, tiny):
    rows = list(map(json.loads, (data / "alignments/dev.jsonl").read_text("utf-8").splitlines()[:60]))
    sources, targets = ([row[side] for row in rows] for side in ("en", "de"))
    lengths = [(len(source.split()), len(target.split())) for source, target in zip(sources, targets, strict=True)]

    def precision(found):
        return np.mean(
            [list(link) in row["sure"] + row["possible"] for row, own in zip(rows, found, strict=True) for link in own]
        )

    assert precision(tiny.align(sources, targets)) > 1.5 * precision(
        [[(j * n // m, j) for j in range(m)] for n, m in lengths]
    )


def test_an_ensemble_has_the_mean_of_its_members_probabilities():
    first, second = translator(), perturb(translator(num_heads=4), seed=1)
    for (ours,), (own,) in zip(Ensemble([first, first]).search(SOURCES[:2]), first.search(SOURCES[:2]), strict=True):
        assert (ours.text, ours.log_prob) == (own.text, pytest.approx(own.log_prob, abs=1e-4))

    ensemble = Ensemble([first, second])

    def expected(source, ids):
        logits = [reference.logits(model.backbone, source, [2, *ids[:-1]]) for model in (first, second)]
        return np.log(np.exp([reference.log_softmax(own) for own in logits]).mean(axis=0))[range(len(ids)), ids].sum()

    for source, hypotheses in searched(ensemble, SOURCES[:2], n_best=2):
        assert [one.log_prob for one in hypotheses] == pytest.approx(
            [expected(source, one.ids) for one in hypotheses], abs=1e-3
        )
    (source,), (target,) = first.preprocessor.encode_pairs(["eight"], ["acht"])
    assert ensemble.score("eight", "acht") == pytest.approx([expected(source, target)], abs=1e-3)


@pytest.mark.any_backend
def test_unlike_members_are_refused(tiny):
    with pytest.raises(ConfigError, match="must share their vocabulary, but 1 and 2 do not"):
        Ensemble([tiny, translator()])
    with pytest.raises(ConfigError, match="must share their languages"):
        Ensemble([translator(), translator({"target_language": "fr"})])
    with pytest.raises(ConfigError, match="member 2 is a str"):
        Ensemble([tiny, "transformer_tiny_ende"])
    with pytest.raises(ConfigError, match="at least one"):
        Ensemble([])
