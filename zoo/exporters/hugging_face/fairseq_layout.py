"""A model with absolute positions, as whichever of Marian, Pegasus, BART, mBART, M2M100 and FSMT has its design."""

from typing import Any

import numpy as np

from zoo.exporters.hugging_face.tensors import array, state_of, tables_of
from zoo.layers.foreign_names import fairseq_names
from zoo.layers.positions import sinusoids
from zoo.tokenizers import MosesBpeTokenizer

_CLASSES = {"marian": "MarianMTModel", "pegasus": "PegasusForConditionalGeneration"}
_CLASSES |= {"bart": "BartForConditionalGeneration", "mbart": "MBartForConditionalGeneration"}
_CLASSES |= {"m2m_100": "M2M100ForConditionalGeneration", "fsmt": "FSMTForConditionalGeneration"}
_ACTIVATIONS = {"relu": "relu", "gelu": "gelu", "gelu_tanh": "gelu_new", "swish": "swish"}
# All of them have this ε in their norms. Our own 1e-6 changes a logit in its sixth digit.
_EPSILON = 1e-5
_SINUSOID_POSITIONS = 1024
_FAIRSEQS_FIRST_POSITION = 2


def _model_type(model: Any) -> str:
    config, tokenizer = model.backbone.architecture, model.preprocessor.tokenizer
    is_pre_norm = config.norm_position == "pre"
    if config.normalize_embeddings:
        return "mbart" if is_pre_norm else "bart"
    # These two count positions from their padding id, and have no bias on the logits.
    as_in_fairseq = (config.sinusoid_layout, config.first_position) == ("tensor2tensor", _FAIRSEQS_FIRST_POSITION)
    if as_in_fairseq and tokenizer.pad_token_id == 1 and not config.output_bias:
        if is_pre_norm:
            return "m2m_100"
        if isinstance(tokenizer, MosesBpeTokenizer):
            return "fsmt"
    return "pegasus" if is_pre_norm else "marian"


def refusals(model: Any) -> dict[str, bool]:
    config = model.backbone.architecture
    sizes = [
        (shape.hidden_dim / shape.num_heads, shape.key_dim, shape.value_dim)
        for shape in (config.encoder, config.decoder)
    ]
    has_two_tables = model.preprocessor is not None and _model_type(model) in ("marian", "fsmt")
    return {
        f"position_encoding={config.position_encoding!r}": config.position_encoding in ("rotary", "alibi", None),
        "norm_type='rms'": config.norm_type == "rms",
        f"norm_epsilon={config.norm_epsilon}": config.norm_epsilon > _EPSILON,
        "gated_feed_forward": config.gated_feed_forward,
        "scale_attention=False": not config.scale_attention,
        "scale_output": config.scale_output,
        "a key_dim or value_dim other than hidden_dim / num_heads": any(len(set(three)) > 1 for three in sizes),
        "share_embeddings=False": not (config.share_embeddings or has_two_tables),
    }


def convert(model: Any) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    backbone, config, model_type = model.backbone, model.backbone.architecture, _model_type(model)
    tensors = _tables(backbone, model_type)
    if model_type not in ("m2m_100", "fsmt"):
        bias = array(backbone.decoder_embedding.bias) if config.output_bias else np.zeros(config.target_vocabulary_size)
        tensors["final_logits_bias"] = bias[None]
    for stack in (backbone.encoder, backbone.decoder):
        tensors |= state_of(fairseq_names(stack, "model."), with_biases=True)
        if model_type != "m2m_100":
            tensors[f"model.{stack.name}.embed_positions.weight"] = _position_table(stack, model_type)
    # transformers leaves Marian's table out when it saves, and computes its own, so ours must be the same.
    if config.position_encoding == "sinusoidal" and config.sinusoid_layout == "interleaved":
        tensors = {name: _sines_first(name, tensor) for name, tensor in tensors.items()}
    return _settings(model, model_type), tensors


def _tables(backbone: Any, model_type: str) -> dict[str, np.ndarray]:
    source, target, output = tables_of(backbone)
    sides = {"model.encoder.embed_tokens.weight": source, "model.decoder.embed_tokens.weight": target}
    if model_type == "fsmt":
        return sides | {"model.decoder.output_projection.weight": output}
    shared = {"model.shared.weight": source} if backbone.share_embeddings else {}
    if backbone.tie_output:
        return shared or sides
    return shared | sides | {"lm_head.weight": output}


def _position_table(stack: Any, model_type: str) -> np.ndarray:
    config = stack.settings
    if config.position_encoding == "learned":
        table = array(stack.positions.embeddings)
    else:
        positions = np.arange(_SINUSOID_POSITIONS) + config.first_position
        table = array(sinusoids(positions, stack.width, config.sinusoid_layout))
    unread = _FAIRSEQS_FIRST_POSITION if model_type in ("bart", "mbart", "fsmt") else 0
    return np.pad(table, ((unread, 0), (0, 0)))


def _sines_first(name: str, tensor: np.ndarray) -> np.ndarray:
    """transformers puts the sines before the cosines. Reordering every d_model axis alike changes no result."""
    layer, _, kind = name.rpartition(".")
    writes = layer.endswith(("out_proj", "fc2", "norm", "layernorm_embedding"))
    if name == "final_logits_bias" or (kind == "bias" and not writes):
        return tensor
    axis = 0 if writes else 1
    width = tensor.shape[axis]
    return np.take(tensor, [*range(0, width, 2), *range(1, width, 2)], axis)


def _settings(model: Any, model_type: str) -> dict[str, Any]:
    config, tokenizer = model.backbone.architecture, model.preprocessor.tokenizer
    settings = {
        "model_type": model_type,
        "architectures": [_CLASSES[model_type]],
        "d_model": config.hidden_dim,
        "activation_function": _ACTIVATIONS[config.activation],
        "scale_embedding": config.scale_embeddings,
        "max_position_embeddings": config.length_limit or _SINUSOID_POSITIONS,
        "tie_word_embeddings": config.tie_output and model_type != "fsmt",
        **{key: getattr(config, key) for key in ("dropout", "attention_dropout", "activation_dropout")},
    }
    for name, shape in (("encoder", config.encoder), ("decoder", config.decoder)):
        settings |= {f"{name}_layers": shape.num_layers, f"{name}_attention_heads": shape.num_heads}
        settings |= {f"{name}_ffn_dim": shape.intermediate_dim, f"{name}_layerdrop": 0.0}
    if model_type == "fsmt":
        sizes = {"src_vocab_size": config.vocabulary_size, "tgt_vocab_size": config.target_vocabulary_size}
        return settings | sizes | {"langs": [tokenizer.source_language, tokenizer.target_language]}
    if model_type == "marian":
        settings["decoder_vocab_size"] = config.target_vocabulary_size
        settings["share_encoder_decoder_embeddings"] = config.share_embeddings
    return settings | {"vocab_size": config.vocabulary_size}
