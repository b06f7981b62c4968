"""Published weights, from the Hugging Face Hub. benchmarks/match_transformers.py compares 200 lines."""

import pytest
import transformers

import zoo
from tests.support import peers
from tests.support.models import searched
from tests.support.needs import missing
from zoo.catalog.locating import locate
from zoo.data import read_corpus
from zoo.errors import ConfigError, DownloadError, ZooWarning
from zoo.exporters.ctranslate2_engine import CTranslate2Translator

pytestmark = pytest.mark.any_backend


def _unreachable(*_, **__):
    raise OSError("no network")


@pytest.mark.parametrize(
    ("preset", "repo"), [("t5_small_ende", "google-t5/t5-small"), ("hf://google/flan-t5-small", "google/flan-t5-small")]
)
def test_ids_logits_and_greedy_text_equal_transformers(preset, repo, data, monkeypatch):
    try:
        locate(preset)
    except DownloadError as error:
        missing(str(error))
    theirs = transformers.T5ForConditionalGeneration.from_pretrained(repo).eval()
    tokenizer = transformers.AutoTokenizer.from_pretrained(repo)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", _unreachable)  # from now on it works offline
    ours = zoo.from_preset(preset, source_prefix="translate English to German: ")
    if listed := zoo.list_presets().get(preset):
        assert ours.count_params() == listed["parameters"]
    for language in ("de", "fr"):
        news = read_corpus([data / f"wmt/newstest2014.en-{language}.{side}" for side in ("en", language)])
        assert peers.ids_agree(ours, tokenizer, *news)
    long = " ".join(news.sources[:6])  # past the last bucket of distances
    assert peers.logit_error(ours, theirs, [long, news.sources[0]], [" ".join(news.targets[:4]), "a"]) < 1e-4
    assert peers.greedy_agreement(ours, theirs, tokenizer, [line for line in news.sources if len(line) < 40][:8]) == 1


def test_flan_is_refused_in_float16():
    try:
        with (
            pytest.raises(ConfigError, match="overflow float16"),
            pytest.warns(ZooWarning, match="offers 'summarize: '"),
        ):
            zoo.from_preset("hf://google/flan-t5-small", dtype="mixed_float16")
    except DownloadError as error:
        missing(str(error))


@pytest.mark.filterwarnings("error::zoo.errors.ZooWarning")
def test_letters_that_t5_lacks_are_restored_on_both_engines_and_named_in_training():
    try:
        model = zoo.from_preset("t5_small_ende")
    except DownloadError as error:
        missing(str(error))
    lines = ["Open the door.", "Doctors in Egypt are worried.", "Dvořák is here."]
    expected = ["Öffnen Sie die Tür.", "Ärzte in Ägypten sind besorgt.", "Dvořák ist hier."]
    assert model.best_translations(lines) == expected
    assert "10⁶" in model.translate("There are 10⁶ cells.")
    with pytest.warns(ZooWarning, match=r"cannot spell 3 of 4 targets.* 'Ä' \(2\), 'Ö' \(1\)"):
        model.batcher(max_length=99).epochs([*lines, "Yes."], [*expected, "Ja."])

    fast = CTranslate2Translator(locate("t5_small_ende"))
    fast.preprocessor.source_prefix = "translate English to French: "
    assert fast.best_translations(["Are you ready?"])[0].startswith("Êtes-vous")


@pytest.mark.on_torch
def test_with_an_extended_vocabulary_t5_learns_to_write_the_letter_itself():
    try:
        model = zoo.from_preset("t5_small_ende")
    except DownloadError as error:
        missing(str(error))
    sources, targets = ["Oil is expensive.", "We need oil."], ["Öl ist teuer.", "Wir brauchen Öl."]
    assert model.extend_vocabulary(sources, targets) == ["Ö"]

    def own_text():
        """Without the letters that `search` would restore."""
        ((_, (best,)),) = searched(model, sources[:1])
        return model.preprocessor.tokenizer.detokenize(best.ids)

    assert own_text() == "l ist teuer."
    model.fit(sources, targets, epochs=8, verbose=0)
    assert own_text() == "Öl ist teuer."
