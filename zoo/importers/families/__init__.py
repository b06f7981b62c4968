"""One module for each family of models. Each registers itself, so a new one needs no other change."""
