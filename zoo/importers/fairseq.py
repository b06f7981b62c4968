"""fairseq's own checkpoints: `model.pt`, a dictionary for each language, and the BPE codes."""

import re
import warnings
from typing import Any

from zoo.errors import PresetError, ZooWarning
from zoo.importers.config import ACTIVATIONS, Config
from zoo.importers.fairseq_files import FairseqFiles
from zoo.importers.fairseq_layout import FAIRSEQ_SINUSOIDS, FIRST_POSITION, fill_stacks
from zoo.importers.fairseq_text import dictionary, moses_tokenizer
from zoo.importers.pickles import Inert, read_pickle
from zoo.importers.registry import Converted
from zoo.importers.stored import Stored
from zoo.importers.weights import Weights
from zoo.languages import language_code
from zoo.models import Preprocessor, Recipe, TransformerBackbone

_MUST_BE_OFF = ["no_token_positional_embeddings", "adaptive_input", "no_cross_attention", "cross_self_attention"]
_MUST_BE_OFF += ["no_decoder_final_norm", "encoder_langtok", "decoder_langtok"]
_OLD_NORMS = {"encoder": ("self_attn", "final"), "decoder": ("self_attn", "encoder_attn", "final")}


def convert(files: FairseqFiles, languages: tuple[str | None, str | None]) -> Converted:
    """`languages` say which way it translates, where the checkpoint does not."""
    saved = read_pickle(files.model)
    state = saved.get("model") if isinstance(saved, dict) else None
    if not isinstance(state, dict) or not all(isinstance(tensor, Stored) for tensor in state.values()):
        raise PresetError(f"{files.model} is not a fairseq checkpoint: it has no tensors under the key 'model'.")
    config = Config(_settings(saved), files.model)
    source, target = _direction(config, files, languages)
    pieces = [dictionary(files.dictionaries[language]) for language in (source, target)]
    # The dictionary shows how Moses was run.
    marks = {"split_hyphens": "@-@" in pieces[0], "escape": not {"&quot;", "&apos;s", "&amp;"}.isdisjoint(pieces[0])}
    tokenizer = moses_tokenizer(files.codes, pieces, source_language=source, target_language=target, **marks)

    backbone = _backbone(config, Weights(_with_present_names(state), files.model))
    sizes = backbone.vocabulary_size, backbone.architecture.target_vocabulary_size
    for language, side, rows in zip((source, target), pieces, sizes, strict=True):
        if len(side) != rows:
            raise PresetError(f"{files.dictionaries[language]} makes {len(side):,} tokens, but the model has {rows:,}.")
    return Converted(backbone, Preprocessor(tokenizer), Recipe(source_language=source, target_language=target))


def _plain(value: Any) -> Any:
    """A `Namespace` or an OmegaConf node, as a dict or its value."""
    if isinstance(value, Inert):
        state = value.state if isinstance(value.state, dict) else {}
        return _plain(state["_content"] if "_content" in state else state.get("_val", state))
    return {key: _plain(item) for key, item in value.items() if key != "_parent"} if isinstance(value, dict) else value


def _settings(saved: dict[str, Any]) -> dict[str, Any]:
    """Older files have `args`, and newer ones a `cfg`, which may group the encoder's and the decoder's settings."""
    cfg = _plain(saved.get("cfg")) or {}
    settings = _plain(saved.get("args")) or {}
    for part in (cfg.get("task"), cfg.get("model")):
        settings |= {key: value for key, value in (part or {}).items() if value is not None}
    for stack in ("encoder", "decoder"):
        if isinstance(settings.get(stack), dict):
            settings |= {f"{stack}_{key}": value for key, value in settings[stack].items()}
    return settings


