name: robustness
title: What hostile clients do, and what stops them
# The training settings and `mix_geometric` were chosen on the validation rows of seed 0's split. All seeds share that
# split, or those rows would be another seed's test rows.
data: {split_seed: 0}
seeds: [0, 1, 2]
rounds: 30
model: {kind: mlp, dropout: [0], l2: [0]}
train: {epochs: 1, lr: 0.003, class_weight: none}
poison: {kind: sign_flip}  # the sweep replaces it
report: {columns: [macro_f1, target_miss_rate]}

sweep:
  partition:
    values: [{kind: iid}, {kind: dirichlet, alpha: 0.5}, {kind: dirichlet, alpha: 0.1}]
    names: [iid, a05, a01]
  poison.kind: [none, label_flip, hide, backdoor, sign_flip, noise, alie, ipm]
  poison.clients: [2, 4]

# A defence that is told how many clients are hostile meets that many.
variants:
  fedavg: {strategy: {kind: fedavg}}
  median: {strategy: {kind: median}, poison: {clients: 2}}
  trimmed_mean: {strategy: {kind: trimmed_mean, hostile: 2}, poison: {clients: 2}}
  multi_krum: {strategy: {kind: krum, hostile: 2, keep: 8}, poison: {clients: 2}}
  geometric_median: {strategy: {kind: geometric_median}, poison: {clients: 2}}
  centered_clipping: {strategy: {kind: centered_clipping}, poison: {clients: 2}}
  fltrust: {strategy: {kind: fltrust}, trusted_rows: 200}
  clip_mix_trim: {strategy: {kind: trimmed_mean, hostile: 2, clip: adaptive, mix: true}, poison: {clients: 2}}
  mix_geometric: {strategy: {kind: geometric_median, hostile: 2, mix: true}, poison: {clients: 2}}
  mix_geometric_4: {strategy: {kind: geometric_median, hostile: 4, mix: true}, poison: {clients: 4}}
  mix_geometric_refit:
    strategy: {kind: geometric_median, hostile: 2, mix: true}
    refit: {kind: head}
    poison: {clients: 2}
  trees:  # they send no updates, so only the attacks on rows reach them
    model: {kind: boosted_trees}
    strategy: {kind: histogram}
    sweep: {poison.kind: [none, label_flip, hide, backdoor]}
  # What the targeted attacks' miss rates are when nobody makes them.
  control: {strategy: {kind: fedavg}, poison: {clients: 0}, sweep: {poison.kind: [hide, backdoor]}}
