"""The paper's parser over a pretrained encoder, with a fresh decoder.

python examples/pretrained_parser.py train.mrg my_parser
python eval.py --preset=./my_parser --test=dev.mrg
"""

import sys

import keras

import zoo
from zoo.data import read_corpus
from zoo.models import Parser, Preprocessor, TransformerBackbone

ENCODER = "hf://sentence-transformers/all-MiniLM-L6-v2"
BATCH_TOKENS = 1200


def train(treebank, preset, encoder=ENCODER, epochs=3):
    encoder = zoo.from_preset(encoder)
    encoder.backbone.token_embedding.trainable = False  # half of the weights, and each batch reads few of them
    backbone = TransformerBackbone(
        source_embedding=encoder.backbone,
        num_layers=0,  # that layer is the whole encoder
        hidden_dim=encoder.backbone.hidden_dim,
        decoder_num_layers=2,
        num_heads=4,
        intermediate_dim=512,
        vocabulary_size=512,
        norm_position="pre",
        position_encoding="rotary",
        point_at_source=True,  # lets the decoder read the encoder's output for the next word
    )
    preprocessor = Preprocessor(source_tokenizer=encoder.preprocessor.tokenizer)
    parser = Parser(backbone, preprocessor, recipe={"feed_words": True, "max_length": 300, "beam_size": 4})

    sentences, trees = read_corpus(treebank)
    parser.adapt(sentences, trees)
    symbols = sum(map(len, parser.preprocessor.tokenizer.tokenize(trees, target=True)))
    steps = epochs * symbols // BATCH_TOKENS + 1
    rate = keras.optimizers.schedules.CosineDecay(0.0, steps, warmup_target=4e-4, warmup_steps=steps // 20 + 1)
    parser.compile(optimizer=keras.optimizers.Adam(rate, beta_2=0.98))
    save = keras.callbacks.LambdaCallback(on_epoch_end=lambda *_: parser.save_to_preset(preset))
    parser.fit(sentences, trees, epochs=epochs, batch_tokens=BATCH_TOKENS, callbacks=[save])
    return parser


if __name__ == "__main__":
    train(*sys.argv[1:])
