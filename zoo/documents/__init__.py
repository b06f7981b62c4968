"""Translates the text in a document, and leaves the rest of it alone."""

from zoo.documents.files import translate_document, translate_file

__all__ = ["translate_document", "translate_file"]
