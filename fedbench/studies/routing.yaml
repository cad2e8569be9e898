name: routing
title: Feature skew against network cost in in-network federation
paper: routing
data:
  source: cicids2017
  task: binary
  train_on: normal
  identifiers: keep_ports
  duplicates: keep
  log: false
  scaling: min_max
  pca: 0.974
partition: {kind: least_delay}
model: {kind: autoencoder, hidden: [32, 8, 32]}
decision: {false_alarm_budget: 0.01}
rounds: 50
seeds: [0, 1, 2, 3, 4]

variants:
  conventional: {partition: {kind: conventional}}
  cut_0: {partition: {kind: least_delay, cut: 0}}
  cut_20: {partition: {kind: least_delay, cut: 0.2}}
  cut_40: {partition: {kind: least_delay, cut: 0.4}}
  cut_60: {partition: {kind: least_delay, cut: 0.6}}
  cut_80: {partition: {kind: least_delay, cut: 0.8}}
  # Beyond the paper.
  least_cost_10: {partition: {kind: least_cost, skew: 0.1}}
  least_cost_20: {partition: {kind: least_cost, skew: 0.2}}
  least_cost_40: {partition: {kind: least_cost, skew: 0.4}}
  least_cost_60: {partition: {kind: least_cost, skew: 0.6}}
  central: {strategy: {kind: central}}
  majority: {model: {kind: majority}, strategy: {kind: central}}

claims:
  - says: Fully connected routing has a JSD below 0.01
    terms:
      - [1, cut_0, all, jsd]
    below: 0.01
  - says: Cutting 40% of the links raises JSD
    terms:
      - [1, cut_40, all, jsd]
      - [-1, cut_0, all, jsd]
    above: 0
  - says: Cutting 80% raises it further
    terms:
      - [1, cut_80, all, jsd]
      - [-1, cut_40, all, jsd]
    above: 0
  - says: Conventional routing is more skewed than the 80% cut
    terms:
      - [1, conventional, all, jsd]
      - [-1, cut_80, all, jsd]
    above: 0
  - says: Removing skew improves the detector's AUC
    terms:
      - [1, cut_0, all, auc]
      - [-1, conventional, all, auc]
    above: 0
