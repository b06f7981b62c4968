"""Plain descriptions of a model, its training and its weights. No framework is needed to read them."""
