# Four candidates for each method whose leaderboard settings are not its defaults. The one with the highest
# validation macro-F1 in the last round (rounds.csv) is chosen. Seed 0's split is the leaderboard's.
name: candidates
partition: {kind: dirichlet, clients: 10, alpha: 0.1}
seeds: [0]
variants:
  fedprox_0.001: {train: {mu: 0.001}}
  fedprox_0.01: {train: {mu: 0.01}}
  fedprox_0.1: {train: {mu: 0.1}}
  fedprox_1: {train: {mu: 1}}
  scaffold_0.003: {strategy: {kind: scaffold}, train: {optimizer: sgd, lr: 0.003}}
  scaffold_0.01: {strategy: {kind: scaffold}, train: {optimizer: sgd, lr: 0.01}}
  scaffold_0.03: {strategy: {kind: scaffold}, train: {optimizer: sgd, lr: 0.03}}
  scaffold_0.1: {strategy: {kind: scaffold}, train: {optimizer: sgd, lr: 0.1}}
  fedavgm_0.3: {strategy: {kind: fedavgm, momentum: 0.3}}
  fedavgm_0.5: {strategy: {kind: fedavgm, momentum: 0.5}}
  fedavgm_0.7: {strategy: {kind: fedavgm, momentum: 0.7}}
  fedavgm_0.9: {strategy: {kind: fedavgm, momentum: 0.9}}
  fedadam_0.003: {strategy: {kind: fedadam, lr: 0.003}}
  fedadam_0.01: {strategy: {kind: fedadam, lr: 0.01}}
  fedadam_0.03: {strategy: {kind: fedadam, lr: 0.03}}
  fedadam_0.1: {strategy: {kind: fedadam, lr: 0.1}}
  adjusted_0.25: {train: {class_weight: none, logit_adjustment: 0.25}}
  adjusted_0.5: {train: {class_weight: none, logit_adjustment: 0.5}}
  adjusted_1: {train: {class_weight: none, logit_adjustment: 1}}
  adjusted_2: {train: {class_weight: none, logit_adjustment: 2}}
