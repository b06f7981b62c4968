import json

import keras
import numpy as np
import pytest
import safetensors.numpy
import torch

import zoo
from tests.support import peers
from tests.support.commands import python
from zoo.data import read_corpus
from zoo.errors import ConfigError, PresetError, ZooWarning


@pytest.fixture(scope="module")
def news(data):
    return read_corpus([data / "wmt/newstest2014.en-fr.fr", data / "wmt/newstest2014.en-fr.en"])


def test_logits_and_greedy_text_equal_transformers(make_marian, news):
    folder, theirs, tokenizer = make_marian(activation_function="swish")
    ours = zoo.from_preset(folder)
    assert (ours.recipe.source_language, ours.recipe.target_language) == ("fr", "en")
    assert peers.logit_error(ours, theirs, news.sources[:4], news.targets[:4]) < 1e-4
    ours.recipe = ours.recipe.replace(extra_length=3)
    lines = [
        " ".join(line.split()[:5]) for line in news.sources[: 200 if keras.config.backend() == "tensorflow" else 16]
    ]
    options = {"forced_eos_token_id": None, "bad_words_ids": [[tokenizer.pad_token_id]]}
    assert peers.greedy_agreement(ours, theirs, tokenizer, lines, **options) >= 0.99


@pytest.mark.any_backend
@pytest.mark.parametrize("separate", [False, True])
def test_ids_equal_transformers_in_python_in_tf_data_and_after_saving(make_marian, news, separate, tmp_path, tf):
    folder, theirs, tokenizer = make_marian(separate)
    zoo.from_preset(folder).save(tmp_path / "model.keras")
    ours = keras.models.load_model(tmp_path / "model.keras")
    odd = [">>deu<< Bonjour 🐈 ж", "", "a  b"]
    assert peers.ids_agree(ours, tokenizer, news.sources + odd, news.targets + odd)
    assert peers.logit_error(ours, theirs, news.sources[:2], news.targets[:2]) < 1e-4
    pairs = (news.sources[:50] + odd, news.targets[:50] + odd)
    dataset = tf.data.Dataset.from_tensors(tuple(map(tf.constant, pairs))).map(ours.preprocessor)
    keras.tree.map_structure(
        np.testing.assert_array_equal, next(dataset.as_numpy_iterator()), ours.preprocessor(*pairs)
    )
    detokenize = ours.preprocessor.tokenizer.detokenize
    texts = next(dataset.map(lambda x, y, w: detokenize(y)).as_numpy_iterator())
    assert [text.decode() for text in texts] == detokenize(ours.preprocessor(*pairs)[1])


@pytest.mark.any_backend
def test_finetuning_on_replicas_converts_on_first_use(make_marian, tmp_path):
    folder, _, _ = make_marian(encoder_layers=1)
    (tmp_path / "pairs.tsv").write_text("Bonjour.\tHello.\nMerci.\tThanks.\n")
    flags = [f"--preset={folder}", f"--train={tmp_path / 'pairs.tsv'}", f"--output_dir={tmp_path / 'run'}"]
    python("train.py", "--finetune", "--devices=2", "--lora_rank=2", "--source_prefix=>>eng<< ", *flags)
    before, after = zoo.from_preset(folder, source_prefix=">>eng<< "), zoo.from_preset(tmp_path / "run/preset")
    assert after.preprocessor.source_prefix == ">>eng<< "
    assert after.score("Merci.", "Thanks.") > before.score("Merci.", "Thanks.")


class _RunsCode:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


@pytest.mark.any_backend
def test_bin_files_load_as_weights_only(make_marian, news, tmp_path):
    folder, theirs, _ = make_marian()
    (folder / "model.safetensors").unlink()
    torch.save(theirs.state_dict(), folder / "pytorch_model.bin")
    assert peers.logit_error(zoo.from_preset(folder), theirs, news.sources[:2], news.targets[:2]) < 1e-4
    torch.save({"weight": _RunsCode(tmp_path / "ran")}, folder / "pytorch_model.bin")
    with pytest.raises(PresetError, match="more than tensors"):
        zoo.from_preset(folder)
    assert not (tmp_path / "ran").exists()


