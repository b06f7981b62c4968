"""Two ONNX graphs: the encoder, and one cached step of the decoder. examples/onnx_greedy.py runs them."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from zoo import extras, storage
from zoo.backends import Tensor
from zoo.errors import ConfigError
from zoo.exporters.destination import NOTES_FILE, notes_of, warn_of_added_words
from zoo.exporters.graphs.steps import check_traceable, next_log_probs
from zoo.layers.cache import DecoderState, KeysValues

_OPSET = 18
# A graph is one protocol buffer, with its weights.
_MOST_BYTES = 2 * 10**9


def export(model: Any, folder: Path) -> None:
    converter = extras.require("tf2onnx.convert", extra="onnx", purpose="An export for ONNX")
    check_traceable(model, folder, "ONNX")
    if model.backbone.attention_window:  # tf2onnx gets the shapes of its blocks wrong
        raise ConfigError("An export for ONNX cannot express an attention_window; use saved_model.")
    if 4 * model.backbone.count_params() > _MOST_BYTES:
        raise ConfigError("An ONNX graph may have 2 GB at most, and this model is larger; use ctranslate2.")
    backbone, tokenizer = model.backbone, model.preprocessor.tokenizer

    def encoder(token_ids: Tensor, padding_mask: Tensor) -> dict[str, Tensor]:
        keys, values = _stacked(backbone.decoder.project_memory(backbone.encode(token_ids, padding_mask)))
        return {"memory_keys": keys, "memory_values": values}

    def decoder(tokens: Tensor, position: Tensor, padding_mask: Tensor, *caches: Tensor) -> dict[str, Tensor]:
        ancestors = tf.fill((tf.shape(tokens)[0], 1, position), 1) > 0  # each row is one beam
        state = DecoderState(_by_layer(*caches[2:]), ancestors, position, _by_layer(*caches[:2]), padding_mask)
        log_probs, state = next_log_probs(model, tokens[:, None], state)
        keys, values = _stacked(state.cached)
        return {"log_probs": log_probs[:, 0], "next_keys": keys, "next_values": values}

    sizes = backbone.architecture.decoder
    shapes = [
        (sizes.num_layers, None, sizes.num_key_value_heads, None, dim) for dim in (sizes.key_dim, sizes.value_dim)
    ]
    mask = tf.TensorSpec((None, None), tf.bool, "padding_mask")
    names = ("memory_keys", "memory_values", "keys", "values")
    caches = [tf.TensorSpec(shape, tf.float32, name) for shape, name in zip(2 * shapes, names, strict=True)]
    position = tf.TensorSpec((), tf.int32, "position")
    graphs: dict[Callable[..., Any], list[Any]] = {
        encoder: [tf.TensorSpec((None, None), tf.int32, "token_ids"), mask],
        decoder: [tf.TensorSpec((None,), tf.int32, "tokens"), position, mask, *caches],
    }
    notes = {
        "format": "onnx",
        "start_ids": [tokenizer.start_token_id, *model.preprocessor.start_ids(target=True)],
        "end_id": tokenizer.end_token_id,
        "extra_length": model.recipe.extra_length,
    }
    with storage.atomic_folder(folder) as staged:
        for function, inputs in graphs.items():
            traced = tf.function(function, autograph=False)
            graph, _ = converter.from_function(traced, inputs, opset=_OPSET, custom_op_handlers={"Erfc": (_erfc, [])})
            _check_runs(graph)
            (staged / f"{function.__name__}.onnx").write_bytes(graph.SerializeToString())
        tokenizer.save_assets(str(staged))
        storage.write_json(staged / NOTES_FILE, notes | notes_of(model))
    warn_of_added_words(tokenizer)


def _stacked(layers: list[KeysValues]) -> list[Tensor]:
    """The graphs have all layers in one tensor: `(layers, rows, heads, length, dim)`."""
    return [tf.stack(tensors) for tensors in zip(*layers, strict=True)]


def _by_layer(keys: Tensor, values: Tensor) -> list[KeysValues]:
    return list(zip(tf.unstack(keys), tf.unstack(values), strict=True))


def _erfc(graph: Any, node: Any, name: str, arguments: Any) -> None:
    """TensorFlow's GELU uses it, and ONNX has only 1 - erf."""
    one = graph.make_const(f"{name}/one", np.array(1, "float32"))
    erf = graph.make_node("Erf", [node.input[0]])
    node.type = "Sub"
    graph.replace_inputs(node, [one.output[0], erf.output[0]])


def _check_runs(graph: Any) -> None:
    """tf2onnx leaves an operation that it does not know in the graph."""
    known = extras.require("onnx.defs", extra="onnx", purpose="An export for ONNX").has
    if unknown := sorted({node.op_type for node in graph.graph.node if not known(node.op_type)}):
        raise ConfigError(f"ONNX cannot express this model's {', '.join(unknown)}.")
