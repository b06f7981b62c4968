"""The token table, which is also the output projection (section 3.4)."""

from typing import Any

import keras
from keras import ops

from zoo.backends import Tensor, keras_internals, kernel
from zoo.layers import large_tables
from zoo.layers.base import Layer, Shape


@kernel
def dot_with_table(vectors: Tensor, table: Tensor) -> Tensor:
    """Each of `(tokens, width)` vectors' product with each row of the table."""
    return vectors @ ops.transpose(table)


@keras.saving.register_keras_serializable(package="zoo")
class TiedEmbedding(Layer):
    """Turns ids into vectors and, with `reverse=True`, vectors into logits, with one matrix.

    Args:
        vocabulary_size: The number of rows.
        hidden_dim: The width of a vector, d_model.
        scale_embeddings: Multiplies the embeddings (not the logits) by √hidden_dim, as the paper does.
        tie_output: If false, the logits come from a second matrix.
        scale_output: Divides the vectors by √hidden_dim before they become logits.
        output_bias: Adds a learned bias to the logits.
        mask_zero: Takes the id 0 for padding, and gives a Keras mask that later layers and the loss obey.

    Example:
        >>> table = TiedEmbedding(100, 8)
        >>> tuple(table(table(keras.ops.array([[5, 6, 7]])), reverse=True).shape)
        (1, 3, 100)
    """

    def __init__(
        self,
        vocabulary_size: int,
        hidden_dim: int,
        *,
        scale_embeddings: bool = True,
        tie_output: bool = True,
        scale_output: bool = False,
        output_bias: bool = False,
        mask_zero: bool = False,
        **kwargs: Any,
    ) -> None:
        # Casting ids that came as floats to half precision would change them.
        super().__init__(**kwargs | {"autocast": False})
        self.vocabulary_size = vocabulary_size
        self.hidden_dim = hidden_dim
        self.scale_embeddings = scale_embeddings
        self.tie_output = tie_output
        self.scale_output = scale_output
        self.output_bias = output_bias
        self.mask_zero = mask_zero
        self.is_int8 = False

    def build(self, inputs_shape: Shape | None = None) -> None:
        def table(name: str, stddev: float) -> keras.Variable:
            initializer = keras.initializers.RandomNormal(stddev=stddev)
            shape = self.vocabulary_size, self.hidden_dim
            if not large_tables.will_be_filled():
                return self.add_weight(name=name, shape=shape, initializer=initializer)
            variable = self.add_weight(name=name, shape=(2, self.hidden_dim), initializer=initializer)
            keras_internals.declare_shape(variable, shape)
            return variable

        self.embeddings = table("embeddings", self.hidden_dim**-0.5)
        if not self.tie_output:
            self.output_embeddings = table("output_embeddings", self.hidden_dim**-0.5)
        if self.output_bias:
            self.bias = self.add_weight(name="bias", shape=(self.vocabulary_size,), initializer="zeros")

    def logit_factors(self, hidden: Tensor) -> tuple[Tensor, Tensor, Tensor | None]:
        """`rows`, `table` and `bias` such that the logits of all tokens are `rows @ table.T + bias`."""
        rows = ops.reshape(ops.cast(hidden, self.compute_dtype), (-1, self.hidden_dim))
        if self.scale_output:
            rows = rows * self.hidden_dim**-0.5
        table = self._rows("embeddings" if self.tie_output else "output_embeddings")
        bias = ops.cast(self.bias, self.compute_dtype) if self.output_bias else None
        return rows, table, bias

    def call(self, inputs: Tensor, reverse: bool = False) -> Tensor:
        if reverse:
            rows, table, bias = self.logit_factors(inputs)
            logits = dot_with_table(rows, table)
            logits = logits if bias is None else logits + bias
            return ops.reshape(logits, (*ops.shape(inputs)[:-1], self.vocabulary_size))
        vectors = self._rows("embeddings", ops.cast(inputs, "int32"))
        return self._masked(vectors * self.hidden_dim**0.5 if self.scale_embeddings else vectors, inputs)

    def _masked(self, vectors: Tensor, ids: Tensor) -> Tensor:
        """`compute_mask` could not do this, as it is not told of `reverse`."""
        if self.mask_zero:
            keras_internals.set_keras_mask(vectors, ops.not_equal(ids, 0))
        return vectors

    def _rows(self, name: str, ids: Tensor | None = None) -> Tensor:
        """Some of a table's rows, or all."""

        def taken(variable: keras.Variable) -> Tensor:
            return ops.cast(variable if ids is None else ops.take(variable, ids, axis=0), self.compute_dtype)

        rows = taken(getattr(self, name))
        return rows / taken(getattr(self, f"{name}_scale")) if self.is_int8 else rows

    def quantize(self, mode: str | None = None, type_check: bool = True, config: Any = None) -> None:
        """Stores the tables in 8 bits, with a scale for each row."""
        if mode != "int8":
            raise NotImplementedError(f"{self.name} can be quantized to int8 only.")
        for name in ("embeddings", "output_embeddings")[: 1 if self.tie_output else 2]:
            values, scales = keras.quantizers.abs_max_quantize(getattr(self, name), axis=-1, to_numpy=True)
            delattr(self, name)
            for key, array, dtype in ((name, values, "int8"), (f"{name}_scale", scales, self.variable_dtype)):
                setattr(self, key, self.add_weight(array.shape, "zeros", dtype, trainable=False, name=key))
                getattr(self, key).assign(array)
        self.is_int8 = True

    def save_own_variables(self, store: Any) -> None:
        for index, variable in enumerate(self.weights):
            store[str(index)] = large_tables.as_array(variable) if variable.dtype == "float32" else variable

    def load_own_variables(self, store: Any) -> None:
        if len(store.keys()) != len(self.weights):
            raise ValueError(
                f"{self.name} has {len(self.weights)} weights, but the file has {len(store.keys())} for it."
            )
        for index, variable in enumerate(self.weights):
            self.fill(variable, store[str(index)])

    def fill(self, variable: keras.Variable, values: Any) -> None:
        """Assigns to one of its weights, which may not have its memory yet."""
        if tuple(variable.value.shape) != tuple(variable.shape) == values.shape:
            keras_internals.replace_value(variable, large_tables.as_tensor(values))
        else:
            variable.assign(values)

    def compute_output_shape(self, inputs_shape: Shape) -> Shape:
        return (*inputs_shape, self.hidden_dim)

    def compute_output_spec(self, inputs: Tensor, reverse: bool = False) -> keras.KerasTensor:
        if reverse:
            return keras.KerasTensor((*inputs.shape[:-1], self.vocabulary_size), self.compute_dtype)
        return self._masked(keras.KerasTensor(self.compute_output_shape(inputs.shape), self.compute_dtype), inputs)
