"""Whisper in transformers, and recordings to try it on. It loads no Keras, so that the benchmarks can time it too."""

import csv

import numpy as np
import soundfile
import soxr
import torch
import transformers

RATE = 16_000


def table(path):
    """Its rows, with each sound file's whole path."""
    with path.open(encoding="utf-8") as file:
        rows = csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
        return [row | {"audio": path.parent / row["audio"]} for row in rows]


def samples_of(path):
    samples, rate = soundfile.read(path, dtype="float32")
    return soxr.resample(samples, rate, RATE)


def features_of(paths):
    extract = transformers.WhisperFeatureExtractor()
    return extract(list(map(samples_of, paths)), sampling_rate=RATE, return_tensors="pt").input_features


@torch.inference_mode()
def greedy_texts(theirs, tokenizer, paths, batch_size=8, **options):
    texts = []
    for start in range(0, len(paths), batch_size):
        ids = theirs.generate(features_of(paths[start : start + batch_size]), num_beams=1, **options)
        texts += tokenizer.batch_decode(ids, skip_special_tokens=True, clean_up_tokenization_spaces=False)
    return [text.strip() for text in texts]


def joined(paths, pauses):
    """The clips as one recording, with so many seconds of silence before each; and each one's start and end."""
    parts, times = [], []
    for path, pause in zip(paths, pauses, strict=False):
        parts += [np.zeros(round(pause * RATE), "float32"), samples_of(path)]
        end = sum(map(len, parts)) / RATE
        times.append((end - len(parts[-1]) / RATE, end))
    return np.concatenate(parts), times
