# For real data, put each data set in its folder under data/raw, run `dvc add data/raw`,
# and set `data: data/raw` and `scale: paper`.
data: data/synthetic
scale: quick

# One stage for each study. Its keys are overrides, as `key=value` is on the command line, and
# `only` selects variants. Those under `quick` apply at that scale alone.
studies:
  compare:
    partition: {alpha: 0.1}
    quick: {rounds: 10, seeds: [0, 1, 2]}
  intrusion:
    quick:
      rounds: 10
      seeds: [0, 1, 2]
      only: [rf, dnn, sync_k10_iid, sync_k10_a01, async_iid, async_a01, async_prox_a01, async_topk_a01, majority]
  calibration:
    data: {missing: error}
    quick: {rounds: 10, seeds: [0, 1, 2], only: [central, fedavg, fedavg_platt_domain, fedprox, majority]}
  routing:
    quick:
      rounds: 10
      seeds: [0, 1, 2]
      only: [conventional, cut_0, cut_40, cut_80, least_cost_20, central, majority]
  # An entry with a `tune` section is searched, not just run.
  tuning:
    study: compare
    tune: {variant: fedprox_skewed}
    quick: {rounds: 10, seeds: [0, 1, 2], tune: {trials: 8}}
