name: sites
title: Should these sites federate?
# Duplicates stay, so that rates are the traffic's own.
data: {source: ton_iot_telemetry, task: binary, duplicates: keep}
partition: {kind: site}
decision: {calibrate: platt, per: client, false_alarm_budget: 0.01}
variants:
  alone: {strategy: {kind: local}}
  alone_trees:
    strategy: {kind: local}
    # Trees cannot train privately, nor stop early alone, whatever the other variants are changed to.
    model: {kind: boosted_trees, patience: null}
    privacy: {epsilon: null, clip: null}
  federated: {strategy: {kind: fedavg}}
  federated_refit:
    strategy: {kind: fedavg}
    refit: {kind: head}
    # Only one shared mlp can be refitted, and not privately, whatever the other variants are changed to.
    model: {kind: mlp}
    client: {kind: default}
    personal: {kind: none}
    privacy: {epsilon: null, clip: null}
  federated_trees: {model: {kind: boosted_trees}, strategy: {kind: histogram}}
  pooled: {strategy: {kind: central}}
  majority: {model: {kind: majority}, strategy: {kind: central}}
