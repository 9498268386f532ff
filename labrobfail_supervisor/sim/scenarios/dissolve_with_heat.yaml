format: 1
name: dissolve_with_heat
description: Switch on the hotplate, stir the warming beaker, and switch off.
reagents:
  starch: {colour: [0.92, 0.9, 0.8]}
  water: {colour: [0.55, 0.8, 0.95]}
labware:
  hotplate: {kind: hotplate, position_m: [0.57, -0.1]}
  beaker: {kind: beaker, diameter_m: 0.076, height_m: 0.08, at: hotplate, contents_ml: {starch: 30, water: 210}}
  stand: {kind: stand, position_m: [0.41, -0.13]}
  rod: {kind: rod, at: stand}
steps:
  - {id: press_hotplate, skill: press, target: hotplate}
  - {id: pick_rod, skill: pick, object: rod}
  - {id: stir_beaker, skill: stir, object: rod, target: beaker}
  - {id: insert_rod, skill: insert, object: rod, target: stand}
  - {id: press_hotplate_2, skill: press, target: hotplate}
goal:
  hotplate: {switched_on: false}
  beaker: {mixed: true, heated_s: 2}
  rod: {at: stand}
