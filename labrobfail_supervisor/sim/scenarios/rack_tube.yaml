format: 1
name: rack_tube
description: Move a tube along the rack, past its neighbour.
reagents:
  sample: {colour: [0.3, 0.7, 0.3]}
  water: {colour: [0.55, 0.8, 0.95]}
labware:
  rack: {kind: rack, position_m: [0.53, -0.02]}
  sample_tube: {kind: test_tube, at: rack, contents_ml: {sample: 15}}
  blank_tube: {kind: test_tube, at: rack, slot: 2, contents_ml: {water: 15}}
steps:
  - {id: pick_sample_tube, skill: pick, object: sample_tube}
  - {id: insert_sample_tube, skill: insert, object: sample_tube, target: rack, slot: 3}
goal:
  sample_tube: {at: rack}
