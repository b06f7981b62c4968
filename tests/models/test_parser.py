import json
import re

import numpy as np
import pytest

import zoo
from tests.support import commands, reference
from tests.support.models import backbone
from zoo.errors import ConfigError, CorpusError
from zoo.models import Parser, Preprocessor
from zoo.trees import Tree

NOUNS, VERBS = ("mice", "genes", "cells"), ("ran", "grew", "died")
TREES = [f"( (S (NP-SBJ (NNS {noun})) (VP (VBD {verb})) (. .)) )" for noun in NOUNS for verb in VERBS]
TREES += [f"( (NP (DT the) (NNS {noun})) )" for noun in NOUNS]
SENTENCES = [" ".join(Tree.from_string(tree).words()) for tree in TREES]
RELOAD = """
import sys, keras, keras_hub, zoo.models
folder, archive = sys.argv[1:]
for model in zoo.from_preset(folder), keras_hub.models.Seq2SeqLM.from_preset(folder), keras.models.load_model(archive):
    print(type(model).__name__, model.preprocessor.feed_words, model.parse("mice ran"))
"""


def parser(**recipe):
    model = Parser(backbone(300), Preprocessor(), recipe={"extra_length": 12, "beam_size": 3} | recipe)
    model.adapt(SENTENCES, TREES)
    return model


def words_in(brackets):
    """The words of a tree, read without the package, after a check of its brackets."""
    depths = np.cumsum([1 if mark == "(" else -1 for mark in re.findall("[()]", brackets)])
    assert depths[-1] == 0 and depths[:-1].min() > 0 and not re.search(r"\([^ ()]*\)", brackets)
    return [word.replace("-LRB-", "(").replace("-RRB-", ")") for word in re.findall(r" ([^ ()]+)\)", brackets)]


@pytest.mark.parametrize("feed_words", [pytest.param(False, marks=pytest.mark.any_backend), True])
def test_an_untrained_parser_gives_only_valid_trees_and_scores_them_as_training_does(feed_words):
    model, random = parser(feed_words=feed_words), np.random.default_rng(0)
    stock = ["mice", "(", ")", "f(", "é", "\u2581", "(S", "NNS", "\u00a0", "``"]
    sentences = [random.choice(stock, random.integers(1, 4)).tolist() for _ in range(16)]
    lines = [" ".join(words) for words in sentences]
    found = model.search(lines, n_best=3)
    for words, hypotheses in zip(sentences, found, strict=True):
        assert [words_in(hypothesis.text) for hypothesis in hypotheses] == [words] * 3
    best = [hypotheses[0] for hypotheses in found]
    assert [str(tree) for tree in model.parse(sentences)] == [hypothesis.text for hypothesis in best]
    assert model.score(lines, [one.text for one in best]) == pytest.approx([one.log_prob for one in best], abs=1e-4)


