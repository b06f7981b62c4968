import json
import shutil

import h5py
import keras
import numpy as np
import pytest

import zoo
from tests.support.commands import python
from tests.support.models import SOURCES, TARGETS, backbone, flat_weights, translator
from zoo.errors import ConfigError, PresetError, UntrainedError
from zoo.models import Preprocessor, Translator

RELOAD = """
import json, sys
import keras, keras_hub, zoo.models
folder, archive = sys.argv[1:]
models = [zoo.from_preset(folder), keras_hub.models.Seq2SeqLM.from_preset(folder), keras.models.load_model(archive)]
print(json.dumps([[type(m).__name__, m.recipe.beam_size, *m.score("forty-two", "zweiundvierzig")] for m in models]))
"""


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved") / "preset"
    translator().save_to_preset(folder)
    return folder


@pytest.fixture
def folder(saved, tmp_path):
    return shutil.copytree(saved, tmp_path / "preset")


@pytest.mark.needs_tensorflow
def test_every_loader_works_in_a_fresh_process_on_the_next_backend(tmp_path):
    model = translator({"beam_size": 7}, dropout=0.1)
    model.train_on_batch(SOURCES[:3], TARGETS[:3])
    model.save_to_preset(tmp_path / "preset")
    model.save(tmp_path / "model.keras")
    assert int(keras.models.load_model(tmp_path / "model.keras").optimizer.iterations) == 1
    other = {"tensorflow": "jax", "jax": "torch", "torch": "tensorflow"}[keras.config.backend()]
    found = json.loads(python("-c", RELOAD, tmp_path / "preset", tmp_path / "model.keras", KERAS_BACKEND=other).out)
    assert found == [["Translator", 7, pytest.approx(model.score("forty-two", "zweiundvierzig")[0], rel=1e-5)]] * 3


@pytest.mark.parametrize("preprocessor", [None, Preprocessor()], ids=["ids only", "no vocabulary yet"])
def test_a_model_without_a_vocabulary_saves_too(preprocessor, tmp_path):
    model = Translator(backbone(), preprocessor)
    model.save_to_preset(tmp_path / "preset")
    model.save(tmp_path / "model.keras")
    for loaded in (zoo.from_preset(tmp_path / "preset"), keras.models.load_model(tmp_path / "model.keras")):
        np.testing.assert_array_equal(flat_weights(loaded), flat_weights(model))
        assert (loaded.preprocessor is None) == (preprocessor is None)


