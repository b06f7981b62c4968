"""Brings the settings that earlier releases stored for a run up to today's format."""

from typing import Any

from zoo.settings.architecture import Architecture

FORMAT_VERSION = 2

# What a run of version 1 did, wherever its settings do not say.
_VERSION_1 = {**dict.fromkeys(Architecture.class_options()), "least_batches": 1, "batching": "like_length"}
_VERSION_1 |= {"lora_alpha": None}


def migrated(settings: dict[str, Any]) -> dict[str, Any]:
    """Today's settings name all of these themselves, and so stay as they are."""
    return _VERSION_1 | settings
