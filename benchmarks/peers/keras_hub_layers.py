"""KerasHub's encoder and decoder layers under Keras's own training step, with XLA where there is XLA."""

import keras
import keras_hub
import numpy as np

from benchmarks import work


def smoothed_loss(labels, logits):
    """Keras's own smoothing needs one-hot labels, which are slower."""
    right = keras.ops.take_along_axis(logits, keras.ops.cast(labels, "int32")[..., None], axis=-1)[..., 0]
    return keras.ops.logsumexp(logits, axis=-1) - 0.9 * right - 0.1 * keras.ops.mean(logits, axis=-1)


def step(shape):
    config = work.SHAPES[shape].architecture
    table = keras.layers.ReversibleEmbedding(config.vocabulary_size, config.hidden_dim)
    inputs = [keras.Input((None,), dtype="int32") for _ in range(2)]
    source_mask = keras.Input((None,), dtype="bool")

    def embed(ids):
        x = table(ids) * config.hidden_dim**0.5
        return keras.layers.Dropout(config.dropout)(x + keras_hub.layers.SinePositionEncoding()(x))

    memory, hidden = map(embed, inputs)
    sizes = (config.intermediate_dim, config.num_heads, config.dropout)
    for _ in range(config.num_layers):
        memory = keras_hub.layers.TransformerEncoder(*sizes)(memory, padding_mask=source_mask)
    for _ in range(config.num_layers):
        hidden = keras_hub.layers.TransformerDecoder(*sizes)(hidden, memory, encoder_padding_mask=source_mask)
    model = keras.Model([*inputs, source_mask], table(hidden, reverse=True))
    for layer in model._flatten_layers():
        if isinstance(layer, keras.layers.MultiHeadAttention):
            layer._dropout = 0.0  # the paper has none on the attention weights
    model.compile(
        keras.optimizers.Adam(1e-4, 0.9, 0.98, 1e-9), smoothed_loss, jit_compile=keras.config.backend() != "torch"
    )
    sources, targets, labels = work.random_batch(shape)
    batch = [sources, targets, np.ones(labels.shape, bool)]
    return work.timed_steps(lambda: model.train_on_batch(batch, labels), shape)
