name: sample
data: {label: attack, task: binary}
partition: {kind: iid, clients: 2}
model: {hidden: [4]}
rounds: 2
seeds: [0]
tune: {variant: network, trials: 2}
variants:
  network:
    train: {mu: 0.01}
    decision: {calibrate: platt, per: client, false_alarm_budget: 0.1}
  private: {client: {kind: "head.py:Head"}, trusted_rows: 5, decision: {calibrate: isotonic}}
  rf: {model: {kind: random_forest, trees: 2}, strategy: {kind: central}, decision: {calibrate: temperature}}
  dnn: {strategy: {kind: central}}
  trees: {model: {kind: boosted_trees, trees: 2, depth: 2}, strategy: {kind: histogram}}
  autoencoder:
    data: {train_on: normal, pca: 0.9}
    model: {kind: autoencoder}
    decision: {false_alarm_budget: 0.1}
claims:
  - {says: The forest beats chance, terms: [[1, rf, all, auc]], above: 0.5}
