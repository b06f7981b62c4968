"""Whether each number of a source has arrived in its translation, with its value."""
