format: 1
name: lay_cap_aside
description: Open a bottle and lay its cap on the mat.
reagents:
  vinegar: {colour: [0.8, 0.65, 0.35]}
labware:
  bottle: {kind: bottle, position_m: [0.45, 0.01], contents_ml: {vinegar: 100}}
  cap: {kind: cap, at: bottle}
  mat: {kind: pad, position_m: [0.57, -0.03], diameter_m: 0.085}
steps:
  - {id: take_off_cap, skill: uncap, object: cap}
  - {id: place_cap, skill: place, object: cap, target: mat}
goal:
  cap: {at: mat}
