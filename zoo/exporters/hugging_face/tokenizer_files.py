"""Each of our tokenizers as the files of one of transformers'."""

import json
import tempfile
from pathlib import Path
from typing import Any

from zoo.errors import ConfigError
from zoo.exporters.destination import check_no_added_words
from zoo.settings.framing import LANGUAGE
from zoo.tokenizers import JsonTokenizer, MarianTokenizer, MosesBpeTokenizer, RenumberedTokenizer, T5Tokenizer
from zoo.tokenizers.from_json import JSON_FILE
from zoo.tokenizers.moses_bpe import CODES_FILE, GOES_ON
from zoo.tokenizers.renumbered import NUMBERING_FILE

# The files by their names, and the tokenizer's config.
Parts = tuple[dict[str, bytes], dict[str, Any]]


def tokenizer_files(preprocessor: Any, languages: tuple[list[str], list[str]]) -> dict[str, bytes]:
    tokenizer = preprocessor.tokenizer
    settings = tokenizer.get_config()
    check_no_added_words(tokenizer, "transformers")
    for name in ("added_pieces", "added_merges"):
        if settings.get(name):
            raise ConfigError(f"transformers cannot express the {name} of a {type(tokenizer).__name__}.")
    writers: dict[type, Any] = {T5Tokenizer: _t5, MarianTokenizer: _marian, MosesBpeTokenizer: _fsmt}
    writers |= {JsonTokenizer: _from_json, RenumberedTokenizer: _renumbered}
    files, config = writers.get(type(tokenizer), _zoo_vocabulary)(preprocessor)

    config |= {"eos_token": "</s>", "unk_token": "<unk>", "pad_token": tokenizer.id_to_token(tokenizer.pad_token_id)}
    if config["tokenizer_class"] == "MarianTokenizer":  # as OPUS-MT lists them
        config |= {"source_lang": "+".join(languages[0]) or None, "target_lang": "+".join(languages[1]) or None}
    config["clean_up_tokenization_spaces"] = False
    if added := settings.get("added_tokens"):
        config["added_tokens_decoder"] = {
            index: {"content": token, "special": token in settings.get("control_tokens", ())}
            for token, index in added.items()
        }
    return files | {"tokenizer_config.json": _json(config)}


def _json(value: Any) -> bytes:
    return json.dumps(value, ensure_ascii=False, indent=1).encode()


def _assets(tokenizer: Any) -> dict[str, bytes]:
    with tempfile.TemporaryDirectory() as folder:
        tokenizer.save_assets(folder)
        return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def _zoo_vocabulary(preprocessor: Any) -> Parts:
    """Marian's tokenizer runs SentencePiece itself, so ours needs no conversion."""
    tokenizer = preprocessor.tokenizer
    ids = {piece: index for index, piece in enumerate(tokenizer.get_vocabulary())}
    files = {"source.spm": tokenizer.proto, "target.spm": tokenizer.proto, "vocab.json": _json(ids)}
    return files, {"tokenizer_class": "MarianTokenizer"}


def _marian(preprocessor: Any) -> Parts:
    tokenizer = preprocessor.tokenizer
    return _assets(tokenizer), {
        "tokenizer_class": "MarianTokenizer",
        "separate_vocabs": tokenizer.separate_vocabularies,
    }


def _t5(preprocessor: Any) -> Parts:
    return {"spiece.model": preprocessor.tokenizer.proto}, {"tokenizer_class": "T5Tokenizer", "extra_ids": 0}


def _from_json(preprocessor: Any) -> Parts:
    files = {"tokenizer.json": _assets(preprocessor.tokenizer)[JSON_FILE]}
    if preprocessor.framing.source_start == LANGUAGE:
        return files, _with_languages(preprocessor)
    is_bart = preprocessor.framing.source_start == "<s>"
    return files, {"tokenizer_class": "BartTokenizer" if is_bart else "PreTrainedTokenizerFast"}


def _renumbered(preprocessor: Any) -> Parts:
    config, files = _with_languages(preprocessor), {"sentencepiece.bpe.model": preprocessor.tokenizer.proto}
    if config["tokenizer_class"] == "M2M100Tokenizer":
        files["vocab.json"] = _assets(preprocessor.tokenizer)[NUMBERING_FILE]
    return files, config


def _with_languages(preprocessor: Any) -> dict[str, Any]:
    """The form of the tags tells the family."""
    tags, framing = preprocessor.tokenizer.language_tags, preprocessor.framing
    name = (
        "M2M100Tokenizer" if tags[0].startswith("__") else "NllbTokenizer" if tags[0][3] == "_" else "MBart50Tokenizer"
    )
    languages = {"src_lang": framing.source_language, "tgt_lang": framing.target_language}
    return {"tokenizer_class": name, "additional_special_tokens": tags} | languages


def _fsmt(preprocessor: Any) -> Parts:
    tokenizer, codes = preprocessor.tokenizer, _assets(preprocessor.tokenizer)[CODES_FILE]
    version, _, merges = codes.partition(b"\n")
    lacks = {"split_hyphens=False": not tokenizer.split_hyphens, "escape=False": not tokenizer.escape}
    lacks["BPE codes of version 0.1"] = version != b"#version: 0.2"
    if refused := [name for name, applies in lacks.items() if applies]:
        raise ConfigError(f"transformers' FSMTTokenizer cannot express {' or '.join(refused)}.")

    def vocabulary(target: bool) -> bytes:
        pieces = tokenizer.get_vocabulary(target=target)
        words = [piece.removesuffix(GOES_ON) if piece.endswith(GOES_ON) else f"{piece}</w>" for piece in pieces[4:]]
        return _json({piece: index for index, piece in enumerate([*pieces[:4], *words])})

    files = {"merges.txt": merges, "vocab-src.json": vocabulary(False), "vocab-tgt.json": vocabulary(True)}
    languages = [tokenizer.source_language, tokenizer.target_language]
    return files, {"tokenizer_class": "FSMTTokenizer", "langs": languages, "do_lower_case": tokenizer.lowercase}
