"""Pictures of what a model attends to, and reports on corpora."""
