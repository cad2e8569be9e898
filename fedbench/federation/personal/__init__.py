"""The values of `personal.kind`: ways to leave each client with a model of its own."""

from fedbench.core.kinds import Registry
from fedbench.federation.extension import Extension, takes_no_plugin
from fedbench.federation.personal.ditto import Ditto
from fedbench.federation.personal.fedper import FedPer
from fedbench.federation.personal.finetune import FineTune

PERSONAL = Registry[Extension](
    "personal", {"none": Extension, "finetune": FineTune, "fedper": FedPer, "ditto": Ditto}, takes_no_plugin
)
