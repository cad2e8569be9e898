# fedbench run benchmarks/labels/study.yaml --data ROOT/ton_iot_network
name: labels
seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
label_check: true
poison: {kind: hide, clients: 2}
sweep:
  partition:
    values: [{kind: iid}, {kind: dirichlet, alpha: 0.5}, {kind: dirichlet, alpha: 0.1}]
    names: [iid, a05, a01]
variants:
  network: &network
    rounds: 30
    model: {kind: mlp, dropout: [0], l2: [0]}
    train: {epochs: 1, lr: 0.003, class_weight: none}
  honest: {<<: *network, poison: {clients: 0}}
  trees: {model: {kind: boosted_trees}, strategy: {kind: histogram}}
