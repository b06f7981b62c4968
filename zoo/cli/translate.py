"""usage: zoo translate --preset=NAME [FILE ...]

Translates the files, or standard input, line by line. Each line of input gives one of output."""

import sys

from absl import flags

from zoo.cli.shared import (
    define_engine_flags,
    define_preset_flags,
    define_search_flags,
    load_engine,
    open_output,
    search_options,
)
from zoo.data.corpus import existing_file
from zoo.data.lines import decode_arrivals, read_arrivals


def define_flags(values: flags.FlagValues) -> None:
    define_preset_flags(values)
    flags.DEFINE_multi_string("input", [], "A file to translate, the same as FILE.", flag_values=values)
    flags.DEFINE_string(
        "output", None, "Where to write, once all is done; by default standard output.", flag_values=values
    )
    define_search_flags(values)
    define_engine_flags(values)


def run(values: flags.FlagValues, *files: str) -> None:
    inputs = [None if name == "-" else existing_file(name) for name in (*values.input, *files)] or [None]
    with open_output(values.output, [path for path in inputs if path]) as output:
        engine = load_engine(values.preset, values, values.source_prefix)
        for path in inputs:
            for lines in read_arrivals(path) if path else decode_arrivals(sys.stdin.buffer, "standard input"):
                output.write(
                    "".join(f"{line}\n" for line in engine.translate(lines, **search_options(values))).encode()
                )
                output.flush()
