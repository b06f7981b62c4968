"""Tells the optimizers that do nothing but update each weight, which a backend may then do in a faster way."""

import keras

_OTHER_WORK = (
    "clipnorm",
    "global_clipnorm",
    "clipvalue",
    "weight_decay",
    "use_ema",
    "loss_scale_factor",
    "gradient_accumulation_steps",
    "amsgrad",
)


def is_plain_adam(optimizer: keras.optimizers.Optimizer, weights: list[keras.Variable]) -> bool:
    is_adam = type(optimizer).__name__ == "Adam" and type(optimizer).__module__.startswith("keras.")
    if not is_adam or any(getattr(optimizer, option) for option in _OTHER_WORK):
        return False
    return not any(weight.constraint or weight.overwrite_with_gradient for weight in weights)
