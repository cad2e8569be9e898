# intrusion.csv holds the paper's values, by its table numbers, in the names and units of results.csv.
citation: >-
  K. C. Nwachukwu-Nwokefor, "Privacy-Preserving Collaborative Defence: Federated Learning for Intrusion
  Detection on the ToN_IoT Dataset".

limits:
  - >-
    It counts 3,906,413 flows, 58.6% of them normal, and names no split. The official train/test file has
    211,043 rows, 23.7% of them normal, which we split ourselves.
  - It has eleven classes, Mirai among them. ToN_IoT has ten, without Mirai, and the rarest is mitm.
  - Its correlation filter does not leave the 22 features that it states. We keep those that the filter leaves.
  - The layers that it describes have 3,915 parameters, where it states 5,800.
  - >-
    Its "FAR" equals 100 minus accuracy in every row, so we set it beside the error rate, and give the real
    false-alarm rate next to that.
  - >-
    Its traffic totals do not follow from its own formula, and its 62% saving from compression compares an
    asynchronous run with a synchronous one. We count the bytes of a real encoding.
  - It gives no model of how long clients take, so the virtual clock is ours.

blocks:
  - kind: table
    name: paper_table_3
    caption: "Table 3: Training time and inference latency."
    published: 3
    variants: [rf, dnn, sync_k10_iid, sync_k10_a01, async_prox_a01, async_topk_a01]
    columns: [train_seconds, inference_ms_per_row]
    note: Times depend on the machine and the number of rows, and ours are not the paper's.
  - kind: table
    name: paper_table_4
    caption: "Table 4: Central against federated training, with IID clients."
    published: 4
    variants: [rf, dnn, sync_k5_iid, sync_k10_iid, sync_k20_iid, async_iid]
    columns:
      - accuracy
      - weighted_precision
      - weighted_recall
      - macro_f1
      - auc
      - {metric: error_rate, label: Error rate (the paper's "FAR")}
      - false_alarm_rate
  - kind: grid
    name: paper_table_5
    caption: "Table 5: Accuracy as the clients' class mixes grow apart."
    published: 5
    metric: accuracy
    columns: [IID, α = 0.5, α = 0.1]
    change: α = 0.1 minus IID
    rows:
      FedAvg, 5 clients: [sync_k5_iid, sync_k5_a05, sync_k5_a01]
      FedAvg, 10 clients: [sync_k10_iid, sync_k10_a05, sync_k10_a01]
      FedAvg, 20 clients: [sync_k20_iid, sync_k20_a05, sync_k20_a01]
      FedAsync: [async_iid, async_a05, async_a01]
      FedAsync with FedProx: [async_prox_iid, async_prox_a05, async_prox_a01]
      dnn: [dnn, dnn, dnn]
  - kind: table
    name: paper_table_6
    caption: "Table 6: Convergence of synchronous and asynchronous training."
    published: 6
    variants: [sync_k10_iid, sync_k10_a01, async_iid, async_a01, async_prox_a01, async_topk_a01]
    columns: [accuracy, reached, rounds_to_target, time_to_target, bytes_total]
  - kind: table
    name: paper_table_7
    caption: "Table 7: F1 of the classes that the paper lists."
    published: 7
    variants: [dnn, sync_k10_iid, sync_k10_a01, async_a01, async_prox_a01]
    columns:
      - {metric: f1, scope: "class:normal", label: normal}
      - {metric: f1, scope: "class:dos", label: dos}
      - {metric: f1, scope: "class:ddos", label: ddos}
      - {metric: f1, scope: "class:ransomware", label: ransomware}
      - {metric: f1, scope: "class:backdoor", label: backdoor}
      - {metric: f1, scope: "class:scanning", label: scanning}
    note: The paper has one column for dos and ddos together, and one for Mirai, which ToN_IoT lacks.
  - kind: table
    name: paper_table_8
    caption: "Table 8: Traffic."
    published: 8
    variants: [sync_k10_iid, async_iid, sync_k20_iid, sync_topk_a01, async_topk_a01]
    columns: [bytes_up_per_round, reached, rounds_to_target, bytes_to_target, bytes_up, bytes_total, accuracy]
    note: >-
      Measured totals count both directions, and top-k leaves downloads dense. The paper's table names no skew for its
      compressed rows; their accuracy is that of its Table 6 at α = 0.1.
  - {kind: confusion, name: paper_figure_1, title: Figure 1., variant: async_prox_a01}
  # The captions of Figures 2 and 3 count four configurations without naming them. These are Table 7's.
  - kind: curves
    name: paper_figure_2
    title: Figure 2.
    metrics: [accuracy]
    variants: [sync_k10_iid, sync_k10_a01, async_a01, async_prox_a01]
    reference: dnn
  - kind: curves
    name: paper_figure_3
    title: Figure 3.
    metrics: [log_loss]
    variants: [sync_k10_iid, sync_k10_a01, async_a01, async_prox_a01]
    reference: dnn
  - {kind: roc, name: paper_figure_4, title: Figure 4., variant: async_prox_a01}
