"""Settings that are valid, but not for this data. They are refused before any training."""

from fedbench.core.errors import InputError, suggest
from fedbench.data.prepare import Prepared
from fedbench.evaluation.attribution import Attribution
from fedbench.federation.shards import shard_of
from fedbench.models.kinds import MODELS
from fedbench.partition import Partition
from fedbench.study.settings import Settings


def check_against_data(settings: Settings, data: Prepared) -> None:
    decision = settings.decision
    MODELS.build(settings.model).check_shape(data.x.shape[1], len(data.classes))
    if "domain" in (decision.per, decision.threshold_per) and "domain" not in data.meta:
        raise InputError("A decision by domain needs data.sites, which names the domains. Use global or client.")
    if decision.sets_alarms and not data.classes.normal:
        raise InputError("An alarm threshold needs the normal class. Name it with --normal.")
    if not MODELS.build(settings.model).probabilistic and len(data.classes) != 2:
        raise InputError(
            f"model.kind={settings.model['kind']} only tells attacks from normal rows. Set data.task=binary."
        )


def check_privacy(settings: Settings, data: Prepared, partition: Partition) -> None:
    """Setting the largest holder's noise shows whether the accountant can reach ε."""
    if settings.privacy.epsilon is not None:
        shard_of(data, data.train if settings.pooled else max(partition.members(data.train), key=len), settings)


def check_attribution(attribution: Attribution, settings: Settings, data: Prepared, partition: Partition) -> None:
    scopes = ["all", *data.domains(data.test), *(f"client:{name}" for name in partition.names)]
    # A skipped site's domain is known, though it has no rows to explain.
    scopes += [f"domain:{site.domain}" for site in data.card.sites]
    if attribution.scope not in scopes:
        raise InputError(f"Unknown attribution.scope '{attribution.scope}'. {suggest(attribution.scope, scopes)}")
    if settings.strategy["kind"] == "local":
        raise InputError("attribution.variants needs variants with one model, but this has one for each client.")
