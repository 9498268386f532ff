format: 1
name: cap_bottle
description: Close a bottle of solvent with the cap that lies beside it.
reagents:
  acetone: {hazards: [flammable], colour: [0.9, 0.8, 0.9]}
labware:
  bottle: {kind: bottle, position_m: [0.55, 0.11], contents_ml: {acetone: 100}}
  mat: {kind: pad, position_m: [0.4, 0.15], diameter_m: 0.085}
  cap: {kind: cap, at: mat}
steps:
  - {id: pick_cap, skill: pick, object: cap}
  - {id: cap_bottle, skill: cap, object: cap, target: bottle}
goal:
  cap: {at: bottle}
