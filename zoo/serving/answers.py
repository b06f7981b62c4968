"""What each of the API's requests gets. These run in threads, and wait for their turns on the model."""

import functools
import re
import urllib.parse
from collections.abc import Callable, Mapping
from pathlib import PurePath
from typing import Any

from zoo.decoding.explaining import Explanation
from zoo.documents.files import translate_document
from zoo.errors import ConfigError, CorpusError
from zoo.serving.detecting import Detector
from zoo.serving.directions import Direction, Directions
from zoo.serving.document_processes import DocumentProcesses, Result, translated_html
from zoo.serving.downloads import Downloads
from zoo.serving.fields import Fields
from zoo.text.glossary import Glossary

Answer = dict[str, Any]
# A client cannot give the command line's --encoding, of which these errors go on to speak.
_ADVICE_ON_ENCODING = re.compile(r"[.;] (If it is text, save|name it with --encoding).*")


class Answers:
    """`search` has the options for every search, and `glossaries` the terms for some pairs of languages."""

    def __init__(
        self, directions: Directions, search: Mapping[str, float | None], glossaries: Mapping[tuple[str, str], Glossary]
    ) -> None:
        self.directions, self.search, self.glossaries = directions, search, glossaries
        self.detector, self.processes, self.downloads = Detector(directions), DocumentProcesses(), Downloads()

    def options(self, direction: Direction) -> dict[str, Any]:
        return {**self.search, **_languages(direction), "glossary": self.glossaries.get(direction.pair)}

    def _direction(self, fields: Fields, prose: Callable[[], list[str]]) -> tuple[Direction | None, Answer]:
        """No direction if the text is in the target language already; and what to tell of a detected language."""
        source, target = fields.name("source"), fields.name("target")
        if source != "auto":
            return self.directions.find(source, target), {}
        detected = self.detector.detect(prose())
        return self.directions.find(detected.language, target), {"detectedLanguage": detected._asdict()}

    def _prose(self, work: Callable[..., object]) -> list[str]:
        """What a document has to translate, without its syntax."""
        prose: list[str] = []

        def note(method: str, texts: list[Any]) -> list[Any]:
            prose.extend(texts if method == "translate" else (segment.masked() for segment in texts))
            return texts if method == "translate" else [(segment.text, None) for segment in texts]

        self.processes.run(work, note, languages=([], []))
        return prose

    def _translated(self, work: Callable[..., Result], direction: Direction) -> Result:
        def translate(method: str, texts: list[Any], **options: Any) -> list[Any]:
            return getattr(direction.model, method)(texts, **self.options(direction) | options)

        return self.processes.run(
            functools.partial(work, **_languages(direction)), translate, direction.model.languages
        )

    def translate(self, fields: Fields) -> Answer:
        texts, count, kind = fields.texts(), fields.alternatives(), fields.name("format", "text")
        if kind not in ("text", "html"):
            raise ConfigError(f"{kind} format is not supported")
        html = functools.partial(translated_html, texts=texts)
        direction, detected = self._direction(fields, lambda: self._prose(html) if kind == "html" else texts)
        others: list[list[str]] = [[] for _ in texts]
        if direction is None:
            best = texts
        elif kind == "html":  # LibreTranslate has no alternatives for it either
            best = self._translated(html, direction)
        elif count:
            found = direction.model.alternatives(texts, count + 1, **self.options(direction))
            best, others = [ranked[0].text for ranked in found], [[one.text for one in ranked[1:]] for ranked in found]
        else:
            best = direction.model.translate(texts, **self.options(direction))

        each: Answer = {"translatedText": best} | {key: [value] * len(texts) for key, value in detected.items()}
        if count:
            each["alternatives"] = others
        return each if fields.is_batch else {key: values[0] for key, values in each.items()}

    def explain(self, fields: Fields) -> Answer:
        """Our own: `alternatives` of one text, each with its words' confidences and sources."""
        text = fields.text()
        direction, detected = self._direction(fields, lambda: [text])
        if direction:
            found = direction.model.alternatives(text, fields.alternatives() + 1, **self.options(direction))
        else:
            words = range(len(text.split()))
            found = [Explanation(text, text, [(word, word) for word in words], [1.0] * len(words), 1.0, 0.0, 0.0)]
        return {"translations": [one._asdict() for one in found], **detected}

    def sentences(self, fields: Fields) -> Answer:
        """Our own: one text's translation, as its explained sentences and the strings between them."""
        text = fields.text()
        direction, detected = self._direction(fields, lambda: [text])
        parts = direction.model.in_sentences(text, **self.options(direction)) if direction else [text]
        return {"parts": [part if isinstance(part, str) else part._asdict() for part in parts], **detected}

    def translate_file(self, fields: Fields) -> Answer:
        name, content = fields.file()
        work = functools.partial(translate_document, content=content, name=name)
        try:
            direction, detected = self._direction(fields, lambda: self._prose(work))
            if direction:
                content, path = self._translated(work, direction), PurePath(name)
                name = f"{path.stem}.{direction.target}{'.po' if path.suffix == '.pot' else path.suffix}"
        except CorpusError as error:
            raise CorpusError(_ADVICE_ON_ENCODING.sub(". Save it as UTF-8, and send it again.", str(error))) from None
        token = self.downloads.add(name, content)
        url = f"{fields.base_url}download_file/{token}/{urllib.parse.quote(name, safe='')}"
        return {"translatedFileUrl": url, **detected}

    def detect(self, fields: Fields) -> list[Answer]:
        return [self.detector.detect(fields.texts())._asdict()]

    def suggest(self, fields: Fields) -> Answer:
        raise ConfigError("This server takes no suggestions.")


def _languages(direction: Direction) -> dict[str, Any]:
    return {"source_language": direction.source, "target_language": direction.target}
