"""GPT-2, Llama and BERT with its kin. benchmarks/match_transformers.py compares the larger published weights."""

import json

import pytest
import transformers

import zoo
from tests.support import peers
from tests.support.needs import missing
from tests.support.transformers_calls import greedy_texts, mean_vectors
from zoo.errors import DownloadError, PresetError

TEXTS = ["The cat sat on the mat, naïvely.", " Two  spaces\tand 12,345 🐈", "Hello"]
SIZES = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 4}
# A published config and tokenizer, and what makes its model small.
FAMILIES = {
    "gpt2": ("openai-community/gpt2", SIZES),
    "llama": (
        "HuggingFaceTB/SmolLM2-135M-Instruct",
        SIZES | {"num_key_value_heads": 2, "head_dim": 6, "intermediate_size": 24},
    ),
    "bert": ("google-bert/bert-base-cased", SIZES | {"intermediate_size": 24}),
    "roberta": ("FacebookAI/roberta-base", SIZES | {"intermediate_size": 24}),
}


def small_checkpoint(family, folder, **changes):
    repo, sizes = FAMILIES[family]
    try:
        config, tokenizer = (
            transformers.AutoConfig.from_pretrained(repo),
            transformers.AutoTokenizer.from_pretrained(repo),
        )
    except OSError as error:
        missing(str(error))
    config.update(sizes | changes)
    kind = transformers.AutoModelForCausalLM if family in ("gpt2", "llama") else transformers.AutoModelForMaskedLM
    model = peers.randomised(kind.from_config(config).float())
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return model, tokenizer


@pytest.mark.parametrize(("family", "changes"), [("gpt2", {}), ("llama", {"tie_word_embeddings": False})])
def test_language_models_equal_transformers(family, changes, tmp_path):
    theirs, tokenizer = small_checkpoint(family, tmp_path, **changes)
    ours = zoo.from_preset(tmp_path)
    assert ours.preprocessor.encode_sources(TEXTS) == tokenizer(TEXTS).input_ids
    assert peers.output_error(ours, theirs, TEXTS) < 1e-4
    assert ours.generate(TEXTS, max_new_tokens=4) == greedy_texts(theirs, tokenizer, TEXTS, 4)
    if family == "gpt2":
        limits = {"max_new_tokens": 6, "min_new_tokens": 3, "no_repeat_ngram_size": 1}
        ids = tokenizer(TEXTS[0], return_tensors="pt").input_ids
        expected = tokenizer.decode(theirs.generate(ids, do_sample=False, **limits)[0, ids.shape[1] :])
        assert ours.search(TEXTS[0], beam_size=1, **limits)[0].text == expected


@pytest.mark.parametrize("family", ["bert", "roberta"])
def test_encoders_equal_transformers(family, tmp_path):
    theirs, tokenizer = small_checkpoint(family, tmp_path)
    ours = zoo.from_preset(tmp_path)
    assert ours.preprocessor.encode_sources(TEXTS) == tokenizer(TEXTS).input_ids
    assert peers.output_error(ours, theirs.base_model, TEXTS) < 1e-4
    if family == "bert":
        pair = tokenizer(*TEXTS[:2], return_tensors="pt")
        ids, mask, types = (pair[name].numpy() for name in ("input_ids", "attention_mask", "token_type_ids"))
        outputs = ours.backbone.encode(ids, mask > 0, token_type_ids=types)
        assert peers.relative_error(outputs, theirs.base_model(**pair)[0]) < 1e-4


@pytest.mark.any_backend
def test_what_cannot_be_converted_is_refused_by_name(tmp_path):
    small_checkpoint(
        "llama", tmp_path / "llama", rope_parameters={"rope_type": "linear", "factor": 2.0, "rope_theta": 1e4}
    )
    with pytest.raises(PresetError, match="rope_type='linear'"):
        zoo.from_preset(tmp_path / "llama")
    small_checkpoint("bert", tmp_path / "bert")
    (tmp_path / "bert/1_Pooling").mkdir()
    (tmp_path / "bert/1_Pooling/config.json").write_text(json.dumps({"pooling_mode_lasttoken": True}))
    with pytest.raises(PresetError, match="pooling_mode='lasttoken'"):
        zoo.from_preset(tmp_path / "bert")
    (tmp_path / "bert/1_Pooling/config.json").write_text(json.dumps({"pooling_mode_cls_token": True}))
    assert zoo.from_preset(tmp_path / "bert").recipe.pooling == "first"


@pytest.mark.any_backend
def test_published_sentence_vectors_equal_transformers():
    repo = "sentence-transformers/all-MiniLM-L6-v2"
    try:
        ours = zoo.from_preset(f"hf://{repo}")
    except DownloadError as error:
        missing(str(error))
    theirs, tokenizer = transformers.AutoModel.from_pretrained(repo), transformers.AutoTokenizer.from_pretrained(repo)
    assert abs(ours.embed(TEXTS) - mean_vectors(theirs, tokenizer, TEXTS)).max() < 1e-5
