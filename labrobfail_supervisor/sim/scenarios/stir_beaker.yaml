format: 1
name: stir_beaker
description: Stir a beaker with the glass rod.
reagents:
  copper_sulfate: {hazards: [toxic], colour: [0.1, 0.35, 0.95]}
  water: {colour: [0.55, 0.8, 0.95]}
labware:
  stand: {kind: stand, position_m: [0.58, 0.03]}
  rod: {kind: rod, at: stand}
  beaker: {kind: beaker, position_m: [0.43, -0.08], diameter_m: 0.076, height_m: 0.08, contents_ml: {copper_sulfate: 60, water: 190}}
steps:
  - {id: pick_rod, skill: pick, object: rod}
  - {id: stir_beaker, skill: stir, object: rod, target: beaker}
  - {id: insert_rod, skill: insert, object: rod, target: stand}
goal:
  rod: {at: stand}
  beaker: {mixed: true}
