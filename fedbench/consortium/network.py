"""Calls from the coordinator to its sites, as raw bytes over mutual TLS."""

from fedbench.consortium.hub import Hub, SiteLostError
from fedbench.consortium.spoke import Spoke
from fedbench.federation.messages import MOST_BYTES

__all__ = ["MOST_BYTES", "Hub", "SiteLostError", "Spoke"]
