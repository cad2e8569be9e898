data: {label: attack}
partition: {kind: iid, clients: 4}
rounds: 3
seeds: [0]
variants:
  bare: {strategy: {kind: "plugins.py:Bare", trim: 0.3}}
  whole: {strategy: {kind: "plugins.py:Whole"}}
  sampling: {compression: {kind: "plugins.py:Sampling", seed: 1}}
  sorted: {partition: {kind: "plugins.py:Sorted", clients: 3}}
  net: {model: {kind: "plugins.py:Net", width: 4}}
