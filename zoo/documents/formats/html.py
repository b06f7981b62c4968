"""HTML pages and fragments."""

import re

from zoo.documents.front_matter import front_matter
from zoo.documents.html_flow import Flow
from zoo.documents.html_tags import Tag
from zoo.documents.html_tokens import tokens_of
from zoo.documents.job import Job
from zoo.documents.parts import Part

_ENCODING = re.compile(r"""(?i)((?:charset|encoding)\s*=\s*["']?)(?!utf-8)[\w-]+""")


def translated(text: str, job: Job) -> str:
    return job.fill(parts_of(text, job))


def parts_of(text: str, job: Job) -> list[Part]:
    flow, settings = Flow(job), front_matter(text)
    for token in tokens_of(text.removeprefix(settings)):
        tag, line = token.tag, token.line + settings.count("\n")
        if token.kind == "unfinished":
            raise job.error(line, f"a tag, comment or script has no end: {tag.original[:40]!r}")
        if token.kind == "start" and tag.name == "html":
            job.declare("source", tag.attributes.get("lang"), line)
            tag = _with_language(tag, job.target_tag)
        names_encoding = "charset" in tag.attributes or tag.attributes.get("http-equiv", "").lower() == "content-type"
        if (tag.name == "meta" and names_encoding) or tag.original.startswith("<?xml"):
            tag = tag._replace(original=_ENCODING.sub(r"\1utf-8", tag.original))
        token._replace(tag=tag).add_to(flow)
    return [settings, *flow.parts()]


def _with_language(tag: Tag, language: str | None) -> Tag:
    if not language or "lang" in tag.attributes:
        return tag
    return tag._replace(original=f'{tag.original[:5]} lang="{language}"{tag.original[5:]}')
