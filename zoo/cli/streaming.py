"""Files or a pipe in, and lines out as they are ready."""

import contextlib
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import IO

from absl import flags

from zoo.cli.flags import define_encoding_flag, define_overwrite_flag
from zoo.corpora.encodings import check_encoding, decode_stream
from zoo.corpora.files import existing_file, read_text
from zoo.corpora.lines import line_arrivals
from zoo.corpora.outputs import check_output, output_file, refuse_to_replace
from zoo.documents.destination import is_named_as_work

Answer = Callable[[list[str]], Iterable[str]]


def define_stream_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_multi_string("input", [], "A file to read, the same as FILE.", flag_values=values)
    flags.DEFINE_string(
        "output", None, "Where to write, once all is done; by default standard output.", flag_values=values
    )
    define_overwrite_flag(values)
    define_encoding_flag(values)


def stream(
    values: flags.FlagValues, files: Sequence[str], load: Callable[[], Answer], also_read: Sequence[Path] = ()
) -> None:
    """Answers each batch of lines as it arrives. The files are checked before `load` takes its seconds."""
    inputs = input_paths(values, files)
    with open_output(values, [*also_read, *inputs]) as output:
        answer = load()
        for path in inputs:
            name = str(path or "standard input")
            text = read_text(path, values.encoding) if path else decode_stream(sys.stdin.buffer, name, values.encoding)
            for lines in line_arrivals(text, name):
                output.write("".join(f"{line}\n" for line in answer(lines)).encode())
                output.flush()


def input_paths(values: flags.FlagValues, files: Sequence[str]) -> list[Path | None]:
    """None stands for standard input."""
    check_encoding(values.encoding)
    return [None if name == "-" else existing_file(name) for name in (*values.input, *files)] or [None]


def output_path(values: flags.FlagValues, inputs: Sequence[Path | None] = ()) -> Path | None:
    """None stands for standard output."""
    if values.output in (None, "-"):
        return None
    path = Path(values.output).expanduser()
    check_output(path, [one or Path("/dev/stdin") for one in inputs])
    return path


def open_output(
    values: flags.FlagValues, inputs: Sequence[Path | None]
) -> contextlib.AbstractContextManager[IO[bytes]]:
    """For lines. They replace a file as a shell's `>` does, unless it is named as a document or a corpus."""
    path = output_path(values, inputs)
    if path is None:
        return contextlib.nullcontext(sys.stdout.buffer)
    if is_named_as_work(path) and not values.overwrite:
        refuse_to_replace(path)
    return output_file(path)
