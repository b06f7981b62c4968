"""The settings with which a published model's makers have it write, as our recipe's."""

from zoo.importers.config import Config
from zoo.settings.recipe import Recipe


def with_generation_settings(recipe: Recipe, config: Config, length_limit: int | None) -> Recipe:
    """A model with a least length for its outputs is a summariser, and gets transformers' whole search.

    A translator's `max_length` is left out, as it would cut long sentences short.
    """
    setting = config.setting
    if recipe.task not in ("translation", "language_modelling"):
        return recipe
    recipe = recipe.replace(no_repeat_ngram_size=setting("no_repeat_ngram_size", 0))
    if recipe.task != "translation" or not setting("min_length", 0):
        return recipe
    return recipe.replace(
        task="text_to_text",
        target_language=recipe.source_language,
        max_length=length_limit or recipe.max_length,
        min_output_length=setting("min_length"),
        max_output_length=setting("max_length", None),
        force_end=setting("forced_eos_token_id", None) is not None,
        beam_size=setting("num_beams", 1),
        length_penalty=setting("length_penalty", 1.0),
        beam_rule="first_finished" if setting("early_stopping", False) is True else "current_best",
    )
