"""Rows to clients."""

from fedbench.core.kinds import Registry
from fedbench.partition.base import Partition, Partitioner
from fedbench.partition.simulated import Dirichlet, Iid

__all__ = ["PARTITIONERS", "Partition", "Partitioner"]

PARTITIONERS = Registry[Partitioner]("partition", {"iid": Iid, "dirichlet": Dirichlet})
