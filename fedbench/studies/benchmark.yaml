name: benchmark
title: Every method, equally tuned, on six data sets
seeds: [0, 1, 2]
data: {max_rows: 30000}
datasets:
  # The first is tuned on. All seeds share its split, or its validation rows would be another seed's test rows.
  ton_iot_network: {split_seed: 0}
  wustl_ehms: {label: Attack Category}
  cicids2017: {}
  nf_bot_iot: {}
  kdd99: {}
  iot23: {}
sweep:
  partition:
    values: [{kind: iid}, {kind: dirichlet, alpha: 0.5}, {kind: dirichlet, alpha: 0.1}]
    names: [iid, a05, a01]

# The searched keys hold what `fedbench tune benchmark` found, to three digits. Its trials are in
# benchmarks/benchmark/searches.csv.
variants:
  majority: {strategy: {kind: central}, model: {kind: majority}}
  rf: {strategy: {kind: central}, model: {kind: random_forest, class_weight: balanced, min_leaf: 1}}
  lightgbm:
    strategy: {kind: central}
    model: {kind: lightgbm, class_weight: none, reg_lambda: 1.57, rate: 0.0391, leaves: 125}
  dnn:
    strategy: {kind: central, patience: 10}
    model: {kind: mlp, hidden: [256, 128, 64], l2: 2.17e-5, dropout: [0]}
    train: {epochs: 1, batch_size: 512, class_weight: none, lr: 0.000779}
  trees:
    strategy: {kind: histogram}
    model: {kind: boosted_trees, trees: 100, patience: 8, bins: 256, round_bins: 32, gradient_bits: 3,
            class_weight: sqrt, reg_lambda: 0.442, rate: 0.214, depth: 5}
  refit:
    strategy: {kind: fedavg}
    refit: {kind: head, penalty: 0.117}
    model: {l2: 3.18e-6, dropout: [0]}
    train: {class_weight: none, lr: 0.00122}
  fedavg:
    strategy: {kind: fedavg}
    model: {l2: 4.07e-5, dropout: [0]}
    train: {mu: 0, class_weight: none, lr: 0.00447}
  fedprox:
    strategy: {kind: fedavg}
    model: {l2: 0.0001, dropout: [0]}
    train: {mu: 0.01, class_weight: none, lr: 0.003}
  adjusted:
    strategy: {kind: fedavg}
    model: {l2: 7.98e-6, dropout: [0]}
    train: {logit_adjustment: 0.152, class_weight: none, lr: 0.00299}
  scaffold:
    strategy: {kind: scaffold}
    model: {l2: 0.000221, dropout: [0]}
    train: {optimizer: sgd, class_weight: none, lr: 0.105}
  fedavgm:
    strategy: {kind: fedavgm, momentum: 0.237}
    model: {l2: 4.73e-6, dropout: [0]}
    train: {class_weight: none, lr: 0.00227}
  fedadam:
    strategy: {kind: fedadam, lr: 0.0497}
    model: {l2: 6.51e-5, dropout: [0]}
    train: {class_weight: none, lr: 0.00403}
  fedasync:
    strategy: {kind: fedasync, mixing: 0.645}
    model: {l2: 4.07e-5, dropout: [0]}
    train: {class_weight: none, lr: 0.00447}
  fedbuff:
    strategy: {kind: fedbuff, buffer: 7}
    model: {l2: 2.96e-6, dropout: [0]}
    train: {class_weight: none, lr: 0.00116}
  finetune:
    strategy: {kind: fedavg}
    personal: {kind: finetune, epochs: 4}
    model: {l2: 5.91e-6, dropout: [0]}
    train: {class_weight: none, lr: 0.00214}
  fedper:
    strategy: {kind: fedavg}
    personal: {kind: fedper, layers: 2}
    model: {l2: 1.61e-6, dropout: [0]}
    train: {class_weight: none, lr: 0.00226}
  ditto:
    strategy: {kind: fedavg}
    personal: {kind: ditto, mu: 0.0657}
    model: {l2: 4.07e-5, dropout: [0]}
    train: {class_weight: none, lr: 0.00447}
  local: {strategy: {kind: local}, model: {l2: 0.00014, dropout: [0]}, train: {class_weight: none, lr: 0.0018}}

# Each search starts from `start`, and not from the values above, so that tuning again gives none a lead.
tune:
  trials: 16
  spaces:
    rf:  # a forest has no L2, and larger leaves regularise it instead
      model.class_weight: {choices: [none, balanced], start: balanced}
      model.min_leaf: {low: 1, high: 20, log: true, start: 1}
    lightgbm:
      model.class_weight: {choices: [none, balanced], start: none}
      model.reg_lambda: {low: 0.01, high: 100, log: true, start: 1}
      model.rate: {low: 0.03, high: 0.6, log: true, start: 0.1}
      model.leaves: {low: 8, high: 128, log: true, start: 31}
    trees:
      model.class_weight: {choices: [none, sqrt, balanced], start: none}
      model.reg_lambda: {low: 0.01, high: 100, log: true, start: 1}
      model.rate: {low: 0.03, high: 0.6, log: true, start: 0.3}
      model.depth: {low: 3, high: 7, start: 6}
    fedavg: &network
      train.class_weight: {choices: [none, balanced], start: none}
      model.l2: {low: 1.0e-6, high: 0.01, log: true, start: 1.0e-4}
      model.dropout: {choices: [[0], [0.25, 0.2]], start: [0]}
      train.lr: {low: 3.0e-4, high: 0.03, log: true, start: 0.003}
    dnn: {<<: *network, model.dropout: {choices: [[0], [0.25, 0.25, 0.25]], start: [0]}}
    refit: {<<: *network, refit.penalty: {low: 0.001, high: 10, log: true, start: 0.1}}
    fedprox: {<<: *network, train.mu: {low: 1.0e-4, high: 1, log: true, start: 0.01}}
    adjusted: {<<: *network, train.logit_adjustment: {low: 0.1, high: 1.5, start: 1}}
    scaffold: {<<: *network, train.lr: {low: 0.003, high: 0.3, log: true, start: 0.03}}
    fedavgm: {<<: *network, strategy.momentum: {low: 0.1, high: 0.95, start: 0.9}}
    fedadam: {<<: *network, strategy.lr: {low: 0.003, high: 0.3, log: true, start: 0.01}}
    fedasync: {<<: *network, strategy.mixing: {low: 0.1, high: 1, start: 1}}
    fedbuff: {<<: *network, strategy.buffer: {low: 2, high: 8, start: 3}}
    finetune: {<<: *network, personal.epochs: {low: 1, high: 20, log: true, start: 5}}
    fedper: {<<: *network, personal.layers: {choices: [1, 2], start: 1}}
    ditto: {<<: *network, personal.mu: {low: 0.001, high: 1, log: true, start: 0.1}}
    local: *network
