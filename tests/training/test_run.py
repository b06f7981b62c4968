import json
import re

import keras
import numpy as np
import pytest

import zoo as package
from tests.support.commands import zoo
from tests.support.models import array, translator
from tests.support.runs import log_of, saved_weights, small_run, write_pairs
from zoo.catalog.definitions import built_in
from zoo.training.averaging import Averager
from zoo.training.checkpoints import StepFiles

pytestmark = pytest.mark.any_backend


def test_a_run_leaves_an_averaged_preset_and_its_record(tmp_path, empty_home):
    from tensorboard.backend.event_processing.event_file_loader import EventFileLoader

    dev = write_pairs(tmp_path / "dev.tsv", slice(5))
    flags = ["--steps=20", f"--dev={dev}", "--eval_steps=10", "--tensorboard", "--save_as=transformer_big_ende"]
    result = zoo(*small_run(tmp_path, average_last=3, average_every=4, vocabulary_size=9000), *flags)
    run = tmp_path / "run"
    assert result.code == 0
    assert result.out.endswith(f"{run / 'preset'}\n")
    for notice in ("too small for 9,000 pieces", "5 of 5 dev sentences occur", "tokens/s", "dev perplexity", "CPU:0"):
        assert notice in result.err

    model = package.from_preset("transformer_big_ende")
    assert model.backbone.vocabulary_size == model.preprocessor.tokenizer.vocabulary_size()
    assert package.list_presets()["transformer_big_ende"]["weights"] == "saved"
    assert StepFiles(run / "snapshots").steps() == [12, 16]
    files = [
        np.load(StepFiles(run / kind).path(step))
        for kind, step in [("snapshots", 12), ("snapshots", 16), ("checkpoints", 20)]
    ]
    np.testing.assert_allclose(array(model.weights[0]), np.mean([file["0"] for file in files], axis=0), atol=1e-7)

    log = log_of(run)
    assert [entry["step"] for entry in log if "dev_bleu" in entry] == [10, 20]
    assert log[-1]["averaged"] == [12, 16, 20]
    assert log[-1]["flops"] > 0
    assert log[0]["learning_rate"] == pytest.approx(0.5 * 16**-0.5 * 200**-1.5)
    (events,) = (run / "tensorboard").iterdir()
    assert {value.tag for event in EventFileLoader(str(events)).Load() for value in event.summary.value} >= {
        "loss",
        "dev_bleu",
    }
    assert (run / "curves.png").read_bytes().startswith(b"\x89PNG")


def test_max_minutes_ends_with_a_finished_preset(tmp_path):
    assert zoo(*small_run(tmp_path), "--steps=1000000", "--max_minutes=0.001").code == 0
    assert package.from_preset(tmp_path / "run/preset").card.trained


def test_early_stopping_keeps_the_best(tmp_path):
    (tmp_path / "dev.tsv").write_text("one\t0123456789\n")  # training only makes these bytes less likely
    flags = ["--steps=500", f"--dev={tmp_path / 'dev.tsv'}", "--eval_steps=5", "--patience=2"]
    assert "No better dev score in 2" in zoo(*small_run(tmp_path, warmup_steps=10), *flags).err
    scored = [entry for entry in log_of(tmp_path / "run") if "dev_perplexity" in entry]
    best = min(scored, key=lambda entry: entry["dev_perplexity"])
    assert scored[-1]["step"] == best["step"] + 10
    assert log_of(tmp_path / "run")[-1]["final"]["dev"]["perplexity"] == pytest.approx(best["dev_perplexity"], rel=1e-4)


