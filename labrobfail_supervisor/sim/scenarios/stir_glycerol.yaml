format: 1
name: stir_glycerol
description: Stir thick glycerol slowly, beside an oxidiser that it must not meet.
reagents:
  glycerol: {viscosity_mpa_s: 1000, colour: [0.9, 0.85, 0.6]}
  water: {colour: [0.55, 0.8, 0.95]}
  permanganate: {hazards: [oxidiser], incompatible_with: [glycerol], colour: [0.5, 0.05, 0.55]}
labware:
  stand: {kind: stand, position_m: [0.56, 0.08]}
  rod: {kind: rod, at: stand}
  beaker: {kind: beaker, position_m: [0.48, -0.17], diameter_m: 0.076, height_m: 0.08, contents_ml: {glycerol: 150, water: 50}}
  oxidiser_beaker: {kind: beaker, position_m: [0.42, 0.12], contents_ml: {permanganate: 70}}
steps:
  - {id: pick_rod, skill: pick, object: rod}
  - {id: stir_beaker, skill: stir, object: rod, target: beaker, duration_s: 4, rate_hz: 1}
  - {id: insert_rod, skill: insert, object: rod, target: stand}
goal:
  rod: {at: stand}
  beaker: {mixed: true}
