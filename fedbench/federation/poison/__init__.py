"""The values of `poison.kind`."""

from fedbench.core.kinds import Registry, subclass_of
from fedbench.core.plugins import Plugin
from fedbench.federation.poison.attack import Attack
from fedbench.federation.poison.on_rows import Backdoor, Hide, LabelFlip
from fedbench.federation.poison.on_updates import GaussianNoise, InnerProductManipulation, LittleIsEnough, SignFlip
from fedbench.federation.poison.section import Poison, with_clients


def _plugged_in(plugin: Plugin) -> type[Poison]:
    return with_clients(subclass_of(Attack)(plugin))


ATTACKS = Registry[Poison](
    "poison",
    {
        "none": Poison,
        "label_flip": with_clients(LabelFlip),
        "hide": with_clients(Hide),
        "backdoor": with_clients(Backdoor),
        "sign_flip": with_clients(SignFlip),
        "noise": with_clients(GaussianNoise),
        "alie": with_clients(LittleIsEnough),
        "ipm": with_clients(InnerProductManipulation),
    },
    _plugged_in,
)
