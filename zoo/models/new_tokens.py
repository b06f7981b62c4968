"""Adds words, characters, pieces and language tags to a trained model: to its vocabulary, and to its token tables."""

import collections
import itertools
import unicodedata
import warnings
from collections.abc import Iterable, Sequence

from zoo.corpora.reading import Pair
from zoo.corpora.sample import sample_text
from zoo.decoding.directions import directed
from zoo.errors import ConfigError, ZooWarning
from zoo.languages import language_code
from zoo.models.backbones import Backbone
from zoo.models.new_rows import Leanings, add_rows, mean_of, tables_of
from zoo.models.preprocessor import Preprocessor
from zoo.settings.framing import LANGUAGE
from zoo.settings.recipe import Recipe
from zoo.tokenizers import TreeTokenizer
from zoo.tokenizers.base import Tokenizer
from zoo.tokenizers.language_tags import WRITTEN_TAG, find_tag, nearest_tag, tag_like
from zoo.tokenizers.merges import Merge, Word
from zoo.tokenizers.new_pieces import choose_merges, count_words, is_new_language
from zoo.tokenizers.pieces import is_byte

MAX_PIECES = 2000
_SAMPLED_PAIRS = 50_000
# A new row leans from the average letter's towards its kin's. Less than all the way, or the two would tie.
_TOWARDS_KIN = 0.9
# A model that has an unknown token has learned to write that wherever the letter belongs. A row between that and its
# kin could never beat both, so it leans towards each. With these, t5-small writes half of its Ös and Äs at once.
_TOWARDS_KIN_BESIDE_UNKNOWN, _TOWARDS_UNKNOWN = 0.6, 0.8


def add_words(backbone: Backbone, tokenizer: Tokenizer, words: Sequence[str]) -> list[str]:
    """Makes each word one token, and gives the new tokens. A row starts as the mean of those that spelt the word."""
    _check_can_grow(backbone, tokenizer)
    words = list(dict.fromkeys(unicodedata.normalize("NFC", word) for word in words))
    words = [word for word in words if tokenizer.needs_adding(word)]
    if not words:
        return []
    new: dict[bool, dict[str, Leanings]] = {}
    for target in tables_of(backbone):
        known = set(tokenizer.get_vocabulary(target=target))
        spelt = {form: ids for word in words for form, ids in tokenizer.spell_forms(word, target=target).items()}
        new[target] = {form: mean_of(ids) for form, ids in spelt.items() if form not in known}
    added = tokenizer.add_words(words)
    add_rows(backbone, tokenizer, new)
    if not all(table.trainable_weights for table in tables_of(backbone).values()):
        message = "The token table is frozen, as it is under LoRA, so the new tokens' rows will not learn."
        warnings.warn(message, ZooWarning, stacklevel=3)
    return added


def extend(
    backbone: Backbone,
    preprocessor: Preprocessor,
    pairs: Iterable[Pair],
    source_language: str | None,
    target_language: str | None,
    max_pieces: int = MAX_PIECES,
) -> list[str]:
    """Adds what the pairs need, and gives the new tokens: characters, then tags, then a new language's pieces."""
    tokenizer = preprocessor.tokenizer
    _check_can_grow(backbone, tokenizer)
    if not isinstance(max_pieces, int) or max_pieces < 0:
        raise ConfigError(f"max_pieces must be a whole number, 0 or more, but is {max_pieces!r}.")
    characters: tuple[set[str], set[str]] = set(), set()
    tags: dict[str, None] = {}

    def without_tag(source: str, target: str) -> Pair:
        """A corpus is read only once, so this notes its tags and characters too."""
        if match := WRITTEN_TAG.match(source):
            tags[match[0]], source = None, source[match.end() :].lstrip()
        for seen, text in zip(characters, (source, target), strict=True):
            seen.update(unicodedata.normalize("NFC", text))
        return source, target

    without_tag(preprocessor.source_prefix, "")
    sample, old_tags = sample_text(itertools.starmap(without_tag, pairs), _SAMPLED_PAIRS), tokenizer.language_tags
    named = [target_language, source_language if preprocessor.framing.source_start == LANGUAGE else None]
    for language in filter(None, named) if old_tags else ():
        tags[find_tag(language, old_tags) or tag_like(old_tags[0], language)] = None
    if source_language and (known_sources := preprocessor.framing.source_languages):
        preprocessor.add_languages([*known_sources, source_language], [])

    letters = _add_characters(backbone, tokenizer, *characters)
    added = letters + _add_tags(backbone, tokenizer, [tag for tag in tags if tag not in old_tags])
    if max_pieces:
        added += _add_pieces(backbone, preprocessor, (sample[::2], sample[1::2]), set(letters), max_pieces)
    return added


def recipe_for(preprocessor: Preprocessor, recipe: Recipe, source: str | None, target: str | None) -> Recipe:
    """A model without tags takes the new languages in place of its own, unless its source prefix names another."""
    if preprocessor.tokenizer.language_tags:
        return recipe
    given = {"source_language": source, "target_language": target}
    recipe = recipe.replace(**{key: language_code(language) for key, language in given.items() if language})
    directed(preprocessor, recipe, *languages_to_set(preprocessor, source, target))  # refuses before anything changes
    return recipe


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


