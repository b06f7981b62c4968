"""Greedy translation with onnxruntime, without the zoo: `python examples/onnx_greedy.py FOLDER < in.txt`.

FOLDER is from `zoo export --format=onnx`, of a model with one SentencePiece vocabulary, as ours and T5 have.
"""

import json
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import sentencepiece

folder = Path(sys.argv[1])
notes = json.loads((folder / "zoo.json").read_text("utf-8"))
pieces = sentencepiece.SentencePieceProcessor(str(folder / "vocabulary.spm"))
encoder, decoder = (onnxruntime.InferenceSession(folder / name) for name in ("encoder.onnx", "decoder.onnx"))


def encode(line):
    """A multilingual model's prefix is a language's tag, which has an id of its own."""
    tag = notes["tokenizer"].get("added_tokens", {}).get(notes["source_prefix"].strip())
    ids = [tag, *pieces.encode(line)] if tag else pieces.encode(notes["source_prefix"] + line)
    return np.array([[*ids, notes["end_id"]]], "int32")


def translate(line):
    source = encode(line)
    inputs = {"padding_mask": np.ones(source.shape, bool)}
    keys, values = encoder.run(["memory_keys", "memory_values"], inputs | {"token_ids": source})
    inputs |= {"memory_keys": keys, "memory_values": values}
    keys, values = keys[:, :, :, :0], values[:, :, :, :0]  # the cache is empty at first
    (token,), target = notes["start_ids"], []
    for position in range(source.size + notes["extra_length"]):
        inputs |= {"tokens": np.array([token], "int32"), "position": np.array(position, "int32")}
        log_probs, keys, values = decoder.run(
            ["log_probs", "next_keys", "next_values"], inputs | {"keys": keys, "values": values}
        )
        token = int(log_probs.argmax())
        if token == notes["end_id"]:
            break
        target.append(token)
    return pieces.decode(target)


for line in sys.stdin:
    print(translate(line.rstrip("\n")))
