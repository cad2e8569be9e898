"""The values of `refit.kind`."""

from fedbench.core.kinds import Registry, subclass_of


class Refit:
    pass


REFITS = Registry[Refit]("refit", {"none": Refit}, subclass_of(Refit))
