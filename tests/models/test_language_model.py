"""A decoder alone, as a language model and as a translator, against the NumPy reference."""

import warnings

import keras
import keras_hub
import numpy as np
import pytest

import zoo
from tests.support import reference
from tests.support.models import SOURCES, TARGETS, array, gradient_of, language_model, searched, translator
from zoo.errors import ConfigError, CorpusError, PresetError, ZooWarning
from zoo.models import LanguageModel, Translator

PROMPTS = ["", "one", "three hundred forty-two"]


@pytest.fixture(scope="module")
def model():
    return language_model(position_encoding="learned", max_sequence_length=16)


def greedy(backbone, ids, count, banned=(), end=None):
    ids = list(ids)
    for _ in range(count):
        logits = reference.logits(backbone, None, ids)[-1]
        logits[list(banned)] = -np.inf
        ids.append(int(logits.argmax()))
        if ids[-1] == end:
            break
    return ids


@pytest.mark.parametrize(
    ("options", "beams"),
    [
        ({"position_encoding": "rotary", "num_key_value_heads": 1, "num_layers": 2}, 3),
        ({"position_encoding": "alibi", "attention_window": 3}, 2),
        ({"position_encoding": "sinusoidal"}, 9),  # each of so many beams has a row of its own
    ],
)
def test_prompts_of_unequal_length_get_the_log_probabilities_that_each_has_alone(options, beams):
    model = language_model({"beam_size": beams}, **options)
    for prompt, found in searched(model, PROMPTS, n_best=2):
        for one in found:
            assert one.log_prob == pytest.approx(
                reference.continuation_log_prob(model.backbone, prompt, one.ids), abs=1e-4
            )


def test_generate_is_greedy_and_ends_at_the_last_position(model):
    tokenizer, expected = model.preprocessor.tokenizer, []
    for ids in model.preprocessor.encode_sources(PROMPTS):
        expected.append(greedy(model.backbone, ids, 17 - len(ids), model.banned_token_ids(), tokenizer.end_token_id))
    assert model.generate(PROMPTS, max_new_tokens=99) == tokenizer.decode(expected)
    assert model.generate(PROMPTS, max_length=14) == tokenizer.decode([ids[:14] for ids in expected])
    short = model.generate(PROMPTS[1], max_new_tokens=2)
    assert short == PROMPTS[1] + model.generate(PROMPTS[1], max_new_tokens=2, strip_prompt=True)
    assert short == PROMPTS[1] + model.sample(PROMPTS[1], top_k=1, max_new_tokens=2)[0].text
    with pytest.raises(CorpusError, match="max_sequence_length is 16"):
        model.generate("one " * 20)


def test_a_model_without_a_preprocessor_generates_ids(model):
    bare = LanguageModel(model.backbone)
    ids = np.array([[5, 6, 7, 0, 0, 0], [8, 0, 0, 0, 0, 0]])
    inputs = {"token_ids": ids, "padding_mask": ids > 0}
    expected = [greedy(model.backbone, [5, 6, 7], 3), greedy(model.backbone, [8], 5)]
    assert bare.generate(inputs, stop_token_ids=None)["token_ids"].tolist() == expected
    assert bare.generate(inputs, stop_token_ids=[expected[1][1]])["padding_mask"][1].sum() == 2
    with pytest.raises(ConfigError, match="give stop_token_ids"):
        bare.generate(inputs)
    bare.compile(sampler=keras_hub.samplers.BeamSampler(num_beams=1))  # it runs without our cache
    assert bare.generate(inputs, stop_token_ids=None)["token_ids"].tolist() == expected


def test_a_translator_generates_ids_too():
    model = translator({"beam_size": 1, "extra_length": 2})
    inputs = model.preprocessor.generate_preprocess(SOURCES[:1])
    ((source, (best,)),) = searched(model, SOURCES[:1])
    outputs = model.generate(inputs, max_length=len(source) + 3)
    assert outputs["decoder_token_ids"][outputs["decoder_padding_mask"]].tolist() == [2, *best.ids]


def test_scores_count_the_completion_and_its_end(model):
    tokenizer = model.preprocessor.tokenizer
    head, whole = ([2, *tokenizer.tokenize(text)] for text in ("three", "three hundred"))
    of_text = reference.continuation_log_prob(model.backbone, [2], [*whole[1:], 3])
    of_rest = reference.continuation_log_prob(model.backbone, head, [*whole[len(head) :], 3])
    assert model.score(["", "three"], ["three hundred", " hundred"]) == pytest.approx([of_text, of_rest], abs=1e-4)
    assert model.perplexity("three hundred") == pytest.approx(np.exp(-of_text / len(whole)), rel=1e-4)