@pytest.mark.any_backend
def test_what_cannot_be_honoured_is_refused_by_name(make_marian):
    folder, _, _ = make_marian()
    config = json.loads((folder / "config.json").read_text())
    for key, value in {
        "normalize_before": True,
        "activation_function": "mish",
        "model_type": "led",
        "eos_token_id": 5,
    }.items():
        (folder / "config.json").write_text(json.dumps(config | {key: value}))
        with pytest.raises(PresetError, match=key):
            zoo.from_preset(folder)
    (folder / "config.json").write_text(json.dumps(config))
    tensors = safetensors.numpy.load_file(folder / "model.safetensors")
    safetensors.numpy.save_file(tensors | {"model.adapter.weight": np.ones(1)}, folder / "model.safetensors")
    with pytest.raises(PresetError, match=r"no place here: model\.adapter\.weight"):
        zoo.from_preset(folder)
    del tensors["model.decoder.layers.0.fc1.bias"]
    safetensors.numpy.save_file(tensors, folder / "model.safetensors")
    with pytest.raises(PresetError, match=r"lack the tensor model\.decoder\.layers\.0\.fc1\.bias"):
        zoo.from_preset(folder)


@pytest.mark.any_backend
@pytest.mark.on_torch
def test_added_tokens_and_a_stale_output_table(make_marian, tf):
    folder, theirs, tokenizer = make_marian()
    tokenizer.add_tokens(["Zorblax", "<br>", *(f"<0x{byte:02X}>" for byte in "€".encode())])
    tokenizer.save_pretrained(folder)
    with pytest.raises(PresetError, match=r"added token.*resize_token_embeddings"):
        zoo.from_preset(folder)
    theirs.resize_token_embeddings(len(tokenizer), mean_resizing=False)
    theirs.save_pretrained(folder)
    tensors = safetensors.numpy.load_file(folder / "model.safetensors")
    stale = {"lm_head.weight": np.ones_like(tensors["model.shared.weight"])}
    safetensors.numpy.save_file(tensors | stale, folder / "model.safetensors")
    with pytest.warns(ZooWarning, match="stale copy"):
        ours = zoo.from_preset(folder)
    lines = ["un Zorblax est<br>là", "Zorblax"]
    assert peers.ids_agree(ours, tokenizer, lines, lines)
    assert peers.logit_error(ours, theirs, lines, lines) < 1e-4
    own = ours.preprocessor.tokenizer
    assert own.detokenize(own.tokenize("a<0xE2><0x82><0xAC><br>", target=True)) == "a€<br>"
    in_graph = next(iter(tf.data.Dataset.from_tensors(lines).map(lambda text: own.detokenize(own.tokenize(text)))))
    assert [text.decode() for text in in_graph.numpy()] == own.detokenize(own.tokenize(lines))


@pytest.mark.any_backend
@pytest.mark.on_torch
def test_a_model_of_several_languages_takes_each_of_them(make_marian):
    folder, _, _ = make_marian(encoder_layers=1)
    config = json.loads((folder / "tokenizer_config.json").read_text())
    for stated, member in (("ROMANCE", "fr"), ("zle", "uk"), ("fr+fr_BE+es", "Spanish")):
        (folder / "tokenizer_config.json").write_text(json.dumps(config | {"source_lang": stated}))
        model = zoo.from_preset(folder)
        assert model.score("Oui.", "Yes.", source_language=member) == model.score("Oui.", "Yes.")
    assert model.languages == (["fr", "es"], ["en"])
    with pytest.raises(ConfigError, match="no source language 'de'"):
        model.score("Ja.", "Yes.", source_language="de")
