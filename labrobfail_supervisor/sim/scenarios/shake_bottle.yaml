format: 1
name: shake_bottle
description: Shake a capped bottle of oil and water.
reagents:
  oil: {viscosity_mpa_s: 60, colour: [0.9, 0.75, 0.1]}
  water: {colour: [0.55, 0.8, 0.95]}
labware:
  bottle: {kind: bottle, position_m: [0.43, 0.01], contents_ml: {oil: 40, water: 50}}
  cap: {kind: cap, at: bottle}
steps:
  - {id: pick_bottle, skill: pick, object: bottle}
  - {id: shake_bottle, skill: shake, object: bottle, rate_hz: 2.5}
  - {id: put_back_bottle, skill: place, object: bottle}
goal:
  bottle: {mixed: true}
