"""Each family against transformers, on its way in and on its way out. benchmarks/ has the published weights."""

import json

import keras
import numpy as np
import pytest

import zoo
from tests.importers import families
from tests.support import commands, peers
from zoo.data import read_corpus
from zoo.errors import ConfigError, ZooWarning

pytestmark = [pytest.mark.any_backend, pytest.mark.on_torch]
EN_DE = {"source_language": "English", "target_language": "de"}


@pytest.fixture(scope="module")
def pairs(data):
    return read_corpus([data / "multi30k/test2016.en", data / "multi30k/test2016.de"])


def assert_alike(ours, theirs, tokenizer, pairs):
    assert peers.ids_agree(ours, tokenizer, *pairs)
    assert peers.logit_error(ours, theirs, pairs.sources[:4], pairs.targets[:4]) < 1e-4
    options = {"forced_eos_token_id": None, "suppress_tokens": ours.banned_token_ids()}
    options["forced_bos_token_id"] = next(iter(ours.preprocessor.start_ids(target=True)), None)
    lines = [" ".join(line.split()[2:7]) for line in pairs.sources[:12]]
    assert peers.greedy_agreement(ours, theirs, tokenizer, lines, **options) == 1
    return lines


@pytest.mark.parametrize("name", ["m2m100", "nllb", "mbart50", "bart", "mt5", "madlad", "fsmt"])
def test_a_family_comes_in_trains_and_goes_out(name, data, pairs, tmp_path):
    theirs, tokenizer = getattr(families, name)(data, folder := tmp_path / name)
    languages = {} if name in ("bart", "mt5", "fsmt") else EN_DE
    # Without noise, a small step down the loss is a step up the score.
    ours = zoo.from_preset(folder, dropout=0.0, attention_dropout=0.0, **languages)
    ours.recipe = ours.recipe.replace(extra_length=3, label_smoothing=0.0)
    lines = assert_alike(ours, theirs, tokenizer, pairs)

    fast = zoo.from_preset(folder, engine="ctranslate2", **languages)
    fast.recipe = ours.recipe
    assert fast.best_translations(lines, beam_size=1) == ours.best_translations(lines, beam_size=1)

    before = ours.score(lines, lines).sum()
    keras.utils.set_random_seed(0)
    ours.backbone.enable_lora(2)
    ours.compile(keras.optimizers.Adam(0.001))
    ours.fit(lines, lines, batch_size=len(lines), verbose=0)
    assert ours.score(lines, lines).sum() > before
    assert_alike(ours, *peers.exported(ours, tmp_path / "out"), pairs)
    again = zoo.from_preset(tmp_path / "out")
    assert again.score(lines, lines) == pytest.approx(ours.score(lines, lines), rel=1e-4)


def test_languages_are_chosen_by_code_or_name_and_one_that_is_lacking_is_refused(data, tmp_path, tf):
    _, tokenizer = families.nllb(data, folder := tmp_path / "nllb")
    with pytest.warns(ZooWarning, match="cc-by-nc-4.0, which forbids commercial use"):
        model = zoo.from_preset(folder, source_language="en")
    tagged = model.preprocessor.with_target_tags(["A dog."] * 2, ["de", "French"])
    for language, *ids in zip(["de", "fr"], *model.preprocessor.encode_pairs(tagged, ["Hund"] * 2), strict=True):
        own = model.preprocessor.with_framing(target_language=language)
        assert [[side] for side in ids] == list(own.encode_pairs(["A dog."], ["Hund"]))
    with pytest.raises(ConfigError, match=r"give target_language.* deu_Latn"):
        model.translate("A dog.")
    with pytest.raises(ConfigError, match=r"no target language 'Klingon'. It has ace_Arab, "):
        model.search("A dog.", target_language="Klingon")
    for language, tag in {"zh": "zho_Hans", "zh-TW": "zho_Hant", "Arabic": "arb_Arab", "no": "nob_Latn"}.items():
        tokenizer.tgt_lang = tag
        directed = zoo.from_preset(folder, source_language="en", target_language=language)
        assert peers.ids_agree(directed, tokenizer, ["A dog."], ["Ein Hund."])
    assert model.score("A", "B", target_language="no") == directed.score("A", "B")

    pair = (["A dog.", "A"], ["Ein Hund.", "B"])
    in_graph = next(tf.data.Dataset.from_tensors(pair).map(directed.preprocessor).as_numpy_iterator())
    keras.tree.map_structure(np.testing.assert_array_equal, in_graph, directed.preprocessor(*pair))
    directed.compile(sampler="greedy")
    assert directed.generate("A dog.") == directed.translate("A dog.", beam_size=1)


def test_finetuning_adds_a_language_and_its_letters(data, tmp_path):
    families.mbart50(data, folder := tmp_path / "mbart")
    (tmp_path / "pairs.tsv").write_text("A dog.\tHundur þar.\nA man.\tMaður.\n", "utf-8")
    flags = ["train", "--finetune", f"--preset={folder}", f"--train={tmp_path / 'pairs.tsv'}", "--languages=en,is"]
    flags += [f"--dev={tmp_path / 'pairs.tsv'}", f"--output_dir={tmp_path / 'run'}", "--set=extra_length=1"]
    assert "no target language 'is'" in commands.zoo(*flags).err
    result = commands.zoo(*flags, "--extend_vocabulary")
    assert result.code == 0 and "Added 3 tokens to the vocabulary: ð þ is_IS" in result.err, result.err
    model = zoo.from_preset(tmp_path / "run/preset")
    tokenizer, labels = model.preprocessor.tokenizer, model.preprocessor("A", "Maður þar")[1]
    assert (tokenizer.id_to_token(labels[0]), tokenizer.detokenize(labels)) == ("is_IS", "Maður þar")
    flags = ["eval", "--json", f"--preset={folder}", f"--test={tmp_path / 'pairs.tsv'}", "--languages=en,de"]
    assert json.loads(commands.zoo(*flags, "--beam_size=1").out)["perplexity"] > 1
