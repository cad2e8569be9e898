"""The quality gate: seeded results on synthetic data, held to committed values.

After a change that is meant to move them: `python -m benchmarks.quality`.
"""

import json
import tempfile
from pathlib import Path

import fedbench

EXPECTED = Path(__file__).with_name("quality.json")
OVERRIDES = {"rounds": 10, "seeds": [0], "variants.rf.model.trees": 30, "variants.lightgbm.model.trees": 20}
# Another processor rounds differently, which moves a few of the test rows across a boundary.
TOLERANCE = {"macro_f1": 0.015, "balanced_accuracy": 0.015, "weighted_recall": 0.01, "ece": 0.015}


def measure(out, only=()):
    overrides = {k: v for k, v in OVERRIDES.items() if not only or not k.startswith("variants")}
    results = fedbench.run("compare", overrides, only=only, out=out, jobs=1, fresh=True, track=False)
    assert not results.failures
    return results.table()[list(TOLERANCE)].round(4).to_dict("index")


def regressions(measured):
    expected = json.loads(EXPECTED.read_text())
    return [
        f"{variant}: {metric} is {value}, not within {TOLERANCE[metric]} of {expected[variant][metric]}"
        for variant, metrics in measured.items()
        for metric, value in metrics.items()
        if not abs(value - expected[variant][metric]) <= TOLERANCE[metric]
    ]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        EXPECTED.write_text(json.dumps(measure(scratch), indent=1) + "\n")
