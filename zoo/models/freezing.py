"""Keeps parts of a model as they are while the rest trains."""

import keras

from zoo.errors import ConfigError
from zoo.models.backbones import Backbone
from zoo.models.task import Task
from zoo.settings.base import check_choice

PARTS = ("encoder", "decoder", "embeddings")


def freeze(model: Task | Backbone, *parts: str) -> None:
    """Stops training from changing some of `"encoder"`, `"decoder"` and `"embeddings"`.

    A stack is frozen together with the token table that it reads, even if the other stack shares that table.
    `model.trainable = True` thaws everything.

    Example:
        >>> import zoo
        >>> model = zoo.from_preset("transformer_tiny_ende")
        >>> freeze(model, "encoder")
        >>> model.backbone.token_embedding.trainable_weights
        []
    """
    if not parts:
        raise ConfigError(f"Name the parts to freeze: any of {', '.join(PARTS)}.")
    available = _parts_of(model if isinstance(model, Backbone) else model.backbone)
    for part in parts:
        check_choice("A part to freeze", part, PARTS)
        if part not in available:
            raise ConfigError(f"This model has no {part} to freeze; it has {' and '.join(available)}.")
    for part in parts:
        for member in available[part]:
            member.trainable = False


def _parts_of(backbone: Backbone) -> dict[str, list[keras.Layer | keras.Variable]]:
    """A stack takes only the rows that it reads: a table's layer may also hold the logits' own matrix and bias."""
    parts: dict[str, list[keras.Layer | keras.Variable]] = {"embeddings": [backbone.token_embedding]}
    if backbone.source_embedding is not None:
        parts["encoder"] = [layer for layer in (backbone.source_embedding, backbone.encoder) if layer is not None]
    elif backbone.stacks != "decoder":
        parts["encoder"] = [backbone.encoder, backbone.token_embedding.embeddings]
    if backbone.stacks != "encoder":
        parts["decoder"] = [backbone.decoder, backbone.decoder_embedding.embeddings]
        parts["embeddings"].append(backbone.decoder_embedding)
    if backbone.stacks == "encoder" and backbone.type_embedding is not None:
        parts["encoder"].append(backbone.type_embedding)
        parts["embeddings"].append(backbone.type_embedding)
    return parts
