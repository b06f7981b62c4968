"""RMSNorm (Zhang and Sennrich 2019): a layer norm that neither centres nor shifts."""

from keras import ops

from zoo.backends import Tensor


def rms_norm(x: Tensor, gamma: Tensor, epsilon: float) -> Tensor:
    return x * ops.rsqrt(ops.mean(ops.square(x), axis=-1, keepdims=True) + epsilon) * gamma
