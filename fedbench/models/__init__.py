"""The detectors, and how one holder of data trains them."""
