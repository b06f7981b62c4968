"""usage: zoo attention --preset=NAME --source="A sentence." [--target=TEXT] [--output_dir=FOLDER]

Draws what each head attends to: attention.html to explore, and those of cross.png, encoder.png and decoder.png
that the model has."""

import functools
import warnings
from pathlib import Path

from absl import flags

from zoo.cli.flags import define_language_flags, define_preset_flags
from zoo.cli.loading import load_model
from zoo.errors import ConfigError, CorpusError, MissingExtraError, ZooWarning

_MAX_TOKENS = 300


def define_flags(values: flags.FlagValues) -> None:
    text = functools.partial(flags.DEFINE_string, flag_values=values)
    define_preset_flags(values)
    define_language_flags(values)
    text("source", None, "The sentence.")
    text("target", None, "Its translation or its tree, by default the model's own; or a language model's completion.")
    text("output_dir", "attention", "The folder for the pictures.")


def run(values: flags.FlagValues) -> None:
    if not (values.source or "").strip():
        raise ConfigError('--source is missing; give a sentence, as in --source="Where is the station?".')
    model = load_model(values)
    from zoo.inspection.heat_maps import draw_heat_maps
    from zoo.inspection.page import write_page

    texts = (values.source, False), (values.target or "", True)
    longest = max(len(model.preprocessor.tokenizer.tokenize(text, target=side)) for text, side in texts)
    if longest > _MAX_TOKENS:
        raise CorpusError(f"The text has {longest:,} tokens, and a picture can show {_MAX_TOKENS}.")
    if values.target is not None and model.recipe.task == "embedding":
        raise ConfigError(f"{values.preset} is an encoder, and reads one text; leave --target out.")
    attention = (
        model.attention(values.source) if values.target is None else model.attention(values.source, values.target)
    )
    folder = Path(values.output_dir).expanduser()
    write_page(attention, folder / "attention.html")
    print(folder / "attention.html")
    try:
        for kind, (queries, keys, weights) in attention.views().items():
            draw_heat_maps(kind, queries, keys, weights, folder / f"{kind}.png")
            print(folder / f"{kind}.png")
    except MissingExtraError as error:
        warnings.warn(str(error), ZooWarning, stacklevel=1)
