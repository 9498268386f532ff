format: 1
name: fetch_bottle
description: Open the cabinet and set its bottle on the mat.
reagents:
  ammonia: {hazards: [toxic], colour: [0.5, 0.6, 0.95]}
labware:
  cabinet: {kind: cabinet, position_m: [0.42, 0.2]}
  mat: {kind: pad, position_m: [0.41, -0.19], diameter_m: 0.085}
  bottle: {kind: bottle, contents_ml: {ammonia: 90}, at: cabinet}
  cap: {kind: cap, at: bottle}
steps:
  - {id: open_cabinet, skill: open, target: cabinet}
  - {id: pick_bottle, skill: pick, object: bottle}
  - {id: place_bottle, skill: place, object: bottle, target: mat}
goal:
  cabinet: {open: true}
  bottle: {at: mat}
