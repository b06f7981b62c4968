"""Brings what earlier releases stored for a run up to today's format."""

from typing import Any

from zoo.settings.architecture import Architecture

FORMAT_VERSION = 2

# What a run of version 1 did, wherever its settings do not say.
_VERSION_1 = {**dict.fromkeys(Architecture.class_options()), "least_batches": 1, "batching": "like_length"}
# What every run did before there were flags for these.
_BEFORE_THE_FLAGS: dict[str, object] = {"freeze": [], "lora_alpha": None, "the first of --metrics": "default"}


def migrated(settings: dict[str, Any]) -> dict[str, Any]:
    """Today's settings name all of these themselves, and so stay as they are."""
    return _VERSION_1 | _BEFORE_THE_FLAGS | settings


def migrated_state(state: dict[str, Any]) -> dict[str, Any]:
    """That of a checkpoint."""
    return {"best_score" if key == "best_bleu" else key: value for key, value in state.items()}
