"""Published weights, from the Hugging Face Hub. benchmarks/match_transformers.py compares 200 lines."""

import pytest
import transformers

import zoo
from tests.support import peers
from tests.support.models import flat_weights, translator
from tests.support.needs import missing
from zoo.catalog.locating import locate
from zoo.data import read_corpus
from zoo.errors import ConfigError, DownloadError, PresetError, ZooWarning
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
        with pytest.raises(ConfigError, match="overflow float16"):
            zoo.from_preset("hf://google/flan-t5-small", dtype="mixed_float16")
    except DownloadError as error:
        missing(str(error))


def test_our_own_presets_load_from_the_hub(tmp_path, monkeypatch):
    model = translator()
    model.save_to_preset(tmp_path / "repo")
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda _, name: (tmp_path / "repo" / name).resolve(True))
    assert (flat_weights(zoo.from_preset("hf://someone/model")) == flat_weights(model)).all()


def test_failures_are_named(monkeypatch):
    monkeypatch.setattr("huggingface_hub.hf_hub_download", _unreachable)
    with pytest.raises(DownloadError, match="Helsinki-NLP/opus-mt-en-de could not be downloaded: no network"):
        zoo.from_preset("opus_mt_ende")
    with pytest.raises(PresetError, match="Expected hf://owner/repo"):
        zoo.from_preset("hf://../up")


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
