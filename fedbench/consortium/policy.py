"""What a site demands before it takes part, and its account of ε. Both are files in its kit."""

import json
import os
from datetime import UTC, datetime
from math import fsum
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field

from fedbench.consortium.kits import COORDINATOR, Kit
from fedbench.consortium.wire import RefusalError, RunTerms
from fedbench.core.errors import InputError, blaming
from fedbench.core.settings import Count, Positive, Section, checked
from fedbench.federation.masking import FEWEST_SITES
from fedbench.models.kinds import MODELS
from fedbench.study.files import parse_yaml
from fedbench.study.settings import Settings

POLICY, SPENT = "policy.yaml", "spent.jsonl"
WAITING = "wait_minutes: 10  # for {whom}, before giving up\n"
DEMANDS = """\
# What this site demands. It refuses a study that asks for more, and tells the coordinator why.
secure_sum: {secure_sum}  # whether every sum must be masked
least_sites: {sites}  # with this one
epsilon: null  # the most that all trainings may spend together, ever. With a number, only private random trees train
delta: 1e-5  # the most in any one of those trainings
"""


class Policy(Section):
    secure_sum: Annotated[bool, Field(strict=True)] = True
    least_sites: Count = FEWEST_SITES
    epsilon: Positive | None = None
    delta: Annotated[float, Field(gt=0, lt=1)] = 1e-5
    wait_minutes: Positive = 10

    @classmethod
    def of(cls, kit: Kit) -> Self:
        path = kit.folder / POLICY
        if not path.is_file():
            raise InputError(f"The kit lacks its {POLICY}, which `fedbench consortium` wrote. Put it back at {path}.")
        values = parse_yaml(path.read_bytes(), str(path))
        with blaming(str(path)):
            return checked(cls, values, "policy")

    def check_sites(self, sites: int) -> None:
        if sites < self.least_sites:
            raise RefusalError(f"its policy demands {self.least_sites} sites or more, and {sites} take part.")

    def check_sums(self, masked: bool, what: str) -> None:
        if self.secure_sum and not masked:
            raise RefusalError(f"its policy demands secure sums, and {what} has none. Set privacy.secure_sum=true.")

    def check_preparation(self, masked: bool) -> None:
        self.check_sums(masked, "the preparation")
        if self.epsilon is not None:
            raise RefusalError("its policy limits ε, and the preparation's sums have no noise.")

    def check_training(self, variant: str, settings: Settings) -> None:
        if not settings.facts.federated:  # nothing of it leaves but its counts
            return
        self.check_sums(settings.privacy.secure_sum, f"'{variant}'")
        if self.epsilon is None:
            return
        if settings.privacy.epsilon is None or not MODELS.build(settings.model).has_noisy_sums:
            raise RefusalError(
                f"its policy limits ε, and no ε covers all that '{variant}' sends. Use model.kind=random_trees with "
                "privacy.epsilon."
            )
        if settings.privacy.delta > self.delta:
            raise RefusalError(
                f"its policy allows a δ of {self.delta:g}, and '{variant}' has {settings.privacy.delta:g}."
            )


def write_policies(folder: Path, sites: list[str]) -> None:
    """As strict as a consortium of that size allows."""
    demands = DEMANDS.format(secure_sum=str(len(sites) >= FEWEST_SITES).lower(), sites=len(sites))
    texts = dict.fromkeys(sites, demands + WAITING.format(whom="the coordinator"))
    for name, text in (texts | {COORDINATOR: WAITING.format(whom="a site that is away, or silent")}).items():
        (folder / name / POLICY).touch(0o600)
        (folder / name / POLICY).write_text(text, encoding="utf-8")


class Budget:
    """ε adds up over trainings. One that is cut short is charged in full, since its noise is not used again."""

    def __init__(self, kit: Kit, policy: Policy) -> None:
        self.path, self.most = kit.folder / SPENT, policy.epsilon

    def spent(self) -> float:
        lines = self.path.read_text(encoding="utf-8").splitlines() if self.path.exists() else []
        try:
            return fsum(float(json.loads(line)["epsilon"]) for line in lines if line.strip())
        except (ValueError, KeyError, TypeError):
            raise InputError(f"{self.path} is damaged, so the ε that was spent is unknown. Mend its lines.") from None

    def check(self, what: str, epsilon: float) -> None:
        if epsilon and self.most is not None and self.spent() + epsilon > self.most * (1 + 1e-12):
            raise RefusalError(
                f"its policy allows a total ε of {self.most:g}, of which {self.spent():g} is spent, and {what} "
                f"asks for {epsilon:g}."
            )

    def charge(self, terms: RunTerms, epsilon: float, delta: float) -> None:
        """On disk before any sum leaves."""
        entry = {"time": datetime.now(UTC).isoformat(timespec="seconds"), "variant": terms.variant, "seed": terms.seed}
        self.path.touch(0o600)
        with self.path.open("a", encoding="utf-8") as file:
            file.write(json.dumps(entry | {"epsilon": epsilon, "delta": delta}) + "\n")
            file.flush()
            os.fsync(file.fileno())
