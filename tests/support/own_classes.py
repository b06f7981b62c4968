"""Classes as a user would write them. Only the first is registered."""

import keras
from keras import ops

from zoo.layers import FeedForward, MultiHeadAttention, Normalization
from zoo.models import Translator


@keras.saving.register_keras_serializable("lab")
class SigmoidAttention(MultiHeadAttention):
    def attend(self, queries, keys, values, bias, training=None):
        scores = queries @ ops.swapaxes(keys, -1, -2) * self.key_dim**-0.5
        return ops.sigmoid(scores + bias) @ values


class GatedHeads(MultiHeadAttention):
    """It has a weight of its own."""

    def build(self, inputs_shape, memory_shape=None):
        super().build(inputs_shape, memory_shape)
        self.gate = self.add_weight(name="gate", shape=(self.num_heads, 1, 1), initializer="ones")

    def attend(self, queries, keys, values, bias, training=None):
        return super().attend(queries, keys, values, bias, training) * self.gate


class SquaredRelu(FeedForward):
    def call(self, inputs):
        return self.contract(ops.square(ops.relu(self.expand(inputs))))


class TanhNorm(Normalization):
    def call(self, inputs):
        return ops.tanh(inputs) * self.gamma + self.beta


class ScaledLoss(Translator):
    def __init__(self, *arguments, factor=1.0, **options):
        super().__init__(*arguments, **options)
        self.factor = factor

    def compute_loss(self, x=None, y=None, y_pred=None, sample_weight=None, training=True):
        losses = ops.sparse_categorical_crossentropy(y, y_pred, from_logits=True)
        return self.factor * ops.sum(losses * sample_weight) / ops.sum(sample_weight)

    def get_config(self):
        return super().get_config() | {"factor": self.factor}
