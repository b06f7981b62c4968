"""Marian models, such as OPUS-MT's."""

from zoo.importers.checkpoint import Checkpoint
from zoo.importers.fairseq_layout import backbone_of
from zoo.importers.marian_languages import text_handling
from zoo.importers.registry import Converted, Family, register
from zoo.importers.vocabularies import added_tokens
from zoo.tokenizers import MarianTokenizer


def convert(checkpoint: Checkpoint) -> Converted:
    config, text_setting = checkpoint.config, checkpoint.tokenizer_config.setting
    config.require(static_position_embeddings=True)
    config.require(normalize_before=False, normalize_embedding=False, add_final_layer_norm=False)
    tokenizer = MarianTokenizer(
        separate_vocabularies=bool(text_setting("separate_vocabs", False)),
        **added_tokens(checkpoint, config.setting("vocab_size")),
    )
    for name in tokenizer.file_assets:
        checkpoint.file(name)
    tokenizer.load_assets(str(checkpoint.folder))
    config.require(decoder_start_token_id=tokenizer.start_token_id, eos_token_id=tokenizer.end_token_id)

    defaults = {"activation_function": "gelu", "scale_embedding": False}
    backbone = backbone_of(checkpoint, defaults=defaults, sinusoid_layout="halves", output_bias=True)
    return Converted(backbone, *text_handling(checkpoint, tokenizer))


register(Family("marian", ("source.spm", "target.spm", "vocab.json", "target_vocab.json"), convert))
