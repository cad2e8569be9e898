citation: calibration
limits: []
blocks: []
