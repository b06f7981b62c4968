"""Markdown's marks mean what their neighbours let them, so they are settled only once a text is whole.

Until then each is set off by NULs, which no text holds.
"""

import re

LINK_START = "\0[\0"
_AS_HTML = {"*": "em", "_": "em", "**": "strong", "__": "strong", "~~": "s"}


def emphasis(mark: str, *, opens: bool) -> str:
    return f"\0{'' if opens else '/'}{mark}\0"


def finished(text: str) -> str:
    parts = text.split("\0")
    opened: list[int] = []
    for place in range(1, len(parts), 2):
        if parts[place] == "[":  # after an exclamation mark it would begin an image
            parts[place - 1] = re.sub("!$", r"\\!", parts[place - 1])
        elif not parts[place].startswith("/"):
            opened.append(place)
        else:
            parts[place] = mark = parts[place][1:]
            if opened and not _holds(parts, first := opened.pop(), place):
                parts[first], parts[place] = f"<{_AS_HTML[mark]}>", f"</{_AS_HTML[mark]}>"
    return "".join(parts)


def _holds(parts: list[str], first: int, last: int) -> bool:
    """Whether the two marks would still make a pair. In Chinese, say, a letter may touch them from outside."""
    edges = (parts[first - 1][-1:], parts[first + 1][:1]), (parts[last + 1][:1], parts[last - 1][-1:])
    is_empty = last == first + 2 and not parts[first + 1]
    return not is_empty and not any(
        inside.isspace() or (outside.isalnum() and (parts[first][0] == "_" or not inside.isalnum()))
        for outside, inside in edges
    )
