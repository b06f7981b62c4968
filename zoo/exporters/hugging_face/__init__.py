"""A `Translator` as a folder that transformers loads without the zoo."""
