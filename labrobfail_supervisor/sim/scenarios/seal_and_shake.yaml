format: 1
name: seal_and_shake
description: Cap a bottle, then shake it hard.
reagents:
  soap: {viscosity_mpa_s: 40, colour: [0.35, 0.85, 0.55]}
  water: {colour: [0.55, 0.8, 0.95]}
labware:
  bottle: {kind: bottle, position_m: [0.46, -0.03], contents_ml: {soap: 20, water: 70}}
  mat: {kind: pad, position_m: [0.57, 0.04], diameter_m: 0.085}
  cap: {kind: cap, at: mat}
steps:
  - {id: pick_cap, skill: pick, object: cap}
  - {id: cap_bottle, skill: cap, object: cap, target: bottle}
  - {id: pick_bottle, skill: pick, object: bottle}
  - {id: shake_bottle, skill: shake, object: bottle, rate_hz: 2.5}
  - {id: put_back_bottle, skill: place, object: bottle}
goal:
  bottle: {mixed: true}
  cap: {at: bottle}
