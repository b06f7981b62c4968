"""M2M100, NLLB-200 and mBART-50, in which each side begins with its language's tag."""

from typing import Any

from zoo.errors import PresetError
from zoo.importers.checkpoint import Checkpoint
from zoo.importers.fairseq_layout import FAIRSEQ_IDS, FAIRSEQ_SINUSOIDS, backbone_of
from zoo.importers.registry import Converted, Family, register
from zoo.importers.vocabularies import added_tokens, json_tokenizer, load_from, numbered
from zoo.languages import language_code
from zoo.models import Preprocessor, Recipe
from zoo.settings.framing import LANGUAGE, Framing
from zoo.tokenizers import RenumberedTokenizer
from zoo.tokenizers.language_tags import TAG, code_of, find_tag
from zoo.tokenizers.model_file import load_processor
from zoo.tokenizers.renumbered import NUMBERING_FILE
from zoo.tokenizers.sentence_piece import VOCABULARY_FILE

_PIECES_FILE = "sentencepiece.bpe.model"
_FILES = (_PIECES_FILE, "vocab.json", "tokenizer.json", "special_tokens_map.json", "generation_config.json")


def convert_m2m100(checkpoint: Checkpoint) -> Converted:
    checkpoint.tokenizer_config.require(legacy_behaviour=False)  # NLLB's tags after the sentence
    preprocessor, recipe = _text_handling(checkpoint)
    defaults = {"activation_function": "relu", "scale_embedding": True}
    backbone = backbone_of(checkpoint, defaults=defaults, norm_position="pre", **FAIRSEQ_SINUSOIDS)
    is_nllb = "eng_Latn" in preprocessor.tokenizer.language_tags
    return Converted(backbone, preprocessor, recipe, "cc-by-nc-4.0" if is_nllb else None)


def convert_mbart(checkpoint: Checkpoint) -> Converted:
    # The first mBART, of 25 languages, puts its tags after the sentence.
    stated = (
        checkpoint.tokenizer_config if "tokenizer_class" in checkpoint.tokenizer_config.values else checkpoint.config
    )
    stated.choice("tokenizer_class", "MBartTokenizer", ["MBart50Tokenizer", "MBart50TokenizerFast"])
    preprocessor, recipe = _text_handling(checkpoint)
    backbone = backbone_of(
        checkpoint,
        defaults={"activation_function": "gelu", "scale_embedding": False},
        norm_position="pre",
        position_encoding="learned",
        max_sequence_length=checkpoint.config.setting("max_position_embeddings", 1024),
        normalize_embeddings=True,
        output_bias=True,
    )
    return Converted(backbone, preprocessor, recipe)


def _text_handling(checkpoint: Checkpoint) -> tuple[Preprocessor, Recipe]:
    """The languages that the folder was saved with, if any, become the model's own."""
    checkpoint.config.require(**FAIRSEQ_IDS)
    tokenizer = _tokenizer(checkpoint)
    if not (tags := tokenizer.language_tags):
        raise PresetError(f"{checkpoint.folder} names no language's tag, in its tokenizer or special_tokens_map.json.")
    forced = checkpoint.json("generation_config.json").get("forced_bos_token_id")
    forced = forced or checkpoint.config.setting("forced_bos_token_id", None)
    stated = checkpoint.tokenizer_config.setting
    names = stated("src_lang", ""), tokenizer.id_to_token(forced) if forced else stated("tgt_lang", "")
    source, target = (code_of(find_tag(name, tags) or "") or None if name else None for name in names)
    framing = Framing(source_start=LANGUAGE, target_start=LANGUAGE, source_language=source, target_language=target)
    recipe = Recipe(source_language=language_code(source or "und"), target_language=language_code(target or "und"))
    return Preprocessor(tokenizer, framing=framing), recipe


def _tokenizer(checkpoint: Checkpoint) -> Any:
    if checkpoint.has("tokenizer.json"):
        content = checkpoint.json("tokenizer.json")
        return json_tokenizer(checkpoint, content, pad_token_id=1, start_token_id=2, end_token_id=2)
    proto = checkpoint.file(_PIECES_FILE).read_bytes()
    if checkpoint.has("vocab.json"):
        numbering, size = checkpoint.file("vocab.json").read_bytes(), len(checkpoint.json("vocab.json"))
    else:  # fairseq's four special tokens take the place of SentencePiece's three
        processor = load_processor(proto, str(checkpoint.file(_PIECES_FILE)))
        pieces = ["<s>", "<pad>", "</s>", "<unk>", *processor.id_to_piece(list(range(3, processor.vocab_size())))]
        numbering, size = numbered(pieces), len(pieces)

    added = added_tokens(checkpoint, checkpoint.config.setting("vocab_size"))
    # Older folders only list the tags, whose ids follow the pieces'.
    configs = checkpoint.tokenizer_config.values, checkpoint.json("special_tokens_map.json")
    lists = [config.get(key) for config in configs for key in ("extra_special_tokens", "additional_special_tokens")]
    names = [entry["content"] if isinstance(entry, dict) else entry for entry in next(filter(None, lists), [])]
    tokens = {tag: size + place for place, tag in enumerate(filter(TAG.fullmatch, names))} | added["added_tokens"]
    control = ["<s>", *dict.fromkeys([*filter(TAG.fullmatch, tokens), *added["control_tokens"]])]
    tokenizer = RenumberedTokenizer(added_tokens=tokens, control_tokens=control)
    load_from(tokenizer, {VOCABULARY_FILE: proto, NUMBERING_FILE: numbering})
    return tokenizer


register(Family("m2m_100", _FILES, convert_m2m100))
register(Family("mbart", _FILES, convert_mbart))
