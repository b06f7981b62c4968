"""HTML pages and fragments."""

import re

import webencodings

from zoo.documents.front_matter import front_matter
from zoo.documents.html_flow import Flow
from zoo.documents.html_tokens import tokens_of
from zoo.documents.job import Job
from zoo.documents.parts import Part

_ENCODING = re.compile(r"""(?i)((?:charset|encoding)\s*=\s*["']?)(?!utf-8)[\w-]+""")
_LABEL = re.compile(rb"""(?is)<!--.*?-->|<meta\s[^<>]*?charset\s*=\s*["']?\s*([\w:.-]+)""")


def declared_encoding(content: bytes) -> str | None:
    """As browsers read a page's label: `iso-8859-1` means Windows-1252, and `utf-16` without a mark means UTF-8."""
    label = next(filter(None, _LABEL.findall(content[:4096])), b"")
    if encoding := webencodings.lookup(label.decode()):
        return "utf-8" if encoding.name.startswith("utf") else encoding.codec_info.name
    return None


def translated(text: str, job: Job) -> str:
    return job.fill(parts_of(text, job))


def parts_of(text: str, job: Job) -> list[Part]:
    settings, tokens = front_matter(text), []
    for token in tokens_of(text.removeprefix(settings), settings.count("\n") + 1):
        spelt, attributes = token.original, token.attributes
        if token.kind == "unfinished":
            raise job.error(token.line, f"a tag, comment or script has no end: {spelt[:40]!r}")
        if token.kind == "start" and token.name == "html":
            job.declare("source", attributes.get("lang"), token.line)
            if job.target_tag and "lang" not in attributes:
                spelt = f'{spelt[:5]} lang="{job.target_tag}"{spelt[5:]}'
        names_encoding = "charset" in attributes or attributes.get("http-equiv", "").lower() == "content-type"
        if (token.name == "meta" and names_encoding) or spelt.startswith("<?xml"):
            spelt = _ENCODING.sub(r"\1utf-8", spelt)
        tokens.append(token._replace(original=spelt))
    flow = Flow(job)
    flow.add(tokens)
    return [settings, *flow.parts()]
