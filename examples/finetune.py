"""Adapts a trained preset to your own pairs.

python examples/finetune.py train.tsv dev.tsv my_model
"""

import sys

import keras

import zoo

train_corpus, dev_corpus, output_dir = sys.argv[1:]
sources, targets = zoo.data.read_corpus(train_corpus)
dev = zoo.data.read_corpus(dev_corpus)

model = zoo.from_preset("transformer_tiny_ende")
print("before:", model.translate(dev.sources[0]))
model.fit(
    sources,
    targets,
    epochs=10,
    validation_data=dev,
    callbacks=[
        zoo.callbacks.BleuCallback(*dev),
        keras.callbacks.EarlyStopping("val_bleu", mode="max", patience=2, restore_best_weights=True),
    ],
)
model.save_to_preset(output_dir)
print("after:", zoo.from_preset(output_dir).translate(dev.sources[0]))
