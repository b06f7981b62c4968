"""usage: zoo parse [--preset=NAME] [--tokenized] [--min_score=SCORE] [FILE ...]

Parses the files, or standard input: one sentence a line in, one tree a line out. A blank line stays blank."""

import collections
from collections.abc import Iterator

from absl import flags

from zoo.catalog.loading import from_preset
from zoo.cli.flags import define_import_flag, define_search_flags, search_options
from zoo.cli.loading import require_task, trained_folder
from zoo.cli.streaming import Answer, define_stream_flags, stream
from zoo.messages import say


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_string("preset", "transformer_tiny_parser", "A parser's name or folder.", flag_values=values)
    define_import_flag(values)
    define_stream_flags(values)
    flags.DEFINE_bool("tokenized", False, "Spaces alone part the words.", flag_values=values)
    confident = "Writes only trees whose length-penalised log-probability is at least this, for --train to take."
    flags.DEFINE_float("min_score", None, confident, flag_values=values)
    define_search_flags(values)


def run(values: flags.FlagValues, *files: str) -> None:
    counts: collections.Counter[str] = collections.Counter()

    def load() -> Answer:
        folder = trained_folder(values.preset, values)
        model = from_preset(folder)
        require_task(model, values.preset, "parsing")

        def answer(lines: list[str]) -> Iterator[str]:
            sentences, _ = model.spaced_words(lines, tokenized=values.tokenized)
            for sentence, (best,) in zip(sentences, model.search(sentences, **search_options(values)), strict=True):
                blank = not sentence.strip()
                counts["read"] += not blank
                if values.min_score is None:
                    yield "" if blank else best.text
                elif not blank and best.score >= values.min_score:
                    counts["kept"] += 1
                    yield best.text

        return answer

    stream(values, files, load)
    if values.min_score is not None:
        say(f"Kept {counts['kept']:,} of {counts['read']:,} trees, those that score {values.min_score} or more.")
