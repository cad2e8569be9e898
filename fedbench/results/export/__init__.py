"""A run's model as one ONNX file, with a card. `command.py` leads through it."""
