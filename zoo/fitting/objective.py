"""What training minimises. These are the `Objective`s that a backend's step asks for."""

from typing import Any

import keras
from keras import ops

from zoo.backends import Tensor, backend, keras_internals
from zoo.errors import ConfigError
from zoo.optimization import SmoothedCrossEntropy


class TokenLoss:
    """The compiled loss, as the mean over the real target tokens of the whole batch, however that is split."""

    def __init__(self, model: Any) -> None:
        self.model = model
        self.metrics = keras_internals.compiled_metrics(model)
        self._logged = model.metrics  # Keras finds them by a walk over all layers

    def summed_loss(self, inputs: dict[str, Tensor], labels: Tensor, weights: Tensor, *, training: bool) -> Tensor:
        """The weighted sum of one micro-batch's token losses. It updates the metrics too."""
        backbone, loss = self.model.backbone, self.model.loss
        hidden = backbone.last_output(inputs, training)
        if has_stock_loss(self.model):
            losses = loss.from_factors(labels, *backbone.decoder_embedding.logit_factors(hidden))
        else:
            logits = ops.cast(backbone.logits(hidden), "float32")
            loss = keras.losses.get(loss)
            losses = loss.call(labels, logits) if isinstance(loss, keras.losses.Loss) else loss(labels, logits)
            self._update_metrics(labels, logits, weights)
        penalties = sum(ops.cast(penalty, "float32") for penalty in backbone.losses)
        return ops.sum((losses + penalties) * weights)

    def divisor(self, total_weight: Tensor) -> Tensor:
        if getattr(self.model.loss, "reduction", None) == "sum":
            return ops.ones_like(total_weight)
        return ops.maximum(total_weight, keras.config.epsilon())

    def record(self, loss: Tensor, weight: Tensor) -> dict[str, Tensor]:
        keras_internals.loss_tracker(self.model).update_state(loss, sample_weight=weight)
        logs: dict[str, Tensor] = {}
        for metric in self._logged:  # Keras's own `get_metrics_result` would wait for the device
            result = metric.result()
            logs |= result if isinstance(result, dict) else {metric.name: result}
        return logs

    def reset(self) -> None:
        for metric in self._logged:
            metric.reset_state()

    def _update_metrics(self, labels: Tensor, logits: Tensor, weights: Tensor) -> None:
        if self.metrics is not None:
            self.metrics.update_state(labels, logits, weights)


class OwnLoss(TokenLoss):
    """A subclass's `compute_loss`. It may be any function of the whole batch, so the batch is never split."""

    def summed_loss(self, inputs: dict[str, Tensor], labels: Tensor, weights: Tensor, *, training: bool) -> Tensor:
        logits = ops.cast(self.model(inputs, training=training), "float32")
        self._update_metrics(labels, logits, weights)
        loss = keras_internals.compute_loss(self.model, inputs, labels, logits, weights, training=training)
        if len(getattr(loss, "shape", ())):
            raise ConfigError(f"compute_loss must give one number, but its result has the shape {tuple(loss.shape)}.")
        return ops.cast(loss, "float32") * self.divisor(ops.sum(weights))


def has_stock_loss(model: Any) -> bool:
    """If so, no code of the user's sees the logits or the labels."""
    has_metrics = keras_internals.compiled_metrics(model) is not None
    return type(model.loss) is SmoothedCrossEntropy and not has_metrics and not overrides_compute_loss(model)


def overrides_compute_loss(model: Any) -> bool:
    return type(model).compute_loss is not keras.Model.compute_loss or "compute_loss" in vars(model)


def objective_of(model: Any) -> TokenLoss:
    if not overrides_compute_loss(model):
        return TokenLoss(model)
    if (replicas := backend.replicas(model)) > 1:
        raise ConfigError(
            f"{type(model).__name__} has its own compute_loss, which cannot be split exactly among {replicas} "
            "replicas. Train on one device, or give compile a loss that has one value for each token."
        )
    return OwnLoss(model)
