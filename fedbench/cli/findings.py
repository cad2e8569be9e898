"""What `audit` and `data` print."""

import json
from typing import Any

from fedbench.cli.terminal import console
from fedbench.data.catalogue import Holding


def show_audit(found: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print(json.dumps(found, indent=1))
        return
    out, labelled = console(), sum(found["classes"].values())
    sections = {
        f"{found['data']}: {found['rows']:,} rows, labelled by '{found['label']}'": found["notes"],
        "Classes": [
            f"{count:>10,} {count / labelled:>6.1%}  {name}{' (normal)' if name in found['normal'] else ''}"
            for name, count in found["classes"].items()
        ],
        "Repetition": [
            f"{found['duplicate_rows']:,} rows repeat an earlier one; "
            f"{found['repeated_rows']:,} without the dropped columns.",
            f"{found['test_rows_with_twin']:.1%} of a random split's test rows have a duplicate in training.",
            f"{found['conflicting_rows']:,} rows have conflicting labels; "
            f"the accuracy ceiling is {found['accuracy_ceiling']:.2%}.",
        ],
        "Dropped columns (data.keep overrules)": [f"{name}: {why}" for name, why in found["dropped"].items()]
        or ["None."],
        "Warnings": found["warnings"] or ["None."],
    }
    for heading, lines in sections.items():
        out.print(heading, style="bold", soft_wrap=True)
        out.print("".join(f"  {line}\n" for line in lines), soft_wrap=True)


def show_holdings(holdings: list[Holding]) -> None:
    out = console()
    for holding in holdings:
        layout = holding.layout
        state = "synthetic data" if holding.synthetic else "found" if holding.digests else "not found"
        out.print(f"{layout.name}: {state} in {holding.folder}", style="bold", soft_wrap=True)
        lines = [layout.title, f"Source: {layout.origin}", f"Licence: {layout.licence}"]
        if layout.layout_only:
            lines.append("Its reader was checked on the layout only, not on rows to train on.")
        if layout.official_digest:
            matches = "matched" if layout.official_digest in holding.digests.values() else "not matched"
            lines.append(f"Official SHA-256, {matches}: {layout.official_digest}")
        lines += [f"{digest}  {name}" for name, digest in holding.digests.items()]
        out.print("".join(f"  {line}\n" for line in lines), soft_wrap=True)
    out.print("Licence terms are second-hand: check with each publisher.")
