"""The stored format: writing a results folder, opening one, and the models inside it."""