@pytest.mark.any_backend
class TestLoading:
    def test_the_inherited_loaders_and_summary_work(self, folder, capsys):
        assert zoo.models.TransformerBackbone.from_preset(str(folder)).hidden_dim == 16
        assert Preprocessor.from_preset(str(folder)).tokenizer.vocabulary_size() == 320
        assert Translator.from_preset(folder, preprocessor=None).preprocessor is None
        model = Translator(backbone(), Preprocessor())
        model.summary()
        assert f"{model.count_params():,}" in capsys.readouterr().out

    def test_keywords_override_the_backbone(self, folder):
        assert zoo.from_preset(folder, dropout=0.4).backbone.encoder.blocks[0].dropout == 0.4
        with pytest.raises(ConfigError, match="Did you mean dropout"):
            zoo.from_preset(folder, droput=0.4)
        with pytest.raises(PresetError, match=r"num_layers changed\. Pass load_weights=False"):
            zoo.from_preset(folder, num_layers=2)
        with pytest.warns(zoo.errors.ZooWarning, match="not trained with this num_heads"):
            zoo.from_preset(folder, num_heads=4)
        fresh = zoo.from_preset(folder, num_layers=2, load_weights=False)
        assert fresh.backbone.is_fresh()
        assert fresh.preprocessor.tokenizer.vocabulary_size() == 320

    @pytest.mark.parametrize(
        ("name", "old", "new", "message"),
        [
            ("config.json", "zoo>TransformerBackbone", "keras_hub>BartBackbone", "may not build"),
            ("task.json", '"class_name": "SubwordTokenizer"', '"class_name": "Lambda"', "may not build"),
            ("task.json", '"module": "keras"', '"module": "os"', "may not build"),
            ("tokenizer.json", '"config_file": "tokenizer.json"', '"config_file": "../other.json"', "outside"),
            ("tokenizer.json", '"learned": true', '"proto": "/other/file"', "Unknown setting 'proto'"),
            ("card.json", '"format_version": 1', '"format_version": 2', "newer transformer-zoo"),
            ("config.json", '"vocabulary_size": 330', '"vocabulary_size": 300', "has 320 pieces"),
            ("config.json", '"num_layers": 1', '"num_layers": 2', "model.weights.h5"),
            ("config.json", '"use_bias": true', '"use_bias": false', "model.weights.h5"),
        ],
    )
    def test_a_tampered_config_is_refused(self, folder, name, old, new, message):
        text = (folder / name).read_text()
        assert old in text
        (folder / name).write_text(text.replace(old, new))
        with pytest.raises(PresetError, match=message):
            zoo.from_preset(folder)

    @pytest.mark.parametrize("name", ["card.json", "task.json", "model.weights.h5", "assets/tokenizer/vocabulary.spm"])
    def test_a_cut_missing_or_linked_file_is_named(self, folder, saved, name):
        content = (folder / name).read_bytes()
        for damage in (
            lambda path: path.write_bytes(content[: len(content) // 2 + 1]),
            lambda _: None,
            lambda path: path.symlink_to(saved / name),
        ):
            (folder / name).unlink(missing_ok=True)
            damage(folder / name)
            with pytest.raises(PresetError, match=name):
                zoo.from_preset(folder)

    def test_another_vocabulary_of_the_same_size_is_named(self, folder):
        other = zoo.tokenizers.SubwordTokenizer()
        other.learn([line.upper() for line in SOURCES + TARGETS], vocabulary_size=320)
        other.save_assets(folder / "assets/tokenizer")
        with pytest.raises(PresetError, match=r"vocabulary\.spm is damaged, or is not the vocabulary"):
            zoo.from_preset(folder)

    def test_weights_may_not_link_to_another_file(self, folder, saved):
        with h5py.File(folder / "model.weights.h5", "r+") as file:
            del file["layers/tied_embedding"]
            file["layers/tied_embedding"] = h5py.ExternalLink(str(saved / "model.weights.h5"), "layers/tied_embedding")
        with pytest.raises(PresetError, match=r"model\.weights\.h5"):
            zoo.from_preset(folder)

    def test_saving_is_whole_or_not_at_all_and_keeps_other_files(self, folder, monkeypatch, tmp_path):
        (folder / "notes.txt").write_text("mine")
        model = translator(num_layers=2)
        with monkeypatch.context() as patch:
            patch.setattr("zoo.settings.card.Card.write", lambda *_: (tmp_path / "no/such/file").touch())
            with pytest.raises(PresetError, match="cannot be saved"):
                model.save_to_preset(folder)
        assert zoo.from_preset(folder).backbone.num_layers == 1
        model.save_to_preset(folder)
        assert zoo.from_preset(folder).backbone.num_layers == 2
        assert (folder / "notes.txt").read_text() == "mine"
        assert [path.name for path in tmp_path.iterdir()] == ["preset"]
        (folder / "card.json").unlink()
        with pytest.raises(PresetError, match="is not a preset"):
            model.save_to_preset(folder)

    def test_a_paper_preset_gives_advice_until_it_is_trained(self):
        with pytest.warns(zoo.errors.ZooWarning, match="--save_as=transformer_base_enfr.*t5_base_enfr") as caught:
            model = zoo.from_preset("transformer_base_enfr", num_layers=1, hidden_dim=16, vocabulary_size=300)
        assert sum(warning.category is zoo.errors.ZooWarning for warning in caught) == 1
        for _ in range(2):
            with pytest.raises(UntrainedError, match="--save_as=transformer_base_enfr"):
                model.translate("one")
            if not model.preprocessor.tokenizer.has_vocabulary:
                model.adapt(SOURCES, TARGETS)
        model.train_on_batch(SOURCES[:2], TARGETS[:2])
        assert isinstance(model.translate("one"), str)


def test_weights_that_overflow_float16_are_refused_in_it_alone(tmp_path):
    model = translator(norm_position="pre")
    model.save_to_preset(tmp_path / "fits")
    kernel = model.backbone.encoder.blocks[0].feed_forward.contract.kernel
    kernel.assign(kernel * 1e6)
    model.save_to_preset(tmp_path / "overflows")
    with pytest.raises(ConfigError, match=r"overflow float16.*bfloat16"):
        zoo.from_preset(tmp_path / "overflows", dtype="mixed_float16")
    assert zoo.from_preset(tmp_path / "overflows", dtype="mixed_bfloat16").backbone.compute_dtype == "bfloat16"
    assert zoo.from_preset(tmp_path / "fits", dtype="mixed_float16").backbone.compute_dtype == "float16"
