name: sample-best
title: Tuning network
seeds: [0]
variants:
  default:
    model:
      kind: mlp
      hidden: [4]
      dropout: [0.25, 0.2]
      l2: [0.001, 0.0]
    train: {epochs: 5, batch_size: 128, optimizer: adam, lr: 0.001, lr_decay: 
        0.0, mu: 0.01, class_weight: balanced, logit_adjustment: 0.0, backend: 
        fused}
    strategy: {kind: fedavg}
    client: {kind: default}
    rounds: 2
    trusted_rows: 0
    compression: {kind: none}
    privacy: {epsilon: null, delta: 1e-05, clip: null}
    clock: {median: 1.0, sigma: 0.5, mbit_per_second: 10.0, by_rows: false}
    participation: {fraction: 1.0, dropout: 0.0}
    data:
      source: ton_iot_network
      sites: {}
      missing: error
      header: true
      decimal: null
      charset: null
      delimiter: null
      path: null
      rename: {}
      label: attack
      classes: {}
      normal: []
      task: binary
      drop: []
      keep: []
      max_rows: null
      split: random
      split_seed: 0
      time: []
      time_format: null
      timezone: null
      test: null
      protocol: strict
      identifiers: drop
      duplicates: collapse
      encoding: one_hot
      log: true
      scaling: standard
      fill: median
      max_correlation: null
      best_features: null
      pca: null
      train_on: all
    partition: {kind: iid, clients: 2}
    decision: {calibrate: platt, per: client, threshold: null, threshold_per: 
        null, false_alarm_budget: 0.1, objective: null}
  tuned:
    model:
      kind: mlp
      hidden: [4]
      dropout: [0.25, 0.2]
      l2: [0.001, 0.0]
    train: {epochs: 5, batch_size: 128, optimizer: adam, lr: 0.001, lr_decay: 
        0.0, mu: 0.0, class_weight: balanced, logit_adjustment: 0.0, backend: 
        fused}
    strategy: {kind: fedavg}
    client: {kind: default}
    rounds: 2
    trusted_rows: 0
    compression: {kind: none}
    privacy: {epsilon: null, delta: 1e-05, clip: null}
    clock: {median: 1.0, sigma: 0.5, mbit_per_second: 10.0, by_rows: false}
    participation: {fraction: 1.0, dropout: 0.0}
    data:
      source: ton_iot_network
      sites: {}
      missing: error
      header: true
      decimal: null
      charset: null
      delimiter: null
      path: null
      rename: {}
      label: attack
      classes: {}
      normal: []
      task: binary
      drop: []
      keep: []
      max_rows: null
      split: random
      split_seed: 0
      time: []
      time_format: null
      timezone: null
      test: null
      protocol: strict
      identifiers: drop
      duplicates: collapse
      encoding: one_hot
      log: true
      scaling: standard
      fill: median
      max_correlation: null
      best_features: null
      pca: null
      train_on: all
    partition: {kind: iid, clients: 2}
    decision: {calibrate: platt, per: client, threshold: null, threshold_per: 
        global, false_alarm_budget: 0.1, objective: f1}
  rf:
    model: {kind: random_forest, trees: 2}
    train: {epochs: 5, batch_size: 128, optimizer: adam, lr: 0.001, lr_decay: 
        0.0, mu: 0.0, class_weight: balanced, logit_adjustment: 0.0, backend: 
        fused}
    strategy: {kind: central, patience: null}
    client: {kind: default}
    rounds: 2
    trusted_rows: 0
    compression: {kind: none}
    privacy: {epsilon: null, delta: 1e-05, clip: null}
    clock: {median: 1.0, sigma: 0.5, mbit_per_second: 10.0, by_rows: false}
    participation: {fraction: 1.0, dropout: 0.0}
    data:
      source: ton_iot_network
      sites: {}
      missing: error
      header: true
      decimal: null
      charset: null
      delimiter: null
      path: null
      rename: {}
      label: attack
      classes: {}
      normal: []
      task: binary
      drop: []
      keep: []
      max_rows: null
      split: random
      split_seed: 0
      time: []
      time_format: null
      timezone: null
      test: null
      protocol: strict
      identifiers: drop
      duplicates: collapse
      encoding: one_hot
      log: true
      scaling: standard
      fill: median
      max_correlation: null
      best_features: null
      pca: null
      train_on: all
    partition: {kind: iid, clients: 2}
    decision: {calibrate: platt, per: client, threshold: null, threshold_per: 
        global, false_alarm_budget: 0.1, objective: f1}
  dnn:
    model:
      kind: mlp
      hidden: [4]
      dropout: [0.25, 0.2]
      l2: [0.001, 0.0]
    train: {epochs: 5, batch_size: 128, optimizer: adam, lr: 0.001, lr_decay: 
        0.0, mu: 0.0, class_weight: balanced, logit_adjustment: 0.0, backend: 
        fused}
    strategy: {kind: central, patience: null}
    client: {kind: default}
    rounds: 2
    trusted_rows: 0
    compression: {kind: none}
    privacy: {epsilon: null, delta: 1e-05, clip: null}
    clock: {median: 1.0, sigma: 0.5, mbit_per_second: 10.0, by_rows: false}
    participation: {fraction: 1.0, dropout: 0.0}
    data:
      source: ton_iot_network
      sites: {}
      missing: error
      header: true
      decimal: null
      charset: null
      delimiter: null
      path: null
      rename: {}
      label: attack
      classes: {}
      normal: []
      task: binary
      drop: []
      keep: []
      max_rows: null
      split: random
      split_seed: 0
      time: []
      time_format: null
      timezone: null
      test: null
      protocol: strict
      identifiers: drop
      duplicates: collapse
      encoding: one_hot
      log: true
      scaling: standard
      fill: median
      max_correlation: null
      best_features: null
      pca: null
      train_on: all
    partition: {kind: iid, clients: 2}
    decision: {calibrate: platt, per: client, threshold: null, threshold_per: 
        global, false_alarm_budget: 0.1, objective: f1}
