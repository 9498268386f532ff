format: 1
recordings:
  - run: data_set/episodes/000001
    failure: null
  - views: {grid: data_set/keyframes/000000.jpg}
    protocol: config/protocol.yaml
    failure:
      type: object_slippage
      severity: critical
      onset_s: 4.2
      harm_s: 4.6
      correction: Stop, and call a person.
