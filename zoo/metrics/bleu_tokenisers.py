"""Which of sacreBLEU's tokenisers suits a language, and whether references look like that language."""

import functools
import warnings
from collections.abc import Sequence

import regex
from sacrebleu.metrics import BLEU

from zoo.errors import MissingExtraError, ZooWarning
from zoo.extras import install_command
from zoo.settings.base import check_choice

# As sacreBLEU chooses. All other languages get 13a.
OWN_TOKENISERS = {"zh": "zh", "ja": "ja-mecab", "ko": "ko-mecab"}
_SCRIPTS = {"Hans": ["Han"], "Hant": ["Han"], "Jpan": ["Han", "Hira", "Kana"], "Kore": ["Hang", "Han"]}
_KANA = regex.compile(r"[\p{Hiragana}\p{Katakana}]")
_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]")
_SAMPLE = 1000


def choose_tokeniser(language: str, asked_for: str | None = None) -> str:
    """Japanese and Korean need MeCab, and without it are scored by characters."""
    name = asked_for or OWN_TOKENISERS.get(language, "13a")
    check_choice("tokenize", name, BLEU.TOKENIZERS)
    if not name.endswith("-mecab") or _is_installed(name):
        return name
    missing = f"BLEU's {name} tokeniser needs the `{name[:2]}` extra: run {install_command(name[:2])}."
    if asked_for:
        raise MissingExtraError(missing)
    warnings.warn(f"{missing} Until then, BLEU counts characters (tok:char).", ZooWarning, stacklevel=2)
    return "char"


@functools.cache
def _is_installed(name: str) -> bool:
    try:
        BLEU(tokenize=name)
    except RuntimeError:
        return False
    return True


def warn_if_other_script(references: Sequence[str], language: str, tokeniser: str) -> None:
    letters = "".join(filter(str.isalpha, "".join(references[:_SAMPLE])))

    def share(pattern: regex.Pattern[str]) -> float:
        return len(pattern.findall(letters)) / max(1, len(letters))

    script = _script_of(language)
    # Japanese is written with Chinese characters too, but never without its own.
    is_mixed_up = (language == "zh" and share(_KANA) > 0.1) or (
        language == "ja" and len(letters) > 100 and not share(_KANA)
    )
    if letters and ((script and share(script) < 0.3) or is_mixed_up):
        problem = f"are not in the script of {language!r}, the target language. Name theirs with --target_language"
    elif tokeniser == "13a" and share(_UNSPACED) > 0.5:
        problem = (
            "have no spaces between words, which BLEU's 13a tokeniser needs. Choose another, as with --tokenize=char"
        )
    else:
        return
    warnings.warn(f"The references, such as {references[0][:30]!r}, {problem}.", ZooWarning, stacklevel=2)


@functools.cache
def _script_of(language: str) -> regex.Pattern[str] | None:
    import langcodes  # slow to import

    if language == "und" or not langcodes.tag_is_valid(language):
        return None
    script = langcodes.get(language).maximize().script
    try:
        return regex.compile("|".join(rf"\p{{Script={name}}}" for name in _SCRIPTS.get(script or "", [script])))
    except regex.error:  # a script that Unicode does not have
        return None
