format: 1
name: change_rack
description: Move a tube from the incoming rack to the outgoing one.
reagents:
  iron_chloride: {hazards: [corrosive], colour: [0.75, 0.4, 0.05]}
  buffer: {colour: [0.95, 0.85, 0.3]}
labware:
  in_rack: {kind: rack, position_m: [0.52, 0.13]}
  out_rack: {kind: rack, position_m: [0.49, -0.12]}
  sample_tube: {kind: test_tube, at: in_rack, slot: 2, contents_ml: {iron_chloride: 15}}
  spare_tube: {kind: test_tube, at: in_rack, slot: 3, contents_ml: {buffer: 15}}
steps:
  - {id: pick_sample_tube, skill: pick, object: sample_tube}
  - {id: insert_sample_tube, skill: insert, object: sample_tube, target: out_rack}
goal:
  sample_tube: {at: out_rack}
