format: 1
name: stir_on_heat
description: Stir a beaker that stands on a hotplate.
reagents:
  starch: {colour: [0.92, 0.9, 0.8]}
  water: {colour: [0.55, 0.8, 0.95]}
labware:
  stand: {kind: stand, position_m: [0.58, -0.09]}
  rod: {kind: rod, at: stand}
  hotplate: {kind: hotplate, position_m: [0.45, -0.01], switched_on: true}
  beaker: {kind: beaker, diameter_m: 0.076, height_m: 0.08, at: hotplate, contents_ml: {starch: 40, water: 200}}
steps:
  - {id: pick_rod, skill: pick, object: rod}
  - {id: stir_beaker, skill: stir, object: rod, target: beaker, duration_s: 3}
  - {id: insert_rod, skill: insert, object: rod, target: stand}
goal:
  rod: {at: stand}
  beaker: {mixed: true, heated_s: 3}
