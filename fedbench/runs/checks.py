"""Settings that are valid, but not for this data. They are refused before any training."""

import numpy as np

from fedbench.core.classes import Classes
from fedbench.core.errors import InputError, blaming, suggest
from fedbench.core.plugins import describe
from fedbench.data.prepare import Prepared
from fedbench.evaluation.attribution import Attribution
from fedbench.federation.privacy import noise_for
from fedbench.models.kinds import MODELS
from fedbench.models.learner import Shard
from fedbench.models.memory import check_fits
from fedbench.partition import Partition
from fedbench.simulation import dealing
from fedbench.simulation.hostile import check_poison
from fedbench.study.settings import Settings


def check_against_data(settings: Settings, data: Prepared, seed: int) -> None:
    decision = settings.decision
    MODELS.build(settings.model).check_shape(data.x.shape[1], len(data.classes))
    settings.method().check_job(dealing.job_for(data, settings, seed))
    if settings.reads("trusted_rows"):
        dealing.trusted(data, settings.trusted_rows, seed)
    if "domain" in (decision.per, decision.threshold_per) and "domain" not in data.meta:
        raise InputError("A decision by domain needs data.sites, which names the domains. Use global or client.")
    check_classes(settings, data.classes)
    if "unseen" in data.meta:
        _check_validation_rows(settings, data)


def _check_validation_rows(settings: Settings, data: Prepared) -> None:
    """Without attacks, a calibrator or a searched threshold would quietly do nothing."""
    needs_attacks = settings.decision.calibrate != "none" or settings.decision.objective
    if needs_attacks and not np.any(data.y[data.validation] >= data.classes.normal):
        raise InputError(
            "data.unseen leaves no attack in the validation rows, which decision.calibrate and decision.objective "
            "need. Keep fewer attacks out, or set only decision.false_alarm_budget."
        )


def check_classes(settings: Settings, classes: Classes) -> None:
    if settings.decision.sets_alarms and not classes.normal:
        raise InputError("An alarm threshold needs the normal class. Name it with --normal.")
    if not MODELS.build(settings.model).probabilistic and len(classes) != 2:
        raise InputError(
            f"model.kind={settings.model['kind']} only tells attacks from normal rows. Set data.task=binary."
        )


def check_memory(settings: Settings, data: Prepared, partition: Partition) -> None:
    model, classes = MODELS.build(settings.model), len(data.classes)
    rows = max(partition.members(data.train), key=len) if settings.facts.model_per_site else data.train
    shard = Shard(data.x[rows], data.y[rows], np.ones(classes, np.float32), np.zeros(classes, np.float32))
    with blaming(f"{len(shard.y):,} rows of {data.x.shape[1]:,} features and {classes} classes"):
        check_fits(model.memory(shard), model.to_shrink)


def check_privacy(settings: Settings, data: Prepared, partition: Partition) -> None:
    """Setting the largest site's noise shows whether the accountant can reach ε."""
    if settings.privacy.epsilon is not None and MODELS.build(settings.model).has_dp_sgd:
        rows = data.train.stop if settings.facts.pooled else max(map(len, partition.members(data.train)))
        noise_for(rows, settings.privacy, settings.train, settings.rounds)


def check_attack(settings: Settings, data: Prepared, partition: Partition, seed: int) -> None:
    try:
        check_poison(settings, data, partition, seed)
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"poison.kind={settings.poison['kind']} failed. {describe(error)}") from error


def check_attribution(attribution: Attribution, settings: Settings, data: Prepared, partition: Partition) -> None:
    scopes = ["all", *data.domains(data.test), *(f"client:{name}" for name in partition.names)]
    # A skipped site's domain is known, though it has no rows to explain.
    scopes += [f"domain:{site.domain}" for site in data.card.sites]
    if attribution.scope not in scopes:
        raise InputError(f"Unknown attribution.scope '{attribution.scope}'. {suggest(attribution.scope, scopes)}")
    if settings.facts.model_per_site:
        raise InputError("attribution.variants needs variants with one model, but this has one for each client.")
