"""usage: zoo export --preset=NAME --format=ctranslate2 --output_dir=FOLDER [--quantize=int8]

Writes a preset as a CTranslate2 model, with its tokenizer's files beside it."""

from pathlib import Path

from absl import flags

from zoo.catalog.locating import short_name
from zoo.cli.flags import define_preset_flags, define_quantize_flag
from zoo.cli.loading import trained_folder


def define_flags(values: flags.FlagValues) -> None:
    define_preset_flags(values)
    flags.DEFINE_enum("format", "ctranslate2", ["ctranslate2"], "The format to write.", flag_values=values)
    flags.DEFINE_string("output_dir", None, "The folder to write; by default exports/PRESET.", flag_values=values)
    flags.DEFINE_alias("output", "output_dir", flag_values=values)
    define_quantize_flag(values)


def run(values: flags.FlagValues) -> None:
    preset = trained_folder(values.preset, values)
    from zoo.exporters.ctranslate2_model import export
    from zoo.models import Translator

    folder = Path(values.output_dir or Path("exports", short_name(values.preset))).expanduser()
    export(Translator.from_preset(preset, source_prefix=values.source_prefix), folder, quantize=values.quantize)
    print(folder)
