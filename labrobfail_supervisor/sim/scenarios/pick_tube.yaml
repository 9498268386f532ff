format: 1
name: pick_tube
description: Draw the middle tube out of a full rack.
reagents:
  water: {colour: [0.55, 0.8, 0.95]}
  sample: {colour: [0.3, 0.7, 0.3]}
  dye: {colour: [0.85, 0.1, 0.2]}
labware:
  rack: {kind: rack, position_m: [0.51, -0.02]}
  blank_tube: {kind: test_tube, at: rack, contents_ml: {water: 15}}
  sample_tube: {kind: test_tube, at: rack, slot: 2, contents_ml: {sample: 15}}
  standard_tube: {kind: test_tube, at: rack, slot: 3, contents_ml: {dye: 15}}
steps:
  - {id: pick_sample_tube, skill: pick, object: sample_tube}
goal:
  sample_tube: {held: true}
