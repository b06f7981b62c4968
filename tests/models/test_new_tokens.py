import numpy as np
import pytest

import zoo
from tests.support.models import SOURCES, TARGETS, array, translator
from zoo.errors import ConfigError


@pytest.mark.parametrize(
    "options",
    [
        {},
        pytest.param(
            {"share_embeddings": False, "output_bias": True}, marks=[pytest.mark.any_backend, pytest.mark.on_torch]
        ),
    ],
)
def test_new_rows_start_near_their_kin_and_train_while_other_text_keeps_its_ids(options, tmp_path):
    model = translator(**options)
    tokenizer = model.preprocessor.tokenizer
    ids, greek = tokenizer.encode(SOURCES + TARGETS), "αβγδεζηθικλμ"  # more than the table's spare rows
    before = array(model.backbone.decoder_embedding.embeddings).copy()
    sources, targets = [f">>ell<< one {greek}"], ["ZWÖLF è"]
    added = model.extend_vocabulary(sources, targets)
    assert set(added) == {">>ell<<", *greek, *"ZWÖLFè"}
    assert tokenizer.encode(SOURCES + TARGETS) == ids and model.extend_vocabulary(sources, targets) == []
    assert tokenizer.readable_tokens(tokenizer.tokenize("Öè")) == [" ", "Ö", "è"]

    table = array(model.backbone.decoder_embedding.embeddings)
    np.testing.assert_array_equal(table[:320], before[:320])
    for new, kin in ("Ww", "èe"):
        assert np.linalg.norm(
            before[:320] - table[tokenizer.token_to_id(new)], axis=1
        ).argmin() == tokenizer.token_to_id(kin)
    score = model.score(sources, targets)
    model.train_on_batch(sources, targets)
    assert model.score(sources, targets) > score
    model.save_to_preset(tmp_path)
    assert zoo.from_preset(tmp_path).score(sources, targets) == pytest.approx(model.score(sources, targets))


@pytest.mark.any_backend
@pytest.mark.on_torch
def test_a_new_language_joins_the_others(tmp_path):
    model = zoo.from_preset("transformer_tiny_multi")
    german = model.translate("I am tired.", target_language="de")
    model.extend_vocabulary(["Buongiorno."], ["Buenos días."], source_language="it", target_language="es")
    model.save_to_preset(tmp_path)
    model = zoo.from_preset(tmp_path)
    assert list(map(set, model.languages)) == [{"de", "en", "fr", "it"}, {"de", "en", "es", "fr"}]
    assert model.translate("I am tired.", target_language="de") == german
    with pytest.raises(ConfigError, match="give target_language"):
        model.translate("I am tired.")

    model = zoo.from_preset("transformer_tiny_multi", target_language="de")
    model.extend_vocabulary(["Good morning."], ["Buenos días."], target_language="es")
    assert model.languages[1] == ["es"]  # or `fit` would teach it Spanish as German
