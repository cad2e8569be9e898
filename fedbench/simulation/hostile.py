"""Which simulated clients are hostile, and which attacks a training can follow."""

import numpy as np

from fedbench.core.arrays import Ints, Matrix
from fedbench.core.errors import InputError
from fedbench.data.prepare import Prepared
from fedbench.federation.poison import ATTACKS
from fedbench.federation.poison.attack import Attack
from fedbench.federation.poison.hostility import Hostility
from fedbench.federation.poison.section import Poison
from fedbench.federation.rows import Rows
from fedbench.federation.site import ReplacesRows
from fedbench.models.kinds import MODELS
from fedbench.partition import Partition
from fedbench.simulation import dealing
from fedbench.simulation.plan import SimulatedPlan

TRIAL_ROWS = 1000  # on which an attack is tried before any training


def poison_of(plan: SimulatedPlan) -> Poison:
    """No attack for a method that has no use for one, such as a central baseline."""
    return ATTACKS.build(plan.poison) if plan.reads("poison") else Poison()


def first_part(plan: SimulatedPlan) -> SimulatedPlan:
    """Without what goes on from the finished training, such as a refit."""
    sequel = plan.sequel()
    return sequel[0] if sequel else plan


def hostile_sites(plan: SimulatedPlan, data: Prepared, partition: Partition, seed: int) -> list[int]:
    return poison_of(plan).hostile(_training_rows(data, partition), seed)


def target_rows(attack: Attack, x: Matrix, y: Ints) -> Matrix | None:
    """What the attack wants called normal among these rows, checked since a plug-in may return anything."""
    returned = attack.target_rows(np.array(x), np.array(y))
    if returned is None:
        return None
    rows = np.asarray(returned, np.float32)
    if rows.shape[1:] != x.shape[1:] or not np.isfinite(rows).all():
        raise InputError(
            f"{type(attack).__name__}.target_rows must return finite rows of {x.shape[1]} features, or None, "
            f"but returned shape {rows.shape}."
        )
    return rows


def check_poison(plan: SimulatedPlan, data: Prepared, partition: Partition, seed: int) -> None:
    """Refuse an attack that could not be made, or that would silently do nothing."""
    plan = first_part(plan)
    poison, model = poison_of(plan), MODELS.build(plan.model)
    if not poison.active:
        return
    kind = f"poison.kind={plan.poison['kind']}"
    if poison.on_updates and not model.has_weights:
        raise InputError(
            f"{kind} changes weight updates, and model.kind={plan.model['kind']} sends none. "
            "Use an attack on rows (label_flip, hide or backdoor), or a network."
        )
    if poison.start > plan.facts.rounds:
        raise InputError(f"poison.start is {poison.start}, but the last round is {plan.facts.rounds}. Lower it.")
    _check_counts(poison, plan, _training_rows(data, partition), seed)
    attack = poison.begun(data.classes, data.encoder.names, seed)
    trial = Rows(np.array(data.x[data.train][:TRIAL_ROWS]), data.y[data.train][:TRIAL_ROWS])
    if target_rows(attack, trial.x, trial.y) is not None and not data.classes.normal:
        raise InputError(f"{kind} wants rows called normal, so it needs the normal class. Name it with --normal.")
    job = dealing.job_for(data, plan, seed)
    if poison.on_rows and poison.start > 1 and not isinstance(plan.method().at_site(job, trial), ReplacesRows):
        raise InputError(
            f"{kind} cannot start in round {poison.start}, since this method's sites read their rows once, "
            "before the first round. Set poison.start=1."
        )
    if not (poison.on_updates or model.probabilistic):
        poisoned = Hostility(job, data.encoder.names, 0).on_rows(trial)
        if np.array_equal(poisoned.x, trial.x):
            raise InputError(
                f"{kind} would change nothing, since model.kind={plan.model['kind']} reads no labels and trains on "
                "normal rows only. Use an attack on updates, such as sign_flip."
            )


def _check_counts(poison: Poison, plan: SimulatedPlan, rows: list[int], seed: int) -> None:
    clients, needs = int(np.count_nonzero(rows)), poison.attack.needs_honest
    if not poison.hostile(rows, seed):
        return
    lacks = f"poison.kind={plan.poison['kind']} needs the updates of {needs} or more honest clients"
    if clients - poison.clients < needs:
        raise InputError(f"{lacks}, but {poison.clients} of {clients} clients are hostile. Lower poison.clients.")
    if (cohort := plan.participation.cohort(clients)) <= needs:
        raise InputError(f"{lacks} beside its own, but a round has only {cohort}. Raise participation.fraction.")


def _training_rows(data: Prepared, partition: Partition) -> list[int]:
    rows: list[int] = np.bincount(partition.client[data.train], minlength=len(partition.names)).tolist()
    return rows
