"""`zoo COMMAND`: parses the flags, runs the command, and turns a user's mistake into one message."""

import collections
import contextlib
import functools
import importlib
import io
import os
import signal
import sys
import threading
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

from absl import flags

import zoo
from zoo.errors import ConfigError, ZooError, ZooWarning
from zoo.messages import console, say
from zoo.settings.base import nearest

COMMANDS = {
    "translate": "Translate a document, or files or a pipe line by line.",
    "serve": "Serve presets over LibreTranslate's API, with a page.",
    "parse": "Parse files or a pipe into trees, one sentence a line.",
    "generate": "Continue prompts with a language model, one a line.",
    "transcribe": "Write down speech, as text or as subtitles.",
    "train": "Train or fine-tune a preset.",
    "plot": "Draw the curves of training runs.",
    "eval": "Score and compare presets, or files of translations or trees.",
    "inspect": "Report on a corpus, or clean it.",
    "distill": "Have a teacher translate a text into a corpus.",
    "attention": "Draw what a model attends to.",
    "ablate": "Train the rows of the paper's Table 3.",
    "export": "Convert a preset for CTranslate2, transformers, TensorFlow Serving or ONNX.",
    "presets": "List the presets.",
}
_WITH_FILES = ("translate", "parse", "generate", "transcribe", "inspect", "plot")
_BROKEN_PIPE = 128 + 13  # as a shell reports SIGPIPE, which Windows does not have
_HELP = ("-h", "--help", "--helpfull", "--helpshort")


def main(arguments: Sequence[str] | None = None) -> int:
    """Runs a command, and gives its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")  # in any locale
    try:
        with warnings.catch_warnings(), _unwinding_when_ended():
            warnings.simplefilter("always", ZooWarning)
            warnings.showwarning = functools.partial(_show_warning, collections.deque(maxlen=100))
            _dispatch(list(sys.argv[1:] if arguments is None else arguments))
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python would complain again as it exits
        return _BROKEN_PIPE
    except (ZooError, OSError) as error:
        console.quiet = False  # even a worker that reports no progress says why it stops
        say(f"error: {error}", style="red")
        return 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    return 0


@contextlib.contextmanager
def _unwinding_when_ended() -> Iterator[None]:
    """SIGTERM and SIGHUP would end the process on the spot, and leave its half-written files behind."""
    is_main = threading.current_thread() is threading.main_thread()
    numbers = [number for number in signal.Signals if is_main and number.name in ("SIGTERM", "SIGHUP")]
    numbers = [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]  # nohup ignores one
    for number in numbers:
        signal.signal(number, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)


def _show_warning(recent: collections.deque[str], message: Any, *_: Any, **__: Any) -> None:
    """Python's own memory of warnings is lost when a library changes the filters, and grows without bound."""
    if str(message) not in recent:
        recent.append(str(message))
        say(f"warning: {message}", style="bold yellow")


def _dispatch(arguments: list[str]) -> None:
    if arguments == ["--version"]:
        print(zoo.__version__)
        return
    if not arguments or arguments[0] in _HELP:
        print("usage: zoo COMMAND [--flag=value ...]\n")
        print("\n".join(f"  {name:<10} {summary}" for name, summary in COMMANDS.items()))
        print("\n`zoo COMMAND --help` lists a command's flags.")
        return
    name, *rest = arguments
    if name not in COMMANDS:
        raise ConfigError(f"There is no command {name!r}. {nearest(name, COMMANDS)}")
    command = importlib.import_module(f"zoo.cli.{name}")
    # Each command has flags of its own, apart from those that libraries define.
    values = flags.FlagValues()
    command.define_flags(values)
    if any(argument in _HELP for argument in rest):
        print(f"{command.__doc__}\n\n{_flag_help(values)}")
        return
    try:
        positional = values([name, *rest])[1:]
    except flags.UnrecognizedFlagError as error:
        raise ConfigError(f"Unknown flag --{error.flagname}. {_instead_of(error.flagname, values)}") from None
    except flags.Error as error:
        raise ConfigError(str(error)) from None
    if positional and name not in _WITH_FILES:
        hint = " Join a corpus's two files with a comma, as in a.en,a.de." if "columns" in values else ""
        raise ConfigError(f"`zoo {name}` takes flags only, but got {positional[0]!r}.{hint}")
    _warn_of_repeats(values)
    command.run(values, *positional)


def _instead_of(unknown: str, values: flags.FlagValues) -> str:
    """A recipe's or a backbone's field is often tried as a flag."""
    from zoo.settings.architecture import Architecture  # here, as it would slow `zoo --help` down
    from zoo.settings.recipe import Recipe

    fields = [*Recipe.names(), *Architecture.names()] if "set" in values else []
    if meant := [f"--set={field}=VALUE" for field in fields if f"_{unknown}_" in f"_{field}_"]:
        return f"Did you mean {' or '.join(meant)}?"
    return nearest(unknown, values)


def _warn_of_repeats(values: flags.FlagValues) -> None:
    for flag in (values[name] for name in values):
        if flag.present > 1 and not isinstance(flag, flags.MultiFlag | flags.BooleanFlag):
            message = f"--{flag.name} is given {flag.present} times, and only the last counts: {flag.value}."
            warnings.warn(message, ZooWarning, stacklevel=2)


def _flag_help(values: flags.FlagValues) -> str:
    def entry(flag: flags.Flag[Any]) -> str:
        default = f" Default: {flag.default}." if flag.default else ""
        text = flag.help.split(";\n")[0] + default
        return f"  --{flag.name}\n{flags.text_wrap(text, 100, indent=' ' * 6)}"

    return "\n".join(entry(values[name]) for name in values)
