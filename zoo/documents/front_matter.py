"""The settings that a site's generator reads at the top of a page."""

import re

_FRONT_MATTER = re.compile(
    r"""(---|\+\+\+)[ \t]*(?=[\r\n])(?![\r\n]+\s*[^\W\d][^:=\r\n]*[\r\n])  # a rule above prose is none
        .*?[\r\n](\1|\.\.\.)[ \t]*(\r\n?|\n|\Z)
      | \{\s*".*?[\r\n]\}[ \t]*(\r\n?|\n|\Z)""",
    re.DOTALL | re.VERBOSE,
)


def front_matter(text: str) -> str:
    """In YAML, TOML or JSON; or nothing."""
    match = _FRONT_MATTER.match(text)
    return match[0] if match else ""
