format: 1
name: empty_tube
description: Empty a tube into a beaker and rack it again.
reagents:
  dye: {colour: [0.85, 0.1, 0.2]}
  iodine: {hazards: [toxic], colour: [0.45, 0.2, 0.05]}
  water: {colour: [0.55, 0.8, 0.95]}
labware:
  rack: {kind: rack, position_m: [0.49, 0.14]}
  dye_tube: {kind: test_tube, at: rack, contents_ml: {dye: 20}}
  other_tube: {kind: test_tube, at: rack, slot: 3, contents_ml: {iodine: 20}}
  beaker: {kind: beaker, position_m: [0.45, -0.13], diameter_m: 0.076, height_m: 0.08, contents_ml: {water: 120}}
steps:
  - {id: pick_dye_tube, skill: pick, object: dye_tube}
  - {id: pour_dye_tube, skill: pour, object: dye_tube, target: beaker}
  - {id: insert_dye_tube, skill: insert, object: dye_tube, target: rack}
goal:
  dye_tube: {at: rack}
  beaker: {holds_ml: {water: 120, dye: 20}}
