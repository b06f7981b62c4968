"""benchmarks/speech.py makes the same comparisons with whisper-base, on all the clips."""

import json

import jiwer
import numpy as np
import pysubs2
import pytest
import soundfile
import torch
import transformers

import zoo
from tests.support import commands, peers, whisper
from tests.support.models import array
from tests.support.needs import missing
from zoo.errors import ConfigError, CorpusError, DownloadError

TINY = "openai/whisper-tiny"


@pytest.fixture(scope="module")
def book(data):
    return whisper.table(data / "speech/book.tsv")


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    """A checkpoint with the real tokenizer and random weights."""
    folder = tmp_path_factory.mktemp("whisper")
    try:
        config = transformers.AutoConfig.from_pretrained(TINY)
        transformers.AutoTokenizer.from_pretrained(TINY).save_pretrained(folder)
        generation = transformers.GenerationConfig.from_pretrained(TINY)
    except OSError as error:
        missing(str(error))
    sizes = {"layers": 1, "attention_heads": 1, "ffn_dim": 12}
    config.update({f"{stack}_{name}": size for stack in ("encoder", "decoder") for name, size in sizes.items()})
    config.update({"d_model": 8, "max_target_positions": 40})
    theirs = peers.randomised(transformers.WhisperForConditionalGeneration(config))
    theirs.generation_config = generation
    theirs.save_pretrained(folder)
    return folder, theirs


def test_the_logits_and_the_greedy_text_are_transformers(small, book):
    (folder, theirs), paths = small, [row["audio"] for row in book[:2]]
    ours, tokenizer = zoo.from_preset(folder, source_language="fr"), transformers.AutoTokenizer.from_pretrained(folder)
    inputs, labels, _ = ours.preprocessor(paths[:1], ["Bonjour à tous."])
    tokenizer.set_prefix_tokens(language="fr", task="transcribe")
    assert labels[0].tolist() == tokenizer(" Bonjour à tous.").input_ids[1:]
    expected = theirs(
        whisper.features_of(paths[:1]), decoder_input_ids=torch.tensor(inputs["decoder_token_ids"]).long()
    )
    assert peers.relative_error(ours(inputs), expected.logits) < 1e-4

    found = ours.search(paths, max_length=9, target_language="en")
    options = {"language": "fr", "task": "translate", "max_new_tokens": 5}
    assert [best.text for (best,) in found] == whisper.greedy_texts(theirs, tokenizer, paths, **options)


@pytest.mark.any_backend
@pytest.mark.on_torch
class TestOnce:
    def test_a_run_trains_adapters_on_a_table(self, small, book, tmp_path):
        soundfile.write(tmp_path / "long.flac", np.zeros(31 * 8000), 8000)
        rows = "".join(f"{row['audio']}\tthe cat\n" for row in book[:2])
        (tmp_path / "dev.tsv").write_text(f"audio\ttext\n{rows}")
        (tmp_path / "train.tsv").write_text(f"audio\ttext\n{rows}long.flac\tnothing\n")
        flags = f"--preset={small[0]}", f"--train={tmp_path}/train.tsv", f"--output_dir={tmp_path}/run", "--steps=2"
        assert (
            "name the spoken language"
            in commands.zoo("train", "--finetune", *flags[:2], f"--output_dir={tmp_path}/no").err
        )
        result = commands.zoo("train", "--finetune", "--lora_rank=2", "--languages=en,en", *flags)
        assert "2 pairs kept; left out: 1 over 30 seconds" in result.err

        before, after = zoo.from_preset(small[0], source_language="en"), zoo.from_preset(tmp_path / "run/preset")
        pairs = zip(before.weights, after.weights, strict=True)
        changed = {old.path.split("/")[-2] for old, new in pairs if not np.array_equal(array(old), array(new))}
        assert changed == {"query", "value"}
        assert after.score(book[0]["audio"], "the cat") > before.score(book[0]["audio"], "the cat")

    def test_mistakes_are_named(self, small):
        model, long = zoo.from_preset(small[0]), (np.zeros(31 * 8000), 8000)
        with pytest.raises(CorpusError, match=r"lasts 31\.0 seconds"):
            model.search(long)
        with pytest.raises(CorpusError, match="Samples need their rate"):
            model.transcribe(np.zeros(800))
        with pytest.raises(ConfigError, match="no source language 'tlh'"):
            model.transcribe(long, source_language="Klingon")
        with pytest.raises(ConfigError, match="the spoken language or English"):
            model.search([], source_language="fr", target_language="de")
        assert model.transcribe([long, (np.zeros(800), 8000)]) == ["", ""]
        assert "use `zoo transcribe`" in commands.zoo("translate", f"--preset={small[0]}").err

    def test_a_long_recording_becomes_subtitles_with_the_clips_words_and_times(self, book, tmp_path):
        try:
            zoo.from_preset(f"hf://{TINY}")
        except DownloadError as error:
            missing(str(error))
        samples, times = whisper.joined([row["audio"] for row in book], [6, 1, 1, 1, 9])
        soundfile.write(tmp_path / "talk.mp3", samples, whisper.RATE)
        command = "transcribe", tmp_path / "talk.mp3", f"--preset=hf://{TINY}", f"--output={tmp_path}/talk.srt"
        assert commands.zoo(*command).code == 0
        cues = pysubs2.load(tmp_path / "talk.srt")
        plain = jiwer.Compose([jiwer.ToLowerCase(), jiwer.RemovePunctuation(), jiwer.wer_default])
        heard = " ".join(cue.plaintext.replace("\n", " ") for cue in cues)
        assert jiwer.wer(" ".join(row["en"] for row in book), heard, plain, plain) < 0.25
        for start, end in (times[0], times[-1]):
            assert min(abs(cue.start / 1000 - start) for cue in cues) < 1
            assert min(abs(cue.end / 1000 - end) for cue in cues) < 1
        assert "exists already" in commands.zoo(*command).err

        (tmp_path / "test.tsv").write_text(f"audio\ten\n{book[1]['audio']}\t{book[1]['en']} at all\n")
        result = commands.zoo("eval", f"--preset=hf://{TINY}", f"--test={tmp_path}/test.tsv", "--json")
        assert 20 <= json.loads(result.out)["wer"] <= 50
