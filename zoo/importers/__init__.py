"""Converts other libraries' checkpoints into the one backbone."""
