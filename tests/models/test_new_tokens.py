import keras
import numpy as np
import pytest
import sentencepiece
import transformers

import zoo
from tests.support.models import SOURCES, TARGETS, array, language_model, text_encoder, translator
from zoo.data import read_corpus
from zoo.errors import ConfigError, CorpusError, ZooWarning
from zoo.exporters import ctranslate2_model
from zoo.exporters.ctranslate2_engine import CTranslate2Translator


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


@pytest.mark.any_backend
@pytest.mark.on_torch
def test_a_new_language_gets_pieces_that_start_from_their_parts_and_export(data, tmp_path):
    model = zoo.from_preset("transformer_tiny_ende")
    tokenizer, (english, french) = model.preprocessor.tokenizer, read_corpus(data / "tatoeba/en-fr.dev.tsv")
    captions = read_corpus([data / "multi30k/test2016.en", data / "multi30k/test2016.de"])
    assert max(map(len, model.extend_vocabulary(*captions))) == 1  # another subject is not another language
    model.extend_vocabulary([">>fr<< Hello."], ["Bonjour."])  # the tag takes an id beyond the SentencePiece model
    assert max(map(len, model.extend_vocabulary(english, french, max_pieces=0))) == 1
    before, parts = tokenizer.encode(english + french), tokenizer.tokenize("vous")

    assert "▁vous" in model.extend_vocabulary(english, french)
    after, table = tokenizer.encode(english + french), array(model.backbone.token_embedding.embeddings)
    assert np.mean([after[row] == before[row] for row in range(len(english))]) > 0.98
    assert sum(map(len, after[len(english) :])) < 0.8 * sum(map(len, before[len(english) :]))
    np.testing.assert_allclose(table[tokenizer.tokenize("vous")], [table[parts].mean(axis=0)], atol=1e-6)

    model.export_to_transformers(tmp_path)
    assert sentencepiece.SentencePieceProcessor(str(tmp_path / "source.spm")).encode(english + french) == after
    tagged = [f">>fr<<{line}" for line in french[:20]]
    theirs = transformers.AutoTokenizer.from_pretrained(tmp_path)
    assert theirs(tagged).input_ids == model.preprocessor.encode_sources(tagged)


@pytest.mark.any_backend
@pytest.mark.on_torch
def test_a_model_with_one_target_moves_to_the_new_language_unless_its_prefix_names_another():
    model = translator()
    model.extend_vocabulary(["one"], ["un"], target_language="French")
    assert model.languages == (["en"], ["fr"])
    model.preprocessor.source_prefix = "translate English to French: "
    with pytest.raises(ConfigError, match="no target language 'el'"):
        model.extend_vocabulary(["one"], ["ένα"], target_language="el")
    assert model.preprocessor.tokenizer.lacking_characters("ένα") == set("ένα")


@pytest.mark.any_backend
@pytest.mark.on_torch
def test_a_translator_learns_to_write_added_words_and_keeps_them_when_saved(tmp_path):
    model = translator()
    tokenizer, scores = model.preprocessor.tokenizer, model.score(SOURCES[:4], TARGETS[:4])
    parts, words = tokenizer.tokenize("Störung"), ["<sep>", "Störung", "w1", "w2", "w3", "w4"]  # more than it has rows
    assert model.add_tokens(words)[:4] == ["▁<sep>", "<sep>", "▁Störung", "Störung"]
    assert model.add_tokens(words) == []
    table = array(model.backbone.token_embedding.embeddings)
    np.testing.assert_allclose(table[tokenizer.tokenize("Störung")], [table[parts].mean(axis=0)], atol=1e-6)
    assert model.score(SOURCES[:4], TARGETS[:4]) == pytest.approx(scores, rel=0.01)

    source, target = "one <sep> two", "Störung <sep> w4"
    model.compile(keras.optimizers.Adam(0.01))
    model.fit([source], [target], epochs=40, verbose=0)
    model.save_to_preset(tmp_path / "preset")
    model.save(tmp_path / "model.keras")
    assert model.search(source, beam_size=1)[0].text == target
    inputs = model.preprocessor([source], [target])[0]
    for other in (zoo.from_preset(tmp_path / "preset"), keras.models.load_model(tmp_path / "model.keras")):
        np.testing.assert_allclose(array(other(other.preprocessor([source], [target])[0])), array(model(inputs)))
    assert CTranslate2Translator(tmp_path / "preset").search(source, beam_size=1)[0].text == target
    with pytest.warns(ZooWarning, match="the tokenizer's files beside it lack them"):
        ctranslate2_model.export(model, tmp_path / "served")


@pytest.mark.any_backend
@pytest.mark.on_torch
def test_single_stacks_take_added_words_after_training():
    words = ["<sep>", *(f"w{number}" for number in range(6))]
    model = language_model()
    model.add_tokens(words)
    model.compile(keras.optimizers.Adam(0.03))
    model.fit(["one <sep> w5"], epochs=15, verbose=0)
    assert model.generate("one") == "one <sep> w5"

    encoder, vectors = text_encoder(), np.eye(16, dtype="float32")[:1]
    encoder.compile(keras.optimizers.Adam(0.03), "mse")
    keras.Model.train_on_batch(encoder, encoder.preprocessor(["one"]), vectors)
    before = encoder.embed("one")
    encoder.add_tokens(words)
    np.testing.assert_array_equal(encoder.embed("one"), before)
    row = array(encoder.backbone.token_embedding.embeddings)[-2].copy()
    keras.Model.train_on_batch(encoder, encoder.preprocessor(["w5"]), vectors)
    assert np.abs(array(encoder.backbone.token_embedding.embeddings)[-2] - row).max() > 0.01


@pytest.mark.any_backend
@pytest.mark.on_torch
def test_added_words_that_cannot_work_are_refused_by_name(tmp_path):
    model = translator()
    for token, message in {
        "": "one line of text",
        " a": "no space at either end",
        "a\nb": "one line of text",
        "</s>": "keeps </s> for itself",
        ">>fr<<": "a language's tag",
        "<0x41>": "read it as other text",
    }.items():
        with pytest.raises(ConfigError, match=message):
            model.add_tokens(["<sep>", token])
    with pytest.raises(CorpusError, match=r"tokens\[1\] must be a string"):
        model.add_tokens(["<sep>", 3])
    assert model.preprocessor.tokenizer.vocabulary_size() == 320

    model.backbone.enable_lora(2)
    with pytest.warns(ZooWarning, match="will not learn"):
        model.add_tokens("<sep>")
    with pytest.raises(ConfigError, match="cannot express the tokens of add_tokens, such as '<sep>'"):
        model.export_to_transformers(tmp_path)
