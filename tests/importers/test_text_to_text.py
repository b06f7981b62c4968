"""Summarisers, and the limits on a search. benchmarks/match_transformers.py compares bart-large-cnn itself."""

import itertools
import json

import numpy as np
import pytest
import torch

import zoo
from tests.importers import families
from tests.support import commands, models
from zoo.errors import ConfigError

pytestmark = [pytest.mark.any_backend, pytest.mark.on_torch]
TEXTS = ["A man runs. He sees 25 dogs at http://example.com today.", "Two girls play in the snow.", "People walk."]
SUMMARISER = {"min_length": 6, "max_length": 16, "no_repeat_ngram_size": 2, "num_beams": 3, "length_penalty": 2.0}


@pytest.mark.parametrize("early_stopping", [True, False])
def test_a_summariser_writes_what_transformers_does(early_stopping, data, tmp_path):
    theirs, tokenizer = families.bart(data, tmp_path / "bart")
    settings = SUMMARISER | {"early_stopping": early_stopping, "forced_bos_token_id": 0, "forced_eos_token_id": 2}
    theirs.generation_config.update(**settings, suppress_tokens=[1, 3, 500])
    batch, lengths = tokenizer(TEXTS, padding=True, return_tensors="pt"), set()
    with torch.no_grad():
        logits = theirs(**batch).logits
        theirs.final_logits_bias[0, 2] += (logits.amax(-1) - logits[..., 2]).median()  # so that it sometimes ends
    theirs.save_pretrained(tmp_path / "bart")
    ours = zoo.from_preset(tmp_path / "bart")
    assert (ours.recipe.task, ours.recipe.target_language) == ("text_to_text", "en")

    for options in ({}, {"max_length": 7}, {"min_length": 12, "no_repeat_ngram_size": 3}):
        ids = theirs.generate(**batch, **options)
        lengths |= set((ids != 1).sum(1).tolist())
        expected = tokenizer.batch_decode(ids, skip_special_tokens=True, clean_up_tokenization_spaces=False)
        assert [best.text for (best,) in ours.search(TEXTS, **options)] == expected
        assert options or ours.generate(TEXTS) == ours.translate(TEXTS) == expected
    assert lengths - {7, 16}


def test_the_limits_hold_for_a_translator(tiny):
    def tokens(**options):
        return tiny.preprocessor.tokenizer.tokenize(tiny.search("No, no, no, no, no.", **options)[0].text)

    def repeats(ids):
        return len(ids) - 1 - len(set(itertools.pairwise(ids)))

    plain = tokens()
    assert repeats(plain) > 0 == repeats(tokens(no_repeat_ngram_size=2))
    assert len(tokens(max_length=4)) <= 3 < len(plain) < 17 <= len(tokens(min_length=20))
    with pytest.raises(ConfigError, match="at least its min_length"):
        tokens(min_length=9, max_length=5)


def test_plain_text_to_text_takes_its_input_whole_and_adds_nothing():
    model = zoo.from_preset("transformer_tiny_ende", task="text_to_text")
    assert model.generate(TEXTS[0]) == model.translate(TEXTS[0]) == model.search(TEXTS[0])[0].text
    assert "http://example.com" not in model.translate(TEXTS[0])
    with pytest.raises(ConfigError, match="takes each source whole"):
        model.translate(TEXTS[0], glossary={"man": "Mann"})


def test_a_run_with_one_language_is_text_to_text_and_may_truncate(tmp_path):
    (tmp_path / "pairs.tsv").write_text(f"{TEXTS[0] * 3}\tA man.\nPeople walk.\tPeople.\n")
    (tmp_path / "dev.tsv").write_text("Two girls play.\tGirls.\n")
    flags = "--finetune", f"--train={tmp_path}/pairs.tsv", "--languages=en,en", "--steps=1", "--set=max_length=20"
    assert "left out: 1 over 20 tokens" in commands.zoo("train", *flags, f"--output_dir={tmp_path}/whole").err
    more = "--set=truncate_sources=true", f"--dev={tmp_path}/dev.tsv", f"--output_dir={tmp_path}/cut"
    assert "2 pairs kept" in commands.zoo("train", *flags, *more).err
    assert np.fromfile(tmp_path / "cut/corpus/source.lengths", "<i4")[0] == 20
    assert zoo.from_preset(tmp_path / "cut/preset").languages == (["en"], ["en"])
    result = commands.zoo("eval", f"--preset={tmp_path}/cut/preset", f"--test={tmp_path}/dev.tsv", "--json")
    assert "rougeL" in json.loads(result.out)
    with pytest.raises(ConfigError, match="a translation needs all of it"):
        models.translator({"truncate_sources": True})
