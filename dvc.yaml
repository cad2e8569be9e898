stages:
  data:
    cmd: sh scripts/stage data
    deps:
      - fedbench
      - requirements.lock
      - scripts/stage
    outs:
      - data/synthetic

  study:
    foreach: ${studies}
    do:
      cmd: sh scripts/stage study ${key}
      deps:
        - fedbench
        - requirements.lock
        - scripts/stage
        - ${data}
      params:
        - scale
        - studies.${key}
      outs:
        - pipeline/${key}
      metrics:
        - pipeline/${key}.json:
            cache: false
      plots:
        - pipeline/${key}.csv:
            cache: false
            template: scripts/curves.json
            x: round
            y: macro_f1
            title: ${key}

  # A skipped or restored stage runs nothing, so MLflow is filled here, from the files.
  publish:
    cmd: sh scripts/stage publish
    deps:
      - fedbench
      - requirements.lock
      - scripts/stage
      - pipeline
    always_changed: true
