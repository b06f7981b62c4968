"""The Transformer and each option of the backbone in plain NumPy, one unpadded pair at a time."""

import collections
import math

import numpy as np

from tests.support.models import array
from zoo.layers import Decoder

_ERF = np.vectorize(math.erf)
ACTIVATIONS = {
    "relu": lambda x: np.maximum(x, 0),
    "gelu": lambda x: x * (1 + _ERF(x / 2**0.5)) / 2,
    "gelu_tanh": lambda x: x * (1 + np.tanh((2 / np.pi) ** 0.5 * (x + 0.044715 * x**3))) / 2,
    "swish": lambda x: x / (1 + np.exp(-x)),
}
# The latest heads' attention weights, in the order in which they were computed.
WEIGHTS = collections.deque(maxlen=100)
# From Press et al. 2022.
ALIBI_SLOPES = {2: [2**-4, 2**-8], 6: [2**-2, 2**-4, 2**-6, 2**-8, 2**-1, 2**-3]}

# Together these turn on every option.
VARIANTS = {
    "paper": {"num_layers": 2},
    "learned, free key sizes": {
        "position_encoding": "learned",
        "max_sequence_length": 40,
        "key_dim": 3,
        "value_dim": 5,
    },
    "modern, windowed": {
        "norm_position": "pre",
        "norm_type": "rms",
        "position_encoding": "rotary",
        "num_heads": 4,
        "num_key_value_heads": 2,
        "attention_window": 2,
        "activation": "swish",
        "gated_feed_forward": True,
    },
    "relative, untied, windowed": {
        "position_encoding": "relative",
        "relative_buckets": 8,
        "attention_window": 4,
        "relative_max_distance": 6,
        "norm_position": "pre",
        "use_bias": False,
        "scale_attention": False,
        "scale_embeddings": False,
        "scale_output": True,
        "tie_output": False,
        "activation": "gelu_tanh",
    },
    "alibi, one key head": {"position_encoding": "alibi", "num_heads": 6, "key_dim": 4, "num_key_value_heads": 1},
    "halves, output bias": {
        "sinusoid_layout": "halves",
        "output_bias": True,
        "activation": "gelu",
        "norm_epsilon": 0.1,
    },
    "unlike stacks": {
        "sinusoid_layout": "tensor2tensor",
        "first_position": 2,
        "normalize_embeddings": True,
        "share_embeddings": False,
        "decoder_vocabulary_size": 341,
        "decoder_num_layers": 2,
        "decoder_num_heads": 3,
        "decoder_hidden_dim": 12,
        "decoder_intermediate_dim": 10,
    },
}


def log_softmax(x):
    x = x - x.max(-1, keepdims=True)
    return x - np.log(np.exp(x).sum(-1, keepdims=True))


def attention_weights(scores):
    return np.exp(log_softmax(scores))


def sinusoids(length, width, layout="interleaved"):
    table, half = np.zeros((length, width)), width // 2
    for position in range(length):
        for i in range(half):
            angle = position / 10000 ** (i / (half - 1) if layout == "tensor2tensor" else 2 * i / width)
            sine, cosine = (2 * i, 2 * i + 1) if layout == "interleaved" else (i, half + i)
            table[position, sine], table[position, cosine] = math.sin(angle), math.cos(angle)
    return table


def _dense(layer, x):
    return x @ array(layer.kernel).astype("float64") + (0 if layer.bias is None else array(layer.bias))


def _norm(config, layer, x):
    if config.norm_type == "rms":
        return x / np.sqrt((x**2).mean(-1, keepdims=True) + config.norm_epsilon) * array(layer.gamma)
    unit = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + config.norm_epsilon)
    return unit * array(layer.gamma) + (array(layer.beta) if config.use_bias else 0)


def _rotated(x):
    half = x.shape[1] // 2
    turned = (x[:, :half] + 1j * x[:, half:]) * np.exp(1j * np.outer(range(len(x)), 10000 ** (-np.arange(half) / half)))
    return np.hstack([turned.real, turned.imag])


