"""Which of a server's directions a glossary belongs to. It is read once, so its faults reach no client."""

import itertools
from pathlib import Path

from zoo.corpora.term_base import read_term_base, term_base_languages
from zoo.errors import ConfigError
from zoo.languages import matching_language
from zoo.serving.directions import Directions
from zoo.text.glossary import Glossary


def glossaries_by_pair(path: Path, directions: Directions) -> dict[tuple[str, str], Glossary]:
    named = term_base_languages(path)
    if not named:
        (pair, *others) = directions.models
        if others:
            raise ConfigError(
                f"{path} does not say which of the server's directions it is for. "
                f"Begin it with a header that names its languages, such as {pair[0]} and {pair[1]}."
            )
        return {pair: Glossary(read_term_base(path, pair))}

    served = {name: matching_language(name, directions.targets) for name in named}
    glossaries = {}
    for pair in itertools.permutations(dict.fromkeys(filter(None, served.values())), 2):
        if pair in directions.models:
            # Of pt-BR and pt-PT, a model's `pt` takes the nearer.
            source, target = (matching_language(code, [n for n in named if served[n] == code]) for code in pair)
            entries = read_term_base(path, (source or pair[0], target or pair[1]))
            if served[named[0]] != pair[0]:  # read backwards, synonyms give a term two translations; the first will do
                entries = list({entry.source: entry for entry in reversed(entries)}.values())
            glossaries[pair[0], pair[1]] = Glossary(entries)
    if not glossaries:
        raise ConfigError(f"{path} has terms in {', '.join(named)}, and the server translates between no two of those.")
    return glossaries
