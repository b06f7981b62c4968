"""A model that the zoo trained and then exported, in whichever of transformers' classes has its design."""

from typing import Any

from zoo.errors import PresetError
from zoo.importers.checkpoint import Checkpoint
from zoo.importers.fairseq_layout import FIRST_POSITION, backbone_of, holds_sinusoids
from zoo.importers.families import t5
from zoo.importers.marian_languages import text_handling
from zoo.importers.registry import OWN_EXPORT, Converted, Family, register
from zoo.importers.vocabularies import added_tokens
from zoo.models import TransformerBackbone
from zoo.tokenizers import SubwordTokenizer


def convert(checkpoint: Checkpoint) -> Converted:
    model_type = checkpoint.config.choice("model_type", None, ("marian", "pegasus", "bart", "mbart", "t5"))
    tokenizer = SubwordTokenizer(**added_tokens(checkpoint, checkpoint.config.setting("vocab_size")))
    vocabulary = checkpoint.file("source.spm")
    tokenizer.set_proto(vocabulary.read_bytes(), str(vocabulary))
    if checkpoint.json("vocab.json") != {piece: index for index, piece in enumerate(tokenizer.get_vocabulary())}:
        raise PresetError(f"{checkpoint.folder / 'vocab.json'} does not number the pieces as source.spm does.")
    backbone = t5.backbone_of(checkpoint) if model_type == "t5" else _backbone(checkpoint, model_type)
    return Converted(backbone, *text_handling(checkpoint, tokenizer))


def _backbone(checkpoint: Checkpoint, model_type: str) -> TransformerBackbone:
    is_bart = model_type in ("bart", "mbart")
    positions: dict[str, Any] = {"sinusoid_layout": "halves"}
    if is_bart or _stores_other_positions(checkpoint):
        length = checkpoint.config.setting("max_position_embeddings")
        positions = {"position_encoding": "learned", "max_sequence_length": length}
    return backbone_of(
        checkpoint,
        defaults={"activation_function": "relu", "scale_embedding": True},
        unread_positions=FIRST_POSITION if is_bart else 0,
        norm_position="pre" if model_type in ("pegasus", "mbart") else "post",
        normalize_embeddings=is_bart,
        output_bias=True,
        **positions,
    )


def _stores_other_positions(checkpoint: Checkpoint) -> bool:
    """Other than the sinusoids that Marian and Pegasus compute."""
    table = checkpoint.weights().tensors.get("model.encoder.embed_positions.weight")
    return table is not None and not holds_sinusoids(table, "halves")


register(Family(OWN_EXPORT, ("source.spm", "vocab.json"), convert))
