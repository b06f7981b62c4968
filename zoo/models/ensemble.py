"""Several translators that search as one."""

from collections.abc import Iterable
from typing import Any

from zoo.decoding.engine import Engine
from zoo.decoding.ensemble_engine import EnsembleEngine
from zoo.errors import ConfigError
from zoo.models.translator import Translating, Translator


class Ensemble(Translating):
    """Translates, searches and scores with the mean of its members' probabilities. It does not train.

    Args:
        members: `Translator`s with one vocabulary and one direction, of any shapes. The search is the first one's.

    Example:
        >>> import zoo
        >>> members = [zoo.from_preset("transformer_tiny_ende") for _ in range(2)]  # or two runs on one corpus
        >>> Ensemble(members).translate("I am tired.")
        'Ich bin müde.'
    """

    def __init__(self, members: Iterable[Translator]) -> None:
        self.members = list(members) if isinstance(members, Iterable) else []
        if not self.members:
            raise ConfigError("An ensemble takes a list of translators, and needs at least one.")
        for number, member in enumerate(self.members, start=1):
            if not isinstance(member, Translator) or member.task_name != Translator.task_name:
                raise ConfigError(
                    f"An ensemble takes Translators on Keras, but member {number} is a {type(member).__name__}."
                )
            member.engine()  # refuses one without a vocabulary or weights
        self.preprocessor, self.recipe = self.members[0].preprocessor, self.members[0].recipe
        first, *others = map(_what_members_share, self.members)
        for number, other in enumerate(others, start=2):
            if differing := [name for name in first if first[name] != other[name]]:
                raise ConfigError(f"An ensemble's members must share their {differing[0]}, but 1 and {number} do not.")

    def engine(self) -> Engine:
        return EnsembleEngine([member.engine() for member in self.members])


def _what_members_share(model: Translator) -> dict[str, Any]:
    preprocessor, tokenizer = model.preprocessor, model.preprocessor.tokenizer
    return {
        "vocabulary": [tokenizer.get_vocabulary(), tokenizer.get_vocabulary(target=True)],
        "source prefix": preprocessor.source_prefix,
        "prompt": getattr(preprocessor, "prompt", None),
        "languages": [preprocessor.framing, model.recipe.source_language, model.target_language],
    }
