"""Every private name of Keras, KerasHub, TensorFlow and torch that the zoo relies on.

A release of theirs may move any of these. Nothing else in the zoo uses one, and a test names the one that moved.
"""

from collections.abc import Callable, Iterable
from typing import Any

import keras
from keras.src import backend as keras_backend
from keras.src.trainers.data_adapters.data_adapter import DataAdapter
from keras_hub.src.utils import preset_utils

from zoo.backends.interface import Tensor

ON_TORCH = keras.config.backend() == "torch"
# The base of a class that holds some of a model's methods. Keras fails if two bases of one model are both models.
PartOfModel: Any = object


def functional_classes() -> set[tuple[str, str]]:
    """The module and name under which a config stores a functional model, and each class behind `keras.ops`."""
    operations = [kind for kind in keras.Operation.__subclasses__() if kind.__module__.startswith("keras.src.ops.")]
    return {("keras.src.models.functional", "Functional"), *((kind.__module__, kind.__name__) for kind in operations)}


def sublayers(layer: Any) -> list[Any]:
    """The layer and all that it holds, at any depth."""
    return layer._flatten_layers()


def keras_mask(tensor: Tensor) -> Tensor | None:
    """The mask that travels with a tensor. Keras hands it to a layer only if no other argument is a tensor."""
    return keras_backend.get_keras_mask(tensor)


def set_keras_mask(tensor: Tensor, mask: Tensor) -> None:
    keras_backend.set_keras_mask(tensor, mask)


def register_presets(presets: dict[str, dict[str, Any]], backbone_class: type) -> None:
    preset_utils.register_presets(presets, backbone_class)


def kernel_without_lora(dense: keras.layers.Dense) -> Any:
    return dense._kernel


def delete_attribute(layer: keras.Layer, name: str) -> None:
    """`del`, without the full garbage collection that Keras runs after each variable."""
    if isinstance(variable := getattr(layer, name), keras.Variable):
        layer._untrack_variable(variable)
    super(keras.Layer, layer).__delattr__(name)


def forget_compiled(model: Any) -> None:
    """Keras would keep the loss and the metrics of an earlier `compile`."""
    model._compile_loss = model._compile_metrics = None


def compiled_metrics(model: Any) -> Any:
    """The metrics that `compile` was given, as one object, or None."""
    return model._compile_metrics


def loss_tracker(model: Any) -> keras.metrics.Mean:
    return model._loss_tracker


def logs_as_list(model: Any, logs: dict[str, Any]) -> Any:
    return model._flatten_metrics_in_order(logs)


def compute_loss(model: Any, *arguments: Any, training: bool) -> Tensor:
    """`model.compute_loss`, which in a subclass may or may not take `training`."""
    return model._compute_loss(*arguments, training=training)


def is_validation_of_fit(evaluate_options: dict[str, Any]) -> bool:
    """Whether `fit` called `evaluate`, which then reads the batches that `fit` has set up."""
    return bool(evaluate_options.get("_use_cached_eval_dataset"))


def has_torch_hooks(layer: Any) -> bool:
    return ON_TORCH and bool(layer._forward_hooks or layer._forward_pre_hooks)


def jax_values(variables: list[Any]) -> list[Tensor]:
    """What `variable.value` gives outside any scope. Asking that of each takes as long as a small model's step."""
    return [variable._value for variable in variables]


def set_jax_values(variables: list[Any], values: list[Tensor]) -> None:
    """`variable.assign` for each, without the checks."""
    for variable, value in zip(variables, values, strict=True):
        variable._value = value


def sync_state(model: Any) -> None:
    """During `fit` on JAX the weights live outside the model; this brings them back."""
    if keras.config.backend() == "jax":
        model.jax_state_sync()


class AlreadyBuilt:
    """Keeps Keras from building a model on its first batch.

    That would use the batch up, and under a strategy it would average the replicas' batches, and fail on masks.
    """

    def _symbolic_build(self, *_: Any, **__: Any) -> None: ...

    def _maybe_symbolic_build(self, *_: Any, **__: Any) -> None: ...


class BatchAdapter(DataAdapter):
    """Hands `fit` and `evaluate` batches whose shapes vary, which Keras's own adapters cannot on TensorFlow.

    Each pass over `batches` is an epoch. They have a `count`, which may be None, and the two hooks of a `PyDataset`.
    """

    def __init__(self, batches: Any, as_tf_dataset: Callable[[], Any]) -> None:
        self.batches = batches
        self.as_tf_dataset = as_tf_dataset

    @property
    def num_batches(self) -> int | None:
        return self.batches.count

    def get_tf_dataset(self) -> Any:
        return self.as_tf_dataset()

    def get_jax_iterator(self) -> Iterable[Any]:
        return iter(self.batches)

    def get_torch_dataloader(self) -> Iterable[Any]:
        return self.batches

    def on_epoch_begin(self) -> None:
        self.batches.on_epoch_begin()

    def on_epoch_end(self) -> None:
        self.batches.on_epoch_end()


def adam_moments(optimizer: keras.optimizers.Adam) -> tuple[list[Any], list[Any]]:
    return optimizer._momentums, optimizer._velocities


def rate_or_schedule(optimizer: Any) -> Any:
    return getattr(optimizer, "inner_optimizer", optimizer)._learning_rate


def unchecked_call(concrete_function: Any) -> Callable[..., Any]:
    """A traced TensorFlow function, from flat tensors to flat tensors, without the check of each against its spec."""
    captured = concrete_function.captured_inputs
    return lambda *tensors: concrete_function.inference_fn.call_flat(*tensors, *captured)


def onednn_linear(torch: Any, x: Tensor, weights: Tensor, bias: Tensor | None) -> Tensor:
    """`torch.nn.functional.linear` on oneDNN, without a gradient. It is what `torch.compile` calls on a CPU."""
    return torch.ops.mkldnn._linear_pointwise(x, weights, bias, "none", [], "")


def declare_shape(variable: Any, shape: tuple[int, ...]) -> None:
    """Has Keras count the variable at a shape that `replace_value` will give it."""
    variable._shape = shape


def replace_value(variable: Any, value: Tensor) -> None:
    """Gives a variable a value of another shape. It keeps its place among the weights. Call `track_variables` next."""
    variable._shape = tuple(value.shape)
    variable._initialize(keras.ops.convert_to_tensor(value, variable.dtype))


def track_variables(model: Any) -> None:
    """Brings torch's own list of the model's parameters up to date."""
    for layer in sublayers(model) if ON_TORCH else ():
        layer._track_variables()
