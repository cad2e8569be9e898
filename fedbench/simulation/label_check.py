"""`label_check: true`: sites are left out of short trainings, whose models then score their labels."""

from math import ceil

import numpy as np

from fedbench.core.errors import DivergedError, InputError, blaming
from fedbench.core.seeds import generator
from fedbench.data.prepare import Prepared
from fedbench.evaluation.label_doubts import GroupCounts
from fedbench.federation.label_counts import LabelCounting, count_labels
from fedbench.federation.training import serve
from fedbench.models.base import Predictor
from fedbench.models.kinds import MODELS
from fedbench.partition import Partition
from fedbench.simulation import dealing
from fedbench.simulation.linking import linked
from fedbench.simulation.plan import NO_EXTENSION, SimulatedPlan
from fedbench.simulation.threads import Cores

GROUPS = 5
FEWEST_ROUNDS = 5
FEWEST_SITES = 3


def checks_labels(plan: SimulatedPlan) -> bool:
    """Central and local baselines have no use for the key."""
    return plan.label_check and plan.reads("label_check")


def check_plan(plan: SimulatedPlan) -> None:
    """Refuse settings under which the check makes no sense, or would release what privacy protects."""
    if plan.privacy.active:
        raise InputError(
            "privacy would give no guarantee, since the label check trains further models and sends counts of labels "
            "without noise: set label_check=false."
        )
    if _shared(plan).facts.model_per_site:
        raise InputError(
            "label_check needs a shared model, but this client keeps private layers. Check the labels in a variant "
            "without them."
        )


def check_sites(plan: SimulatedPlan, sites: int) -> None:
    """Refuse a number of training sites that leaves too few once a group is left out."""
    if sites < FEWEST_SITES:
        raise InputError(
            f"label_check needs {FEWEST_SITES} or more clients with training rows, but there are {sites}. "
            "Where two disagree, nothing says which is right."
        )
    left_out = ceil(sites / GROUPS)
    with blaming(f"label_check trains without {left_out} of the {sites} clients"):
        _shared(plan).method().check_cohort(plan.participation.cohort(sites - left_out))


def count_by_group(
    data: Prepared, partition: Partition, plan: SimulatedPlan, seed: int, rounds: int, cores: Cores
) -> list[GroupCounts]:
    """`rounds` is how many the whole training took."""
    sites = generator(seed, "label check").permutation(np.unique(partition.client[data.train]))
    short, found = _shortened(_shared(plan), rounds), []
    with linked(LabelCounting(), data, partition, plan, seed, cores) as (_, link):
        for group in range(min(GROUPS, len(sites))):
            left_out = sites[group::GROUPS].tolist()
            model = _model_without(left_out, data, partition, short, seed, cores)
            found.append(GroupCounts(left_out, count_labels(link, model, len(data.classes)) if model else None))
    return found


def _shared(plan: SimulatedPlan) -> SimulatedPlan:
    return plan.model_copy(update={"personal": NO_EXTENSION, "refit": NO_EXTENSION})


def _shortened(plan: SimulatedPlan, whole: int) -> SimulatedPlan:
    """A quarter of the rounds, so that five trainings on four fifths of the rows cost about as much as one."""
    rounds = min(whole, max(FEWEST_ROUNDS, ceil(whole / (GROUPS - 1))))
    if MODELS.build(plan.model).grows_from_sums:
        # Stopping early would read the validation rows of the sites that are left out.
        return plan.model_copy(update={"model": plan.model | {"trees": rounds, "patience": None}})
    return plan.model_copy(update={"rounds": rounds})


def _model_without(
    sites: list[int], data: Prepared, partition: Partition, plan: SimulatedPlan, seed: int, cores: Cores
) -> Predictor | None:
    """None if the other sites cannot train one, as when an attack wrecks it. The run itself has not failed."""
    granted = plan.trusted_rows if plan.reads("trusted_rows") else 0
    method = plan.method()
    try:
        with linked(method, data, partition, plan, seed, cores, without=sites) as (job, link):
            return serve(job, method, link, dealing.trusted(data, granted, seed)).models.shared
    except (DivergedError, InputError):
        return None
