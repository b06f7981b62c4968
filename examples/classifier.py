"""A text classifier on a pretrained encoder: is a sentence praise or a complaint?

python examples/classifier.py [PRESET]
"""

import itertools
import sys

import keras
import numpy as np

import zoo

keras.utils.set_random_seed(0)
encoder = zoo.from_preset(sys.argv[1] if len(sys.argv) > 1 else "minilm_multi")
encoder.backbone.trainable = False  # with thousands of examples, train it too, at a rate such as 2e-5

inputs = encoder.backbone.input
vectors = keras.layers.GlobalAveragePooling1D()(encoder.backbone(inputs))  # the mask leaves the padding out
classifier = keras.Model(inputs, keras.layers.Dense(1, activation="sigmoid")(vectors))
classifier.compile(keras.optimizers.Adam(0.01), "binary_crossentropy", metrics=["accuracy"])


def examples(things, good, bad):
    """Inputs and labels, where 1 is praise."""
    texts = [f"The {thing} was {word}." for word, thing in itertools.product(good + bad, things)]
    return encoder.preprocessor(texts), np.repeat([1, 0], [len(good) * len(things), len(bad) * len(things)])


praise, complaints = ["great", "lovely", "superb", "a real pleasure"], ["awful", "poor", "dreadful", "a waste of money"]
classifier.fit(*examples(["food", "room", "film", "service"], praise, complaints), epochs=20, verbose=0)
unseen = examples(["concert", "book", "trip"], ["excellent", "wonderful"], ["terrible", "very disappointing"])
_, accuracy = classifier.evaluate(*unseen, verbose=0)
print(f"accuracy on new sentences: {accuracy:.2f}")
