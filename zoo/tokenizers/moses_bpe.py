"""The vocabulary of a fairseq model: Moses's words, split by byte-pair encoding."""

import html
import io
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import keras

from zoo.errors import PresetError
from zoo.tokenizers.base import Tokenizer
from zoo.tokenizers.numbering import Numbering

CODES_FILE, SOURCE_FILE, TARGET_FILE = "bpecodes", "vocab.json", "target_vocab.json"
# It ends each piece of a word but the last.
GOES_ON = "@@"
_MOST_CACHED_WORDS = 100_000
_STAND_IN = "word"


@keras.saving.register_keras_serializable(package="zoo")
class MosesBpeTokenizer(Tokenizer):
    """Takes and gives plain text. The vocabulary comes from `load_assets(folder)`.

    Args:
        source_language, target_language: Whose rules Moses follows on each side.
        split_hyphens: Parts words at their hyphens, as Moses's `-a` does.
        escape: Writes `&quot;` and the like for the marks that Moses's decoder reserves.
        normalize_punctuation: First makes quotation marks and dashes plain.
        lowercase: First puts the text in small letters.
    """

    pad_token_id = 1
    start_token_id = end_token_id = 2

    def __init__(
        self,
        *,
        source_language: str,
        target_language: str,
        split_hyphens: bool = True,
        escape: bool = True,
        normalize_punctuation: bool = False,
        lowercase: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.source_language, self.target_language = source_language, target_language
        self.split_hyphens, self.escape = split_hyphens, escape
        self.normalize_punctuation, self.lowercase = normalize_punctuation, lowercase
        self.file_assets = [CODES_FILE, SOURCE_FILE, TARGET_FILE]
        self._codes: Any = None

    def load_assets(self, dir_path: str) -> None:
        self._source = _Side(Path(dir_path, SOURCE_FILE), self.source_language)
        self._target = _Side(Path(dir_path, TARGET_FILE), self.target_language)
        self._codes = _Codes(Path(dir_path, CODES_FILE))

    def save_assets(self, dir_path: str) -> None:
        for name, part in zip(self.file_assets, (self._codes, self._source, self._target), strict=True):
            Path(dir_path, name).write_bytes(part.file)

    @property
    def has_vocabulary(self) -> bool:
        return self._codes is not None

    def _own_pieces(self, target: bool) -> Sequence[str]:
        return (self._target if target else self._source).pieces

    def _split(self, texts: list[str], target: bool) -> list[list[str]]:
        return [self._codes.split(self._words(text, target)) for text in texts]

    def _words(self, text: str, target: bool) -> list[str]:
        side = self._target if target else self._source
        options = {"aggressive_dash_splits": self.split_hyphens, "escape": self.escape}
        return side.moses.tokenize(self._plain(text, side), **options)

    def _encode_parts(self, parts: list[str], target: bool) -> list[int]:
        """Moses splits at a hyphen or an apostrophe only between letters, so it is shown a word for each added one."""
        ids = []
        for place, part in enumerate(parts):
            if place % 2:
                ids.append(self._table(target).ids[part])
                continue
            left, right = [_STAND_IN] if place else [], [_STAND_IN] if place < len(parts) - 1 else []
            words = self._words("".join([*left, part, *right]), target)
            inner = words[len(left) : len(words) - len(right)]
            inner = inner if words == [*left, *inner, *right] else self._words(part, target)
            ids += self._ids_of(self._codes.split(inner), target)
        return ids

    def _plain(self, text: str, side: "_Side") -> str:
        text = text.lower() if self.lowercase else text
        if not self.normalize_punctuation:
            return text
        return "".join(c for c in side.normalizer.normalize(text) if not unicodedata.category(c).startswith("C"))

    def _join(self, pieces: list[str]) -> str:
        words = "".join(piece.removesuffix(GOES_ON) if piece.endswith(GOES_ON) else f"{piece} " for piece in pieces)
        return self._target.detokenizer.detokenize(words.split())

    def _spell(self, piece: str) -> str:
        text = html.unescape(piece).replace("@-@", "-")
        return text.removesuffix(GOES_ON) if text.endswith(GOES_ON) else f"{text} "

    def forms_of(self, character: str) -> list[str]:
        return [character, character + GOES_ON]

    def forms_of_word(self, word: str) -> tuple[str, str]:
        return word, word

    def joined(self, left: str, right: str) -> str:
        return left.removesuffix(GOES_ON) + right

    def lacking_characters(self, text: str, *, target: bool = False) -> set[str]:
        """A letter may have a piece only inside words, so it is not enough to encode it alone."""
        side = self._target if target else self._source
        known = side.characters.union(self._additions.pieces)
        return {character for character in set(text) if not known.issuperset(self._plain(character, side).strip())}

    def unknown_characters(self, text: str, *, target: bool = False) -> set[str]:
        return self.lacking_characters(text, target=target)

    def knows(self, character: str) -> bool:
        return bool(self._plain(character, self._source)) and not self.lacking_characters(character)

    def readable_tokens(self, ids: Sequence[int], *, target: bool = False) -> list[str]:
        return [html.unescape(piece) for piece in super().readable_tokens(ids, target=target)]

    def get_config(self) -> dict[str, Any]:
        names = ("source_language", "target_language", "split_hyphens", "escape", "normalize_punctuation", "lowercase")
        return super().get_config() | {name: getattr(self, name) for name in names}


class _Side(Numbering):
    """One language's ids, and Moses's rules for it."""

    def __init__(self, path: Path, language: str) -> None:
        import sacremoses  # slow to import

        super().__init__(path)
        self.characters = set(html.unescape("".join(self.pieces[4:]).replace(GOES_ON, "")))
        self.moses, self.detokenizer = sacremoses.MosesTokenizer(language), sacremoses.MosesDetokenizer(language)
        self.normalizer = sacremoses.MosesPunctNormalizer(language, pre_replace_unicode_punct=True)


class _Codes:
    """The merges, as subword-nmt writes them."""

    def __init__(self, path: Path) -> None:
        from subword_nmt.apply_bpe import BPE

        self.file = path.read_bytes()
        text = self.file.decode(errors="replace")
        for number, line in enumerate(text.rstrip("\n").split("\n"), start=1):
            if len(line.strip("\r ").split(" ")) != 2:  # the library would end the process
                raise PresetError(f"{path.name}, line {number}: a merge is two pieces, but this is {line[:40]!r}.")
        self._library = BPE(io.StringIO(text))

    def split(self, words: list[str]) -> list[str]:
        if len(self._library.cache) > _MOST_CACHED_WORDS:
            self._library.cache = {}
        return self._library.segment_tokens(words)
