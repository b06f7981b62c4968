"""Notices text that another toolkit has already tokenised or split into pieces."""

import re
import warnings
from collections.abc import Sequence

from zoo.errors import ZooWarning

# What each sign looks like, and the share of lines that must have it.
_SIGNS = {
    "split into BPE or SentencePiece pieces": (re.compile(r"\w@@ |(^| )\u2581\w"), 0.05),
    "tokenised": (re.compile(r"\w \.$|\w , | &(apos|quot);| @-@ "), 0.4),
}


def warn_if_preprocessed(lines: Sequence[str], name: str) -> None:
    filled = [line for line in lines if line]
    for kind, (sign, share) in _SIGNS.items():
        found = [line for line in filled if sign.search(line)]
        if len(found) > share * len(filled):
            message = f"{name} looks {kind}, as in {found[0][-60:]!r}. Models and scores here expect plain text."
            warnings.warn(message, ZooWarning, stacklevel=2)
            return
