format: 1
name: dispense_from_bottle
description: Open a bottle, pour from it, and close it again.
reagents:
  vinegar: {colour: [0.8, 0.65, 0.35]}
  water: {colour: [0.55, 0.8, 0.95]}
labware:
  bottle: {kind: bottle, position_m: [0.43, 0.13], contents_ml: {vinegar: 100}}
  cap: {kind: cap, at: bottle}
  mat: {kind: pad, position_m: [0.57, -0.14], diameter_m: 0.085}
  beaker: {kind: beaker, position_m: [0.45, -0.13], diameter_m: 0.076, height_m: 0.08, contents_ml: {water: 60}}
steps:
  - {id: take_off_cap, skill: uncap, object: cap}
  - {id: place_cap, skill: place, object: cap, target: mat}
  - {id: pick_bottle, skill: pick, object: bottle}
  - {id: pour_bottle, skill: pour, object: bottle, target: beaker, volume_ml: 50}
  - {id: put_back_bottle, skill: place, object: bottle}
  - {id: pick_cap, skill: pick, object: cap}
  - {id: cap_bottle, skill: cap, object: cap, target: bottle}
goal:
  cap: {at: bottle}
  beaker: {holds_ml: {water: 60, vinegar: 50}}
