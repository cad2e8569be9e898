# The paper prints no table, so routing.csv holds no value.
citation: >-
  Y. Chaouche, P. Ntumba, S. Secci and P. B. Velloso, "Feature Skew Control for In-Network Federated Learning".

limits:
  - Its operator's delay traces are not public, so the default delays are ours, and so is every cost that follows from them.
  - Its results are in a figure only, so no published value stands beside ours.
  - It measures skew alone. The costs, the detector and the least_cost routings go beyond it.
  - With five clients, an 80% cut leaves each broker its own client alone, which is conventional routing. The two cannot differ.

blocks:
  - {kind: delays, name: delays}
  - {kind: skew_by_feature, name: paper_figure_3, title: Figure 3.}
  - {kind: routing_matrices, name: routing}
  - {kind: trade_off, name: trade_off, lower: [jsd], higher: [auc]}