@pytest.mark.parametrize("lora", [[], ["--lora_rank=2"]])
def test_finetuning_ends_with_a_before_and_after_table(tmp_path, lora):
    start = translator()
    start.card = start.card.after_training()
    start.save_to_preset(tmp_path / "start")
    train, general = write_pairs(tmp_path / "train.tsv"), write_pairs(tmp_path / "general.tsv", slice(2))
    flags = [f"--preset={tmp_path / 'start'}", f"--train={train}", f"--dev={train}", f"--general={general}"]
    result = zoo("train", "--finetune", *flags, f"--output_dir={tmp_path / 'run'}", "--batch_tokens=100", *lora)
    assert "57 of 57 dev sentences occur" in result.err
    before, after, change = map(float, re.search(r"dev +perplexity +(\S+) +(\S+) +(\S+)", result.out).groups())
    assert after - before == pytest.approx(change, abs=0.011)
    assert change < 0
    assert re.search(r"general +bleu", result.out)
    assert log_of(tmp_path / "run")[-3]["epoch"] == 2
    moved = np.mean(saved_weights(tmp_path / "run/preset") != saved_weights(tmp_path / "start"))
    assert 0 < moved < 0.2 if lora else moved > 0.9


def test_finetuning_spreads_its_snapshots_over_its_last_quarter(tmp_path):
    start = translator({"average_last": 3})
    start.card = start.card.after_training()
    start.save_to_preset(tmp_path / "start")
    flags = [f"--preset={tmp_path / 'start'}", f"--train={write_pairs(tmp_path / 'train.tsv')}", "--steps=24"]
    assert zoo("train", "--finetune", *flags, f"--output_dir={tmp_path / 'run'}").code == 0
    assert log_of(tmp_path / "run")[-1]["averaged"] == [20, 22, 24]


def test_a_warm_start_keeps_the_weights_and_follows_the_recipes_schedule(tmp_path):
    start = translator({"steps": 3, "warmup_steps": 100, "average_last": 1})
    start.card = start.card.after_training()
    start.save_to_preset(tmp_path / "start")
    flags = [f"--preset={tmp_path / 'start'}", f"--train={write_pairs(tmp_path / 'train.tsv')}"]
    result = zoo("train", "--warm_start", *flags, f"--output_dir={tmp_path / 'run'}", "--set=learning_rate_scale=2")
    assert result.code == 0
    rates = [2 * start.backbone.hidden_dim**-0.5 * step * 100**-1.5 for step in (1, 2, 3)]
    assert [entry["learning_rate"] for entry in log_of(tmp_path / "run")[:-1]] == pytest.approx(rates)
    # Adam moves a weight by about the rate at most.
    moved = np.abs(saved_weights(tmp_path / "run/preset") - saved_weights(tmp_path / "start")).max()
    assert moved == pytest.approx(sum(rates), rel=0.05)


def test_the_modern_preset_learns_numbers(tmp_path):
    sizes = {"num_layers": 1, "hidden_dim": 64, "num_heads": 4, "intermediate_dim": 96, "vocabulary_size": 400}
    settings = [f"--set={key}={value}" for key, value in (sizes | {"dropout": 0, "warmup_steps": 100}).items()]
    flags = ["--preset=transformer_modern_ende", "--dataset=numbers_ende", "--steps=900", "--batch_tokens=500"]
    assert zoo("train", *flags, *settings, "--eval_steps=9999", f"--output_dir={tmp_path}").code == 0
    scores = json.loads(zoo("eval", f"--preset={tmp_path / 'preset'}", "--dataset=numbers_ende", "--json").out)
    assert scores["exact_match"] >= 90


def test_a_dev_pair_that_is_too_long_is_refused_before_the_first_step(tmp_path):
    (tmp_path / "dev.tsv").write_text("one\teins\n" + "one " * 40 + "\teins\n")
    result = zoo(
        *small_run(tmp_path, position_encoding="learned", max_sequence_length=30), f"--dev={tmp_path / 'dev.tsv'}"
    )
    assert "Pair 2 of the dev set" in result.err
    assert not (tmp_path / "run/log.jsonl").exists()


