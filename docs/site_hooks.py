"""Makes a site from pages that are written to be read in a clone.

The README and the changelog become pages. So does each source file that a page links to.
"""

import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files, InclusionLevel
from mkdocs.structure.pages import Page

ROOT = Path(__file__).resolve().parents[1]
DOCS = ROOT / "docs"
TOP_PAGES = {"index.md": ROOT / "README.md", "changelog.md": ROOT / "CHANGELOG.md"}
LINK = re.compile(r"(?<=\]\()(?!https?:)[^)#\s]+")  # a relative link's path, without its anchor


def site_path(file: Path) -> str:
    for name, original in TOP_PAGES.items():
        if file == original:
            return name
    if file.is_relative_to(DOCS) and file.suffix != ".py":
        return file.relative_to(DOCS).as_posix()
    return f"source/{file.relative_to(ROOT).as_posix()}.md"


def on_files(files: Files, config: MkDocsConfig) -> Files:
    for name, original in TOP_PAGES.items():
        files.append(File.generated(config, name, content=original.read_text("utf-8")))
    pages = [*TOP_PAGES.values(), *DOCS.glob("*.md")]
    linked = {(page.parent / link).resolve() for page in pages for link in LINK.findall(page.read_text("utf-8"))}
    for file in sorted(linked):
        if file.is_file() and site_path(file).startswith("source/"):
            listing = f"````{file.suffix.removeprefix('.')}\n{file.read_text('utf-8')}````"
            content = f"# `{file.relative_to(ROOT).as_posix()}`\n\n{listing}\n"
            files.append(File.generated(config, site_path(file), content=content, inclusion=InclusionLevel.NOT_IN_NAV))
    return files


def on_page_markdown(markdown: str, page: Page, **_: object) -> str:
    if page.file.src_uri.startswith("source/"):
        return markdown
    folder = ROOT if page.file.src_uri in TOP_PAGES else DOCS
    return LINK.sub(lambda link: site_path((folder / link[0]).resolve()), markdown)
