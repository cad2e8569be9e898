name: unseen
title: Is an attack caught if it was never trained on?
# Each variant trains once with every attack, and once more without each.
data: {task: binary, unseen: each}
# IID clients, so that a new deal of the rows is not taken for the missing attack's doing.
partition: {kind: iid}
decision: {false_alarm_budget: 0.01}
rounds: 20
seeds: [0, 1, 2]
variants:
  trees: {model: {kind: boosted_trees}, strategy: {kind: histogram}}
  fedavg: {strategy: {kind: fedavg}}
  autoencoder: {data: {train_on: normal}, model: {kind: autoencoder}, strategy: {kind: fedavg}}
