"""A training run: its settings, its folder, its loop and its record."""
