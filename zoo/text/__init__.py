"""What happens to a user's text on its way to a model and back, the same for every engine."""
