"""The datasets that have names: where they come from, and how they are fetched."""
