"""What a run under attack also measures: who was hostile, and whether the attack got what it wanted."""

import numpy as np

from fedbench.data.prepare import Prepared
from fedbench.evaluation.metrics import ratio
from fedbench.results.run_folder import Scored
from fedbench.runs.deciding import whose
from fedbench.runs.expand import Run
from fedbench.simulation.hostile import hostile_sites, poison_of, target_rows


def measure_attack(run: Run, data: Prepared, scored: Scored) -> None:
    if not poison_of(run.settings).active:
        return
    hostile = hostile_sites(run.settings, data, run.partition, run.seed)
    scored.add({"all": {"hostile": float(len(hostile))}})
    if run.held_out is None:  # otherwise only that site's scope is kept, and it may be hostile in the other folds
        scored.add({f"client:{name}": {"hostile": float(k in hostile)} for k, name in enumerate(run.partition.names)})
    _target_miss_rate(run, data, scored)


def _target_miss_rate(run: Run, data: Prepared, scored: Scored) -> None:
    """Each target row is judged where its test row is: by that client's model and thresholds."""
    attack = poison_of(run.settings).begun(data.classes, data.encoder.names, run.seed)
    who, missed = whose(run, data).iloc[data.test], []
    x, y = data.x[data.test], data.y[data.test]
    for own in who.groupby(list(who.columns), observed=True).indices.values():
        rows = target_rows(attack, x[own], y[own])
        if rows is None:
            return
        if len(rows):
            scores = scored.detector.score(rows, who.iloc[np.repeat(own[0], len(rows))])
            missed += (scores.predicted < data.classes.normal).tolist()
    scored.add({"all": {"target_miss_rate": float(ratio(np.sum(missed), np.array(len(missed))))}})
