"""Builds a text classifier from a preset's encoder and `zoo.layers`: is a sentence about the past or the future?"""

import itertools

import keras
import numpy as np

import zoo

keras.utils.set_random_seed(0)
translator = zoo.from_preset("transformer_tiny_ende")
translator.backbone.trainable = False

token_ids = keras.Input((None,), dtype="int32", name="encoder_token_ids")
padding_mask = keras.Input((None,), dtype="bool", name="encoder_padding_mask")
x = translator.backbone.encode(token_ids, padding_mask)
x = zoo.layers.EncoderBlock(num_heads=4, intermediate_dim=128)(x, mask=padding_mask)
x = keras.layers.GlobalAveragePooling1D()(x, mask=padding_mask)
classifier = keras.Model([token_ids, padding_mask], keras.layers.Dense(1, activation="sigmoid")(x))
classifier.compile("adam", "binary_crossentropy", metrics=["accuracy"])


def examples(subjects, verbs):
    """Inputs and labels, where 1 is the future."""
    pairs = list(itertools.product(subjects, verbs))
    past = [f"{subject} {verb}ed at home." for subject, verb in pairs]
    future = [f"{subject} will {verb} at home." for subject, verb in pairs]
    inputs = translator.preprocessor.generate_preprocess(past + future)
    return [inputs["encoder_token_ids"], inputs["encoder_padding_mask"]], np.repeat([0, 1], len(pairs))


classifier.fit(*examples(["I", "We", "Tom", "She"], ["work", "play", "wait", "cook"]), epochs=20, verbose=0)
_, accuracy = classifier.evaluate(*examples(["They", "My sister"], ["stay", "help", "rest"]), verbose=0)
print(f"accuracy on new sentences: {accuracy:.2f}")
