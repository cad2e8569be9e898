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

# The searched keys hold what `fedbench tune benchmark` found. benchmarks/benchmark/searches.csv has its trials.
variants:
  majority: {model: {kind: majority}, strategy: {kind: central}}
  rf: {model: {kind: random_forest}, strategy: {kind: central}}
  lightgbm: {model: {kind: lightgbm}, strategy: {kind: central}}
  dnn:
    model: {kind: mlp, hidden: [256, 128, 64]}
    train: {epochs: 1, batch_size: 512}
    strategy: {kind: central, patience: 10}
  trees: {model: {kind: boosted_trees, trees: 100, patience: 8, bins: 256, round_bins: 32, gradient_bits: 3}, strategy: {kind: histogram}}
  refit: {strategy: {kind: fedavg}, refit: {kind: head}}
  fedavg: {strategy: {kind: fedavg}, train: {mu: 0}}
  fedprox: {strategy: {kind: fedavg}, train: {mu: 0.01}}
  adjusted: {strategy: {kind: fedavg}, train: {logit_adjustment: 1}}
  scaffold: {strategy: {kind: scaffold}, train: {optimizer: sgd}}
  fedavgm: {strategy: {kind: fedavgm}}
  fedadam: {strategy: {kind: fedadam}}
  fedasync: {strategy: {kind: fedasync}}
  fedbuff: {strategy: {kind: fedbuff}}
  finetune: {strategy: {kind: fedavg}, personal: {kind: finetune}}
  fedper: {strategy: {kind: fedavg}, personal: {kind: fedper}}
  ditto: {strategy: {kind: fedavg}, personal: {kind: ditto}}
  local: {strategy: {kind: local}}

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
