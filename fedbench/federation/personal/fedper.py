"""FedPer: the last layers never leave a client (Arivazhagan et al., 2019)."""

from collections.abc import Sequence
from dataclasses import dataclass

from fedbench.core.errors import InputError
from fedbench.core.settings import Count
from fedbench.federation.extension import Extension
from fedbench.federation.method import Facts
from fedbench.federation.personal.own import check_network
from fedbench.federation.plan import Job, Plan
from fedbench.models.learner import LayerShape


@dataclass
class FedPer(Extension):
    layers: Count = 1  # counted from the output
    model_per_site = True

    def check(self, plan: Plan, facts: Facts) -> None:
        check_network(plan)

    def check_job(self, job: Job) -> None:
        _ = job.sharing  # which asks `private`

    def private(self, layers: Sequence[LayerShape]) -> list[str]:
        names = list(dict.fromkeys(layer.name.rpartition(".")[0] or layer.name for layer in layers if not layer.buffer))
        if self.layers >= len(names):
            raise InputError(
                f"personal.layers is {self.layers}, but the model has {len(names)} and one must be shared. "
                "Lower it, or add a hidden layer."
            )
        return names[-self.layers :]
