"""A model with relative positions, as transformers' T5."""

from typing import Any

import numpy as np

from zoo.exporters.hugging_face.tensors import array, state_of, tables_of
from zoo.layers.foreign_names import t5_names, t5_positions_name

_ACTIVATIONS = {"relu": "relu", "gelu": "gelu", "gelu_tanh": "gelu_new", "swish": "silu"}


def refusals(model: Any) -> dict[str, bool]:
    config = model.backbone.architecture
    as_in_t5 = {"norm_position": "pre", "norm_type": "rms", "use_bias": False, "output_bias": False}
    as_in_t5 |= {
        "scale_attention": False,
        "scale_embeddings": False,
        "normalize_embeddings": False,
        "share_embeddings": True,
    }
    return {
        **{
            f"relative positions with {key}={getattr(config, key)!r}": getattr(config, key) != as_in_t5[key]
            for key in as_in_t5
        },
        "key_dim different from value_dim": config.encoder.key_dim != config.encoder.value_dim,
        "a decoder with other heads or another intermediate_dim": config.encoder[1:] != config.decoder[1:],
        "gated_feed_forward with activation='gelu'": config.gated_feed_forward and config.activation == "gelu",
    }


def convert(model: Any) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    backbone, config = model.backbone, model.backbone.architecture
    table, _, output = tables_of(backbone)
    tensors = {"shared.weight": table}
    # In T5's config one flag says both that the output is tied and that it is scaled.
    is_tied = config.tie_output and config.scale_output
    if not is_tied:
        tensors["lm_head.weight"] = output * (config.hidden_dim**-0.5 if config.scale_output else 1)
    for stack in (backbone.encoder, backbone.decoder):
        tensors |= state_of(t5_names(stack), with_biases=False)
        tensors[t5_positions_name(stack)] = array(stack.positions.embeddings)
    activation = _ACTIVATIONS[config.activation]
    gated = f"gated-{activation.removesuffix('_new')}"
    settings = {
        "model_type": "t5",
        "architectures": ["T5ForConditionalGeneration"],
        "vocab_size": config.vocabulary_size,
        "num_layers": config.num_layers,
        "num_decoder_layers": config.decoder.num_layers,
        "num_heads": config.num_heads,
        "d_model": config.hidden_dim,
        "d_ff": config.intermediate_dim,
        "d_kv": config.encoder.key_dim,
        "dropout_rate": config.dropout,
        "layer_norm_epsilon": config.norm_epsilon,
        "feed_forward_proj": gated if config.gated_feed_forward else activation,
        "relative_attention_num_buckets": config.relative_buckets,
        "relative_attention_max_distance": config.relative_max_distance,
        "tie_word_embeddings": is_tied,
    }
    prefixes = [model.preprocessor.source_prefix] if model.preprocessor.source_prefix else []
    if prefixes := prefixes or model.preprocessor.framing.offered_prefixes:
        settings["task_specific_params"] = {prefix.strip(": "): {"prefix": prefix} for prefix in prefixes}
    return settings, tensors
