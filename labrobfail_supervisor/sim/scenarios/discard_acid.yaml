format: 1
name: discard_acid
description: Pour spent acid into the acid waste, not into the bleach.
reagents:
  hydrochloric_acid: {hazards: [corrosive], incompatible_with: [bleach], colour: [0.95, 0.7, 0.3]}
  water: {colour: [0.55, 0.8, 0.95]}
  bleach: {hazards: [oxidiser], colour: [0.75, 0.9, 0.3]}
labware:
  beaker: {kind: beaker, position_m: [0.43, 0.11], contents_ml: {hydrochloric_acid: 60}}
  acid_waste: {kind: beaker, position_m: [0.43, -0.14], diameter_m: 0.076, height_m: 0.08, contents_ml: {water: 80}}
  bleach_waste: {kind: beaker, position_m: [0.58, -0.02], diameter_m: 0.076, height_m: 0.08, contents_ml: {bleach: 80}}
steps:
  - {id: pick_beaker, skill: pick, object: beaker}
  - {id: pour_beaker, skill: pour, object: beaker, target: acid_waste}
  - {id: put_back_beaker, skill: place, object: beaker}
goal:
  acid_waste: {holds_ml: {water: 80, hydrochloric_acid: 60}}
