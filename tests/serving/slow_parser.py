"""A module of its own, so that the process that runs it imports no framework."""

import re
from pathlib import Path


def never_ending_parser(sign, model, texts, **languages):
    """`re` holds Python's lock while it matches, and this match would take years."""
    Path(sign).touch()
    re.fullmatch("(a+)+b", "a" * 80)
