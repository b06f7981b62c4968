"""The Transformer's parts. Each is a Keras layer that works alone in any model."""

from zoo.layers.attention import MultiHeadAttention
from zoo.layers.blocks import DecoderBlock, EncoderBlock
from zoo.layers.embedding import TiedEmbedding
from zoo.layers.feed_forward import FeedForward
from zoo.layers.positions import LearnedPositions, SinusoidalPositions

__all__ = [
    "DecoderBlock",
    "EncoderBlock",
    "FeedForward",
    "LearnedPositions",
    "MultiHeadAttention",
    "SinusoidalPositions",
    "TiedEmbedding",
]
