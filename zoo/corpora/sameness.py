"""When two sentences count as the same one."""

import unicodedata


def as_compared(text: str) -> str:
    """Without regard to case and spacing."""
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())
