"""transformers' ports of fairseq's translators, such as `facebook/wmt19-en-de`."""

from zoo.importers.checkpoint import Checkpoint
from zoo.importers.fairseq_layout import FAIRSEQ_IDS, FAIRSEQ_SINUSOIDS, backbone_of
from zoo.importers.fairseq_text import moses_tokenizer
from zoo.importers.registry import Converted, Family, register
from zoo.models import Preprocessor, Recipe
from zoo.tokenizers.moses_bpe import GOES_ON

_SPECIAL = ("<s>", "<pad>", "</s>", "<unk>")


def convert(checkpoint: Checkpoint) -> Converted:
    checkpoint.config.require(**FAIRSEQ_IDS)
    source, target = checkpoint.config.setting("langs")
    tokenizer = moses_tokenizer(
        checkpoint.file("merges.txt"),
        [_pieces(checkpoint, name) for name in ("vocab-src.json", "vocab-tgt.json")],
        source_language=source,
        target_language=target,
        normalize_punctuation=True,
        lowercase=checkpoint.tokenizer_config.setting("do_lower_case", False),
    )
    defaults = {"activation_function": "relu", "scale_embedding": True, "tie_word_embeddings": None}
    output = "model.decoder.output_projection.weight"
    backbone = backbone_of(checkpoint, defaults=defaults, output=output, **FAIRSEQ_SINUSOIDS)
    return Converted(backbone, Preprocessor(tokenizer), Recipe(source_language=source, target_language=target))


def _pieces(checkpoint: Checkpoint, name: str) -> list[str]:
    """The port marks a word's last piece, where fairseq marks all the others."""
    checkpoint.file(name)
    ids = checkpoint.json(name)
    named = {index: piece for piece, index in ids.items()}
    pieces = (named.get(index, f"<unused_{index}></w>") for index in range(max(named, default=0) + 1))
    return [
        piece if piece in _SPECIAL else piece[:-4] if piece.endswith("</w>") else piece + GOES_ON for piece in pieces
    ]


register(Family("fsmt", ("vocab-src.json", "vocab-tgt.json", "merges.txt"), convert))
