"""The study language: a variant's settings, the layers of keys that make them, and study files."""
