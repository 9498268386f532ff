format: 1
name: seal_and_store
description: Cap a bottle of solvent and shut it in the cabinet.
reagents:
  acetone: {hazards: [flammable], colour: [0.9, 0.8, 0.9]}
labware:
  cabinet: {kind: cabinet, position_m: [0.42, 0.21], open: true}
  bottle: {kind: bottle, position_m: [0.53, -0.17], contents_ml: {acetone: 90}}
  mat: {kind: pad, position_m: [0.38, -0.18], diameter_m: 0.085}
  cap: {kind: cap, at: mat}
steps:
  - {id: pick_cap, skill: pick, object: cap}
  - {id: cap_bottle, skill: cap, object: cap, target: bottle}
  - {id: pick_bottle, skill: pick, object: bottle}
  - {id: place_bottle, skill: place, object: bottle, target: cabinet}
  - {id: close_cabinet, skill: close, target: cabinet}
goal:
  cabinet: {open: false}
  bottle: {at: cabinet}
  cap: {at: bottle}
