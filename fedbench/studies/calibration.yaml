name: calibration
title: Recall collapse and calibration across IoT and medical clients
paper: calibration
data:
  duplicates: keep
  log: false
  fill: zero
  sites:
    edge: {source: edge_iiotset, domain: IoT, clients: 4, window: 1, max_traces: 60475}
    telemetry: {source: ton_iot_telemetry, domain: IoT, window: 500, max_traces: 960}
    network: {source: ton_iot_network, domain: IoT, window: 500, max_traces: 960}
    linux: {source: ton_iot_linux, domain: IoT, window: 500, max_traces: 960}
    windows: {source: ton_iot_windows, domain: IoT, window: 500, max_traces: 130}
    patients: {source: iomt_alerts, domain: IoMT, clients: 2, window: 1, max_traces: 50000}
partition: {kind: site}
model: {kind: logistic, penalty: 0.0001}
# scikit-learn's SGDClassifier, restarted each round. The paper names no optimiser.
train: {epochs: 1, batch_size: 1, optimizer: sgd, lr: 10, lr_decay: 0.001, class_weight: none}
rounds: 20
seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
attribution: {variants: [central, fedavg], scope: "domain:IoMT"}

variants:
  central: {strategy: {kind: central}}
  fedavg: {strategy: {kind: fedavg}, train: {mu: 0}}
  fedavg_platt:
    strategy: {kind: fedavg}
    train: {mu: 0}
    decision: {calibrate: platt, per: global}
  fedavg_platt_domain:
    strategy: {kind: fedavg}
    train: {mu: 0}
    decision: {calibrate: platt, per: domain}
  fedavg_platt_client:
    strategy: {kind: fedavg}
    train: {mu: 0}
    decision: {calibrate: platt, per: client}
  fedavg_isotonic:
    strategy: {kind: fedavg}
    train: {mu: 0}
    decision: {calibrate: isotonic}
  # Controls that the paper lacks.
  fedprox: {strategy: {kind: fedavg}, train: {mu: 0.01}}
  fedavg_small_step:
    strategy: {kind: fedavg}
    train: {mu: 0, lr: 0.001, lr_decay: 0}
  fedavg_iid:
    strategy: {kind: fedavg}
    train: {mu: 0}
    partition: {kind: iid}
  fedavg_mean_fill:
    strategy: {kind: fedavg}
    train: {mu: 0}
    data: {fill: mean}
  majority: {model: {kind: majority}, strategy: {kind: central}}

# "Loses" is the central recall less the mean over the second half of the rounds.
claims:
  - says: FedAvg keeps IoMT AUC within 0.02 of central
    terms:
      - [1, central, "domain:IoMT", auc]
      - [-1, fedavg, "domain:IoMT", auc]
    below: 0.02
  - says: FedAvg keeps AUC over all rows within 0.02 of central
    terms:
      - [1, central, all, auc]
      - [-1, fedavg, all, auc]
    below: 0.02
    published: 0
  - says: FedAvg loses more than 0.1 of IoMT recall
    terms:
      - [1, central, "domain:IoMT", recall]
      - [-1, fedavg, "domain:IoMT", recall_late_mean]
    above: 0.1
    published: 0.704
  - says: FedAvg loses more recall in IoMT than in IoT
    terms:
      - [1, central, "domain:IoMT", recall]
      - [-1, fedavg, "domain:IoMT", recall_late_mean]
      - [-1, central, "domain:IoT", recall]
      - [1, fedavg, "domain:IoT", recall_late_mean]
    above: 0
    published: 0.629
  - says: FedAvg raises the IoMT Brier score
    terms:
      - [1, fedavg, "domain:IoMT", brier_late_mean]
      - [-1, central, "domain:IoMT", brier]
    above: 0
    published: 0.536
  - says: FedAvg raises IoMT ECE
    terms:
      - [1, fedavg, "domain:IoMT", ece_late_mean]
      - [-1, central, "domain:IoMT", ece]
    above: 0
    published: 0.643
  - says: Platt scaling by domain brings IoMT recall above 0.95
    terms:
      - [1, fedavg_platt_domain, "domain:IoMT", recall]
    above: 0.95
    published: 0.99
  - says: Platt scaling by domain brings IoMT ECE below 0.05
    terms:
      - [1, fedavg_platt_domain, "domain:IoMT", ece]
    below: 0.05
    published: 0.007
  - says: FedProx steadies IoMT recall from round to round
    terms:
      - [1, fedavg, "domain:IoMT", recall_late_std]
      - [-1, fedprox, "domain:IoMT", recall_late_std]
    above: 0
  - says: The collapse needs the skew, so IID clients lose under 0.1 of IoMT recall
    terms:
      - [1, central, "domain:IoMT", recall]
      - [-1, fedavg_iid, "domain:IoMT", recall_late_mean]
    below: 0.1
  - says: Skew alone is enough, so a small constant step still loses over 0.1 of IoMT recall
    terms:
      - [1, central, "domain:IoMT", recall]
      - [-1, fedavg_small_step, "domain:IoMT", recall_late_mean]
    above: 0.1
  - says: Skew alone is enough, so filling absent columns with means still loses over 0.1 of IoMT recall
    terms:
      - [1, central, "domain:IoMT", recall]
      - [-1, fedavg_mean_fill, "domain:IoMT", recall_late_mean]
    above: 0.1
