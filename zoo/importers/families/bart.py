"""BART, which is the paper's design with learned positions and a norm on the embeddings."""

import json
from typing import Any

import tokenizers

from zoo.importers.checkpoint import Checkpoint
from zoo.importers.fairseq_layout import FAIRSEQ_IDS, backbone_of
from zoo.importers.registry import Converted, Family, register
from zoo.importers.vocabularies import added_tokens, json_tokenizer
from zoo.models import Preprocessor, Recipe
from zoo.settings.framing import Framing


def convert(checkpoint: Checkpoint) -> Converted:
    config = checkpoint.config
    config.require(**FAIRSEQ_IDS, normalize_before=False, normalize_embedding=True, add_final_layer_norm=False)
    content = checkpoint.json("tokenizer.json") or _from_merges(checkpoint)
    tokenizer = json_tokenizer(checkpoint, content, pad_token_id=1, start_token_id=2, end_token_id=2)
    backbone = backbone_of(
        checkpoint,
        defaults={"activation_function": "gelu", "scale_embedding": False},
        position_encoding="learned",
        max_sequence_length=config.setting("max_position_embeddings", 1024),
        normalize_embeddings=True,
        output_bias=True,
    )
    preprocessor = Preprocessor(tokenizer, framing=Framing(source_start="<s>", target_start="<s>"))
    return Converted(backbone, preprocessor, Recipe(source_language="en", target_language="und"))


def _from_merges(checkpoint: Checkpoint) -> dict[str, Any]:
    """The `tokenizer.json` of a folder that has the two older files instead."""
    files = (str(checkpoint.file(name)) for name in ("vocab.json", "merges.txt"))
    spaced = checkpoint.tokenizer_config.setting("add_prefix_space", False)
    library = tokenizers.ByteLevelBPETokenizer(*files, add_prefix_space=spaced)
    library.add_special_tokens(["<s>", "<pad>", "</s>", "<unk>"])
    added = added_tokens(checkpoint, checkpoint.config.setting("vocab_size"))["added_tokens"]
    library.add_tokens(sorted(added, key=added.get))
    return json.loads(library.to_str())


register(Family("bart", ("tokenizer.json", "vocab.json", "merges.txt"), convert))