def _check_can_grow(backbone: Backbone, tokenizer: Tokenizer) -> None:
    if isinstance(tokenizer, TreeTokenizer):
        raise ConfigError("A parser's vocabulary spells any word already, and cannot take new labels.")
    if backbone.quantization:
        raise ConfigError("A token table in int8 takes no new rows; add to the vocabulary before quantize.")
    tokenizer.require_vocabulary()


def _add_characters(backbone: Backbone, tokenizer: Tokenizer, sources: set[str], targets: set[str]) -> list[str]:
    characters = sorted(_lacking(tokenizer, sources, False) | _lacking(tokenizer, targets, True))
    if not characters:
        return []
    new = {target: _leanings_of_characters(tokenizer, characters, target) for target in tables_of(backbone)}
    added = tokenizer.add_characters(characters)
    add_rows(backbone, tokenizer, new)
    return added


def _lacking(tokenizer: Tokenizer, characters: set[str], target: bool) -> set[str]:
    """A vocabulary may first turn a character into others, as ½ into 1⁄2, and lack one of those."""
    lacking = tokenizer.lacking_characters("".join(characters), target=target)
    parts = unicodedata.normalize("NFKC", " ".join(lacking))
    return lacking | tokenizer.lacking_characters(parts, target=target)


def _leanings_of_characters(tokenizer: Tokenizer, characters: list[str], target: bool) -> dict[str, Leanings]:
    pieces = tokenizer.get_vocabulary(target=target)
    known, leanings = {piece: row for row, piece in enumerate(pieces)}, {}
    spells_anything, unknown = tokenizer.spells_anything, known.get(tokenizer.unknown_token or "", -1)
    for character, ids in zip(characters, tokenizer.encode(characters, target=target), strict=True):
        for place, form in enumerate(tokenizer.forms_of(character)):
            forms_of_kin = [tokenizer.forms_of(other)[place] for other in _kin_of(character)]
            kin = [known[other] for other in forms_of_kin if other in known][:1]
            if not spells_anything:
                leanings[form] = [(row, _TOWARDS_KIN_BESIDE_UNKNOWN) for row in kin] + [(unknown, _TOWARDS_UNKNOWN)]
            elif kin:
                leanings[form] = [(kin[0], _TOWARDS_KIN)]
            else:
                leanings[form] = mean_of([row for row in ids if is_byte(pieces[row])])
    # With two vocabularies, one may have had a piece that the other lacked.
    return {form: leaning for form, leaning in leanings.items() if form not in known}


def _kin_of(character: str) -> list[str]:
    """Nearest first: the same letter in the other case, then without its accents."""
    bare = unicodedata.normalize("NFKD", character)[0]
    return [other for other in (character.swapcase(), bare, bare.swapcase()) if other != character]


def _add_tags(backbone: Backbone, tokenizer: Tokenizer, tags: list[str]) -> list[str]:
    if not tags:
        return []

    def leanings(tag: str, target: bool) -> Leanings:
        kin = nearest_tag(tag, tokenizer.language_tags)
        return [(tokenizer.token_to_id(kin, target=target), _TOWARDS_KIN)] if kin else []

    new = {target: {tag: leanings(tag, target) for tag in tags} for target in tables_of(backbone)}
    tokenizer.add_control_tokens(tags)
    add_rows(backbone, tokenizer, new)
    return tags


def _add_pieces(
    backbone: Backbone, preprocessor: Preprocessor, sides: tuple[list[str], list[str]], letters: set[str], most: int
) -> list[str]:
    """For each side that is in a new language."""
    tokenizer = preprocessor.tokenizer
    added: list[str] = []
    words = {target: count_words(tokenizer, sides[target], target=target) for target in (False, True)}
    new_sides = [target for target in words if is_new_language(tokenizer, words[target], letters, target=target)]
    old_words = sum((words[target] for target in words if target not in new_sides), collections.Counter[Word]())
    wording = count_words(tokenizer, [preprocessor.source_prefix, getattr(preprocessor, "prompt", "")], target=False)
    for target in new_sides:
        if added:  # the source's pieces may serve the target too
            words[target] = count_words(tokenizer, sides[target], target=target)
        if merges := choose_merges(tokenizer, words[target], most, old_words=old_words, fixed_words=wording):
            new = {side: _leanings_of_merges(tokenizer, merges, side) for side in tables_of(backbone)}
            added += tokenizer.add_merges(merges, target=target)
            add_rows(backbone, tokenizer, new)
    return added


def _leanings_of_merges(tokenizer: Tokenizer, merges: list[Merge], target: bool) -> dict[str, Leanings]:
    """Each new piece starts as the mean of the old ones that spelt it."""
    known = {piece: [row] for row, piece in enumerate(tokenizer.get_vocabulary(target=target))}
    spelt = collections.ChainMap[str, list[int]]({}, known)
    for left, right, piece, _ in merges:
        spelt.setdefault(piece, spelt.get(left, []) + spelt.get(right, []))
    return {piece: mean_of(ids) for piece, ids in spelt.maps[0].items()}
