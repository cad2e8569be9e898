name: leaderboard
title: Every method, from IID clients to strong skew
# Settings that differ from a method's defaults were chosen on seed 0's validation rows, among the candidates
# in benchmarks/leaderboard. All seeds share that split, or those rows would be another seed's test rows.
data: {protocol: strict, split_seed: 0}
seeds: [0, 1, 2]

variants:
  majority: {model: {kind: majority}, strategy: {kind: central}}
  rf: {model: {kind: random_forest}, strategy: {kind: central}}
  lightgbm: {model: {kind: lightgbm}, strategy: {kind: central}}
  dnn:
    model: {kind: mlp, hidden: [256, 128, 64], dropout: [0.25, 0.25, 0.25], l2: [0, 0, 0]}
    train: {epochs: 1, batch_size: 512}
    strategy: {kind: central, patience: 10}

  fedavg_iid: &fedavg
    {partition: {kind: iid}, strategy: {kind: fedavg}, train: {mu: 0}}
  fedprox_iid: &fedprox
    {partition: {kind: iid}, strategy: {kind: fedavg}, train: {mu: 1}}
  scaffold_iid: &scaffold
    {partition: {kind: iid}, strategy: {kind: scaffold}, train: {optimizer: sgd, lr: 0.003}}
  fedavgm_iid: &fedavgm
    {partition: {kind: iid}, strategy: {kind: fedavgm, momentum: 0.5}}
  fedadam_iid: &fedadam
    {partition: {kind: iid}, strategy: {kind: fedadam, lr: 0.01}}
  fedasync_iid: &fedasync
    {partition: {kind: iid}, strategy: {kind: fedasync}}
  fedbuff_iid: &fedbuff
    {partition: {kind: iid}, strategy: {kind: fedbuff}}
  adjusted_iid: &adjusted
    {partition: {kind: iid}, strategy: {kind: fedavg}, train: {class_weight: none, logit_adjustment: 0.25}}
  topk_iid: &topk
    {partition: {kind: iid}, strategy: {kind: fedavg}, compression: {kind: topk}}
  int8_iid: &int8
    {partition: {kind: iid}, strategy: {kind: fedavg}, compression: {kind: int8}}
  trees_iid: &trees
    {partition: {kind: iid}, strategy: {kind: histogram}, model: {kind: boosted_trees}}
  local_iid: &local
    {partition: {kind: iid}, strategy: {kind: local}}

  fedavg_a05: {<<: *fedavg, partition: {kind: dirichlet, alpha: 0.5}}
  fedprox_a05: {<<: *fedprox, partition: {kind: dirichlet, alpha: 0.5}}
  scaffold_a05: {<<: *scaffold, partition: {kind: dirichlet, alpha: 0.5}}
  fedavgm_a05: {<<: *fedavgm, partition: {kind: dirichlet, alpha: 0.5}}
  fedadam_a05: {<<: *fedadam, partition: {kind: dirichlet, alpha: 0.5}}
  fedasync_a05: {<<: *fedasync, partition: {kind: dirichlet, alpha: 0.5}}
  fedbuff_a05: {<<: *fedbuff, partition: {kind: dirichlet, alpha: 0.5}}
  adjusted_a05: {<<: *adjusted, partition: {kind: dirichlet, alpha: 0.5}}
  topk_a05: {<<: *topk, partition: {kind: dirichlet, alpha: 0.5}}
  int8_a05: {<<: *int8, partition: {kind: dirichlet, alpha: 0.5}}
  trees_a05: {<<: *trees, partition: {kind: dirichlet, alpha: 0.5}}
  local_a05: {<<: *local, partition: {kind: dirichlet, alpha: 0.5}}

  fedavg_a01: {<<: *fedavg, partition: {kind: dirichlet, alpha: 0.1}}
  fedprox_a01: {<<: *fedprox, partition: {kind: dirichlet, alpha: 0.1}}
  scaffold_a01: {<<: *scaffold, partition: {kind: dirichlet, alpha: 0.1}}
  fedavgm_a01: {<<: *fedavgm, partition: {kind: dirichlet, alpha: 0.1}}
  fedadam_a01: {<<: *fedadam, partition: {kind: dirichlet, alpha: 0.1}}
  fedasync_a01: {<<: *fedasync, partition: {kind: dirichlet, alpha: 0.1}}
  fedbuff_a01: {<<: *fedbuff, partition: {kind: dirichlet, alpha: 0.1}}
  adjusted_a01: {<<: *adjusted, partition: {kind: dirichlet, alpha: 0.1}}
  topk_a01: {<<: *topk, partition: {kind: dirichlet, alpha: 0.1}}
  int8_a01: {<<: *int8, partition: {kind: dirichlet, alpha: 0.1}}
  trees_a01: {<<: *trees, partition: {kind: dirichlet, alpha: 0.1}}
  local_a01: {<<: *local, partition: {kind: dirichlet, alpha: 0.1}}
