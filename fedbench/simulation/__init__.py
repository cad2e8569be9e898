"""A federation in one process: sites made from pooled rows, and a link with a virtual clock."""
