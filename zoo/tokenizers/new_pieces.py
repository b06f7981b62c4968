"""Chooses pieces for a language that a vocabulary was not made for."""

import collections
import itertools
from collections.abc import Sequence

import regex

from zoo.tokenizers.base import Tokenizer
from zoo.tokenizers.merges import Merge, Word, learn_merges, possible_pieces
from zoo.tokenizers.pieces import is_byte

# A vocabulary has its languages' commonest words whole, whatever a text is about. On news, captions and manuals, the
# shipped ones split at most 2 of the 20 commonest words in their own languages, and at least 7 in others.
_COMMONEST, _SPLIT_IF_NEW = 20, 5
# Some scripts have no spaces, and so no common words. There, the sign is this share of letters that were lacking.
_LACKING_IF_NEW = 0.05
# A row that training sees less often would learn too little.
_LEAST_USES = 10
# An old language's text may quote a few of the new one's words, and that must not cost the new one its best pieces.
_USES_FOR_EACH_OLD = 100
# Pieces hold letters only. In a vocabulary of bytes, a part of a letter is spelt as U+FFFD.
_LETTERS = regex.compile(r" ?[\p{L}\p{M}\ufffd]* ?")


def count_words(tokenizer: Tokenizer, texts: Sequence[str], *, target: bool) -> collections.Counter[Word]:
    """Each run of pieces that could be merged: those of letters, between spaces."""
    encoded, pieces = tokenizer.encode(texts, target=target), tokenizer.get_vocabulary(target=target)
    used, whole = sorted(set().union(*encoded)), tokenizer.whole_tokens()
    spellings = dict(zip(used, tokenizer.spellings(used, target=target), strict=True))
    of_letters = {token for token in used if _LETTERS.fullmatch(spellings[token])}
    mergeable = {token for token in of_letters if pieces[token] not in whole and not is_byte(pieces[token])}
    words: list[list[str]] = []
    for ids in encoded:
        word_goes_on = False
        for token in ids:
            if token in mergeable:
                if not word_goes_on or spellings[token].startswith(" "):
                    words.append([])
                words[-1].append(pieces[token])
            word_goes_on = token in mergeable and (spellings[token] == " " or not spellings[token].endswith(" "))
    return collections.Counter(map(tuple, words))


def is_new_language(
    tokenizer: Tokenizer, words: collections.Counter[Word], new_letters: set[str], *, target: bool
) -> bool:
    """Whether the vocabulary was made for other languages than that of these words."""
    uses: collections.Counter[str] = collections.Counter()
    for word, count in words.items():
        for piece in word:
            uses[piece] += count
    ids = [tokenizer.token_to_id(piece, target=target) for piece in uses]
    spellings = dict(zip(uses, tokenizer.spellings(ids, target=target), strict=True))
    lacking = sum(count for piece, count in uses.items() if piece in new_letters or "\ufffd" in spellings[piece])
    least = max(_LEAST_USES, uses.total() / 1000)  # without spaces, the commonest "words" are rare phrases
    common = [word for word, count in words.most_common(_COMMONEST) if count >= least]
    split = [word for word in common if len([piece for piece in word if spellings[piece] != " "]) > 1]
    return len(split) >= _SPLIT_IF_NEW or lacking > _LACKING_IF_NEW * uses.total()


def choose_merges(
    tokenizer: Tokenizer,
    words: collections.Counter[Word],
    most: int,
    *,
    old_words: collections.Counter[Word],
    fixed_words: collections.Counter[Word],
) -> list[Merge]:
    """Those that shorten `words` most. They hardly touch the `old_words`, and never the `fixed_words`."""
    in_old = possible_pieces(old_words, tokenizer.joined)
    refused = tokenizer.whole_tokens() | set(possible_pieces(fixed_words, tokenizer.joined))

    def allowed(merge: Merge) -> bool:
        return merge.piece not in refused and merge.uses >= _USES_FOR_EACH_OLD * in_old[merge.piece]

    merges = learn_merges(words, tokenizer.joined, allowed)
    return list(itertools.islice(itertools.takewhile(lambda merge: merge.uses >= _LEAST_USES, merges), most))
