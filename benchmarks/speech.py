"""whisper-base beside transformers, on 50 French telephone prompts. Both decode greedily, and are told the language.

python -m benchmarks.speech [texts] [joined] [speed] [memory]
"""

import re
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import soundfile
import torch
import transformers

import zoo
from benchmarks.work import DATA
from tests.support import whisper
from tests.support.models import array
from zoo.metrics import score

REPO = "openai/whisper-base"
rows = whisper.table(DATA / "speech/prompts.test.tsv")
paths, french, english = ([row[name] for row in rows] for name in ("audio", "fr", "en"))
ours = zoo.from_preset("whisper_base", source_language="fr")
theirs = transformers.WhisperForConditionalGeneration.from_pretrained(REPO).eval()
tokenizer = transformers.AutoTokenizer.from_pretrained(REPO)


def their_texts(clips, task="transcribe"):
    return whisper.greedy_texts(theirs, tokenizer, clips, language="fr", task=task)


def texts():
    inputs, _, weights = ours.preprocessor(paths[:2], french[:2])
    with torch.no_grad():
        ids = torch.tensor(inputs["decoder_token_ids"]).long()
        expected = theirs(whisper.features_of(paths[:2]), decoder_input_ids=ids).logits.numpy()
        print(f"largest error in a logit: {np.abs(array(ours(inputs)) - expected)[weights > 0].max():.1e}", flush=True)
    for task, references, metric in (("transcribe", french, "wer"), ("translate", english, "chrf")):
        found = getattr(ours, task)(paths), their_texts(paths, task)
        first, second = (score(own, references, [metric])[metric] for own in found)
        same = sum(map(str.__eq__, *found))
        print(f"{task}: {metric} {first:.1f}, transformers {second:.1f}; the same text on {same} clips", flush=True)


def joined():
    """A clip's start or end is matched with the nearest cue's. One that lies inside a cue has none."""
    samples, times = whisper.joined(paths, np.random.default_rng(0).uniform(0.5, 2, len(paths)))
    cues = ours.transcribe((samples, whisper.RATE), timestamps=True)
    error_rate = score([" ".join(cue.text for cue in cues)], [" ".join(french)], ["wer"])["wer"]
    errors = np.array([[min(abs(cue[side] - clip[side]) for cue in cues) for side in (0, 1)] for clip in times])
    print(f"{len(samples) / whisper.RATE:.0f} s joined: wer {error_rate:.1f}, in {len(cues)} cues")
    print(f"{(errors < 1).sum()} of {errors.size} starts and ends within a second; median {np.median(errors):.2f} s")
    outside = [min(max(start - cue.start, cue.end - end, 0) for start, end in times) for cue in cues]
    print(f"{sum(seconds < 1 for seconds in outside)} cues lie within a second of one clip", flush=True)


def speed():
    """By turns, each of 8 clips. The first warms up."""
    seconds = []
    for start in range(0, 32, 8):
        for transcribe in (ours.transcribe, their_texts):
            began = time.perf_counter()
            transcribe(paths[start : start + 8])
            seconds.append(time.perf_counter() - began)
    first, second = np.reshape(seconds[2:], (-1, 2)).mean(axis=0) / 8
    print(f"{first:.2f} s a clip, transformers {second:.2f} s: {second / first:.2f} times its speed")


def memory():
    """The joined clips as a file, once and ten times over. Linux only, and the peak includes transformers' model."""
    samples, _ = whisper.joined(paths, np.ones(len(paths)))
    with tempfile.TemporaryDirectory() as folder:
        for repeats in (1, 10):
            soundfile.write(path := Path(folder, "long.flac"), np.tile(samples, repeats), whisper.RATE)
            Path("/proc/self/clear_refs").write_text("5")  # forgets the peak so far
            ours.transcribe(path)
            kibibytes = int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])
            minutes = repeats * len(samples) / whisper.RATE / 60
            print(f"{minutes:.0f} minutes: peak memory {kibibytes * 1024 / 1e9:.2f} GB", flush=True)


parts = {"texts": texts, "joined": joined, "speed": speed, "memory": memory}
for part in sys.argv[1:] or parts:
    parts[part]()
