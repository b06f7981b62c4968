"""How a model learns: what `fit` accepts, the one batcher, and the objective."""
