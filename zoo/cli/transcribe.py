"""usage: zoo transcribe FILE [--output=talk.srt] [--translate]

Writes down what is said in a WAV, FLAC, Ogg or MP3 file of any length.
An output named .srt or .vtt gets subtitles with their times; any other gets plain text."""

from absl import flags

from zoo.catalog.loading import from_preset
from zoo.cli.flags import define_import_flag, define_overwrite_flag
from zoo.cli.loading import require_task, trained_folder
from zoo.cli.streaming import open_output, output_path
from zoo.corpora.outputs import extension_of, refuse_to_replace
from zoo.errors import ConfigError
from zoo.messages import say
from zoo.speech.recording import Recording
from zoo.speech.subtitles import FORMATS


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_string(
        "preset", "whisper_base", "A speech model's name, folder or hf://owner/repo.", flag_values=values
    )
    define_import_flag(values)
    flags.DEFINE_string("output", None, "Where to write; by default standard output.", flag_values=values)
    flags.DEFINE_enum("format", None, list(FORMATS), "By default that of the output's name.", flag_values=values)
    define_overwrite_flag(values)
    flags.DEFINE_string("source_language", None, "The spoken language. By default it is detected.", flag_values=values)
    flags.DEFINE_bool("translate", False, "Writes English, whatever is spoken.", flag_values=values)
    flags.DEFINE_integer("beam_size", None, "Searches with a beam of this width.", 1, flag_values=values)


def run(values: flags.FlagValues, *files: str) -> None:
    if len(files) != 1:
        raise ConfigError(f"Give one sound file, as in `zoo transcribe talk.mp3`; got {len(files)}.")
    inputs = [Recording(files[0]).path]  # a wrong file is named before the model takes its seconds to load
    path = output_path(values, inputs)
    if path and not values.overwrite:
        refuse_to_replace(path)
    named = extension_of(path).removeprefix(".") if path else "txt"
    write = FORMATS.get(values.format or named, FORMATS["txt"])

    with open_output(values, inputs) as output:
        model = from_preset(trained_folder(values.preset, values))
        require_task(model, values.preset, "transcription")
        options = {name: values[name].value for name in ("source_language", "translate", "beam_size")}
        parts = 0
        for part in write(model.cues(files[0], **options)):
            output.write(part.encode())
            output.flush()
            parts += not part.startswith("WEBVTT")
    if not parts:
        say(f"No speech was heard in {files[0]}.")
