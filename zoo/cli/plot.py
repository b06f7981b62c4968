"""usage: zoo plot RUN [RUN ...] [--output=curves.png]

Draws the curves of training runs over each other: the loss, the learning rate, and the dev and general scores.
A RUN is a run's folder or its log.jsonl. The run may be unfinished, or still going."""

from pathlib import Path

from absl import flags

from zoo.corpora.files import existing_file
from zoo.errors import ConfigError
from zoo.training.curves import FORMATS, draw_curves
from zoo.training.record import LOG_FILE, Entry, read_log


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_string("output", "curves.png", "The picture, as .png, .svg or .pdf.", flag_values=values)


def run(values: flags.FlagValues, *runs: str) -> None:
    if not runs:
        raise ConfigError("Name the folders of the runs, as in `zoo plot runs/a runs/b`.")
    output = Path(values.output).expanduser()
    if output.is_dir() or output.suffix.lower() not in FORMATS:
        raise ConfigError(f"--output takes a file that ends in {', '.join(FORMATS)}, not {output}.")
    draw_curves({name: _entries(name) for name in runs}, output)
    print(output)


def _entries(name: str) -> list[Entry]:
    path = existing_file(name, or_folder=True)
    log = path / LOG_FILE if path.is_dir() else path
    if not log.exists():
        raise ConfigError(f"{path} has no {LOG_FILE}. Give the --output_dir of a run that has begun to train.")
    if not (entries := read_log(log)):
        raise ConfigError(f"{log} holds no step of a run. `zoo plot` reads the {LOG_FILE} that train.py writes.")
    return entries
