"""Our own models in transformers. The imported families are in tests/importers."""

import pytest

import zoo
from tests.support import commands, peers, reference
from tests.support.models import SOURCES, TARGETS, translator
from zoo.data import read_corpus
from zoo.errors import ConfigError

pytestmark = [pytest.mark.any_backend, pytest.mark.on_torch]


@pytest.mark.parametrize("language", ["de", "fr"])
def test_a_shipped_translator_gives_the_same_greedy_text(language, data, tmp_path):
    model = zoo.from_preset(f"transformer_tiny_en{language}")
    theirs, tokenizer = peers.exported(model, tmp_path / "out")
    sources, targets = read_corpus(data / f"tatoeba/en-{language}.dev.tsv")
    assert peers.ids_agree(model, tokenizer, sources, targets)
    assert peers.greedy_agreement(model, theirs, tokenizer, sources[::20]) == 1


def test_an_export_comes_in_again_even_after_transformers_has_saved_it(tmp_path):
    model = zoo.from_preset("transformer_tiny_multi")
    for part in peers.exported(model, tmp_path / "out"):
        part.save_pretrained(tmp_path / "saved")
    lines = ["I am tired.", "Wo ist der Bahnhof?"]
    expected = model.translate(lines, target_language="fr")
    for name in ("out", "saved"):
        again = zoo.from_preset(tmp_path / name)
        assert list(map(set, again.languages)) == [{"en", "de", "fr"}] * 2
        assert again.translate(lines, target_language="fr") == expected


def test_an_export_keeps_its_prefix_and_its_languages(tmp_path):
    model = translator()
    model.preprocessor.source_prefix, model.recipe = "say: ", model.recipe.replace(target_language="fr")
    model.export_to_transformers(tmp_path / "out")
    again = zoo.from_preset(tmp_path / "out")
    assert (again.preprocessor.source_prefix, again.languages) == ("say: ", (["en"], ["fr"]))


@pytest.mark.parametrize(
    "options",
    [
        {"position_encoding": "learned", "tie_output": False},
        {"share_embeddings": False, "output_bias": True, "use_bias": False, "activation": "swish"},
        {"norm_position": "pre", "sinusoid_layout": "tensor2tensor"},
        {"normalize_embeddings": True, "tie_output": False},
        {"normalize_embeddings": True, "norm_position": "pre"},
        {"position_encoding": "relative", "norm_position": "pre", "norm_type": "rms", "use_bias": False}
        | {"scale_attention": False, "scale_embeddings": False},
    ],
    ids=range(6),
)
def test_other_designs_give_the_same_logits_there_and_back(options, tmp_path):
    model = translator(**options)
    assert peers.logit_error(model, peers.exported(model, tmp_path / "out")[0], SOURCES[-3:], TARGETS[-3:]) < 1e-4
    again = zoo.from_preset(tmp_path / "out")
    assert again.score(SOURCES[-3:], TARGETS[-3:]) == pytest.approx(model.score(SOURCES[-3:], TARGETS[-3:]), rel=1e-4)


def test_what_it_cannot_express_is_refused_by_name(tmp_path):
    with pytest.raises(ConfigError, match=r"position_encoding='rotary' or norm_type='rms' or .*attention_window"):
        translator(**reference.VARIANTS["modern, windowed"]).export_to_transformers(tmp_path / "out")
    flags = ["export", "--format=transformers", f"--output_dir={tmp_path / 'out'}"]
    assert "a parser's constrained search" in commands.zoo(*flags, "--preset=transformer_tiny_parser").err
    assert not (tmp_path / "out").exists()
