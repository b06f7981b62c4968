import json
from pathlib import Path

import keras
import pytest

import zoo
from tests.support.commands import python
from tests.support.models import translator
from tests.support.scores import bleu
from zoo.catalog.definitions import built_in
from zoo.catalog.locating import advice, locate
from zoo.data import Corpus, read_corpus
from zoo.metrics.brackets import parser_scores
from zoo.models.preset_configs import read_settings

SHIPPED_TEXT = Path(__file__).with_name("shipped_text.json")


@pytest.mark.any_backend
@pytest.mark.parametrize(
    ("name", "sizes", "training"),
    [
        ("transformer_base_ende", (6, 512, 2048, 8, 0.1, 37000), (100_000, 5, "de")),
        ("transformer_big_ende", (6, 1024, 4096, 16, 0.3, 37000), (300_000, 20, "de")),
        ("transformer_base_enfr", (6, 512, 2048, 8, 0.1, 32000), (100_000, 5, "fr")),
        ("transformer_big_enfr", (6, 1024, 4096, 16, 0.1, 32000), (300_000, 20, "fr")),
        ("transformer_base_learned_positions_ende", (6, 512, 2048, 8, 0.1, 37000), (100_000, 5, "de")),
    ],
)
def test_the_papers_presets(name, sizes, training):
    config, recipe = built_in()[name].settings()
    assert sizes == (
        *(getattr(config, key) for key in ("num_layers", "hidden_dim", "intermediate_dim", "num_heads", "dropout")),
        config.vocabulary_size,
    )
    assert training == (recipe.steps, recipe.average_last, recipe.target_language)
    assert config.position_encoding == ("learned" if "learned" in name else "sinusoidal")
    assert (config.norm_position, config.norm_epsilon, config.attention_dropout) == ("post", 1e-6, 0)
    assert (recipe.adam_beta_1, recipe.adam_beta_2, recipe.adam_epsilon, recipe.warmup_steps) == (0.9, 0.98, 1e-9, 4000)
    assert (recipe.batch_tokens, recipe.label_smoothing, recipe.learning_rate_scale) == (25_000, 0.1, 1)
    assert (recipe.beam_size, recipe.length_penalty, recipe.extra_length) == (4, 0.6, 50)


@pytest.mark.any_backend
def test_parameter_counts_are_the_papers():
    for name, count in (("transformer_base_ende", 63_082_496), ("transformer_big_ende", 214_245_376)):
        with keras.StatelessScope(initialize_variables=False):  # shapes without the memory
            built = zoo.models.TransformerBackbone(**built_in()[name].backbone).count_params()
        assert built == zoo.list_presets()[name]["parameters"] == count
    base = built_in()["transformer_base_ende"].settings()[0].replace(vocabulary_size=40960)
    rows = [{}, {"key_dim": 16}, {"num_layers": 2}, {"hidden_dim": 256}, {"intermediate_dim": 4096}]
    assert [base.replace(**row).parameters for row in rows] == [
        65_110_016,
        58_018_304,
        35_684_352,
        27_848_704,
        90_300_416,
    ]


@pytest.mark.any_backend
@pytest.mark.parametrize(
    ("name", "credit"),
    [
        ("tiny_ende", "tatoeba.org"),
        ("tiny_enfr", "tatoeba.org"),
        ("tiny_multi", "tatoeba.org"),
        ("tiny_parser", "CRAFT"),
    ],
)
def test_a_shipped_preset_is_small_credited_and_as_defined(name, credit):
    folder = locate(f"transformer_{name}")
    assert sum(path.stat().st_size for path in folder.rglob("*")) < 15e6
    architecture, recipe = built_in()[folder.name].settings()
    steps = 11_000 if "ende" in name else recipe.steps  # that run was extended
    assert read_settings(folder) == (architecture, recipe.replace(steps=steps, dataset=None))
    assert credit in json.loads((folder / "card.json").read_text())["licence"]


def test_the_shipped_preset_gives_the_same_text_on_every_backend(tiny):
    expected = json.loads(SHIPPED_TEXT.read_text("utf-8"))
    assert tiny.translate(list(expected)) == list(expected.values())


@pytest.mark.any_backend
@pytest.mark.parametrize("language", ["de", "fr"])
def test_a_shipped_translator_has_the_score_on_its_card(language, data):
    model = zoo.from_preset(f"transformer_tiny_en{language}")
    sources, targets = read_corpus(data / f"tatoeba/en-{language}.test.tsv")
    score = bleu(model.best_translations(sources), targets)
    assert score == pytest.approx(model.card.scores["Tatoeba test"]["bleu"], abs=0.1)
    assert language != "de" or score >= 42


@pytest.mark.any_backend
def test_the_shipped_parser_scores_near_its_card_on_a_sample(data):
    model = zoo.from_preset("transformer_tiny_parser")
    sample = Corpus(*(side[::60] for side in read_corpus(data / "craft/test.mrg.gz")))
    scores = parser_scores(model.best_translations(sample.sources), sample.targets)
    assert scores["f1"] == pytest.approx(model.card.scores["CRAFT test"]["f1"], abs=4)
    assert scores["valid"] == scores["sentences"]


@pytest.mark.any_backend
def test_a_name_wins_over_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    translator().save_to_preset("transformer_tiny_ende")
    assert locate("transformer_tiny_ende").resolve() != tmp_path / "transformer_tiny_ende"
    for folder in ("./transformer_tiny_ende", Path("transformer_tiny_ende")):
        assert locate(folder).resolve() == tmp_path / "transformer_tiny_ende"


@pytest.mark.any_backend
def test_listing_and_help_load_no_framework():
    script = """
import sys, zoo
from zoo.cli.main import COMMANDS, main
assert not any(main(arguments) for arguments in [["--help"], ["presets"], *([name, "--help"] for name in COMMANDS)])
assert zoo.errors.ZooError and zoo.data.read_corpus and not {"keras", "tensorflow", "jax", "torch"} & set(sys.modules)
"""
    assert "214.2M" in python("-c", script).out


@pytest.mark.any_backend
def test_the_advice_for_a_preset_without_weights_names_a_measured_one_for_the_same_job():
    presets = built_in()
    for name in (name for name, preset in presets.items() if not preset.shipped and not preset.source):
        how, instead = advice(name).removesuffix(".").split(". ")
        assert f"zoo train --preset={name}" in how
        own, other = presets[name].settings()[1], presets[instead.split()[-1]]
        assert (own.task, own.target_language) == (other.settings()[1].task, other.settings()[1].target_language)
        assert other.shipped or other.scores
