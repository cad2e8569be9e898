"""Whether each real site should join, and the attacks behind that."""

from collections.abc import Iterator, Sequence

from fedbench.report.context import Report
from fedbench.report.parts import Cell, Number, Table, count, listed
from fedbench.report.registry import Parts, block
from fedbench.report.rivals import Choice, Rivals, rivals
from fedbench.report.site_attacks import AttackAtSite, attacks_at_sites, share_caught
from fedbench.report.site_lines import MOST_LINES, models, question
from fedbench.report.site_verdicts import WORTHWHILE, SiteVerdict, site_verdicts
from fedbench.report.tabulation import LONGEST_OPEN_TABLE, MOST_COLUMNS


@block
def site_answer(report: Report, name: str) -> Parts:
    among, verdicts = rivals(report), site_verdicts(report)
    if not (among and verdicts):
        return
    columns, cells = _filled([_verdict_row(each) for each in verdicts])
    note = " ".join(_rule(report, among)) if any(each.alone for each in verdicts) else ""
    yield Table(name, question(report, verdicts), columns, cells, note, folded=len(cells) > MOST_LINES)


def _filled(rows: Sequence[dict[str, Cell]]) -> tuple[list[str], list[list[Cell]]]:
    """The columns in which any row has something, and their cells."""
    columns = [column for column in max(rows, key=len) if any(str(row.get(column, "")) for row in rows)]
    return columns, [[row.get(column, "") for column in columns] for row in rows]


def _verdict_row(found: SiteVerdict) -> dict[str, Cell]:
    row: dict[str, Cell] = {"Site": found.site, "Verdict": found.verdict, "Gain (points)": found.gain}
    if found.federated and found.alone:
        row |= _side(found.federated, "Best federated", "Caught", "False alarms")
        row |= _side(found.alone, "Best alone", "Caught alone", "False alarms alone")
    return row | {"Why": found.why}


def _side(choice: Choice, *columns: str) -> dict[str, Cell]:
    shares = (Number(each.mean, style=each.style) for each in (choice.test.share_caught, choice.test.false_alarm_rate))
    return dict(zip(columns, (models(choice), *shares), strict=True))


def _rule(report: Report, among: Rivals) -> Iterator[str]:
    yield (
        "Validation rows choose a site's two models, and test rows compare them. Join: the gain is clearly above 0, "
        f"and was not bought with false alarms. No gain: it is clearly under {WORTHWHILE} points. The interval is "
        "Newcombe's, which takes rows as independent: attacks that come in bursts vary more."
    )
    if len(report.seeds) > 1:
        yield (
            "Each seed chooses for itself, so a cell may name several models. Seeds reuse rows, so they narrow no "
            "interval, and widen it where they disagree."
        )
    if among.apart:
        apart = listed([variant.label for variant in among.apart])
        yield f"Not compared, for having other rows, swept values or thresholds: {apart}."


@block
def new_attacks(report: Report, name: str) -> Parts:
    if among := rivals(report):
        found = [each for each in attacks_at_sites(report, among.federated[0]) if each.only_others_saw]
        note = "An attack that is in none of a site's test rows cannot add to its gain, though it may come later."
        yield from _attack_table(report, among, found, name, "Attacks that only other sites had seen.", note)


@block
def site_attacks(report: Report, name: str) -> Parts:
    if among := rivals(report):
        found = [each for each in attacks_at_sites(report, among.federated[0]) if each.tested]
        note = "An attack is caught if it raises any alarm. A share of a handful of rows says little."
        yield from _attack_table(report, among, found, name, "The share caught of each attack, at each site.", note)


def _attack_table(
    report: Report, among: Rivals, found: Sequence[AttackAtSite], name: str, caption: str, note: str
) -> Parts:
    rows = [_attack_row(report, among, each) for each in found]
    if len(report.seeds) > 1:
        note += " Rows are means over seeds."
    if rows:
        yield Table(name, caption, *_filled(rows), note, folded=len(rows) > LONGEST_OPEN_TABLE)


def _attack_row(report: Report, among: Rivals, found: AttackAtSite) -> dict[str, Cell]:
    row: dict[str, Cell] = {"Site": found.site, "Attack": found.attack}
    if among.federated[0].holds_sites_out:
        row["Rows at other sites"] = _rows(found.seen_elsewhere)
    else:
        row |= {"Training rows here": _rows(found.seen_here), "Training rows elsewhere": _rows(found.seen_elsewhere)}
    row["Test rows here"] = _rows(found.tested)
    for variant in [*among.alone, *among.federated][:MOST_COLUMNS]:
        row[f"Caught by {variant.label}"] = Number(share_caught(report, variant, found), style=".1%")
    return row


def _rows(mean: float) -> Number:
    """A row in one seed of five must not read as none."""
    return Number(mean, style=".1f") if 0 < mean < 1 else count(mean)
