import collections
import json

import numpy as np
import pytest

import zoo
from tests.support import commands
from tests.support.models import SOURCES, TARGETS, backbone
from tests.support.runs import log_of, saved_weights, small_run, write_pairs
from zoo.corpora.mix import Mix
from zoo.errors import ConfigError, CorpusError
from zoo.fitting.encoded import EncodedCorpus
from zoo.fitting.planner import Planner
from zoo.models import Preprocessor, Translator
from zoo.sequences import Sequences
from zoo.training.mixed_batches import MixedBatches

pytestmark = pytest.mark.any_backend
EN_DE = '[[corpus]]\nfiles = "train.tsv"\nlanguages = ["en", "de"]\n'


def mix_run(folder, toml, name="run"):
    (folder / "mix.toml").write_text(toml, "utf-8")
    flags = [flag for flag in small_run(folder, name) if not flag.startswith("--train")]
    return [*flags, f"--corpora={folder / 'mix.toml'}"]


def test_shares_follow_weights_and_temperature_and_the_dry_run_shows_them(tmp_path):
    write_pairs(tmp_path / "nine.tsv", slice(9))
    write_pairs(tmp_path / "one.tsv", slice(9, 10))
    toml = "temperature = 2\n" + EN_DE + "weight = 0.2\nboth_ways = true\n"
    toml += EN_DE.replace("train", "nine") + EN_DE.replace("train", "one")
    rows = commands.zoo(*mix_run(tmp_path, toml), "--dry_run").out
    for expected in (
        "10.0%, from 57 pairs of train.tsv",
        "60.0%, from 9 pairs",
        "20.0%, from 1 pairs",
        "share of de-en",
    ):
        assert expected in rows
    (tmp_path / "mix.toml").write_text(f"{EN_DE}weight = 3\n{EN_DE}weight = 1\n")
    assert Mix.read(tmp_path / "mix.toml").shares([5, 50]) == [0.75, 0.25]


def test_pairs_are_joined_turned_tagged_and_kept_from_held_out_sentences(tmp_path):
    (tmp_path / "de.tsv").write_text("Yes\tJa\nYes\tJawohl\nNo\tNein\nSeven\tSieben\nOnly\tNur\n")
    (tmp_path / "fr.tsv").write_text("French\tEnglish\nOui\tYes\nNon\tNo\nSept\tSeven\nMais\tBut\n")
    (tmp_path / "test.po").write_text('msgid "x"\nmsgstr "NEIN"\n')
    (tmp_path / "test.en").write_text("seven\nWell, yes\n")
    toml = 'exclude = ["test.po", "test.en"]\n[[corpus]]\nfiles = ["de.tsv", "fr.tsv"]\nthrough = "en"\n'
    (tmp_path / "mix.toml").write_text(toml + 'languages = ["de", "fr"]\nboth_ways = true\ntag = "<bt>"', "utf-8-sig")
    mix = Mix.read(tmp_path / "mix.toml")
    there, back = (list(one.training_pairs(mix.unwanted_sentences(), quiet=True)) for one in mix.directions)
    assert there == [("<bt> Ja", "Oui"), ("<bt> Jawohl", "Oui")]
    assert back == [("<bt> Oui", "Ja"), ("<bt> Oui", "Jawohl")]


@pytest.mark.parametrize("packs", [False, True])
def test_each_part_gets_its_share_and_its_pairs_come_equally_often(packs):
    lengths = np.random.default_rng(0).integers(1, 9, 330)
    side = Sequences(np.zeros(lengths.sum(), "int32"), lengths)
    corpus = EncodedCorpus(side, side, parts=[30, 300])
    first, second = (MixedBatches(corpus, [0.6, 0.4], 200, Planner(20, packs=packs)) for _ in range(2))
    batches = [first.pairs(step) for step in range(15 * len(first))]
    assert max(lengths[rows].sum() for rows in batches) <= 20
    counts = np.bincount(np.concatenate(batches), minlength=330)
    assert counts[:30] == pytest.approx(np.full(30, 60), abs=6)
    assert collections.Counter(counts[30:].tolist())[4] > 250
    assert second.pairs(len(batches) - 1).tolist() == batches[-1].tolist()


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        (EN_DE + "wieght = 0.5", "corpus 1: Unknown setting 'wieght'. Did you mean weight?"),
        ("temprature = 2\n" + EN_DE, "Did you mean temperature?"),
        (EN_DE + "temperature = 2", "corpus 1: Unknown setting 'temperature'"),
        (EN_DE.replace("[[corpus]]", "[corpus]"), "begins with [[corpus]]"),
        (EN_DE + EN_DE.replace("train", "lost"), "corpus 2: "),
        (EN_DE + "weight = 1\n" + EN_DE, "leaves none for the other corpora"),
        (EN_DE + 'both_ways = "yes"', "both_ways must be true or false"),
        (EN_DE.replace('"de"', '"Gerrman"'), "'Gerrman', which is no language"),
        (EN_DE + 'through = "fr"', "files must list two corpora"),
        ('[[corpus]]\nfiles = "train.tsv"', "languages is missing"),
        (EN_DE.replace('"train.tsv"', '["train.tsv", "train.tsv"]'), "each hold pairs"),
        (EN_DE + EN_DE.replace('"de"', '"de-CH"'), "de-CH and de cannot be told apart"),
        (EN_DE + "tag = <bt>", "line 4"),
    ],
)
def test_a_mistake_in_the_file_is_named_before_any_work(toml, message, tmp_path):
    result = commands.zoo(*mix_run(tmp_path, toml))
    assert (result.code, len(result.err.splitlines())) == (1, 1)
    assert message in result.err
    assert not (tmp_path / "run").exists()


