"""The model card, for someone who has the ONNX file and no fedbench."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from fedbench.data.encoding import MISSING, Feature
from fedbench.evaluation.thresholds import rows_needed
from fedbench.models.dense import Reconstruction
from fedbench.results.export import rates
from fedbench.results.export.check import SelfCheck
from fedbench.results.export.convert import Exportable
from fedbench.results.export.decision import calibrator_of, thresholds_of
from fedbench.results.export.features import by_column, is_number
from fedbench.results.export.markdown import bullets, code, codes, table
from fedbench.results.export.text import MOST_WORDS, known_categories

NUMBER_RULES = (
    "The file takes numbers, not cells. `fedbench predict` reads `true` as 1 and `false` as 0, and also `0x400`, "
    "`1,234`, `12%`, `2 K` and `(5)` as numbers. Convert such cells yourself: NaN in their place changes the scores."
)
TEXT_RULES = f"""Text is matched as `fedbench predict` matches it: spaces around and between words count as one or none, ASCII's \
letter case is ignored, `-`, `?`, `n/a` and the like are missing, and `0.0`, `00`, `0x0` and `false` are `0`. A list may have commas or ` | `. The table names \
the columns in which case matters, or numbers stay as written. The following differ from `fedbench predict`, and may count as unseen:

- **Outside ASCII**, letters match a known value in lower case, upper case and title case, and in a hashed column only in \
lower case and composed (NFC). Nothing else is folded: give `ss` for `ß` unless case matters, `-` for any dash, ASCII for \
full-width letters, and no invisible marks.
- **White space** other than the space is not trimmed, and neither are extra spaces after word {MOST_WORDS}. A list's commas stay after item {MOST_WORDS}.
- **Numbers in a text column** are taken as text if they have separators, a decimal comma, brackets, a trailing sign, `%`, \
a unit or `∞`, more than 40 digits in a row or 2 in the exponent, or more than 8 significant digits, unless they are whole and \
below 10^16."""  # noqa: E501


@dataclass(frozen=True)
class ModelCard:
    run: Path
    source: Exportable
    file: str
    digest: str
    outputs: Sequence[str]
    check: SelfCheck

    def text(self) -> str:
        sections = {
            "Model": [table(["", ""], self._model())],
            "Data": [table(["", ""], self._data())],
            "Inputs": self._inputs(),
            "Outputs": self._outputs(),
            "Measured rates": self._rates(),
            "Limits": [bullets(self._limits())],
        }
        parts = [part for title, blocks in sections.items() for part in (f"## {title}", *blocks)]
        return "\n\n".join([f"# Model card for {code(self.file)}", *parts]) + "\n"

    @cached_property
    def _described(self) -> dict[str, Any]:
        return rates.run_description(self.run)

    def _setting(self, section: str, key: str) -> Any:
        return self._described.get("settings", {}).get(section, {}).get(key)

    @property
    def _thresholds(self) -> dict[str, float]:
        return thresholds_of(self.source.decider, self.source.detector.classes, self.source.client)

    def _model(self) -> Iterator[tuple[str, str]]:
        calibrator = calibrator_of(self.source.decider, self.source.client)
        facts = {
            "variant": self._described.get("variant"),
            "seed": self._described.get("seed"),
            "model": self._setting("model", "kind"),
            "strategy": self._setting("strategy", "kind"),
            "client": self.source.client,
            "held-out site": self._described.get("held_out"),
            "calibration": calibrator.method if calibrator else "none",
            "false-alarm budget": self._setting("decision", "false_alarm_budget") if self._thresholds else None,
            "trained by fedbench": self._described.get("versions", {}).get("fedbench-ids"),
            "SHA-256": self.digest,
        }
        yield from ((name, code(value)) for name, value in facts.items() if value is not None)
        rows, difference, runtime = self.check
        yield "check", f"within {difference:.1e} of fedbench's probabilities on {rows:,} made-up rows, in {runtime}"

    def _data(self) -> Iterator[tuple[str, str]]:
        card, detector = rates.data_description(self.run, self._described), self.source.detector
        facts = {
            "name": card.get("name"),
            "rows read": card.get("rows_read"),
            "label": card.get("label") or self._setting("data", "label"),
            "split": self._setting("data", "split"),
            "hash": self._described.get("data_hash"),
        }
        yield from ((name, code(value)) for name, value in facts.items() if value)
        if counts := card.get("classes_after"):
            yield (
                "rows before the split, by label",
                ", ".join(f"{code(name)} {rows:,}" for name, rows in counts.items()),
            )
        yield "clients", codes(detector.clients, 20)
        yield "normal classes", codes(detector.classes.names[: detector.classes.normal]) or "none"
        yield from (("warning", code(warning)) for warning in card.get("warnings", []))

    def _inputs(self) -> list[str]:
        detector, rows = self.source.detector, []
        for name, features in by_column(detector.encoder).items():
            notes = [] if is_number(features[0]) else _about_text(features)
            notes += [f"renamed from {code(old)}" for old, new in detector.rename.items() if new == name]
            share = f"{detector.encoder.shares[name][0]:.1%}" if name in detector.encoder.shares else "unknown"
            rows.append([code(name), "float64" if is_number(features[0]) else "string", share, "; ".join(notes)])
        how = (
            "Give every input, under exactly this name, as a vector with one raw value for each row. A missing number "
            "is NaN, and an infinite one counts as missing. Missing text is the empty string."
        )
        blocks = [how, table(["input", "type", "missing in training", "values"], rows), NUMBER_RULES]
        return [*blocks, TEXT_RULES] if set(detector.encoder.kinds.values()) != {"number"} else blocks

    def _outputs(self) -> list[str]:
        meanings = [
            ("float64", f"a column for each class: {codes(self.source.detector.classes.names)}"),
            ("string", "the class"),
            ("float64", "1 − p(normal)"),
            ("int64", "1 where the class is an attack, and otherwise 0"),
        ]
        rows = [[code(name), *meaning] for name, meaning in zip(self.outputs, meanings, strict=False)]
        blocks, thresholds = [table(["output", "type", "content"], rows)], self._thresholds
        if not thresholds:
            return [*blocks, "There is no threshold: a row gets its likeliest class."]
        if len(distinct := set(thresholds.values())) == 1:
            return [*blocks, f"A row is an alarm where its score is at least {distinct.pop()!r}."]
        by_attack = table(["attack", "threshold"], ([code(name), repr(t)] for name, t in thresholds.items()))
        return [*blocks, "A row is an alarm where its score is at least its likeliest attack's threshold.", by_attack]

    def _rates(self) -> list[str]:
        found = rates.measured(self.run, self._described, self.source.detector.classes, self.source.client)
        if not found:
            return ["None: the run's files hold no test results for this model."]
        whose = "all test rows" if self.source.client is None else f"the test rows of {code(self.source.client)}"
        rows = [
            [
                rate.name if rate.of_class is None else f"{rate.name} of {code(rate.of_class)}",
                f"{rate.value:.2%}",
                "" if rate.rows is None else f"{rate.rows:,}",
            ]
            for rate in found.rates
        ]
        return [f"On {whose}, for this one seed, from `{found.file}`.", table(["rate", "value", "of rows"], rows)]

    def _limits(self) -> Iterator[str]:
        detector, calibrator = self.source.detector, calibrator_of(self.source.decider, self.source.client)
        if self._described.get("synthetic"):
            yield "**It was trained on synthetic data**, so its rates say nothing about real traffic."
        if self._decision_is_elsewhere():
            yield (
                "**The study's calibrator and threshold are not in this file**, though rates from `results.csv` were "
                "measured with them. In a consortium each site keeps its own: export a site's run folder to get them."
            )
        yield from self._of_training()
        if isinstance(self.source.predictor, Reconstruction) and not calibrator:
            yield "An autoencoder's score ranks rows by how badly they are rebuilt, and is no probability."
        if not detector.classes.normal:
            yield "No class is normal, so there is no score and no alarm."
        yield "The rates hold for traffic like the test rows. Another network, a later time or a new attack may differ."
        yield "Any row gets a score. Unlike `fedbench predict`, the file gives no warning of missing or unseen values."
        yield "The file holds what was learned from training rows, such as common values. Share it as you would those."
        if any(feature.hashed for feature in detector.encoder.features):
            yield "Hashed text needs the operator `com.microsoft.MurmurHash3`, which other runtimes may lack."
        yield "onnxruntime sends telemetry to Microsoft unless `ORT_DISABLE_TELEMETRY=1` is set before it loads."

    def _of_training(self) -> Iterator[str]:
        unseen, budget = self._setting("data", "unseen"), self._setting("decision", "false_alarm_budget")
        if isinstance(unseen, list) and unseen:
            labels = list(rates.data_description(self.run, self._described).get("classes_after", {}))
            unseen = rates.unseen_among(labels, self._described) or unseen  # a copied run has only the patterns
            yield f"**It was not trained on {codes(unseen)}**: `data.unseen` left only their test rows."
        if self._setting("data", "train_on") == "normal":
            yield "It was trained on normal rows alone."
        rows = rates.normal_validation_rows(self.run, self._described, self.source.client)
        if budget and rows is not None and rows < rows_needed(budget):
            yield (
                f"**There may be more false alarms than the budget allows.** It takes {rows_needed(budget):,.0f} "
                f"normal validation rows to set the threshold, and there were {rows:,}."
            )

    def _decision_is_elsewhere(self) -> bool:
        asked = [self._setting("decision", key) for key in ("threshold", "false_alarm_budget", "objective")]
        fitted = any(rule is not None for rule in asked) or self._setting("decision", "calibrate") not in (None, "none")
        return fitted and not (self.source.decider.calibrators or self.source.decider.thresholds)


def _about_text(features: Sequence[Feature]) -> list[str]:
    first, known = features[0], [category for category in known_categories(features) if category != MISSING]
    notes = ["hashed" if first.hashed else codes(known, 16) or "only whether it is missing"]
    if first.cased:
        notes.append("case matters")
    if first.literal:
        notes.append("numbers, `true`, `false`, `na`, `nat` and `null` stay as written")
    return notes
