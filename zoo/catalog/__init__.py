"""Finds a preset by its name."""
