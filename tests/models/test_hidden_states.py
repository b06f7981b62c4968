import numpy as np
import pytest
import torch

import zoo
from tests.importers.test_single_stacks import small_checkpoint
from tests.support import peers
from tests.support.models import language_model, text_encoder, translator
from zoo.errors import CorpusError


def assert_equal(ours, theirs):
    expected = torch.cat(theirs).detach().numpy()
    np.testing.assert_allclose(ours, expected, atol=1e-4 * np.abs(expected).max())


def test_a_translators_equal_those_of_transformers(tmp_path):
    # With interleaved sinusoids, the export would put the features in another order.
    model = translator(num_layers=2, decoder_num_layers=3, norm_position="pre", sinusoid_layout="halves")
    theirs, tokenizer = peers.exported(model, tmp_path)
    batch = tokenizer("twenty-one", text_target="einundzwanzig und acht", return_tensors="pt")
    expected = theirs(**batch, output_hidden_states=True)
    found = model.hidden_states("twenty-one", "einundzwanzig und acht")
    assert_equal(found.encoder, expected.encoder_hidden_states)
    assert_equal(found.decoder, expected.decoder_hidden_states)
    assert "".join(found.source_tokens) == " twenty-one</s>"
    assert "".join(found.decoder_tokens) == "<s> einundzwanzig und acht"


@pytest.mark.any_backend
@pytest.mark.on_torch
@pytest.mark.parametrize(
    ("family", "stack", "lacking"), [("gpt2", "decoder", "encoder"), ("bert", "encoder", "decoder")]
)
def test_a_single_stacks_equal_those_of_transformers(family, stack, lacking, tmp_path):
    theirs, tokenizer = small_checkpoint(family, tmp_path)
    expected = theirs(**tokenizer("The cat sat.", return_tensors="pt"), output_hidden_states=True)
    found = zoo.from_preset(tmp_path).hidden_states("The cat sat.")
    assert_equal(getattr(found, stack), expected.hidden_states)
    assert getattr(found, lacking) is None


@pytest.mark.any_backend
@pytest.mark.on_torch
def test_the_target_is_the_models_own_by_default_and_a_list_is_refused(tiny):
    found, given = tiny.hidden_states("I am tired."), tiny.hidden_states("I am tired.", "Ich bin müde.")
    np.testing.assert_array_equal(found.decoder, given.decoder)
    for model in (tiny, language_model(), text_encoder()):
        with pytest.raises(CorpusError, match="hidden_states takes one"):
            model.hidden_states(["one", "two"])
