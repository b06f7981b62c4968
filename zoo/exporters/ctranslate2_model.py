"""Writes a `Translator` as a CTranslate2 model folder."""

from pathlib import Path
from typing import Any

import numpy as np
from keras import ops

from zoo import storage
from zoo.errors import ConfigError, PresetError
from zoo.exporters.destination import NOTES_FILE, check_exportable, notes_of, warn_of_added_words
from zoo.extras import require
from zoo.layers.positions import sinusoids
from zoo.models import Translator
from zoo.settings.architecture import Architecture
from zoo.settings.recipe import Recipe

# CTranslate2 reads sinusoids from a table, so they have a last position there.
SINUSOID_POSITIONS = 2048
# Raise it when the same preset is written otherwise, so that kept conversions are made anew.
REVISION = 4
_ACTIVATIONS = {"relu": "RELU", "gelu": "GELU", "gelu_tanh": "GELUTanh", "swish": "SWISH"}
# Files of an earlier export that this one may not write, and that would be read in place of its own.
_OUTDATED = ("*.spm", "*vocab.json", "*_vocabulary.json", "pieces.json", "bpecodes")
_BANNED_LOGIT = -1e4  # within float16's range
# Not 127: a CPU without VNNI adds two products of a weight and a byte in 16 bits, and clips what does not fit.
_LARGEST_INT8 = np.float32(64)


def library() -> Any:
    return require("ctranslate2", extra="ctranslate2", purpose="CTranslate2")


def check_expressible(config: Architecture, recipe: Recipe) -> None:
    stacks = (config.encoder, config.decoder)
    refusals = {
        "a source_embedding": bool(config.source_embedding),
        "a model with one stack": config.stacks != "both",
        "key_dim different from value_dim": any(shape.key_dim != shape.value_dim for shape in stacks),
        "a preset in int8, as it quantizes by itself": config.quantization is not None,
        "attention_window": config.attention_window is not None,
        "a parser's constrained search": recipe.task == "parsing",
        "position_encoding='alibi'": config.position_encoding == "alibi",
        "a decoder_hidden_dim different from hidden_dim": config.decoder.hidden_dim != config.hidden_dim,
    }
    refused = [name for name, applies in refusals.items() if applies]
    refused += [f"the {option} {getattr(cls, '__name__', cls)}" for option, cls in config.own_classes.items()]
    if refused:
        raise ConfigError(f"CTranslate2 cannot express {' or '.join(refused)}; use the Keras engine for this model.")


def export(model: Translator, folder: Path, *, quantize: str | None = None) -> None:
    """Writes the model, with its tokenizer's files and `zoo.json` beside it."""
    check_expressible(model.backbone.architecture, model.recipe)
    check_exportable(model, folder, "CTranslate2")
    spec = _spec(model)
    if quantize:
        library().specs.model_spec.visit_spec(spec, _quantize)
    spec.validate()
    spec.optimize()
    with storage.atomic_folder(folder, outdated=_OUTDATED) as staged:
        spec.save(str(staged))
        model.preprocessor.tokenizer.save_assets(str(staged))
        files = {path.name: storage.fingerprint(path) for path in sorted(staged.iterdir())}
        storage.write_json(staged / NOTES_FILE, notes_of(model) | {"files": files})
    warn_of_added_words(model.preprocessor.tokenizer)


def is_whole(folder: Path) -> bool:
    """Whether every file of an export is as it was written."""
    try:
        files = storage.read_json(folder / NOTES_FILE, PresetError)["files"]
        return all(storage.fingerprint(folder / name) == fingerprint for name, fingerprint in files.items())
    except (PresetError, OSError, KeyError):
        return False


def vocabulary(tokenizer: Any, size: int, *, target: bool) -> list[str]:
    """A name for each row of a token table."""
    pieces = tokenizer.get_vocabulary(target=target)
    return pieces + [f"<unused_{row}>" for row in range(len(pieces), size)]


def _array(value: Any) -> np.ndarray:
    return np.ascontiguousarray(ops.convert_to_numpy(value), "float32")


def _quantize(layer: Any, name: str, value: Any) -> None:
    """Turns a matrix into int8, with one scale for each row."""
    if name.endswith("/weight"):
        largest = np.abs(value).max(axis=1)
        layer.weight_scale = _LARGEST_INT8 / np.where(largest > 1e-30, largest, np.float32(1))
        layer.weight = np.rint(value * layer.weight_scale[:, None]).astype("int8")


def _spec(model: Translator) -> Any:
    specs, backbone, tokenizer = library().specs, model.backbone, model.preprocessor.tokenizer
    config = backbone.architecture
    spec = specs.TransformerSpec(
        _stack(specs.TransformerEncoderSpec, backbone.encoder, config.scale_embeddings),
        _stack(specs.TransformerDecoderSpec, backbone.decoder, config.scale_embeddings),
    )
    _set_alignment(spec.decoder, model)
    table = backbone.decoder_embedding
    spec.encoder.embeddings[0].weight = _array(backbone.token_embedding.embeddings)
    spec.decoder.embeddings.weight = _array(table.embeddings)
    spec.decoder.projection.weight = _array(table.embeddings if config.tie_output else table.output_embeddings)
    # The bans are built in, so that they hold wherever the folder is served.
    bias = _array(table.bias).copy() if config.output_bias else np.zeros(table.vocabulary_size, "float32")
    bias[model.banned_token_ids()] = _BANNED_LOGIT
    spec.decoder.projection.bias = bias
    if config.scale_output:
        spec.decoder.scale_outputs = config.hidden_dim**-0.5

    targets = vocabulary(tokenizer, config.target_vocabulary_size, target=True)
    spec.register_source_vocabulary(vocabulary(tokenizer, config.vocabulary_size, target=False))
    spec.register_target_vocabulary(targets)
    spec.config.bos_token = spec.config.decoder_start_token = targets[tokenizer.start_token_id]
    spec.config.eos_token = targets[tokenizer.end_token_id]
    spec.config.layer_norm_epsilon = config.norm_epsilon
    return spec


