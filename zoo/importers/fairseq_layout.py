"""The backbone of the families that transformers lays out as fairseq did: Marian, BART, mBART, M2M100 and FSMT."""

from typing import Any

import numpy as np
from keras import ops

from zoo.errors import PresetError
from zoo.importers.checkpoint import Checkpoint
from zoo.importers.config import ACTIVATIONS
from zoo.importers.stored import Stored
from zoo.importers.weights import Weights
from zoo.layers.foreign_names import fairseq_names
from zoo.layers.positions import sinusoids
from zoo.models import TransformerBackbone

# fairseq counts positions from its padding id plus one, so a learned table begins with two rows that are never read.
FIRST_POSITION = 2
FAIRSEQ_SINUSOIDS: dict[str, Any] = {"sinusoid_layout": "tensor2tensor", "first_position": FIRST_POSITION}
FAIRSEQ_IDS = {"pad_token_id": 1, "eos_token_id": 2, "decoder_start_token_id": 2}
_HALF_PRECISION_ERROR = 1e-2


def backbone_of(
    checkpoint: Checkpoint,
    *,
    defaults: dict[str, Any],
    output: str = "lm_head.weight",
    unread_positions: int = FIRST_POSITION,
    **mechanisms: Any,
) -> TransformerBackbone:
    """`defaults` are the family's own, for what a config may leave out."""
    config, weights = checkpoint.config, checkpoint.weights()
    setting = config.setting
    if not any(name.startswith("model.") for name in weights.tensors):  # saved without its head
        weights.tensors = {f"model.{name}": tensor for name, tensor in weights.tensors.items()}
    names = "model.shared.weight", "model.encoder.embed_tokens.weight", "model.decoder.embed_tokens.weight", output
    tables = weights.take_tables(*names, tied=setting("tie_word_embeddings", defaults.get("tie_word_embeddings", True)))
    backbone = TransformerBackbone(
        vocabulary_size=setting("src_vocab_size", None) or setting("vocab_size"),
        num_layers=setting("encoder_layers"),
        num_heads=setting("encoder_attention_heads"),
        hidden_dim=setting("d_model"),
        intermediate_dim=setting("encoder_ffn_dim"),
        decoder_num_layers=setting("decoder_layers"),
        decoder_num_heads=setting("decoder_attention_heads"),
        decoder_intermediate_dim=setting("decoder_ffn_dim"),
        dropout=setting("dropout", 0.1),
        attention_dropout=setting("attention_dropout", 0.0),
        activation_dropout=setting("activation_dropout", 0.0),
        norm_epsilon=1e-5,
        activation=ACTIVATIONS[config.choice("activation_function", defaults["activation_function"], ACTIVATIONS)],
        scale_embeddings=setting("scale_embedding", defaults["scale_embedding"]),
        dtype="float32",
        **tables.options(),
        **mechanisms,
    )
    weights.fill_tables(backbone, tables)
    if backbone.output_bias and (bias := weights.tensors.pop("final_logits_bias", None)):
        flat = Stored(bias.shape[-1:], lambda: bias.read().ravel())
        weights.assign(backbone.decoder_embedding.bias, flat, "final_logits_bias")
    fill_stacks(backbone, weights, "model.", unread_positions)
    return backbone


def fill_stacks(
    backbone: TransformerBackbone, weights: Weights, prefix: str, unread_positions: int = FIRST_POSITION
) -> None:
    """Takes all that is left of the weights."""
    leftovers = []
    for stack in (backbone.encoder, backbone.decoder):
        weights.fill(fairseq_names(stack, prefix))
        name = f"{prefix}{stack.name}.embed_positions"
        if backbone.position_encoding == "learned":
            weights.assign(stack.positions.embeddings, weights.take(f"{name}.weight").rows(unread_positions), name)
        elif f"{name}.weight" in weights.tensors:
            _check_sinusoids(backbone, weights, f"{name}.weight")
        leftovers += [f"{prefix}{stack.name}.version", f"{name}.weights", f"{name}._float_tensor"]
    weights.check_all_used(leftovers)


def _check_sinusoids(backbone: TransformerBackbone, weights: Weights, name: str) -> None:
    """Some files store them, and we compute them."""
    if not holds_sinusoids(weights.take(name), backbone.sinusoid_layout, backbone.first_position):
        raise PresetError(f"{name} in {weights.where} does not hold this family's sinusoids.")


def holds_sinusoids(table: Stored, layout: str, first_position: int = 0) -> bool:
    stored = table.read().astype("float32")
    computed = ops.convert_to_numpy(sinusoids(np.arange(len(stored)), stored.shape[1], layout))
    return bool(np.abs(stored - computed)[first_position:].max() <= _HALF_PRECISION_ERROR)
