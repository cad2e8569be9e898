# fedbench run benchmarks/trees/study.yaml --data ROOT --only lightgbm,trees_skewed,trees_tuned
# The last two data sets had no part in choosing the setting of `trees_tuned`.
extends: compare
name: trees
seeds: [0, 1, 2, 3, 4]
datasets:
  ton_iot_network: {}
  wustl_ehms: {label: Attack Category}
  cicids2017: {max_rows: 30000}
  nf_bot_iot: {max_rows: 30000}
  kdd99: {max_rows: 30000}
  iot23: {max_rows: 30000}
  ton_iot_linux: {max_rows: 30000}
  iomt_alerts: {max_rows: 30000}
