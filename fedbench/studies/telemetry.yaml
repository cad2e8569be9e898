name: telemetry
title: One client for each ToN_IoT device
data: {source: ton_iot_telemetry, duplicates: keep, best_features: 16}
partition: {kind: file}
variants:
  central: {strategy: {kind: central}}
  fedavg: {strategy: {kind: fedavg}, train: {mu: 0}}
  fedprox: {strategy: {kind: fedavg}, train: {mu: 0.01}}
  local: {strategy: {kind: local}}
  majority: {model: {kind: majority}, strategy: {kind: central}}
