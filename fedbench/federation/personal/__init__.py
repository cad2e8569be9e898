"""The values of `personal.kind`."""

from fedbench.core.kinds import Registry, subclass_of


class Personal:
    pass


PERSONAL = Registry[Personal]("personal", {"none": Personal}, subclass_of(Personal))
