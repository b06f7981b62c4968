"""Adds characters and language tags to a trained model: to its vocabulary, and as rows of its token tables."""

import unicodedata
from collections.abc import Iterable
from typing import Any

import numpy as np
from keras import ops

from zoo.backends import backend, keras_internals
from zoo.corpora.reading import Pair
from zoo.errors import ConfigError
from zoo.models.preprocessor import Preprocessor
from zoo.settings.framing import LANGUAGE
from zoo.tokenizers.language_tags import TAG, WRITTEN_TAG, find_tag, nearest_tag, tag_like

# A new row leans from the average letter's towards its kin's. Less than all the way, or the two would tie.
_TOWARDS_KIN = 0.9
# A model that has an unknown token has learned to write that wherever the letter belongs. A row between that and its
# kin could never beat both, so it leans towards each. With these, t5-small writes half of its Ös and Äs at once.
_TOWARDS_KIN_AND_UNKNOWN = 0.6, 0.8


def extend(
    backbone: Any, preprocessor: Any, pairs: Iterable[Pair], source_language: str | None, target_language: str | None
) -> list[str]:
    tokenizer = preprocessor.tokenizer
    if hasattr(tokenizer, "symbol_ids"):
        raise ConfigError("A parser's vocabulary spells any word already, and cannot take new labels.")
    if tokenizer.unknown_token is None:  # it has a piece for every byte
        return []
    if backbone.quantization:
        raise ConfigError("A token table in int8 takes no new rows; extend the vocabulary before quantize.")
    old_tags = list(tokenizer.language_tags)
    sources: set[str] = set()
    targets: set[str] = set()
    tags: dict[str, None] = {}
    for source, target in pairs:
        source = unicodedata.normalize("NFC", preprocessor.source_prefix + source)
        if match := WRITTEN_TAG.match(source):
            tags[match[0]], source = None, source[match.end() :]
        sources.update(source)
        targets.update(unicodedata.normalize("NFC", target))
    named = [target_language, source_language if preprocessor.framing.source_start == LANGUAGE else None]
    for language in filter(None, named) if old_tags else ():
        tags[find_tag(language, old_tags) or tag_like(old_tags[0], language)] = None

    if source_language and (known_sources := preprocessor.framing.source_languages):
        preprocessor.add_languages([*known_sources, source_language], [])

    characters = sorted(_lacking(tokenizer, sources, False) | _lacking(tokenizer, targets, True))
    new_tags = [tag for tag in tags if tag not in old_tags]
    kin = {tag: [nearest_tag(tag, old_tags)] for tag in new_tags}
    for character in characters:
        for place, piece in enumerate(tokenizer.forms_of(character)):
            kin[piece] = [tokenizer.forms_of(other)[place] for other in _kin_of(character)]
    known = {target: set(tokenizer.get_vocabulary(target=target)) for target in (False, True)}
    added = tokenizer.add_characters(characters) if characters else []
    if new_tags:
        tokenizer.add_control_tokens(new_tags)
    added += new_tags
    if added:
        _add_rows(backbone, tokenizer, {token: kin[token] for token in added}, known)
    return added


def languages_to_set(
    preprocessor: Preprocessor, source: str | None, target: str | None
) -> tuple[str | None, str | None]:
    """A model that is set to one language moves to the new one, and one that offers several keeps them all.

    A model that tags its sources is set to the source too, since `fit` takes no `source_language`.
    """
    framing, tokenizer = preprocessor.framing, preprocessor.tokenizer
    has_target = framing.target_language or tokenizer.leading_tag(preprocessor.source_prefix)
    offers_targets = tokenizer.language_tags and not has_target
    return None if framing.source_languages else source, None if offers_targets else target


def _lacking(tokenizer: Any, characters: set[str], target: bool) -> set[str]:
    """A vocabulary may first turn a character into others, as ½ into 1⁄2, and lack one of those."""
    lacking = tokenizer.lacking_characters("".join(characters), target=target)
    parts = unicodedata.normalize("NFKC", " ".join(lacking))
    return lacking | tokenizer.lacking_characters(parts, target=target)


def _kin_of(character: str) -> list[str]:
    """Nearest first: the same letter in the other case, then without its accents."""
    bare = unicodedata.normalize("NFKD", character)[0]
    return [other for other in (character.swapcase(), bare, bare.swapcase()) if other != character]


def _add_rows(backbone: Any, tokenizer: Any, kin: dict[str, list[Any]], known: dict[bool, set[str]]) -> None:
    layers = {False: backbone.token_embedding} | (
        {} if backbone.share_embeddings else {True: backbone.decoder_embedding}
    )
    for target, layer in layers.items():
        layer.vocabulary_size = max(layer.vocabulary_size, tokenizer.vocabulary_size(target=target))
        # With two vocabularies, one may have had a piece that the other lacked.
        new = [token for token in kin if token not in known[target]]
        nearest = [next((other for other in kin[token] if other in known[target]), "<unk>") for token in new]
        rows, kin_rows, unknown = (
            [tokenizer.token_to_id(token, target=target) for token in tokens] for tokens in (new, nearest, ["<unk>"])
        )
        letters = [tokenizer.token_to_id(letter, target=target) for letter in known[target] if _is_small_letter(letter)]
        to_kin, to_unknown = np.array([_leanings(token, tokenizer) for token in new]).reshape(-1, 2).T
        for variable in layer.weights:
            old = ops.convert_to_numpy(variable)
            rows_of = old.reshape(len(old), -1)  # the bias has one number a row
            average = rows_of[letters or slice(None)].mean(axis=0)
            kin_step = np.where(np.equal(kin_rows, unknown)[:, None], 0, rows_of[kin_rows] - average)
            table = np.concatenate([rows_of, np.tile(average, (layer.vocabulary_size - len(old), 1))])
            table[rows] = average + to_kin[:, None] * kin_step + to_unknown[:, None] * (rows_of[unknown] - average)
            table = table.reshape(-1, *old.shape[1:])
            with backend.scope(backbone):
                keras_internals.replace_value(variable, table)
    sizes = [layer.vocabulary_size for layer in layers.values()]
    backbone.set_vocabulary_sizes(sizes[0], None if backbone.share_embeddings else sizes[1])


def _is_small_letter(piece: str) -> bool:
    return len(piece) == 1 and piece.islower()


def _leanings(token: str, tokenizer: Any) -> tuple[float, float]:
    was_unknown = not TAG.fullmatch(token) and not tokenizer.spells_anything
    return _TOWARDS_KIN_AND_UNKNOWN if was_unknown else (_TOWARDS_KIN, 0.0)
