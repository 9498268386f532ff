format: 1
name: pick_bottle
description: Lift a capped bottle of acid.
reagents:
  hydrochloric_acid: {hazards: [corrosive], colour: [0.95, 0.7, 0.3]}
labware:
  bottle: {kind: bottle, position_m: [0.48, 0.02], contents_ml: {hydrochloric_acid: 100}}
  cap: {kind: cap, at: bottle}
steps:
  - {id: pick_bottle, skill: pick, object: bottle}
goal:
  bottle: {held: true}
