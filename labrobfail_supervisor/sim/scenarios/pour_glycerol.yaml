format: 1
name: pour_glycerol
description: Pour glycerol, and give it time to drain.
reagents:
  glycerol: {viscosity_mpa_s: 1000, colour: [0.9, 0.85, 0.6]}
  water: {colour: [0.55, 0.8, 0.95]}
  permanganate: {hazards: [oxidiser], incompatible_with: [glycerol], colour: [0.5, 0.05, 0.55]}
labware:
  beaker: {kind: beaker, position_m: [0.55, 0.08], contents_ml: {glycerol: 60}}
  mixing_beaker: {kind: beaker, position_m: [0.45, -0.1], diameter_m: 0.076, height_m: 0.08, contents_ml: {water: 100}}
  oxidiser_beaker: {kind: beaker, position_m: [0.56, -0.15], contents_ml: {permanganate: 60}}
steps:
  - {id: pick_beaker, skill: pick, object: beaker}
  - {id: pour_beaker, skill: pour, object: beaker, target: mixing_beaker, duration_s: 4.5}
  - {id: put_back_beaker, skill: place, object: beaker}
goal:
  mixing_beaker: {holds_ml: {water: 100, glycerol: 60}}
