"""A preset's name works in every class, and Keras's own tools show the blocks."""

import keras_hub
import pytest

from tests.support.models import backbone, text_encoder, translator
from zoo.errors import UntrainedError, ZooWarning
from zoo.models import LanguageModel, Parser, Preprocessor, TextEncoder, TransformerBackbone, Translator
from zoo.tokenizers import SubwordTokenizer

pytestmark = pytest.mark.any_backend
NAME = "transformer_tiny_ende"


def test_every_class_loads_a_shipped_name(tiny):
    for task in (Translator, keras_hub.models.Seq2SeqLM):
        assert task.from_preset(NAME).translate("I am tired.") == "Ich bin müde."
    for kind in (TransformerBackbone, keras_hub.models.Backbone):
        assert (kind.from_preset(NAME).get_weights()[0] == tiny.backbone.get_weights()[0]).all()
    tokenizers = [kind.from_preset(NAME) for kind in (SubwordTokenizer, keras_hub.tokenizers.Tokenizer)]
    for tokenizer in (*tokenizers, Preprocessor.from_preset(NAME).tokenizer):
        assert tokenizer.tokenize("I am tired.") == tiny.preprocessor.tokenizer.tokenize("I am tired.")


def test_each_task_lists_its_own_presets():
    assert {NAME, "transformer_big_ende", "transformer_decoder_only_ende"} <= set(Translator.presets)
    assert "gpt2" not in Translator.presets
    assert set(LanguageModel.presets) == {"gpt2", "smollm2_135m", "transformer_lm"}
    assert set(TextEncoder.presets) == {"bert_base", "minilm_multi"}
    assert "transformer_tiny_parser" in Parser.presets


def test_a_name_without_weights_says_so():
    with pytest.warns(ZooWarning, match="no trained weights"):
        assert TransformerBackbone.from_preset("transformer_numbers_ende", num_layers=1).is_fresh()
    with pytest.raises(UntrainedError, match="no trained weights"):
        keras_hub.models.Backbone.from_preset("transformer_numbers_ende")


def test_other_kinds_of_preset_give_their_parts(tmp_path):
    model = text_encoder()
    model.save_to_preset(tmp_path)
    assert SubwordTokenizer.from_preset(tmp_path).tokenize("one") == model.preprocessor.tokenizer.tokenize("one")
    assert Preprocessor.from_preset(tmp_path)(["one"]).keys() == {"token_ids", "padding_mask"}


@pytest.mark.parametrize("stacks", ["both", "decoder", "encoder"])
def test_the_unrolled_model_has_each_block_as_a_layer(stacks):
    model = backbone(stacks=stacks, num_layers=2)
    unrolled = model.unrolled()
    assert model.count_params() == unrolled.count_params() == model.architecture.parameters
    last = "encoder" if stacks == "encoder" else "decoder"
    assert unrolled.get_layer(last).get_layer("block_1") is getattr(model, last).blocks[1]


def test_a_summary_shows_the_blocks(capsys):
    translator(num_layers=2).summary()
    assert capsys.readouterr().out.count("block_1") == 2
