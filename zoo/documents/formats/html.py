"""HTML pages and fragments."""

import re

from zoo.documents.html_flow import Flow
from zoo.documents.html_tags import Tag
from zoo.documents.html_tokens import tokens_of
from zoo.documents.job import Job
from zoo.documents.parts import Part

_ENCODING = re.compile(r"""(?i)((?:charset|encoding)\s*=\s*["']?)(?!utf-8)[\w-]+""")


def translated(text: str, job: Job) -> str:
    return job.fill(parts_of(text, job))


def parts_of(text: str, job: Job) -> list[Part]:
    flow = Flow(job)
    for token in tokens_of(text):
        tag = token.tag
        if token.kind == "unfinished":
            raise job.error(token.line, f"a tag, comment or script has no end: {tag.original[:40]!r}")
        if token.kind == "start" and tag.name == "html":
            job.declare("source", tag.attributes.get("lang"), token.line)
            tag = _with_language(tag, job.language("target"))
        if tag.name == "meta" or (token.kind == "other" and tag.original.startswith("<?xml")):
            tag = tag._replace(original=_ENCODING.sub(r"\1utf-8", tag.original))
        token._replace(tag=tag).add_to(flow)
    return flow.parts()


def _with_language(tag: Tag, language: str | None) -> Tag:
    if not language or "lang" in tag.attributes:
        return tag
    return tag._replace(original=f'{tag.original[:5]} lang="{language}"{tag.original[5:]}')
