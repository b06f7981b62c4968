"""The commands, on a language model, a decoder-only translator and an encoder."""

import json

import pytest

import zoo
from tests.support import commands
from tests.support.models import SOURCES, TARGETS, text_encoder
from tests.support.runs import log_of, write_pairs

pytestmark = pytest.mark.any_backend
SMALL = ["num_layers=1", "num_heads=2", "hidden_dim=32", "intermediate_dim=64", "vocabulary_size=300", "dropout=0"]
SMALL = [f"--set={setting}" for setting in (*SMALL, "warmup_steps=20", "extra_length=8")]


def succeeds(*arguments, **options):
    result = commands.zoo(*arguments, **options)
    assert result.code == 0, result.err
    return result.out


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lm")
    (folder / "text.txt").write_bytes(b"\xef\xbb\xbf" + "\r\n\r\n".join(SOURCES).encode())
    data = [f"--train={folder}/text.txt", f"--dev={folder}/text.txt", f"--output_dir={folder}/run", "--batching=packed"]
    succeeds("train", "--preset=transformer_lm", *data, *SMALL, "--steps=40", "--batch_tokens=200", "--eval_steps=20")
    text_encoder().save_to_preset(folder / "encoder")
    return folder


def test_a_language_model_trains_scores_and_writes(folder):
    model, preset = zoo.from_preset(folder / "run/preset"), f"--preset={folder}/run/preset"
    scores = json.loads(succeeds("eval", preset, f"--test={folder}/text.txt", "--json"))
    assert scores == {"perplexity": pytest.approx(model.perplexity(SOURCES), rel=1e-4)}
    assert (
        scores["perplexity"]
        < next(entry["dev_perplexity"] for entry in log_of(folder / "run") if "dev_perplexity" in entry)
        < 50
    )
    assert succeeds("generate", preset, stdin=b"one\n\nthree\n").splitlines() == model.generate(["one", "", "three"])
    drawn = json.loads(succeeds("generate", preset, "--top_p=0.9", "--seed=1", "--json", stdin=b"two\n"))
    assert drawn["text"] == model.sample("two", top_p=0.9, seed=1)[0].text


def test_a_prompted_model_is_finetuned_into_a_translator(folder, tmp_path):
    write_pairs(tmp_path / "pairs.tsv", slice(4))
    flags = [
        f"--train={tmp_path}/pairs.tsv",
        f"--dev={tmp_path}/pairs.tsv",
        f"--output_dir={tmp_path}/run",
        "--steps=3",
    ]
    start = [f"--preset={folder}/run/preset", r"--prompt={source}\nde:"]
    succeeds("train", "--finetune", *start, *flags, "--languages=en,de", "--lora_rank=2")
    model = zoo.from_preset(tmp_path / "run/preset")
    assert (model.preprocessor.prompt, model.target_language) == ("{source}\nde:", "de")
    assert succeeds("translate", f"--preset={tmp_path}/run/preset", stdin=b"one\n") == model.translate("one") + "\n"


def test_a_decoder_alone_learns_to_translate(tmp_path):
    write_pairs(tmp_path / "pairs.tsv", slice(3))
    flags = [
        f"--train={tmp_path}/pairs.tsv",
        f"--output_dir={tmp_path}/run",
        "--steps=60",
        *SMALL,
        "--set=extra_length=20",
    ]
    succeeds("train", "--preset=transformer_decoder_only_ende", *flags, "--set=learning_rate_scale=0.3")
    model = zoo.from_preset(tmp_path / "run/preset")
    assert model.translate(SOURCES[:3]) == TARGETS[:3]
    assert model.translate(f"<b>{SOURCES[1]}</b>") == f"<b>{TARGETS[1]}</b>"
    (explained,) = model.explain(SOURCES[1])
    assert (explained.text, explained.alignment) == (TARGETS[1], [])
    assert explained.word_confidences[0] > 0.2


def test_an_encoder_drops_the_pair_whose_sides_are_least_alike(folder, tmp_path):
    pairs = [(source, f"{source} x") for source in SOURCES[-3:]] + [(SOURCES[-4], "zwölf und acht und elf")]
    (tmp_path / "pairs.tsv").write_text("".join(f"{source}\t{target}\n" for source, target in pairs), "utf-8")
    flags = [f"--preset={folder}/encoder", "--drop=0.25", f"--output={tmp_path}/clean.tsv"]
    succeeds("inspect", tmp_path / "pairs.tsv", *flags)
    assert zoo.data.read_corpus(tmp_path / "clean.tsv").sources == SOURCES[-3:]


@pytest.mark.parametrize(("preset", "picture"), [("run/preset", "decoder.png"), ("encoder", "encoder.png")])
def test_attention_is_drawn_for_the_stack_that_there_is(folder, tmp_path, preset, picture):
    succeeds("attention", f"--preset={folder / preset}", "--source=one hundred", f"--output_dir={tmp_path}")
    assert {path.name for path in tmp_path.iterdir()} == {"attention.html", picture}


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("translate --preset=@/run/preset", "is a language model; use `zoo generate`, or give --prompt"),
        ("generate --preset=transformer_tiny_ende", "is a translator"),
        ("eval --preset=@/encoder --test=@/text.txt", "is an encoder"),
        ("train --preset=@/encoder --train=@/text.txt", "has no loss"),
        ("train --preset=transformer_lm --train=@/text.txt,@/text.txt --output_dir=@/other", "one plain text file"),
        ("export --preset=@/run/preset", "a model with one stack"),
        ("translate --preset=transformer_tiny_ende --prompt={source}:", "give a source_prefix"),
    ],
)
def test_the_wrong_kind_of_model_is_named(folder, command, message):
    result = commands.zoo(*command.replace("@", str(folder)).split(), stdin=b"one\n")
    assert result.code == 1
    assert message in " ".join(result.err.split())
