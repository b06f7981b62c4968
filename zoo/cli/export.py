"""usage: zoo export --preset=NAME --format=ctranslate2|transformers --output_dir=FOLDER [--quantize=int8]

Writes a preset as a folder that CTranslate2 or transformers loads without the zoo."""

from pathlib import Path

from absl import flags

from zoo.catalog.locating import short_name
from zoo.cli.flags import define_language_flags, define_preset_flags, define_quantize_flag
from zoo.cli.loading import load_model
from zoo.errors import ConfigError


def define_flags(values: flags.FlagValues) -> None:
    define_preset_flags(values)
    define_language_flags(values)
    formats = ["ctranslate2", "transformers"]
    flags.DEFINE_enum("format", "ctranslate2", formats, "The format to write.", flag_values=values)
    flags.DEFINE_string("output_dir", None, "The folder to write; by default exports/PRESET.", flag_values=values)
    flags.DEFINE_alias("output", "output_dir", flag_values=values)
    define_quantize_flag(values)


def run(values: flags.FlagValues) -> None:
    if values.quantize and values.format != "ctranslate2":
        raise ConfigError("--quantize needs --format=ctranslate2.")
    model = load_model(values)
    from zoo.exporters.ctranslate2_model import export

    folder = Path(values.output_dir or Path("exports", short_name(values.preset))).expanduser()
    if values.format == "ctranslate2":
        export(model, folder, quantize=values.quantize)
    else:
        model.export_to_transformers(folder)
    print(folder)
