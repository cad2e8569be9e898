name: compare
title: Federated against central training
partition: {kind: dirichlet, clients: 10, alpha: 0.1}
variants:
  majority: {model: {kind: majority}, strategy: {kind: central}}
  rf: {model: {kind: random_forest}, strategy: {kind: central}}
  lightgbm: {model: {kind: lightgbm}, strategy: {kind: central}}
  dnn:
    model: {kind: mlp, hidden: [256, 128, 64], dropout: [0.25, 0.25, 0.25], l2: [0, 0, 0]}
    train: {epochs: 1, batch_size: 512}
    strategy: {kind: central, patience: 10}
  fedavg_iid: {partition: {kind: iid}, train: {mu: 0}, strategy: {kind: fedavg}}
  fedavg_skewed: {partition: {kind: dirichlet}, train: {mu: 0}, strategy: {kind: fedavg}}
  refit_skewed:  # it goes on from fedavg_skewed's training
    partition: {kind: dirichlet}
    train: {mu: 0}
    strategy: {kind: fedavg}
    refit: {kind: head}
    # Only one shared mlp can be refitted, and not privately, whatever the other variants are changed to.
    model: {kind: mlp}
    client: {kind: default}
    personal: {kind: none}
    privacy: {epsilon: null, clip: null}
  fedprox_skewed: {partition: {kind: dirichlet}, train: {mu: 0.01}, strategy: {kind: fedavg}}
  local_skewed: {partition: {kind: dirichlet}, strategy: {kind: local}}
  trees_skewed: {partition: {kind: dirichlet}, model: {kind: boosted_trees}, strategy: {kind: histogram}}
  trees_tuned:  # one setting for all data sets: see docs/trees.md
    partition: {kind: dirichlet}
    model: {kind: boosted_trees, trees: 100, patience: 8, bins: 256, round_bins: 32, gradient_bits: 3}
    strategy: {kind: histogram}
    privacy: {epsilon: null, clip: null}  # trees have none
