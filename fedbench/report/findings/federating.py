"""What federating loses against the best central model, and what wins it back."""

import math

from fedbench.report.context import TRAINED, Report, Role, Variant
from fedbench.report.descriptions import contrast, model_of
from fedbench.report.differences import Difference, difference
from fedbench.report.families import has_privacy
from fedbench.report.parts import joined, listed

METRIC = "macro_f1"  # accuracy would hide the rare attacks
QUALITY = "detection quality (macro-F1, out of 100)"
SKEWED = 0.1  # bits between a client's mix of classes and everyone's
ROLES: dict[Role, str] = {"pooled": "central", "federated": "federated"}


def cost_of_federating(report: Report) -> list[str]:
    for central in report.ranked("pooled"):
        if federated := comparable(report, central, report.ranked("federated")):
            return _against(report, central, _plainest(federated))
    return []


def _plainest(federated: list[Variant]) -> list[Variant]:
    """What attacks or privacy cost is not federating's doing, nor is what a personal model forgets of other sites."""
    for is_apart in (_is_attacked, _is_private, _is_personal):
        federated = [variant for variant in federated if not is_apart(variant)] or federated
    return federated


def _subject(variant: Variant) -> str:
    extras = {"hostile clients": _is_attacked, "privacy": _is_private, "personal models": _is_personal}
    held = [words for words, has in extras.items() if has(variant)]
    return f"federating with {joined(held)}" if held else "federating"


def _against(report: Report, central: Variant, federated: list[Variant]) -> list[str]:
    weakest = federated[-1]
    loss = difference(report, central, weakest, METRIC)
    subject = _subject(weakest)
    scores = f"{_named(weakest)} scores {_score(report, weakest)}, against {_centrally(report, central, weakest)}"
    if loss.sign <= 0:
        return [f"{subject} shows no loss of {QUALITY}: {'at worst, ' if len(federated) > 1 else ''}{scores}."]
    amount = f"{'up to ' if len(federated) > 1 else ''}{loss.points} of {QUALITY}"
    where = " where the clients' classes differ" if report.number(weakest.name, "label_jsd").mean > SKEWED else ""
    # Against another model, some of the gap is that model's doing.
    verb = "costs" if _same_model(central, weakest) else "trails the best central model by"
    return [f"{subject} {verb} {amount}{where}{loss.doubt}: {scores}.", *_remedy(report, central, federated, loss)]


def _centrally(report: Report, best: Variant, federated: Variant) -> str:
    """The score of the same model trained centrally, if there is one, and of the best central model."""
    same = [each for each in comparable(report, federated, report.ranked("pooled")) if _same_model(each, federated)]
    scores = [f"{_score(report, each)} when trained centrally ({each.label})" for each in same[:1]]
    if not _same_model(best, federated):
        scores.append(f"{_score(report, best)} for {_named(best)}")
    return " and ".join(scores)


def _same_model(one: Variant, other: Variant) -> bool:
    return bool(one.settings["model"] == other.settings["model"])


def _remedy(report: Report, central: Variant, federated: list[Variant], loss: Difference) -> list[str]:
    """Only a variant on the same clients wins anything back: nobody can choose who holds which rows."""
    weakest = federated[-1]
    best = next(v for v in federated if _same_clients(v, weakest))
    if best is weakest and federated[0].settings["partition"] != weakest.settings["partition"]:
        return _with_other_clients(report, federated[0])
    if best is weakest:
        return _against_alone(report, weakest)
    if difference(report, best, weakest, METRIC).sign <= 0:
        return ["no other variant on the same clients wins any of it back."]
    sentences = [f"on the same clients, {_won_back(report, central, best, weakest, loss)}."]
    # Not everyone is free to change the model.
    kept = next(v for v in federated if _same_clients(v, weakest) and _same_model(v, weakest))
    if kept is not best and difference(report, kept, weakest, METRIC).sign > 0:
        sentences.append(f"with the same model, {_won_back(report, central, kept, weakest, loss)}.")
    return sentences


def _won_back(report: Report, central: Variant, better: Variant, weakest: Variant, loss: Difference) -> str:
    gain, change = difference(report, better, weakest, METRIC), contrast(better, weakest)
    how = f"using {change} ({better.label})" if change else better.label
    if difference(report, central, better, METRIC).sign <= 0:
        amount = "all of it"
    else:
        amount = f"{100 * min(gain.mean, loss.mean):.1f} of those points"
    return f"{how} wins back {amount} and scores {_score(report, better)}{gain.doubt}"


def _same_clients(one: Variant, other: Variant) -> bool:
    """They hold the same rows, and make the same attack."""
    sections = ["partition", "poison"] if one.attacked and other.attacked else ["partition"]
    same = all(one.settings[section] == other.settings[section] for section in sections)
    return same and one.attacked == other.attacked and one.is_like(other)


def _with_other_clients(report: Report, best: Variant) -> list[str]:
    return [f"with the rows dealt to clients in another way, {best.label} scores {_score(report, best)}."]


def _against_alone(report: Report, federated: Variant) -> list[str]:
    same = [v for v in report.ranked("alone") if _same_clients(v, federated)]
    return [f"clients that each train alone score {_score(report, v)} on the same test rows." for v in same[:1]]


def best_variant(report: Report) -> list[str]:
    """For any results at all: those without both a central and a federated model end here."""
    best, *others = report.ranked(*TRAINED) or report.select()
    if any(other.test_rows != best.test_rows for other in others):
        apart = f"{listed([other.label for other in others if other.test_rows != best.test_rows], 3)}"
        own = f"the {QUALITY} of {best.label} is {_score(report, best)}"
        return [f"{own}, which says nothing against {apart}, scored on other rows.", _missing(report)]
    others = comparable(report, best, others)
    if not others:
        return [f"the {QUALITY} of {best.label} is {_score(report, best)}.", _missing(report)]
    lead = difference(report, best, others[0], METRIC)
    place = (
        f"{lead.points} ahead of {others[0].label}{lead.doubt}" if lead.sign > 0 else f"level with {others[0].label}"
    )
    return [f"the best {QUALITY} is {_score(report, best)}, from {best.label}, {place}.", _missing(report)]


def _missing(report: Report) -> str:
    lacking = [word for role, word in ROLES.items() if not report.select(roles=[role])]
    if not lacking:
        return "the central and federated results share no data and seed, so the cost of federating is unknown."
    return f"no {' or '.join(lacking)} model has results, so the cost of federating is unknown."


def comparable(report: Report, variant: Variant, others: list[Variant]) -> list[Variant]:
    """Those that were scored on the same rows and classes, at the same swept values, in at least one of its seeds."""
    return [other for other in on_same_rows(report, variant, others) if other.shares_place(variant)]


def on_same_rows(report: Report, variant: Variant, others: list[Variant]) -> list[Variant]:
    same = (other for other in others if other.test_rows == variant.test_rows)
    return [other for other in same if not math.isnan(difference(report, variant, other, METRIC).mean)]


def _is_private(variant: Variant) -> bool:
    return variant.reads("privacy") and has_privacy(variant, "epsilon", "clip")


def _is_attacked(variant: Variant) -> bool:
    return variant.attacked


def _is_personal(variant: Variant) -> bool:
    return variant.model_per_site


def _named(variant: Variant) -> str:
    return f"{model_of(variant)} ({variant.label})"


def _score(report: Report, variant: Variant) -> str:
    return f"{100 * report.number(variant.name, METRIC).mean:.1f}"