def test_a_run_in_both_directions_resumes_exactly_and_serves_each(tmp_path):
    write_pairs(tmp_path / "dev.tsv", slice(3))
    toml = EN_DE + 'dev = "dev.tsv"\nboth_ways = true\n'
    options = ["--eval_steps=2", "--set=average_last=1", "--set=cooldown=0"]
    for name, steps in (("whole", 4), ("run", 2), ("run", 4)):
        result = commands.zoo(*mix_run(tmp_path, toml, name), *options, f"--steps={steps}")
        assert result.code == 0, result.err
    np.testing.assert_array_equal(saved_weights(tmp_path / "run/preset"), saved_weights(tmp_path / "whole/preset"))
    entry = next(entry for entry in log_of(tmp_path / "run") if "dev_bleu" in entry)
    assert entry["dev_bleu"] == pytest.approx((entry["dev_bleu_en-de"] + entry["dev_bleu_de-en"]) / 2)
    assert "the mix was" in commands.zoo(*mix_run(tmp_path, toml + 'tag = "x"'), *options, "--steps=4").err

    model = zoo.from_preset(preset := tmp_path / "run/preset")
    tokenizer, back = model.preprocessor.tokenizer, {"source_language": "de", "target_language": "English"}
    ids = np.fromfile(tmp_path / "run/corpus/source.ids", "<i4").tolist()
    last = [tokenizer.token_to_id(">>en<<"), *tokenizer.tokenize(TARGETS[-1]), tokenizer.end_token_id]
    assert ids[-len(last) :] == last
    flags = f"--preset={preset}", f"--test={tmp_path / 'dev.tsv'}", "--languages=en,de", "--json"
    assert json.loads(commands.zoo("eval", *flags).out)["perplexity"] == pytest.approx(
        model.card.scores["dev en-de"]["perplexity"], abs=0.01
    )
    fast = zoo.from_preset(preset, engine="ctranslate2")
    assert fast.score("acht", "eight", **back) == pytest.approx(model.score(">>en<< acht", "eight"), abs=0.1)
    for options, message in (
        ({}, "give target_language: de, en"),
        ({"target_language": "es"}, "no target language 'es'. It has de, en"),
        (back | {"source_language": "es"}, "no source language 'es'. It has de, en"),
    ):
        with pytest.raises(ConfigError, match=message):
            model.translate("acht", **options)


def test_finetuning_mixes_general_text_in_and_needs_tags_for_a_second_language(tmp_path):
    write_pairs(tmp_path / "own.tsv", slice(4))
    write_pairs(tmp_path / "train.tsv")
    (mix := tmp_path / "mix.toml").write_text(EN_DE.replace("train", "own") + EN_DE + "weight = 0.5\nboth_ways = true")
    flags = ["train", "--preset=transformer_tiny_ende", "--finetune", f"--corpora={mix}", "--batch_tokens=1000"]
    assert "--extend_vocabulary adds tags" in commands.zoo(*flags, f"--output_dir={tmp_path / 'a'}").err
    result = commands.zoo(*flags, f"--output_dir={tmp_path / 'b'}", "--extend_vocabulary")
    assert "An epoch is 1 steps" in result.err
    assert sorted(zoo.from_preset(tmp_path / "b/preset").preprocessor.tokenizer.language_tags) == [">>de<<", ">>en<<"]


def test_fit_takes_each_pairs_target_language():
    model = Translator(backbone(320), Preprocessor())
    sources, targets, languages = SOURCES[:4] * 2, TARGETS[:4] + SOURCES[:4], ["de"] * 4 + ["English"] * 4
    model.adapt(SOURCES, TARGETS, target_language=languages)
    model.compile("sgd")
    tagged = [f">>{code}<< {source}" for code, source in zip(["de"] * 4 + ["en"] * 4, sources, strict=True)]
    expected = model.evaluate(tagged, targets, verbose=0)
    history = model.fit(sources, targets, target_language=languages, verbose=0)
    assert history.history["loss"] == pytest.approx([expected], abs=1e-4)
    with pytest.raises(CorpusError, match="8 pairs but 2 in target_language"):
        model.fit(sources, targets, target_language=["de", "en"])
    with pytest.raises(ConfigError, match="no target language 'fr'"):
        model.fit(sources, targets, target_language="fr")
