"""A Vision Transformer (Dosovitskiy et al. 2021): the paper's encoder, over the patches of a picture.

python examples/vision_transformer.py picture.jpg
"""

import json
import sys
from pathlib import Path

import keras
from huggingface_hub import snapshot_download
from keras import ops
from safetensors.numpy import load_file

from zoo.layers import Encoder, LearnedPositions


class ClassToken(keras.layers.Layer):
    """Puts one learned vector before the patches. Its output is what gets classified."""

    def build(self, shape):
        self.token = self.add_weight((1, 1, shape[-1]), "zeros")

    def call(self, patches):
        return ops.concatenate([ops.tile(self.token, (ops.shape(patches)[0], 1, 1)), patches], axis=1)


def vision_transformer(size, patch, width, classes, **encoder_sizes):
    pictures, count = keras.Input((size, size, 3)), (size // patch) ** 2
    x = keras.layers.Conv2D(width, patch, strides=patch, name="patches")(pictures)
    x = ClassToken(name="class_token")(keras.layers.Reshape((count, width))(x))
    x = LearnedPositions(1 + count, name="positions")(x)
    x = Encoder(**encoder_sizes, norm_position="pre", activation="gelu", dropout=0.0, name="encoder")(x)
    return keras.Model(pictures, keras.layers.Dense(classes, name="classifier")(x[:, 0]))


def from_transformers(folder):
    """The model and its classes' names, from a folder in transformers' format."""
    config, tensors = json.loads(Path(folder, "config.json").read_text()), load_file(Path(folder, "model.safetensors"))
    model = vision_transformer(
        config["image_size"],
        config["patch_size"],
        config["hidden_size"],
        len(config["id2label"]),
        num_layers=config["num_hidden_layers"],
        num_heads=config["num_attention_heads"],
        intermediate_dim=config["intermediate_size"],
        norm_epsilon=config["layer_norm_eps"],
    )

    def fill(layer, name):
        layer.set_weights([tensors[f"{name}.weight"].T, tensors[f"{name}.bias"]])  # torch transposes its kernels

    kernel, bias = (tensors[f"vit.embeddings.patch_embeddings.projection.{part}"] for part in ("weight", "bias"))
    model.get_layer("patches").set_weights([kernel.transpose(2, 3, 1, 0), bias])
    model.get_layer("class_token").set_weights([tensors["vit.embeddings.cls_token"]])
    model.get_layer("positions").set_weights([tensors["vit.embeddings.position_embeddings"][0]])
    for number, block in enumerate(model.get_layer("encoder").blocks):
        name = f"vit.encoder.layer.{number}"
        fill(block.self_attention_norm, f"{name}.layernorm_before")
        for part in ("query", "key", "value"):
            fill(getattr(block.self_attention, part), f"{name}.attention.attention.{part}")
        fill(block.self_attention.combine, f"{name}.attention.output.dense")
        fill(block.feed_forward_norm, f"{name}.layernorm_after")
        fill(block.feed_forward.expand, f"{name}.intermediate.dense")
        fill(block.feed_forward.contract, f"{name}.output.dense")
    fill(model.get_layer("encoder").final_norm, "vit.layernorm")
    fill(model.get_layer("classifier"), "classifier")
    return model, config["id2label"]


if __name__ == "__main__":
    folder = snapshot_download("google/vit-base-patch16-224", allow_patterns=["config.json", "model.safetensors"])
    model, names = from_transformers(folder)
    picture = keras.utils.img_to_array(
        keras.utils.load_img(sys.argv[1], target_size=(224, 224), interpolation="bilinear")
    )
    print(names[str(model.predict(picture[None] / 127.5 - 1, verbose=0).argmax())])
