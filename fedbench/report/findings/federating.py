"""What federating loses against the best central model, and what wins it back."""

import math

from fedbench.report.context import TRAINED, Report, Role, Variant
from fedbench.report.descriptions import contrast
from fedbench.report.differences import Difference, difference

METRIC = "macro_f1"  # accuracy would hide the rare attacks
QUALITY = "detection quality (macro-F1, out of 100)"
ROLES: dict[Role, str] = {"pooled": "central", "federated": "federated"}


def cost_of_federating(report: Report) -> list[str]:
    for central in report.ranked("pooled"):
        if federated := _comparable(report, central, report.ranked("federated")):
            return _against(report, central, federated)
    return []


def _against(report: Report, central: Variant, federated: list[Variant]) -> list[str]:
    weakest = federated[-1]
    loss = difference(report, central, weakest, METRIC)
    scores = f"{_score(report, weakest)}, against {_score(report, central)} for {central.name}, the best central model"
    if loss.sign <= 0:
        who = f"the weakest federated variant, {weakest.name}," if len(federated) > 1 else weakest.name
        return [f"federating shows no loss of {QUALITY}: {who} scores {scores}."]
    most = "up to " if len(federated) > 1 else ""
    cost = f"federating costs {most}{loss.points} of {QUALITY}{loss.doubt}: {weakest.name} scores {scores}."
    return [cost, *_remedy(report, central, federated, loss)]


def _remedy(report: Report, central: Variant, federated: list[Variant], loss: Difference) -> list[str]:
    """Only a variant on the same clients wins anything back: nobody can choose who holds which rows."""
    weakest = federated[-1]
    best = next(v for v in federated if v.settings["partition"] == weakest.settings["partition"])
    if best is weakest:
        return _with_other_clients(report, federated[0]) if len(federated) > 1 else _against_alone(report, weakest)
    gain = difference(report, best, weakest, METRIC)
    if gain.sign <= 0:
        return ["no other variant on the same clients wins any of it back."]
    change = contrast(best, weakest)
    how = f", with {change}," if change else ""
    if difference(report, central, best, METRIC).sign <= 0:
        amount = "all of it"
    else:
        amount = f"{100 * min(gain.mean, loss.mean):.1f} of those points"
    return [f"on the same clients, {best.name}{how} wins back {amount} and scores {_score(report, best)}{gain.doubt}."]


def _with_other_clients(report: Report, best: Variant) -> list[str]:
    return [f"with the rows dealt to clients in another way, {best.name} scores {_score(report, best)}."]


def _against_alone(report: Report, federated: Variant) -> list[str]:
    same = [v for v in report.ranked("alone") if v.settings["partition"] == federated.settings["partition"]]
    return [f"clients that each train alone score {_score(report, v)} on the same test rows." for v in same[:1]]


def best_variant(report: Report) -> list[str]:
    """For any results at all: those without both a central and a federated model end here."""
    best, *others = report.ranked(*TRAINED) or report.select()
    others = _comparable(report, best, others)
    if not others:
        return [f"the {QUALITY} of {best.name} is {_score(report, best)}.", _missing(report)]
    lead = difference(report, best, others[0], METRIC)
    place = f"{lead.points} ahead of {others[0].name}{lead.doubt}" if lead.sign > 0 else f"level with {others[0].name}"
    return [f"the best {QUALITY} is {_score(report, best)}, from {best.name}, {place}.", _missing(report)]


def _missing(report: Report) -> str:
    lacking = [word for role, word in ROLES.items() if not report.select(roles=[role])]
    if not lacking:
        return "the central and federated results share no data and seed, so the cost of federating is unknown."
    return f"no {' or '.join(lacking)} model has results, so the cost of federating is unknown."


def _comparable(report: Report, variant: Variant, others: list[Variant]) -> list[Variant]:
    """Those that were scored on the same data and classes, in at least one of the same seeds."""
    return [
        other
        for other in others
        if (other.card["digest"], other.classes) == (variant.card["digest"], variant.classes)
        and not math.isnan(difference(report, variant, other, METRIC).mean)
    ]


def _score(report: Report, variant: Variant) -> str:
    return f"{100 * report.number(variant.name, METRIC).mean:.1f}"
