format: 1
name: shake_tube
description: Shake an open tube and return it to its rack.
reagents:
  sample: {colour: [0.3, 0.7, 0.3]}
  buffer: {colour: [0.95, 0.85, 0.3]}
  water: {colour: [0.55, 0.8, 0.95]}
labware:
  rack: {kind: rack, position_m: [0.51, -0.01]}
  sample_tube: {kind: test_tube, at: rack, slot: 2, contents_ml: {sample: 14, buffer: 14}}
  blank_tube: {kind: test_tube, at: rack, slot: 3, contents_ml: {water: 20}}
steps:
  - {id: pick_sample_tube, skill: pick, object: sample_tube}
  - {id: shake_sample_tube, skill: shake, object: sample_tube, rate_hz: 2}
  - {id: insert_sample_tube, skill: insert, object: sample_tube, target: rack, slot: 2}
goal:
  sample_tube: {at: rack, mixed: true}
