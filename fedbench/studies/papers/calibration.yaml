# calibration.csv holds the paper's values, by its table numbers, in the names of results.csv.
# Table 8's Platt rows are set beside the global calibrator for all rows, and beside one for each domain otherwise.
# The distances under Table 6 are from the text beside it.
# Table 4's zeros for C5, which has no anomalies there, are undefined values and are left out.
citation: >-
  Robalino-Díaz, Cabrera-Andrade, Luján-Mora and Villegas-Ch (2026), "Structural impact of non-IID heterogeneity on
  federated behavioral anomaly detection in IoT and IoMT systems".

sources:
  edge: edge_iiotset
  telemetry: ton_iot_telemetry
  network: ton_iot_network
  linux: ton_iot_linux
  windows: ton_iot_windows
  patients: iomt_alerts

limits:
  - >-
    No optimiser is named, and the paper says that it used no adaptive schedule. We inferred ours, which gives weight
    shifts like its own and its collapse. So fedavg shows that a collapse is possible, and the controls test whether
    skew alone forces one.
  - >-
    The medical data is described as locally curated. We take it to be a public Kaggle file with the same size, column
    names and share of anomalies (0.951).
  - >-
    A fifth of Table 1's 71,980 traces is 14,396, yet Table 4 tests on 22,698. Every result depends on Table 4, so our
    sites are capped at five times its sizes. For Table 1's reading of C1 to C4, set data.sites.edge.window=500.
  - The shares of anomalies at its IoT clients are not those of the public files. Table 4 shows both.
  - >-
    One of its features, the share of anomalous events in a trace, gives the label away, so we leave it out. We also
    leave out its categorical codes, which it does not specify.
  - It has one seed, does not say which rows it calibrated on, and no single calibrator can give all of its Table 8.
  - >-
    An alarm for every patient already scores F1 0.975, as do its central and its repaired models, and Platt scaling
    takes its IoMT balanced accuracy down from 0.645 to 0.607. Read each F1 against majority and balanced accuracy.
  - >-
    Patients have no TCP flags, so the weight that it finds on them comes from filling absent columns with zeros.
    Table 7 and Figure 8 mark such features.

blocks:
  - {kind: client_volumes, name: paper_table_1, caption: "Table 1: Each client's events and traces.", published: 1}
  - {kind: concentration, name: paper_figure_3, title: Figure 3.}
  - kind: table
    name: paper_table_2
    caption: "Table 2: Central against federated training, on all test rows."
    published: 2
    variants: &pair [central, fedavg]
    columns: [precision, recall, recall_late_mean, f1, balanced_accuracy, auc]
  - kind: table
    name: paper_table_3
    caption: "Table 3: Confusion counts."
    published: 3
    variants: *pair
    columns: [tn, fp, fn, tp]
  - {kind: ranking_curves, name: paper_figure_4, title: Figure 4., variants: *pair}
  - kind: pair_table
    name: paper_table_4
    caption: "Table 4: Results by client and domain, after the last round."
    published: 4
    variants: *pair
    scopes: ["client:", "domain:"]
    metrics: [f1, balanced_accuracy, recall]
  - {kind: client_change, name: paper_figure_5, title: Figure 5., variants: *pair, metric: recall, published: 4}
  - kind: round_table
    name: paper_table_5
    caption: "Table 5: FedAvg round by round."
    published: 5
    variant: fedavg
    metrics: [f1, balanced_accuracy, recall, weight_shift]
  - kind: round_seeds
    name: paper_figure_6
    title: Figure 6.
    published: 5
    variant: fedavg
    metrics: [f1, balanced_accuracy, recall, weight_shift]
  - kind: scope_table
    name: paper_table_6
    caption: "Table 6: Calibration."
    published: 6
    variants: *pair
    scopes: [all, "domain:"]
    columns: [rows, anomaly_share, brier, brier_late_mean, ece, ece_late_mean]
  - kind: model_distance
    name: model_distance
    caption: "Table 6, continued: The distance between the two models."
    published: 6
    variants: *pair
  - {kind: score_histograms, name: paper_figure_7, title: Figure 7., variants: *pair}
  - {kind: attribution, name: paper_table_7, title: Table 7., published: 7}
  - {kind: attribution_shift, name: paper_figure_8, title: Figure 8.}
  - kind: scope_table
    name: paper_table_8
    caption: "Table 8: FedAvg before and after Platt scaling, at a threshold of 0.5."
    published: 8
    variants: [fedavg, fedavg_platt, fedavg_platt_domain]
    scopes: [all, "domain:"]
    columns: [precision, recall, f1, macro_f1, balanced_accuracy, auc, brier, ece]
    note: The paper's Platt rows stand under the global calibrator for all rows, and under one for each domain otherwise.
  - {kind: reliability, name: reliability, variants: &repaired [central, fedavg, fedavg_platt, fedavg_platt_domain]}
  - {kind: threshold_sweep, name: threshold_sweep, variants: *repaired}
  - kind: scope_table
    name: controls
    caption: "Controls that the paper lacks: what it takes for recall to collapse."
    variants: [central, fedavg, fedprox, fedavg_small_step, fedavg_iid, fedavg_mean_fill]
    scopes: ["domain:"]
    columns: [recall_late_mean, recall_late_std, balanced_accuracy, auc, brier_late_mean, ece_late_mean]
