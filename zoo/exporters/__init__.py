"""Converts a model for serving with CTranslate2, and runs it there."""