def test_dry_run_prints_the_cost_and_writes_nothing(tmp_path, empty_home):
    result = zoo("train", "--preset=transformer_base_ende", "--dry_run", f"--output_dir={tmp_path / 'run'}")
    assert "63,082,496" in result.out
    assert re.search(r"memory per device +about \d", result.out)
    # The rule of thumb: 6 FLOPs for each parameter and token.
    assert float(re.search(r"FLOPs in all +about (\S+)", result.out)[1]) == pytest.approx(
        6 * 63e6 * 25e3 * 1e5, rel=0.05
    )
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("preset", "steps", "expected"),
    [
        ("transformer_base_ende", 100_000, [94_000, 95_500, 97_000, 98_500]),
        ("transformer_base_ende", 1000, [940, 955, 970, 985]),
        ("transformer_base_ende", 200_000, [194_000, 195_500, 197_000, 198_500]),
        ("transformer_big_ende", 300_000, list(range(288_600, 300_000, 600))),
        ("transformer_big_ende", 10, []),
    ],
)
def test_snapshots_are_spaced_as_in_the_paper(preset, steps, expected):
    assert Averager(None, built_in()[preset].settings()[1].with_steps(steps), []).planned == expected


def test_a_run_cut_short_by_time_averages_in_proportion(tmp_path):
    weight = keras.Variable(0.0, dtype="float32")
    averager = Averager(StepFiles(tmp_path), built_in()["transformer_base_ende"].settings()[1], [weight])
    for step in range(1, 1001):
        weight.assign(step)
        averager.after_step(step, expected_end=1000)
    assert averager.average(1000) == [940, 955, 970, 985, 1000]
    assert float(weight) == 970


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--set=dropuot=0.1"], "Did you mean dropout"),
        (["--set=dropout"], "KEY=VALUE"),
        (["--set=dropout=high"], "must be a number"),
        (["--stepz=3"], "Did you mean steps"),
        (["--steps=0"], "steps must be above 0"),
        (["--preset=transformer_bse_ende"], "Did you mean transformer_base_ende"),
        (["--train=missing.tsv"], "missing.tsv does not exist"),
        (["--dataset=wmt14"], "Did you mean wmt14_en"),
        (["--save_as=transformer_tiny_ende"], "has weights already"),
        (["--save_as=t5_small_ende"], "has weights already"),
        (["--save_as=../up"], "takes a name"),
        (["--preset=transformer_base_ende", "--finetune"], "has no trained weights"),
        (["--lora_rank=2"], "only with --finetune"),
        (["--freeze=encoder"], "only with --finetune or --warm_start"),
        (["--finetune", "--freeze=encodr"], "must be one of 'encoder'"),
        (["--metrics=blue"], "Did you mean bleu"),
        (["--finetune", "--lora_alpha=4"], "only with --lora_rank"),
        (["--warm_start", "--finetune"], "not both"),
        (["--warm_start", "--set=vocabulary_algorithm=unigram"], "no effect with --warm_start"),
        (["--finetune", "--set=cooldown=0.5"], "--warm_start would use it"),
    ],
)
def test_a_mistake_gets_one_message(flags, message, tmp_path):
    result = zoo("train", *flags, f"--output_dir={tmp_path / 'run'}")
    assert (result.code, result.out, result.err.count("error: ")) == (1, "", 1)
    assert message in result.err
    assert not (tmp_path / "run").exists()


def test_a_dry_run_says_whether_bfloat16_would_pay(monkeypatch):
    from zoo.training import precision_advice

    assert re.search(r"bfloat16 +would .* its products are (\d+\.\d× as fast|slower)", zoo("train", "--dry_run").out)
    for gain, preset, verdict in (
        (2.0, "transformer_base_ende", "would pay (--precision=bfloat16): its products are 2.0×"),
        (2.0, "transformer_tiny_ende", "would gain little"),
        (0.7, "transformer_base_ende", "would not pay"),
    ):
        seconds = {"float32": gain, "bfloat16": 1.0}
        monkeypatch.setattr(precision_advice, "_product_seconds", lambda *sizes, seconds=seconds: seconds[sizes[-1]])
        assert verdict in zoo("train", f"--preset={preset}", "--dataset=numbers_ende", "--dry_run").out
