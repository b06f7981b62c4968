"""Mechanisms that the paper's models do not use. Each is switched on by an option of the backbone."""
