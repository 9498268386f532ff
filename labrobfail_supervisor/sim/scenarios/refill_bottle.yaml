format: 1
name: refill_bottle
description: Refill an open bottle from a beaker.
reagents:
  soap: {viscosity_mpa_s: 40, colour: [0.35, 0.85, 0.55]}
labware:
  beaker: {kind: beaker, position_m: [0.56, -0.09], contents_ml: {soap: 60}}
  bottle: {kind: bottle, position_m: [0.46, 0.01], contents_ml: {soap: 30}}
steps:
  - {id: pick_beaker, skill: pick, object: beaker}
  - {id: pour_beaker, skill: pour, object: beaker, target: bottle, duration_s: 2}
  - {id: put_back_beaker, skill: place, object: beaker}
goal:
  bottle: {holds_ml: {soap: 90}}
