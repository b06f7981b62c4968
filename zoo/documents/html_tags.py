"""An HTML start tag, and those of its attributes that a reader sees."""

import html
import re
from collections.abc import Mapping
from typing import NamedTuple

from zoo.documents.job import Job
from zoo.documents.parts import Part, Passage, Segment
from zoo.documents.placeholders import with_placeholders
from zoo.languages import is_language, language_code

_ATTRIBUTE = re.compile(r"""(?<=[\s"'/])([^\s"'/=>]++)\s*=\s*("[^"]*"|'[^']*'|[^\s>]+)""")
# The parser sees this in place of a template's syntax.
HIDDEN = "\ue000"
_SEEN = ("alt", "title", "placeholder", "label", "aria-label", "aria-description")
_SEEN_META = re.compile(r"(?i)((og|twitter):)?(description|title|keywords)")


class Tag(NamedTuple):
    """`is_closed` says that it ends in a slash, and so holds nothing."""

    name: str = ""
    attributes: Mapping[str, str] = {}
    is_closed: bool = False
    original: str = ""

    def is_for_translation(self, parent_is: bool, job: Job) -> bool:
        """A quotation in another language is not."""
        choice, language = self.attributes.get("translate"), self.attributes.get("lang")
        is_foreign = (
            language and is_language(language) and job.language("source") not in (None, language_code(language))
        )
        if (choice or "").lower() == "no" or "notranslate" in self.attributes.get("class", "").split():
            return False
        return not is_foreign and (parent_is or choice is not None)

    def parts(self, job: Job) -> list[Part]:
        parts: list[Part] = []
        done, language = 0, job.target_tag
        for match in _ATTRIBUTE.finditer(self.original):
            key, value = match[1].lower(), match[2]
            parts.append(self.original[done : match.start(2)])
            if HIDDEN in self.attributes.get(key, HIDDEN):
                parts.append(value)
            elif self._is_seen(key):
                text = " ".join(self.attributes[key].split())
                segment = Segment(with_placeholders(text, html.escape), html.escape)
                parts.append(Passage(value, ['"', segment, '"']))
            elif key in ("lang", "xml:lang") and language:
                parts.append(f'"{html.escape(language)}"')
            else:
                parts.append(value)
            done = match.end()
        return [*parts, self.original[done:]]

    def _is_seen(self, key: str) -> bool:
        if key == "content" and self.name == "meta":
            return bool(_SEEN_META.fullmatch(self.attributes.get("name") or self.attributes.get("property", "")))
        if key == "value" and self.name == "input":  # a named button's value is sent to the server
            return self.attributes.get("type") in ("button", "submit", "reset") and "name" not in self.attributes
        return key in _SEEN and self.name not in ("link", "style")
