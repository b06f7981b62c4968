"""The Transformer's parts. Each is a Keras layer that works alone in any model.

In the order of the paper's section 3: `stacks`, `blocks`, `attention`, `masks`, `feed_forward`, `embedding` and
`positions`. What came after the paper is in `variants`.
"""

from zoo.layers.attention import MultiHeadAttention
from zoo.layers.blocks import DecoderBlock, EncoderBlock
from zoo.layers.cache import Cache
from zoo.layers.embedding import TiedEmbedding
from zoo.layers.feed_forward import FeedForward
from zoo.layers.normalization import Normalization
from zoo.layers.positions import LearnedPositions, SinusoidalPositions
from zoo.layers.stacks import Decoder, Encoder

__all__ = [
    "Cache",
    "Decoder",
    "DecoderBlock",
    "Encoder",
    "EncoderBlock",
    "FeedForward",
    "LearnedPositions",
    "MultiHeadAttention",
    "Normalization",
    "SinusoidalPositions",
    "TiedEmbedding",
]
