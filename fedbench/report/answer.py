"""A study's answer in a sentence or two. The report, the terminal and MLflow all give this one."""

from fedbench.report.audit import doubts
from fedbench.report.context import Report, Variant
from fedbench.report.findings.baseline import gain_over_baseline
from fedbench.report.findings.claims import claims_held, claims_of_paper
from fedbench.report.findings.federating import best_variant, cost_of_federating
from fedbench.report.findings.privacy import cost_of_privacy
from fedbench.report.findings.robustness import best_defence
from fedbench.report.findings.sites import worth_to_sites
from fedbench.report.findings.sweep import effect_of_sweep
from fedbench.report.findings.tuning import gain_of_tuning
from fedbench.report.findings.unseen import caught_unseen
from fedbench.report.parts import capitalised, plain, plural
from fedbench.results.results import Results

# The first that has something to say is the answer, so the narrower questions come first.
FINDINGS = (
    gain_of_tuning,
    claims_of_paper,
    caught_unseen,
    worth_to_sites,
    cost_of_privacy,
    claims_held,
    best_defence,
    effect_of_sweep,
    gain_over_baseline,
    cost_of_federating,
    best_variant,
)


def answer(results: Results) -> str:
    """One line of plain text. It holds users' names, so whoever shows it must escape it."""
    return answer_from(Report(results))


def answer_from(report: Report) -> str:
    if not report.select():
        return "Every run failed, so there is no answer."
    first, *rest = next(filter(None, (finding(report) for finding in FINDINGS)))
    return plain(" ".join([f"{_grounds(report)}, {first}", *map(capitalised, rest)]))


def _grounds(report: Report) -> str:
    """What the answer rests on. It travels with the answer, which is often read alone."""
    cautions = []
    if len(report.seeds) == 1:
        cautions.append("one seed, so differences may be chance")
    if failed := len(report.results.failures):
        cautions.append(f"{failed:,} of {plural(len(report.variants) * len(report.seeds), 'run')} failed")
    if all(_is_guessing(report, variant) for variant in report.select()):
        cautions.append("no model does better than a guess")
    if any(variant.attacked for variant in report.select()) and not best_defence(report):  # which says so itself
        cautions.append("some clients were hostile")
    if doubts(report):
        cautions.append("see the warnings about the data")
    data = report.data_name
    if report.synthetic:
        cards = [variant.card for variant in report.variants.values()]
        real = any(not card["synthetic"] or any(s["status"] == "real" for s in card["sites"]) for card in cards)
        data = "partly synthetic data" if real else "synthetic data"
    return f"On {data} ({'; '.join(cautions)})" if cautions else f"On {data}"


def _is_guessing(report: Report, variant: Variant) -> bool:
    return report.number(variant.name, "balanced_accuracy").mean <= 1 / len(variant.classes)
