"""What a run measures beyond its predictions: membership, skew, attacks, labels, thresholds and attribution."""

import numpy as np
import pandas as pd

from fedbench.core.seeds import generator, random_state
from fedbench.data.prepare import Prepared
from fedbench.data.split import TEST
from fedbench.data.traces import COUNT
from fedbench.evaluation.attribution import Attribution, is_linear, shap_values
from fedbench.evaluation.decision import in_scope
from fedbench.evaluation.membership import confidence, membership
from fedbench.evaluation.metrics import ratio
from fedbench.evaluation.skew import feature_jsd, label_jsd
from fedbench.federation.training import Training
from fedbench.results.run_folder import Scored
from fedbench.runs.attacked import measure_attack
from fedbench.runs.by_site import add_site_results
from fedbench.runs.deciding import whose
from fedbench.runs.expand import Run
from fedbench.runs.labels import add_label_check
from fedbench.simulation.hostile import hostile_sites
from fedbench.study.layers import Header
from fedbench.study.settings import has_real_sites

MEMBERS = 20_000  # the most training rows that the membership audit scores


def analyse(run: Run, data: Prepared, training: Training, scored: Scored, header: Header) -> None:
    _membership(run, data, scored)
    if not run.settings.facts.pooled:
        _skew(run, data, scored)
    measure_attack(run, data, scored)
    if training.label_counts:
        add_label_check(run, data, training.label_counts, scored)
    if run.settings.decision.sets_alarms:
        _thresholds(run, data, scored)
    if data.card.timed and data.classes.normal and not run.settings.data.test:
        _by_the_day(run, data, scored)
    if has_real_sites(run.settings.partition) and data.classes.normal:
        add_site_results(run, data, scored)
    if header.attribution and run.variant in header.attribution.variants:
        _attribution(run, data, scored, header.attribution)


def _membership(run: Run, data: Prepared, scored: Scored) -> None:
    """A class with no training rows has no members, so its test rows would only flatter the attack.

    Hostile clients' rows are left out on both sides, since the model did not learn them as they are.
    """
    honest = ~np.isin(run.partition.client, hostile_sites(run.settings, data, run.partition, run.seed))
    if not honest[data.train].any():
        return
    rng, y = generator(run.seed, "membership"), data.y[data.test]
    rows = np.sort(rng.permutation(np.flatnonzero(honest[data.train]))[:MEMBERS])
    members = confidence(scored.detector.score(data.x[rows], whose(run, data).iloc[rows]).logits, data.y[rows])
    comparable = np.isin(y, data.y[data.train][honest[data.train]]) & honest[data.test]
    scored.add({"all": membership(members, confidence(scored.scores.logits[comparable], y[comparable]))})


def _skew(run: Run, data: Prepared, scored: Scored) -> None:
    client, names = run.partition.client[data.train], run.partition.names
    features = feature_jsd(np.asarray(data.x[data.train]), client, len(names))
    by_client = pd.DataFrame({"jsd": features.mean(1), "label_jsd": label_jsd(data.y[data.train], client, len(names))})
    scored.add({"all": by_client.mean().to_dict() | run.partition.metrics})
    scored.add(by_client.set_axis([f"client:{name}" for name in names]).to_dict("index"))
    cells = pd.MultiIndex.from_product([names, data.encoder.names], names=["client", "feature"])
    scored.tables.update(run.partition.tables, skew=pd.DataFrame({"jsd": features.ravel()}, cells).reset_index())


def _thresholds(run: Run, data: Prepared, scored: Scored) -> None:
    """Each threshold, with the false alarms that it gave on validation rows and then on test rows."""
    detector, who = scored.detector, whose(run, data)
    shared = len(detector.deciders) == 1
    found = dict(detector.deciders[0].thresholds) if shared else {}
    for k, name in enumerate(detector.clients):
        own = detector.deciders[0 if shared else k].thresholds
        if not shared or run.settings.decision.alarm_groups == "client":
            found[f"client:{name}"] = own.get(f"client:{name}", own["all"])
    parts = {
        "validation": (data.validation, detector.score(data.x[data.validation], who.iloc[data.validation])),
        "test": (data.test, scored.scores),
    }
    rows = []
    for scope, threshold in found.items():
        row = {"scope": scope, "threshold": threshold, "budget": run.settings.decision.false_alarm_budget}
        for part, (span, scores) in parts.items():
            normal = data.y[span] < data.classes.normal
            if scope.startswith("class:"):
                alarm = scores.predicted == data.classes.names.index(scope.removeprefix("class:"))
            else:
                normal &= in_scope(scope, who.iloc[span])
                alarm = scores.predicted >= data.classes.normal
            row[f"{part}_normal_rows"] = normal.sum()
            row[f"{part}_false_alarm_rate"] = float(ratio((alarm & normal).sum(), normal.sum()))
        rows.append(row)
    scored.tables["thresholds"] = pd.DataFrame(rows)
    scored.add({scope: {"threshold": threshold} for scope, threshold in found.items()})


def _by_the_day(run: Run, data: Prepared, scored: Scored) -> None:
    """Each client's test rows stand for their share of the days that all its rows span."""
    rows = pd.DataFrame(
        {"time": data.meta["time"].to_numpy(), "test": data.meta["part"].to_numpy() == TEST, "false": False}
    )
    rows["partial"] = data.meta["partial"].to_numpy() if "partial" in data.meta else False
    normal = data.classes.normal
    rows.loc[rows["test"], "false"] = (data.y[data.test] < normal) & (scored.scores.predicted >= normal)
    for k, own in rows.groupby(run.partition.client):
        own = own[own["test"]] if run.settings.data.split == "time" else own
        days = (own["time"].max() - own["time"].min()) / 86_400 * own["test"].mean()
        if days > 0 and not own["partial"].any():
            scored.add(
                {f"client:{run.partition.names[k]}": {"days": days, "false_alarms_per_day": own["false"].sum() / days}}
            )


def _attribution(run: Run, data: Prepared, scored: Scored, settings: Attribution) -> None:
    (predictor,), y = scored.detector.predictors, data.y[data.test]
    chosen = in_scope(settings.scope, whose(run, data).iloc[data.test]) & (y >= data.classes.normal)
    rows = generator(run.seed, "attribution").permutation(np.flatnonzero(chosen))
    if not len(rows):
        return
    rows = rows if is_linear(predictor) else rows[: settings.rows]
    values = shap_values(
        predictor, data.x[data.test][rows], y[rows], data.x[data.train], random_state(run.seed, "shap")
    )
    table = {"feature": data.encoder.names, "mean_abs_shap": np.abs(values).mean(0)}
    scored.tables["attribution"] = pd.DataFrame(table).assign(absent=_absent(data, settings.scope))


def _absent(data: Prepared, scope: str) -> list[bool]:
    """Whether the scope's sites lack each feature's column, so that its values there are only the filling."""
    sites = [s for s in data.card.sites if scope in (f"domain:{s.domain}", *(f"client:{c}" for c in s.clients))]
    held = {column.casefold() for site in sites for column in site.columns}
    known = bool(sites) and not data.encoder.components
    return [known and name.rpartition("__")[0].casefold() not in held and name != COUNT for name in data.encoder.names]