def _set_alignment(spec: Any, model: Translator) -> None:
    """It aligns by the first few heads of one layer. So ours of the middle layer go first, which changes no output."""
    sizes = model.backbone.architecture.decoder
    heads = model.card.heads_that_align(sizes.num_layers, sizes.num_heads)
    layer, _ = heads[len(heads) // 2]
    order = sorted(range(sizes.num_heads), key=lambda head: (layer, head) not in heads)
    block = model.backbone.decoder.blocks[layer]
    _set_attention(spec.layer[layer].attention, block.cross_attention, block.cross_attention_norm, order)
    spec.alignment_layer = np.int16(layer)
    spec.alignment_heads = np.int16(sum(head_layer == layer for head_layer, _ in heads))


def _stack(spec_class: Any, stack: Any, scale_embeddings: bool) -> Any:
    config = stack.settings
    spec = spec_class(
        config.num_layers,
        config.num_heads,
        pre_norm=config.norm_position == "pre",
        activation=getattr(library().specs.Activation, _ACTIVATIONS[config.activation]),
        layernorm_embedding=config.normalize_embeddings,
        relative_attention_bias=config.position_encoding == "relative",
        ffn_glu=config.gated_feed_forward,
        rms_norm=config.norm_type == "rms",
        head_dim=config.key_dim,
        rotary_dim=0 if config.position_encoding == "rotary" else None,  # 0 means every feature
        rotary_interleave=False,
        rotary_base=config.rotary_base,
    )
    spec.scale_embeddings = scale_embeddings
    if hasattr(spec, "position_encodings"):
        spec.position_encodings.encodings = _position_table(stack)
    if config.normalize_embeddings:
        _set_norm(spec.layernorm_embedding, stack.embedding_norm)
    if config.norm_position == "pre":
        _set_norm(spec.layer_norm, stack.final_norm)
    for layer, block in zip(spec.layer, stack.blocks, strict=True):
        _set_attention(layer.self_attention, block.self_attention, block.self_attention_norm)
        if config.position_encoding == "relative":
            layer.self_attention.relative_attention_bias = _array(stack.positions.embeddings)
            layer.self_attention.relative_attention_max_distance = np.int32(config.relative_max_distance)
        if hasattr(block, "cross_attention"):
            _set_attention(layer.attention, block.cross_attention, block.cross_attention_norm)
        _set_norm(layer.ffn.layer_norm, block.feed_forward_norm)
        _set_linear(layer.ffn.linear_0, [_weights(block.feed_forward.expand)])
        _set_linear(layer.ffn.linear_1, [_weights(block.feed_forward.contract)])
        if config.gated_feed_forward:
            _set_linear(layer.ffn.linear_0_noact, [_weights(block.feed_forward.linear)])
    return spec


def _position_table(stack: Any) -> np.ndarray:
    config, width = stack.settings, stack.width
    if config.position_encoding == "learned":
        return _array(stack.positions.embeddings)
    if config.position_encoding in ("rotary", None):  # the encoder adds a table in any case
        return np.zeros((SINUSOID_POSITIONS, width), "float32")
    return _array(sinusoids(np.arange(SINUSOID_POSITIONS) + config.first_position, width, config.sinusoid_layout))


def _weights(projection: Any) -> np.ndarray:
    """One row for each output: its kernel, with any LoRA adapter merged in, and then its bias."""
    bias = np.zeros(projection.units, "float32") if projection.bias is None else _array(projection.bias)
    return np.column_stack([_array(projection.kernel).T, bias])


def _set_linear(spec: Any, parts: list[np.ndarray]) -> None:
    fused = np.concatenate(parts)
    spec.weight = np.ascontiguousarray(fused[:, :-1])
    if fused[:, -1].any():
        spec.bias = fused[:, -1].copy()


def _set_norm(spec: Any, norm: Any) -> None:
    spec.gamma = _array(norm.gamma)
    if norm.norm_type == "layer":
        spec.beta = np.zeros_like(spec.gamma) if norm.beta is None else _array(norm.beta)


def _set_attention(spec: Any, attention: Any, norm: Any, order: list[int] | None = None) -> None:
    heads = np.array(order or range(attention.num_heads))

    def for_every_head(projection: Any, groups: int) -> np.ndarray:
        """Grouped keys and values are copied to each head of their group, which gives the same attention."""
        rows = _weights(projection)
        return rows.reshape(groups, -1)[heads * groups // len(heads)].reshape(-1, rows.shape[1])

    query = for_every_head(attention.query, len(heads))
    memory = [
        for_every_head(projection, attention.num_key_value_heads) for projection in (attention.key, attention.value)
    ]
    combine = _weights(attention.combine)
    combine[:, :-1] = combine[:, :-1].reshape(len(combine), len(heads), -1)[:, heads].reshape(len(combine), -1)
    inputs = [[query, *memory]] if len(spec.linear) == 2 else [[query], memory]
    for linear, parts in zip(spec.linear, [*inputs, [combine]], strict=True):
        _set_linear(linear, parts)
    spec.queries_scale = attention.key_dim**-0.5 if attention.scale_scores else 1.0
    _set_norm(spec.layer_norm, norm)
