"""Trains a preset further with another optimizer and schedule. This is how `transformer_tiny_ende` got its weights.

python examples/muon.py runs/transformer_tiny_ende/preset train.tsv dev.tsv my_model
"""

import sys

import keras

import zoo

EPOCHS, UPDATES_PER_EPOCH = 17, 474  # Tatoeba EN-DE, in batches of 4,000 tokens

preset, train_corpus, dev_corpus, output_dir = sys.argv[1:]
model = zoo.from_preset(preset, dropout=0.05)
rate = keras.optimizers.schedules.PolynomialDecay(3e-3, EPOCHS * UPDATES_PER_EPOCH, end_learning_rate=0.0)
model.compile(keras.optimizers.Muon(rate, weight_decay=0.05, adam_weight_decay=None, adam_beta_2=0.98))
scorer = zoo.callbacks.BleuCallback(*zoo.data.read_corpus(dev_corpus), beam_size=1)
model.fit(*zoo.data.read_corpus(train_corpus), batch_tokens=4000, epochs=EPOCHS, callbacks=[scorer])
model.save_to_preset(output_dir)
