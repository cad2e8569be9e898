"""What of a study can run for real. The coordinator leaves the rest out, and a site refuses it."""

from collections.abc import Mapping
from dataclasses import replace

from fedbench.consortium.wire import Keys, RefusalError
from fedbench.core.errors import InputError
from fedbench.core.plugins import is_plugin
from fedbench.data.settings import Data
from fedbench.federation.masking import FEWEST_SITES
from fedbench.federation.plan import Plan
from fedbench.simulation.participation import Participation
from fedbench.study.settings import DEFAULTS, KINDS, Settings, has_real_sites, resolve
from fedbench.study.study import Study, with_defaults

# The `data` keys that must be the same everywhere. The others say which cells are read as what, so only a site may
# set them: a coordinator that chose the label column would be sent its values, as the classes' names.
STUDY_KEYS = ("task", "duplicates", "split", "split_seed", "log", "fill", "train_on")
SITE_KEYS = (
    *("header", "decimal", "charset", "delimiter", "path", "rename", "label", "classes", "normal"),
    *("drop", "keep", "identifiers", "time", "time_format", "timezone"),
)
SENT = (*Plan.model_fields, "decision")


def for_consortium(study: Study, sites: int) -> tuple[Study, dict[str, str]]:
    """The variants that can run, and why each of the others cannot."""
    if study.datasets:
        raise InputError("A consortium has its sites' data, so `datasets` does not apply. Set datasets=null.")
    study = with_defaults(study, {"partition": {"kind": "site"}, "decision": {"per": "client"}})
    left_out = {name: why for name, settings in study.variants.items() if (why := why_not(settings))}
    if not (kept := [name for name in study.variants if name not in left_out]):
        reasons = "; ".join(f"{name}: {why}" for name, why in left_out.items())
        raise InputError(f"No variant can run in a consortium ({reasons}). Try: fedbench run sites")
    real = {"data": {"protocol": "federated"}, "privacy": {"secure_sum": sites >= FEWEST_SITES}}
    study = with_defaults(Study.load(study, only=kept), real)
    for settings in study.variants.values():
        _check_data(settings)
    return replace(study, header=study.header.model_copy(update={"attribution": None})), left_out


def why_not(settings: Settings) -> str | None:
    facts, decision = settings.facts, settings.decision
    reasons = {
        "central training needs all rows in one place": facts.pooled,
        "only a simulation deals rows to clients": not has_real_sites(settings.partition),
        "sites run no plug-in": any(is_plugin(getattr(settings, section)["kind"]) for section in KINDS),
        "only a simulation has attacks and the label check": facts.federated
        and (settings.poison["kind"] != "none" or settings.label_check),
        "the coordinator has no rows to trust": settings.reads("trusted_rows") and settings.trusted_rows,
        "every real site works in every round": facts.asynchronous
        or (settings.reads("participation") and settings.participation != Participation()),
        "personal models run only in a simulation": facts.federated and facts.model_per_site,
        "a shared calibrator or threshold needs all validation rows in one place": facts.federated
        and (
            (decision.calibrate != "none" and decision.per != "client")
            or (decision.sets_alarms and decision.threshold is None and decision.alarm_groups != "client")
        ),
    }
    return next((reason for reason, applies in reasons.items() if applies), None)


def _check_data(settings: Settings) -> None:
    data, usual = settings.data, Data(protocol="federated")
    if data.protocol != "federated":
        raise InputError(f"data.protocol={data.protocol} needs the rows in one place. Set data.protocol=federated.")
    if data.split == "site":
        raise InputError("data.split=site needs the other sites' thresholds, which stay there. Use random or time.")
    if settings.partition.get("column"):
        raise InputError("Each member of a consortium is one site, so partition.column does not apply.")
    for key in Data.model_fields.keys() - {*STUDY_KEYS, "source"}:
        if getattr(data, key) != getattr(usual, key):
            fix = "Each site gives it to `fedbench join`." if key in SITE_KEYS else "Leave it out."
            raise InputError(f"data.{key} is not the coordinator's to set. {fix}")


def plan_of(settings: Settings) -> Keys:
    """What a site is told of a variant."""
    return settings.model_dump(mode="json", include=set(SENT))


def settings_from(plan: Mapping[str, object], data: Data) -> Settings:
    """A plan from the network, with the site's own `data`. Kinds are checked first: a plug-in's would be run."""
    for section, values in plan.items():
        kind = values.get("kind") if isinstance(values, dict) else None
        if section not in SENT or (section in KINDS and not (isinstance(kind, str) and kind in KINDS[section].classes)):
            raise RefusalError(f"it runs only built-in methods, and the study's '{section}' is none.")
    try:
        settings = resolve({**DEFAULTS, **plan, "data": data.model_dump(), "partition": {"kind": "site"}})
    except InputError as error:
        raise RefusalError(f"the study's settings are not valid here. {error}") from None
    if why := why_not(settings):
        raise RefusalError(f"a variant cannot run in a consortium, since {why}.")
    return settings


def data_for(own: Keys, study: Keys) -> Data:
    if others := study.keys() - set(STUDY_KEYS):
        raise RefusalError(f"data.{min(others)} is not the coordinator's to set.")
    return Data.model_validate({**own, **study, "protocol": "federated"})
