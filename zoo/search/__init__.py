"""Decoding, as pure functions that know nothing of the model."""
