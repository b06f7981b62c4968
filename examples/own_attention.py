"""An attention of your own, in a trained preset. Run it, or train with it from fresh weights:

python examples/own_attention.py my_model
python train.py --import=examples/own_attention.py --set='attention_class=lab>QuietAttention'
"""

import sys

import keras
from keras import ops

import zoo


@keras.saving.register_keras_serializable("lab")
class QuietAttention(zoo.layers.MultiHeadAttention):
    """Its softmax has one more score, fixed at 0, so that a head can give its weight to no key at all."""

    def attend(self, queries, keys, values, bias, training=None):
        scores = queries @ ops.swapaxes(keys, -1, -2) * self.key_dim**-0.5 + bias
        nothing = ops.zeros_like(scores[..., :1])
        weights = ops.softmax(ops.concatenate([scores, nothing], axis=-1))[..., :-1]
        return weights @ values


if __name__ == "__main__":
    (output_dir,) = sys.argv[1:]
    sources = ["The server is down.", "Open a ticket.", "Where is the station?"]
    targets = ["Der Server ist ausgefallen.", "Eröffne ein Ticket.", "Wo ist der Bahnhof?"]

    model = zoo.from_preset("transformer_tiny_ende", attention_class=QuietAttention)
    model.fit(sources, targets, epochs=30, verbose=0)
    model.save_to_preset(output_dir)

    model = zoo.from_preset(output_dir)
    print(model.translate(sources[0]))
    print("the share of the decoder's attention that goes to no source token:")
    print(f"{1 - model.attention(sources[0]).cross.sum(-1).mean():.0%}")