def test_packed_rows_give_the_update_of_rows_alone_and_the_loss_is_on_completions():
    model, prompts, completions = language_model(), SOURCES[:9], [f" {target}" for target in TARGETS[:9]]
    tokens = sum(map(len, model.preprocessor.encode_pairs(prompts, completions)[1]))
    expected_loss = -model.score(prompts, completions).sum() / tokens
    losses = []

    def packed():
        batcher = model.batcher(batch_tokens=400, training=True, few_shapes=True)
        (batch,) = batcher.epochs(prompts, completions)
        assert len(batch[1]) < len(prompts)
        model.prepare_to_train()
        losses.append(model.update_from([batch])[0]["loss"])

    def alone():
        losses.append(model.train_on_batch(prompts, completions))

    np.testing.assert_allclose(gradient_of(model, packed, micro_batch_tokens=60), gradient_of(model, alone), atol=2e-5)
    assert losses == pytest.approx([expected_loss] * 2, rel=1e-4)


def test_a_long_text_is_trained_on_whole_in_parts(model):
    text = " ".join(SOURCES[:9])
    corpus = model.preprocessor.encode_for_training(["", ""], [text, " "], 7)
    ids = model.preprocessor.tokenizer.tokenize(text)
    assert corpus.targets.ids.tolist() == [*ids, 3]
    assert corpus.sources.ids.tolist() == [2, *ids[6::7]]
    assert corpus.left_out == {"with an empty side": 1}


def test_it_learns_texts_with_lora_and_its_preset_loads_anywhere(tmp_path):
    model = language_model(hidden_dim=32)
    model.backbone.enable_lora(4, ["query", "value", "expand", "contract"])
    model.compile(keras.optimizers.Adam(0.03))
    before = model.perplexity(SOURCES[3])
    model.fit((text for text in [SOURCES[3]] * 20), batch_size=1, verbose=0)
    assert model.perplexity(SOURCES[3]) < before / 2
    model.save_to_preset(tmp_path / "lm")
    model.save(tmp_path / "lm.keras")
    for loaded in (
        keras_hub.models.CausalLM.from_preset(str(tmp_path / "lm")),
        keras.models.load_model(tmp_path / "lm.keras"),
    ):
        assert type(loaded) is LanguageModel
        assert loaded.score(SOURCES[3]) == pytest.approx(model.score(SOURCES[3]), rel=1e-4)


@pytest.mark.any_backend
def test_texts_may_come_in_any_dataset(model, tf):
    expected = model.evaluate(SOURCES[:4], verbose=0)
    texts = tf.data.Dataset.from_tensor_slices(SOURCES[:4])
    for dataset in (texts, texts.batch(4), texts.batch(4).map(model.preprocessor), iter([SOURCES[:4]])):
        assert model.evaluate(dataset, verbose=0) == pytest.approx(expected, rel=1e-4)


def test_your_own_loop_reads_prompts_in_one_pass(model):
    ids = np.array([[5, 6, 7], [8, 0, 0]], "int32")
    state = model.backbone.start(ids, ids > 0, length=1)
    logits, _ = model.backbone.step(keras.ops.array([[9], [9]]), state)
    expected = [reference.logits(model.backbone, None, row)[-1] for row in ([5, 6, 7, 9], [8, 9])]
    np.testing.assert_allclose(array(logits)[:, 0], expected, atol=1e-4)


def test_a_prompt_makes_a_translator(tmp_path):
    language_model().save_to_preset(tmp_path / "lm")
    with pytest.raises(PresetError, match="give a prompt"):
        Translator.from_preset(tmp_path / "lm")
    with pytest.raises(ConfigError, match=r"holds \{source\} once"):
        zoo.from_preset(tmp_path / "lm", prompt="German:")
    zoo.from_preset(tmp_path / "lm", prompt="en: {source}\nde: ", target_language="de").save_to_preset(tmp_path / "mt")
    model = zoo.from_preset(tmp_path / "mt")
    prompt, target = ([*model.preprocessor.tokenizer.tokenize(text)] for text in ("en: {one}\nde:", "eins"))
    expected = reference.continuation_log_prob(model.backbone, [2, *prompt], [*target, 3])
    assert model.score("{one}", "eins") == pytest.approx([expected], abs=1e-4)
    assert model.search("one", prefix="eins")[0].text.startswith("eins")
    with pytest.raises(ConfigError, match="a decoder alone has none"):
        model.align("one", "eins")
    assert list(model.attention("one").views()) == ["decoder"]
    with pytest.raises(ConfigError, match="needs an encoder and a decoder"):
        model.export_to_transformers(tmp_path / "out")


@pytest.mark.any_backend
def test_a_fit_that_ends_early_in_its_warmup_is_warned_of():
    fresh = language_model()
    fresh.recipe = fresh.recipe.replace(warmup_steps=100)
    fresh.compile()
    with pytest.warns(ZooWarning, match="ends at step 6 of a warm-up of 100"):
        fresh.fit(SOURCES[:2], batch_size=1, epochs=3, verbose=0)
    with warnings.catch_warnings(action="error", category=ZooWarning):
        fresh.fit(SOURCES[:2], batch_size=1, epochs=2, verbose=0)
