"""Label-smoothed cross-entropy (section 5.4), without one-hot labels."""

from typing import Any

import keras
from keras import ops

from zoo.backends import Tensor, kernel
from zoo.errors import ConfigError


@kernel
def logsumexp_of_product(rows: Tensor, table: Tensor, labels: Tensor) -> Tensor:
    """The softmax's normaliser for each row, in float32. A kernel may work it out from the label's probability."""
    return ops.logsumexp(ops.cast(rows @ ops.transpose(table), "float32"), axis=-1)


@keras.saving.register_keras_serializable(package="zoo")
class SmoothedCrossEntropy(keras.losses.Loss):
    """Cross-entropy from ids and logits, where the right token gets 1−ε and each other ε/(V−1).

    Keras's own smoothing gives every token ε/V instead. The default reduction is the mean over
    the tokens that `sample_weight` marks as real.

    Args:
        label_smoothing: ε.

    Example:
        >>> labels, logits = keras.ops.array([[2]]), keras.ops.zeros((1, 1, 4))
        >>> round(float(SmoothedCrossEntropy(0.1)(labels, logits)), 4)  # log 4
        1.3863
    """

    def __init__(
        self, label_smoothing: float = 0.1, *, reduction: str | None = "mean_with_sample_weight", **kwargs: Any
    ) -> None:
        super().__init__(reduction=reduction, **kwargs)
        if not 0 <= label_smoothing < 1:
            raise ConfigError(f"label_smoothing must be at least 0 and below 1, but is {label_smoothing}.")
        self.label_smoothing = label_smoothing

    def _smoothed(self, normaliser: Tensor, right: Tensor, total: Tensor, size: int) -> Tensor:
        """The loss from the logits' logsumexp, the right token's logit, and their sum."""
        other = self.label_smoothing / (size - 1)
        return normaliser - (1 - self.label_smoothing - other) * right - other * total

    def call(self, y_true: Tensor, y_pred: Tensor) -> Tensor:
        right = ops.take_along_axis(y_pred, ops.cast(y_true, "int32")[..., None], axis=-1)[..., 0]
        return self._smoothed(ops.logsumexp(y_pred, axis=-1), right, ops.sum(y_pred, axis=-1), y_pred.shape[-1])

    def from_factors(self, labels: Tensor, rows: Tensor, table: Tensor, bias: Tensor | None) -> Tensor:
        """Each token's loss for the logits `rows @ table.T + bias`: the lean path.

        Only the normaliser needs the logits themselves. The rest are products with single rows.
        """
        if bias is not None:
            rows = ops.concatenate([rows, ops.ones_like(rows[:, :1])], axis=1)
            table = ops.concatenate([table, bias[:, None]], axis=1)
        ids = ops.reshape(ops.cast(labels, "int32"), (-1,))
        normaliser = logsumexp_of_product(rows, table, ids)
        rows, table = ops.cast(rows, "float32"), ops.cast(table, "float32")
        right = ops.sum(rows * ops.take(table, ids, axis=0), axis=-1)
        total = ops.sum(rows * ops.sum(table, axis=0), axis=-1)
        return ops.reshape(self._smoothed(normaliser, right, total, table.shape[0]), ops.shape(labels))

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"label_smoothing": self.label_smoothing}
