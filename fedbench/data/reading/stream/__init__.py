"""Lines that are read once, as they arrive, by the rules that files are read by."""

from fedbench.data.reading.stream.batches import Stream
from fedbench.data.reading.stream.headers import Wanted

__all__ = ["Stream", "Wanted"]
