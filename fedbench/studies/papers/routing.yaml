citation: routing
limits: []
blocks: []
