"""Files or a pipe in, and lines out as they are ready."""

import contextlib
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import IO

from absl import flags

from zoo import storage
from zoo.cli.flags import define_encoding_flag
from zoo.corpora.encodings import check_encoding, decode_stream
from zoo.corpora.files import existing_file, read_text
from zoo.corpora.lines import line_arrivals
from zoo.errors import ConfigError

Answer = Callable[[list[str]], Iterable[str]]


def define_stream_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_multi_string("input", [], "A file to read, the same as FILE.", flag_values=values)
    flags.DEFINE_string(
        "output", None, "Where to write, once all is done; by default standard output.", flag_values=values
    )
    define_encoding_flag(values)


def stream(
    values: flags.FlagValues, files: Sequence[str], load: Callable[[], Answer], also_read: Sequence[Path] = ()
) -> None:
    """Answers each batch of lines as it arrives. The files are checked before `load` takes its seconds."""
    inputs = input_paths(values, files)
    with open_output(values.output, [*also_read, *(path or Path("/dev/stdin") for path in inputs)]) as output:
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


def open_output(name: str | None, inputs: Sequence[Path]) -> contextlib.AbstractContextManager[IO[bytes]]:
    """Standard output, or a file that appears only once it is whole."""
    if name in (None, "-"):
        return contextlib.nullcontext(sys.stdout.buffer)
    path = Path(str(name)).expanduser()
    if path.exists() and not path.is_file():
        return path.open("wb")  # a pipe or a device must not be replaced
    if path.exists() and any(other.exists() and path.samefile(other) for other in inputs):
        raise ConfigError(f"--output={name} would overwrite the input.")
    return storage.atomic_file(path)