@pytest.mark.any_backend
class TestParser:
    def test_the_decoder_reads_the_target_or_the_next_word(self, tf):
        for feed_words in (False, True):
            model = parser(feed_words=feed_words)
            the, mice = (
                model.preprocessor.tokenizer.readable_tokens(ids)[0]
                for ids in model.preprocessor.tokenizer(["the", "mice"])
            )
            expected = [the, "(NP", mice, "</s>", ")NP"] if feed_words else ["<s>", "(NP", "DT", "NNS", ")NP"]
            inputs, labels, _ = model.preprocessor("the mice", TREES[9])
            read = model.preprocessor.tokenizer.readable_tokens(inputs["decoder_token_ids"])
            assert read == expected
            assert model.preprocessor.tokenizer.detokenize(labels) == "(NP DT NNS )NP"
        logits = reference.logits(model.backbone, inputs["encoder_token_ids"], inputs["decoder_token_ids"])
        expected = reference.log_softmax(logits)[range(5), labels].sum()
        assert model.score("the mice", Tree.from_string(TREES[9])) == pytest.approx([expected], rel=1e-5)
        batches = tf.data.Dataset.from_tensor_slices((SENTENCES, TREES)).batch(12).map(model.preprocessor)
        np.testing.assert_equal(next(batches.as_numpy_iterator()), model.preprocessor(SENTENCES, TREES))

    def test_every_loader_gives_a_parser_in_a_fresh_process(self, tmp_path):
        model = parser(feed_words=True)
        model.save_to_preset(tmp_path / "preset")
        model.save(tmp_path / "model.keras")
        found = commands.python("-c", RELOAD, tmp_path / "preset", tmp_path / "model.keras").out
        assert found == f"Parser True {model.parse('mice ran')}\n" * 3

    def test_mistakes_are_named(self):
        model = parser()
        with pytest.raises(CorpusError, match="has 3 words between spaces, but its tree 2"):
            model.score("the small mice", TREES[9])
        with pytest.raises(CorpusError, match="cannot be empty or hold a space"):
            model.parse([["two words"]])
        with pytest.raises(CorpusError, match="a parser takes 2,000"):
            model.parse("a " * 3000)
        with pytest.raises(ConfigError, match="would break the trees"):
            model.generate("mice", max_length=3)
        with pytest.warns(UserWarning, match="lacks the labels INTJ, UH"):
            model.score("oh", "(INTJ (UH oh))")

    def test_the_commands_train_parse_train_on_their_own_trees_and_score(self, tmp_path):
        (tmp_path / "gold.mrg").write_text("\n".join(TREES))
        gold, preset = tmp_path / "gold.mrg", f"--preset={tmp_path / 'run/preset'}"
        small = [f"--set={setting}" for setting in ("num_layers=1", "hidden_dim=32", "dropout=0", "warmup_steps=20")]
        train = [
            "train",
            "--preset=transformer_tiny_parser",
            f"--train={gold}",
            "--set=learning_rate_scale=0.3",
            *small,
        ]
        assert "f1" in commands.zoo(*train, f"--dev={gold}", "--steps=60", f"--output_dir={tmp_path / 'run'}").out
        scores = json.loads(commands.zoo("eval", preset, f"--test={gold}", "--json").out)
        assert (scores["f1"], scores["valid"]) == (100, 12)

        text, first = b"mice ran.\n\nzebras (and so on) ran ran\n", str(Tree.from_string(TREES[0]).simplified())
        lines = commands.zoo("parse", preset, stdin=text).out.split("\n")
        assert lines[:2] == [first, ""] and words_in(lines[2]) == "zebras ( and so on ) ran ran".split()
        (sure,), (unsure,) = zoo.from_preset(tmp_path / "run/preset").search(
            ["mice ran .", "zebras ( and so on ) ran ran"]
        )
        confident = commands.zoo(
            "parse",
            preset,
            f"--min_score={(sure.score + unsure.score) / 2}",
            f"--output={tmp_path / 'auto'}",
            stdin=text,
        )
        assert "Kept 1 of 2" in confident.err
        assert zoo.data.read_corpus(tmp_path / "auto") == (["mice ran ."], [first])
        assert "is a parser" in commands.zoo("translate", preset).err
        assert "parser's constrained search" in commands.zoo("export", preset).err
        assert "holds trees" in commands.zoo("eval", "--preset=transformer_tiny_ende", f"--test={gold}").err

    @pytest.mark.on_torch
    @pytest.mark.parametrize(
        ("name", "sizes"),
        [
            ("transformer_parsing_4l", (2048, 8, 0.2, 0.2, 16000)),
            ("transformer_parsing_4l_semi", (4096, 16, 0.1, 0, 32000)),
        ],
    )
    def test_the_papers_parsers_take_a_step_and_decode_with_beam_21(self, name, sizes):
        model = zoo.from_preset(name, load_weights=False)
        config, recipe = model.backbone.architecture, model.recipe
        keys = ("num_layers", "hidden_dim", "intermediate_dim", "num_heads", "dropout", "attention_dropout")
        assert (*(getattr(config, key) for key in keys), config.vocabulary_size) == (4, 1024, *sizes)
        assert (recipe.beam_size, recipe.length_penalty, recipe.extra_length, recipe.feed_words) == (
            21,
            0.3,
            300,
            False,
        )
        model.adapt(SENTENCES, TREES)
        assert np.isfinite(model.train_on_batch(SENTENCES[:2], TREES[:2]))
        model.recipe = recipe.replace(extra_length=8)  # an untrained model would use all 300
        assert [words_in(hypothesis.text) for hypothesis in model.search("mice ran", 21)] == [["mice", "ran"]] * 21