def _direction(config: Config, files: FairseqFiles, asked: tuple[str | None, str | None]) -> tuple[str, str]:
    stated = config.setting("source_lang", None), config.setting("target_lang", None)
    named = list(files.dictionaries)
    if all(stated):
        for language in stated:
            if language not in named:
                raise PresetError(f"{files.model.parent} has no dict.{language}.txt.")
        return stated
    if len(named) != 2:
        raise PresetError(
            f"{files.model} does not name its languages, and there are dictionaries for {', '.join(named)}."
        )
    ways = [(named[0], named[1]), (named[1], named[0])]
    for way in ways if any(asked) else ():
        if all(not want or language_code(want) == language_code(have) for want, have in zip(asked, way, strict=True)):
            return way
    for way in ways:  # fairseq's examples name the data's folder for the direction
        if "-".join(way) in str(config.setting("data", "")):
            return way
    way = ways[1] if named[1] == "en" else ways[0]
    message = (
        f"{files.model} does not say which way it translates, and is taken to go from {way[0]} to {way[1]}. "
        "source_language (in training, --languages) says otherwise."
    )
    warnings.warn(message, ZooWarning, stacklevel=2)
    return way


def _with_present_names(state: dict[str, Stored]) -> dict[str, Stored]:
    """Old files fuse Q, K and V, number their norms, and call the output table `embed_out`."""
    tensors = {}
    for name, tensor in state.items():
        if fused := re.fullmatch(r"(.*)\.in_proj_(weight|bias)", name):
            width = tensor.shape[0] // 3
            for place, part in enumerate("qkv"):
                tensors[f"{fused[1]}.{part}_proj.{fused[2]}"] = tensor.rows(place * width, (place + 1) * width)
        elif norm := re.fullmatch(r"((encoder|decoder)\.layers\.\d+)\.layer_norms\.(\d)\.(\w+)", name):
            kind = dict(enumerate(_OLD_NORMS[norm[2]])).get(int(norm[3]), norm[3])
            tensors[f"{norm[1]}.{kind}_layer_norm.{norm[4]}"] = tensor
        else:
            tensors["decoder.output_projection.weight" if name == "decoder.embed_out" else name] = tensor
    return tensors


def _backbone(config: Config, weights: Weights) -> TransformerBackbone:
    setting = config.setting
    config.require(**dict.fromkeys(_MUST_BE_OFF, False), adaptive_softmax_cutoff=None)
    pre_norm, learned = setting("encoder_normalize_before", False), setting("encoder_learned_pos", False)
    config.require(decoder_normalize_before=pre_norm, decoder_learned_pos=learned)
    positions: dict[str, Any] = FAIRSEQ_SINUSOIDS
    if learned:
        length = weights.tensors["encoder.embed_positions.weight"].shape[0] - FIRST_POSITION
        positions = {"position_encoding": "learned", "max_sequence_length": length}
    names = "encoder.embed_tokens.weight", "decoder.embed_tokens.weight", "decoder.output_projection.weight"
    tables = weights.take_tables(names[0], *names)
    backbone = TransformerBackbone(
        vocabulary_size=tables.source.shape[0],
        num_layers=setting("encoder_layers"),
        num_heads=setting("encoder_attention_heads"),
        hidden_dim=setting("encoder_embed_dim"),
        intermediate_dim=setting("encoder_ffn_embed_dim"),
        decoder_num_layers=setting("decoder_layers"),
        decoder_num_heads=setting("decoder_attention_heads"),
        decoder_hidden_dim=setting("decoder_embed_dim"),
        decoder_intermediate_dim=setting("decoder_ffn_embed_dim"),
        dropout=setting("dropout", 0.1),
        attention_dropout=setting("attention_dropout", 0.0),
        activation_dropout=setting("activation_dropout", 0.0) or setting("relu_dropout", 0.0),
        norm_position="pre" if pre_norm else "post",
        norm_epsilon=1e-5,
        activation=ACTIVATIONS[config.choice("activation_fn", "relu", ACTIVATIONS)],
        scale_embeddings=not setting("no_scale_embedding", False),
        normalize_embeddings=setting("layernorm_embedding", False),
        dtype="float32",
        **tables.options(),
        **positions,
    )
    weights.fill_tables(backbone, tables)
    fill_stacks(backbone, weights, "")
    return backbone
