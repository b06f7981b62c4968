"""Exports that are traced by TensorFlow: a SavedModel, and ONNX."""
