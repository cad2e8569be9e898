# The page of every study. A block with nothing to show yields nothing, and nor does a section of such blocks.
- kind: section
  title: Summary
  blocks: [{kind: overview}, {kind: gap}, {kind: verdicts}, {kind: failures}]
- kind: section
  title: Comparison
  blocks:
    - kind: table
      name: comparison
      caption: Results on test rows.
      columns: [accuracy, balanced_accuracy, macro_f1, auc, false_alarm_rate, miss_rate, ece]
    - {kind: ranking, name: comparison, metrics: [accuracy, macro_f1]}
- kind: section
  title: The paper's tables and figures
  blocks: [{kind: paper}]
- kind: section
  title: Classes
  blocks:
    - {kind: by_class, name: class_f1, metric: f1}
    - {kind: by_class, name: class_recall, metric: recall, folded: true}
    - {kind: confusion, name: confusion}
    - {kind: roc, name: roc}
- kind: section
  title: Clients
  blocks:
    - {kind: client_spread, name: client_spread, metric: accuracy}
    - {kind: by_client, name: client_accuracy, metric: accuracy}
    - {kind: class_mix, name: class_mix}
- kind: section
  title: Rounds
  blocks:
    - {kind: curves, name: rounds, metrics: [accuracy, log_loss]}
- kind: section
  title: Traffic and time
  blocks:
    - {kind: clock}
    - kind: table
      name: traffic
      caption: Traffic and virtual time over all rounds.
      ways: [federated]
      columns: [accuracy, bytes_up, bytes_down, bytes_total, time]
    - kind: table
      name: target
      caption: What it took to reach the target.
      ways: [federated]
      columns: [accuracy, reached, rounds_to_target, time_to_target, bytes_to_target]
    - {kind: arrivals, name: arrivals}
    - kind: table
      name: timings
      caption: Measured times of one run, on one thread.
      columns: [train_seconds, train_cpu_seconds, inference_ms_per_row]
      note: A training that came from the cache keeps the times of the run that made it.
- kind: section
  title: Data and settings
  blocks: [{kind: preparation}, {kind: settings}]
