"""The values of `poison.kind`."""

from fedbench.core.kinds import Registry, subclass_of


class Attack:
    pass


ATTACKS = Registry[Attack]("poison", {"none": Attack}, subclass_of(Attack))
