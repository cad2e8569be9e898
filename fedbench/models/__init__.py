"""The detectors, and how one site trains them."""