def _bucket(offset, buckets, max_distance, bidirectional):
    count, distance = (buckets // 2, abs(offset)) if bidirectional else (buckets, max(-offset, 0))
    exact = count // 2
    if distance >= exact:
        distance = min(count - 1, exact + int(math.log(distance / exact, max_distance / exact) * (count - exact)))
    return distance + (count if bidirectional and offset > 0 else 0)


def _attention(config, stack, layer, x, memory=None):
    heads, own = stack.settings.num_heads, memory is None
    groups = config.num_key_value_heads or heads
    queries = np.split(_dense(layer.query, x), heads, axis=1)
    keys, values = (np.split(_dense(part, x if own else memory), groups, axis=1) for part in (layer.key, layer.value))
    outputs = []
    for head, query in enumerate(queries):
        key, value = keys[head * groups // heads], values[head * groups // heads]
        if own and config.position_encoding == "rotary":
            query, key = _rotated(query), _rotated(key)
        scores = query @ key.T / (math.sqrt(key.shape[1]) if config.scale_attention else 1)
        for i, j in np.ndindex(scores.shape) if own else ():
            if config.position_encoding == "alibi":
                scores[i, j] -= ALIBI_SLOPES[heads][head] * abs(i - j)
            if config.position_encoding == "relative":
                bucket = _bucket(
                    j - i, config.relative_buckets, config.relative_max_distance, not isinstance(stack, Decoder)
                )
                scores[i, j] += array(stack.positions.embeddings)[bucket, head]
            if (isinstance(stack, Decoder) and j > i) or abs(i - j) > (config.attention_window or math.inf):
                scores[i, j] = -np.inf
        WEIGHTS.append(attention_weights(scores))
        outputs.append(WEIGHTS[-1] @ value)
    return _dense(layer.combine, np.hstack(outputs))


def _feed_forward(config, layer, x):
    inner = ACTIVATIONS[config.activation](_dense(layer.expand, x))
    return _dense(layer.contract, inner * _dense(layer.linear, x) if config.gated_feed_forward else inner)


def _stack(config, stack, table, ids, memory=None):
    x = array(table.embeddings).astype("float64")[ids]
    x *= math.sqrt(x.shape[1]) if config.scale_embeddings else 1
    if config.position_encoding == "sinusoidal":
        x += sinusoids(config.first_position + len(x), x.shape[1], config.sinusoid_layout)[config.first_position :]
    if config.position_encoding == "learned":
        x += array(stack.positions.embeddings)[: len(x)]
    if config.normalize_embeddings:
        x = _norm(config, stack.embedding_norm, x)
    pre = config.norm_position == "pre"
    for block in stack.blocks:
        for name in ("self_attention", *([] if memory is None else ["cross_attention"]), "feed_forward"):
            layer, norm = getattr(block, name), getattr(block, f"{name}_norm")
            inputs = _norm(config, norm, x) if pre else x
            if name == "feed_forward":
                x = x + _feed_forward(config, layer, inputs)
            else:
                x = x + _attention(config, stack, layer, inputs, memory if name == "cross_attention" else None)
            x = x if pre else _norm(config, norm, x)
    return _norm(config, stack.final_norm, x) if pre else x


def encoded(backbone, ids):
    return _stack(backbone.architecture, backbone.encoder, backbone.token_embedding, ids)


def logits(backbone, source_ids, decoder_ids):
    config, table = backbone.architecture, backbone.decoder_embedding
    memory = encoded(backbone, source_ids) if config.stacks == "both" else None
    hidden = _stack(config, backbone.decoder, table, decoder_ids, memory)
    hidden /= math.sqrt(hidden.shape[1]) if config.scale_output else 1
    output = array(table.embeddings if config.tie_output else table.output_embeddings)
    return hidden @ output.T + (array(table.bias) if config.output_bias else 0)


def log_prob(backbone, source_ids, target_ids, start_id):
    scores = log_softmax(logits(backbone, source_ids, [start_id, *target_ids[:-1]]))
    return scores[np.arange(len(target_ids)), target_ids].sum()


def continuation_log_prob(backbone, prompt_ids, ids):
    scores = log_softmax(logits(backbone, None, [*prompt_ids, *ids[:-1]]))[len(prompt_ids) - 1 :]
    return scores[np.arange(len(ids)), ids].sum()
