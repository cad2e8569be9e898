name: protocol
title: What preparation from sums costs
variants:
  fedavg_iid: {partition: {kind: iid}}
  fedavg_skewed: {partition: {kind: dirichlet, alpha: 0.1}}
  trees: {model: {kind: boosted_trees}, strategy: {kind: histogram}}
sweep: {data.protocol: [strict, federated]}
