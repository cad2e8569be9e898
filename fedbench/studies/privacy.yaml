name: privacy
title: What differential privacy costs, and what it buys
partition: {kind: iid}
# Every variant has the same optimiser. Class weights would void the guarantee.
model: {kind: mlp, dropout: [0, 0], l2: [0, 0]}
train: {optimizer: sgd, lr: 1, batch_size: 512, class_weight: none}
variants:
  epsilon_1: {privacy: {epsilon: 1}}
  epsilon_3: {privacy: {epsilon: 3}}
  epsilon_8: {privacy: {epsilon: 8}}
  clipping: {privacy: {epsilon: null, clip: 1}}
  neither: {privacy: {epsilon: null, clip: null}}
  # These and the trees always simulate their clients, so no site can be held out, and they keep the random split.
  skewed_epsilon_1:
    <<: &skewed {data: {split: random}, partition: {kind: dirichlet, alpha: 0.1}}
    privacy: {epsilon: 1}
  skewed_epsilon_8: {<<: *skewed, privacy: {epsilon: 8}}
  skewed_clipping: {<<: *skewed, privacy: {epsilon: null, clip: 1}}  # unclipped, this step size collapses under skew
  # The trees keep what a secure sum needs, whatever the networks are changed to.
  trees_epsilon_1:
    <<: &trees
      data: {split: random}
      partition: {kind: dirichlet, alpha: 0.1, clients: 10}
      model: {kind: random_trees}
      strategy: {kind: histogram}
      participation: {fraction: 1, dropout: 0}
      poison: {kind: none}
    privacy: {epsilon: 1, clip: null, secure_sum: true}
  trees_epsilon_3: {<<: *trees, privacy: {epsilon: 3, clip: null, secure_sum: true}}
  trees_epsilon_8: {<<: *trees, privacy: {epsilon: 8, clip: null, secure_sum: true}}
  trees_unmasked_1: {<<: *trees, privacy: {epsilon: 1, clip: null, secure_sum: false}}
  trees_neither: {<<: *trees, privacy: {epsilon: null, clip: null, secure_sum: true}}
  majority: {model: {kind: majority}, strategy: {kind: central}, privacy: {epsilon: null, clip: null}}

# The intrusion paper guesses, without measuring it, that ε = 8 would cost 1 to 3 points.
claims:
  - says: ε = 8 costs at least 1 point of accuracy
    terms: [[1, neither, all, accuracy], [-1, epsilon_8, all, accuracy]]
    above: 0.01
  - says: ε = 8 costs at most 3 points of accuracy
    terms: [[1, neither, all, accuracy], [-1, epsilon_8, all, accuracy]]
    below: 0.03
  - says: Without privacy, a row's loss tells that it was trained on
    terms: [[1, neither, all, membership_auc]]
    above: 0.5
  - says: ε = 8 makes that harder to tell
    terms: [[1, neither, all, membership_auc], [-1, epsilon_8, all, membership_auc]]
    above: 0
