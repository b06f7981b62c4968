"""What each of the API's requests gets. These run in threads, and wait for their turns on the model."""

import urllib.parse
from pathlib import PurePath
from typing import Any

from zoo.documents.formats import html
from zoo.documents.job import Job
from zoo.documents.translating import translate_document
from zoo.errors import ConfigError
from zoo.languages import language_code
from zoo.serving.directions import Direction, Directions
from zoo.serving.downloads import Downloads
from zoo.serving.fields import Fields

Answer = dict[str, Any]


class Answers:
    """`options` go to every `translate`, as a glossary does."""

    def __init__(self, directions: Directions, downloads: Downloads, options: dict[str, Any]) -> None:
        self.directions, self.downloads, self.options = directions, downloads, options

    def _direction(self, fields: Fields) -> tuple[Direction, dict[str, Any]]:
        direction = self.directions.find(fields.name("source"), fields.name("target"))
        return direction, self.options | direction.options

    def translate(self, fields: Fields) -> Answer:
        texts, (direction, options) = fields.texts(), self._direction(fields)
        count, kind = fields.alternatives(), fields.name("format", "text")
        if kind not in ("text", "html"):
            raise ConfigError(f"{kind} format is not supported")
        others: list[list[str]] = [[] for _ in texts]
        if kind == "html":  # LibreTranslate has no alternatives for it either
            job = Job(direction.model, "q", options)
            best = job.fill_each([html.parts_of(text, job) for text in texts])
        else:
            best = direction.model.translate(texts, **options)
        if count and kind == "text":
            found = zip(direction.model.alternatives(texts, count + 1, **options), best, strict=True)
            others = [[one.text for one in own if one.text != first][:count] for own, first in found]

        each: Answer = {"translatedText": best}
        if count:
            each["alternatives"] = others
        if fields.name("source") == "auto":
            each["detectedLanguage"] = [_assumed(direction.source)] * len(texts)
        return each if fields.is_batch else {key: values[0] for key, values in each.items()}

    def explain(self, fields: Fields) -> Answer:
        """Our own: `alternatives` of one text, each with its words' confidences and sources."""
        texts, (direction, options) = fields.texts(), self._direction(fields)
        if fields.is_batch:
            raise ConfigError("Invalid request: q parameter must be one text")
        found = direction.model.alternatives(texts[0], fields.alternatives() + 1, **options)
        return {"translations": [one._asdict() for one in found]}

    def translate_file(self, fields: Fields) -> Answer:
        (name, content), (direction, options) = fields.file(), self._direction(fields)
        translation = translate_document(direction.model, content, name, **options)
        path = PurePath(name)
        suffix = ".po" if path.suffix == ".pot" else path.suffix
        name = f"{path.stem}.{language_code(direction.target)}{suffix}"
        token = self.downloads.add(name, translation)
        return {"translatedFileUrl": f"{fields.base_url}download_file/{token}/{urllib.parse.quote(name, safe='')}"}

    def detect(self, fields: Fields) -> list[Answer]:
        fields.texts()
        return [_assumed(self.directions.only())]

    def suggest(self, fields: Fields) -> Answer:
        raise ConfigError("This server takes no suggestions.")


def _assumed(language: str) -> Answer:
    """It is the only one possible, and the text was not looked at."""
    return {"confidence": 0.0, "language": language}
