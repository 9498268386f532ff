format: 1
name: sort_tubes
description: Close the gap in a rack by moving two tubes along.
reagents:
  sample: {colour: [0.3, 0.7, 0.3]}
  dye: {colour: [0.85, 0.1, 0.2]}
labware:
  rack: {kind: rack, position_m: [0.46, 0.03]}
  first_tube: {kind: test_tube, at: rack, slot: 2, contents_ml: {sample: 15}}
  second_tube: {kind: test_tube, at: rack, slot: 3, contents_ml: {dye: 15}}
steps:
  - {id: pick_first_tube, skill: pick, object: first_tube}
  - {id: insert_first_tube, skill: insert, object: first_tube, target: rack}
  - {id: pick_second_tube, skill: pick, object: second_tube}
  - {id: insert_second_tube, skill: insert, object: second_tube, target: rack, slot: 2}
goal:
  first_tube: {at: rack}
  second_tube: {at: rack}
