"""The limit on one line's search or score, whose memory grows with the square of its length and of its beam."""

from collections.abc import Sequence

from zoo.errors import CorpusError
from zoo.settings.architecture import Architecture

MOST_BYTES = 2 * 10**9
_FLOAT = 4
_LONG_ARRAY = 2048


def check_work(
    architecture: Architecture,
    lines: Sequence[str],
    sources: Sequence[int],
    targets: Sequence[int],
    *,
    beams: int | None = None,
) -> None:
    """Refuses lines with so many tokens if one needs too much memory to search or, without `beams`, to score."""
    if not lines:
        return
    row = max(range(len(lines)), key=lambda row: max(sources[row], targets[row]))
    source, target = sources[row], targets[row]
    shown = repr(lines[row][:40]) if isinstance(lines[row], str) else "not text"
    need = bytes_to_search(architecture, source, target, beams) if beams else _to_score(architecture, source, target)
    if need > (most := max(MOST_BYTES, _FLOAT * architecture.parameters)):
        what = (
            f"{source:,} tokens, and a beam of {beams:,} over them"
            if beams
            else f"{max(source, target):,} tokens, and its score"
        )
        raise CorpusError(
            f"Line {row + 1:,} ({shown}) has {what} would take about {need / 1e9:.1f} GB; the limit is "
            f"{most / 1e9:.1f} GB. Give one sentence a line{', or a smaller beam' if beams else ''}."
        )


def _attention(heads: int, queries: int, keys: int) -> int:
    return 3 * _FLOAT * heads * queries * keys  # the scores, their bias and their softmax


def _to_score(architecture: Architecture, source: int, target: int) -> int:
    if architecture.stacks == "decoder":
        target += source
    source = architecture.encoded_length(source)
    logits = _FLOAT * target * architecture.target_vocabulary_size
    return max(
        _to_encode(architecture, source),
        _attention(architecture.decoder.num_heads, target, max(source, target)),
        logits,
    )


def _to_encode(architecture: Architecture, source: int) -> int:
    window = architecture.attention_window
    return _attention(architecture.num_heads, source, min(source, 3 * window) if window else source)


def is_read_alone(architecture: Architecture, source: int) -> bool:
    """A long array fills a device by itself, so a batch of them is encoded one by one, and then decoded together."""
    return architecture.reads_features and source >= _LONG_ARRAY


def bytes_to_search(architecture: Architecture, source: int, target: int, beams: int) -> int:
    to_encode = _to_encode(architecture, architecture.encoded_length(source))
    return to_encode + bytes_to_decode(architecture, source, target, beams)


def bytes_to_decode(architecture: Architecture, source: int, target: int, beams: int) -> int:
    source = architecture.encoded_length(source)
    decoder, vocabulary = architecture.decoder, architecture.target_vocabulary_size
    width = decoder.num_key_value_heads * (decoder.key_dim + decoder.value_dim)
    source_slots = source * beams if architecture.stacks == "decoder" else source  # a wide beam copies the prompt
    cache = _FLOAT * (beams * target + source_slots) * decoder.num_layers * width
    choices = beams * (2 * _FLOAT * vocabulary + 8 * _FLOAT * min(2 * beams, vocabulary))
    return cache + choices
