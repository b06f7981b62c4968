"""The convolution before Whisper's encoder."""

import keras
from keras import ops

from zoo.backends import Tensor


@keras.saving.register_keras_serializable(package="zoo")
class Convolution(keras.layers.Conv1D):
    """A `Conv1D` without padding, as one matmul. On some CPUs, TensorFlow's own takes seconds over a single clip."""

    def call(self, inputs: Tensor) -> Tensor:
        (size,), (stride,) = self.kernel_size, self.strides
        shifted = [inputs[:, tap : tap - size + 1 or None : stride] for tap in range(size)]
        kernel = ops.reshape(self.kernel, (-1, self.filters))
        return self.activation(ops.concatenate(shifted, axis=-1) @ kernel + self.bias)
